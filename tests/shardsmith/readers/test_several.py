"""Several datasets as one, in the NumPy and TensorFlow readers."""

import dataclasses
import shutil

import numpy as np
import pytest
from PIL import Image

from shardsmith import Reader, UsageError, read_manifest
from shardsmith.labels.label_map import LabelClass
from shardsmith.readers.agreement import differences
from tests import samples
from tests.datasets import Folder, encoded
from tests.samples import COUNT


def test_examples_follow_each_other_whatever_their_layouts(every_kind):
    folders = every_kind("classification"), every_kind("classification raw")
    reader, expected = Reader(folders), [*Reader(folders[0]), *Reader(folders[1])]
    np.testing.assert_equal(list(reader), expected)
    np.testing.assert_equal([reader[number] for number in range(len(reader))], expected)


def test_image_ids_are_the_records_own_and_differ_between_datasets(shaped):
    reader = Reader([shaped, shaped])
    examples = [reader.split.example(*reader.fetch(number), for_evaluation=True) for number in range(len(reader))]
    assert sorted((example["image_id"], example["filename"]) for example in examples) == [
        (offset + number, f"{number}.png") for offset in (0, 10**10) for number in range(4)
    ]


def test_a_detection_example_has_just_the_released_keys(every_kind):
    assert Reader(every_kind("detection"))[0].keys() == {"filename", "image", "boxes", "labels", "crowd", "difficult"}


def test_class_weights_count_the_pixels_of_all(tmp_path):
    def build(name, *ones):
        source = Folder(tmp_path / name / "source", "segmentation")
        for count in ones:
            source.image(f"{count}.jpg", size=(10, 10))
            mask = (np.arange(100) < count).astype(np.uint8).reshape(10, 10)
            source.write(f"{count}_mask.png", encoded(Image.fromarray(mask), "PNG"))
        return source.convert().output

    apart, together = Reader([build("a", 10), build("b", 30, 80)]), read_manifest(build("both", 10, 30, 80))
    for scheme, weights in together.parameters["class_weights"].items():
        assert apart.class_weights(scheme).tolist() == pytest.approx(weights)


def test_a_missing_split_or_another_kind_or_no_folder_is_named(every_kind, numbered):
    with pytest.raises(UsageError, match=f"{numbered()}: has no split 'val'.*leave this folder out"):
        Reader([numbered(split="train=0.5,val=0.5"), numbered()], "val")
    with pytest.raises(
        UsageError, match=f"(?s){every_kind('fsns')} cannot be read as one.*kind ctc, and the second fsns"
    ):
        Reader([every_kind("ctc"), every_kind("ctc"), every_kind("fsns")])
    for folders, message in [([], "is empty"), ({numbered()}, "Give a list")]:
        with pytest.raises(UsageError, match=message):
            Reader(folders)


def test_classes_and_their_ids_are_told_apart(every_kind):
    first = read_manifest(every_kind("detection"))
    classes = LabelClass(2, "marker"), *(LabelClass(3 + number, f"c{number}") for number in range(10))
    assert differences(first, dataclasses.replace(first, classes=classes, parameters={"num_classes": 12})) == [
        'Only the first has these classes: "other".',
        'Only the second has these classes: "c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7" and 2 more.',
        'The ids differ between the first and the second: "marker" is 1 and 2.',
        "Convert both with the same --label-map, which fixes the ids.",
    ]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"tile": 64, "tile_step": 48}, None),
        (
            {"include": ["masks"]},
            'include is ["masks", "keypoints", "rotated"] in the first, and ["masks"] in the second.',
        ),
        (
            {"keypoints": {"names": ["a"]}},
            'keypoints.names is ["left_tip", "right_tip", "tail"] in the first, and ["a"] in',
        ),
        ({"multi_label": True}, "multi_label is absent in the first, and true in the second."),
    ],
)
def test_shapes_and_keypoints_must_agree_and_tiles_need_not(shaped, change, said):
    first = read_manifest(shaped)
    found = differences(first, dataclasses.replace(first, parameters=first.parameters | change))
    assert found[0].startswith(said) if said else found == []


def test_text_lines_of_other_channels_are_refused(every_kind):
    with pytest.raises(UsageError, match="channels is 1 in the first, and 3 in the second"):
        Reader([every_kind("ctc"), every_kind("ctc raw")])


@pytest.mark.parametrize("kind", ["detection", "ctc"])
def test_the_cure_for_other_classes_works(tmp_path, every_kind, kind):
    source = Folder(tmp_path / "source", kind)
    if kind == "ctc":
        source.fill({"1.jpg": None, "1.gt.txt": "bad"})
        options, cure = {"height": 24, "channels": 1}, {"charset": str(every_kind(kind) / "charset.txt")}
    else:
        source.fill({"1.jpg": None, "1.xml": samples.voc("1.jpg", [("other", 1, 1, 9, 9)])})
        options, cure = {}, {"label_map": str(every_kind(kind) / "label_map.pbtxt")}
    with pytest.raises(UsageError, match=f"the same --{next(iter(cure)).replace('_', '-')}"):
        Reader([every_kind(kind), source.convert(**options).output])
    assert len(Reader([every_kind(kind), source.convert(**options, **cure).output])) == COUNT + 1


def test_the_repr_follows_the_records_and_not_their_place(numbered, tmp_path):
    moved = shutil.copytree(numbered(), tmp_path / "moved")
    assert repr(Reader(moved)) == repr(Reader(numbered())) != repr(Reader(numbered(first=50)))
