"""Masks, keypoints and corners in the records of a source."""

import io

import numpy as np
import pytest
from PIL import Image

from shardsmith.containers import container_called, example
from shardsmith.labels.features import TypedFeatures
from tests.datasets import convert, dataset_bytes, encoded
from tests.records import CAT_1, DOG_2, record_file, serialized, with_boxes
from transforms.formats import rasters, unused_labels
from transforms.formats.records import objects
from transforms.formats.records.record import SourceDataset, SourceRecord

ALL = ("masks", "keypoints", "rotated")
MASK, X, Y = "image/object/mask", "image/object/keypoint/x", "image/object/keypoint/y"
PIXELS = np.zeros((50, 100), np.uint8)
PIXELS[15:30, 20:40] = 1
PNG = encoded(Image.fromarray(PIXELS * 255), "PNG")
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 50}],
    "annotations": [
        {"image_id": 1, "category_id": 1, "bbox": [10, 10, 40, 30], "segmentation": [[10, 10, 50, 13, 30, 40]]},
        {
            "image_id": 1,
            "category_id": 1,
            "bbox": [60, 10, 38, 9],
            "attributes": {"rotation": 35},
            "keypoints": [70, 12, 2, 0, 0, 0, 80, 15, 1],
        },
    ],
    "categories": [{"id": 1, "name": "cat", "keypoints": ["nose", "l_ear", "r_ear"], "skeleton": [[1, 3]]}],
}


def read(features, include=ALL, boxes=(CAT_1,)):
    stored = TypedFeatures(*example.parse(serialized(with_boxes("a.jpg", 0, *boxes) | features)))
    record = SourceRecord(stored, "a.record[0]", SourceDataset("", container_called()), {}, include)
    return objects.READER.read(record).label, record


@pytest.mark.parametrize(
    "mask", [PNG, encoded(Image.fromarray(PIXELS > 0), "PNG"), PIXELS.ravel().astype(float).tolist()], ids=type
)
def test_a_mask_may_be_a_png_or_numbers(mask):
    drawing, _ = read({MASK: mask})
    assert rasters.bounds(drawing.boxes[0].raster) == (20, 15, 40, 30)


def test_keypoints_without_visibilities_are_absent_where_they_are_no_numbers():
    drawing, _ = read({X: [0.25, np.nan, 0.0, 0.0], Y: [0.5, np.nan, 0.0, 0.0]}, boxes=(CAT_1, DOG_2))
    assert [box.keypoints for box in drawing.boxes] == [((0.25, 0.5, 2), (0, 0, 0)), ()]


@pytest.mark.parametrize(
    ("features", "words"),
    [
        ({MASK: [PNG]}, "2 boxes and 1 mask"),
        ({MASK: [PNG, PNG[:60]]}, "no PNG"),
        ({MASK: [0.0, 1.0]}, "2 numbers"),
        ({X: [0.2] * 3, Y: [0.2] * 3}, "2 boxes and 3 keypoints"),
        ({X: [0.2] * 4, Y: [0.2] * 2}, "differ in length"),
        ({"image/object/rbox/x": [0.2] * 8, "image/object/rbox/y": [0.2] * 4}, "2 boxes and 4 corners"),
    ],
)
def test_shapes_that_cannot_be_read_reject_their_record_only_if_they_are_asked_for(features, words):
    drawing, record = read(features, boxes=(CAT_1, DOG_2))
    assert drawing is None and words in record.findings[0].seen
    drawing, record = read(features, (), (CAT_1, DOG_2))
    (note,) = unused_labels.notes(record.counts)
    assert len(drawing.boxes) == 2 and "--include" in note.seen
    assert not [key for key in record.unread_keys() if key.startswith("image/object")]


@pytest.mark.slow
def test_another_tools_shapes_follow_a_wrong_stated_size(source):
    record = with_boxes("a.jpg", 0, CAT_1) | {MASK: PNG, X: 0.25, Y: 0.5, "image/width": 200, "image/height": 100}
    written = source.fill({"a.record": record_file(record)}).convert(include=ALL).records["a.jpg"]
    assert np.array_equal(Image.open(io.BytesIO(written[MASK][0])), PIXELS)
    assert (written[X], written[Y]) == ([0.25], [0.5])


@pytest.mark.slow
def test_a_dataset_of_ours_keeps_its_shapes_unless_others_are_named(source, tmp_path):
    first = source.fill({"a.jpg": None, "a.json": COCO}).convert(include=ALL, max_side=70)
    again = convert(first.output, output=tmp_path / "again")
    shard = "train-00000-of-00001.tfrecord"
    assert dataset_bytes(again.output)[shard] == dataset_bytes(first.output)[shard]
    assert (again.manifest["parameters"], again.codes) == (first.manifest["parameters"], {})
    bare = convert(first.output, output=tmp_path / "bare", include="none")
    assert (MASK in bare.records["a.jpg"], bare.codes) == (False, {"unused-labels": 3})
