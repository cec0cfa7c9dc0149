"""The rules for another tool's Parquet files: the roles of columns, the form of boxes, and the splits of files."""

import pytest

from shardsmith.containers.foreign_rows import Column
from transforms.formats.records.parquet.box_format import SampledBox, judge
from transforms.formats.records.parquet.roles import UnclearColumns, roles_of
from transforms.formats.records.shard_sets import splits_of

FORMS = ("xyxy", "xywh", "cxcywh")


def columns(**types):
    return [Column((title,), own, 0) for title, own in types.items()]


def sampled(*boxes, area=0, size=(200, 100)):
    return [SampledBox(list(box), area, size, is_share=max(box) <= 1) for box in boxes]


@pytest.mark.parametrize(
    ("noun", "types", "expected"),
    [
        ("masks", {"label": "image", "pixel_values": "image"}, ("pixel_values", "label")),
        ("masks", {"scan": "image", "mask": "image"}, ("scan", "mask")),
        ("masks", {"image": "image", "truth": "image"}, ("image", "truth")),
        ("classes", {"img": "binary", "labels": "int64", "url": "string"}, ("img", "labels")),
        ("texts", {"image": "image", "file_name": "string", "line": "string"}, ("image", "line")),
    ],
)
def test_the_image_and_the_label_are_found(noun, types, expected):
    roles = roles_of(columns(**types), noun, {})
    assert (roles.image.title, roles.label.title) == expected


@pytest.mark.parametrize(
    ("noun", "types", "given", "cure"),
    [
        ("classes", {"left": "image", "right": "image", "label": "int64"}, {}, "--column filename=left"),
        ("classes", {"image": "image", "label": "int64", "category": "string"}, {}, "--column label=label"),
        ("texts", {"image": "image", "a b": "string", "c": "string"}, {}, "--column 'label=a b'"),
        ("texts", {"image": "image", "n": "int64", "c": "string"}, {"label": "n"}, "Choose from c"),
        ("texts", {"image": "image", "c": "string"}, {"label": "d"}, "Choose from image, c"),
    ],
)
def test_unclear_columns_are_refused_with_a_cure(noun, types, given, cure):
    with pytest.raises(UnclearColumns, match=cure):
        roles_of(columns(**types), noun, given)


@pytest.mark.parametrize(
    ("boxes", "expected"),
    [
        (sampled((150, 60, 200, 100)), "xyxy"),
        (sampled((0, 0, 40, 30), (150, 60, 40, 30)), "xywh"),
        (sampled((0.9, 0.9, 0.2, 0.2)), "cxcywh"),
        (sampled((30, 20, 50, 40), area=2_000), "xywh"),
    ],
)
def test_the_one_form_that_fits_is_taken(boxes, expected):
    assert judge(boxes, FORMS, "bbox") == expected


@pytest.mark.parametrize(
    ("boxes", "words"),
    [
        (sampled((30, 20, 50, 40)), "does not say how"),
        (sampled((0.5, 0.5, 0.2, 0.2), area=0.04), "does not say how"),
        (sampled((900, 800, 400, 300)), "in no form"),
        (sampled(*[(2, 60, 30, 20)] * 10, size=(640, 480)), "in percent"),
    ],
)
def test_any_other_is_refused(boxes, words):
    with pytest.raises(UnclearColumns, match=f"{words}.*--box-format xywh"):
        judge(boxes, FORMS, "bbox")


@pytest.mark.parametrize(
    "expected",
    [
        {"data/validation-00000-of-00001.parquet": "val", "data/test_hard-00000-of-00001.parquet": "test_hard"},
        {"default/train/0000.parquet": "train", "default/validation/0000.parquet": "val"},
        {"train.parquet": "train", "test.parquet": "test"},
        {"part-00000-of-00002.parquet": "", "part-00001-of-00002.parquet": ""},
    ],
)
def test_a_files_name_gives_its_split(expected):
    assert splits_of(expected) == expected
