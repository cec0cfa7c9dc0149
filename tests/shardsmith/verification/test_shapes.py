"""What `verify` says of the masks, keypoints, corners and lists of classes in another tool's records."""

import json
import math
import shutil

import numpy as np
import pytest
from PIL import Image

from shardsmith import verify
from shardsmith.containers.tfrecord import read_records, write_records
from tests.datasets import encoded
from tests.viewed import loose_box, write_loose

MASK, POINT, CORNER = "image/object/mask", "image/object/keypoint/", "image/object/rbox/"


def pixels(left=10, size=(100, 50), value=1):
    mask = np.zeros(size[::-1], np.uint8)
    mask[10:40, left : left + 40] = value
    return mask


def png(*arguments, **settings):
    return encoded(Image.fromarray(pixels(*arguments, **settings)), "PNG")


SOUND = loose_box("cat", 1) | {
    MASK: [png()],
    f"{POINT}x": [0.2, 0.0],
    f"{POINT}y": [0.5, 0.0],
    f"{POINT}visibility": [2, 0],
    f"{POINT}num": [1],
    f"{CORNER}x": [0.3, 0.5, 0.3, 0.1],
    f"{CORNER}y": [0.2, 0.5, 0.8, 0.5],
}


def verified(tmp_path, *changes):
    records = [{key: values for key, values in (SOUND | change).items() if values} for change in changes]
    return verify(write_loose(tmp_path / "train.record", records))


@pytest.mark.parametrize(
    "change",
    [
        {},
        {MASK: pixels().ravel().astype(float).tolist()},
        {MASK: [png(12)]},
        {f"{POINT}x": [0.2, math.nan], f"{POINT}visibility": None},
        {f"{POINT}x": [0.2, -5.0]},
        {f"{CORNER}x": [0.3, 0.5, 0.3, -0.4]},
    ],
)
def test_sound_shapes_pass_in_each_form_that_consumers_take(tmp_path, change):
    result = verified(tmp_path, change)
    assert (result.faults, result.remarks, result.records) == ([], {}, 1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({MASK: [png(), png()]}, "image/object/mask has 2 values and"),
        ({MASK: [png(size=(50, 100))]}, "mask 0 is 50x100, and the image 100x50. Write each mask at the whole image's"),
        ({MASK: [png()[:-30]]}, "mask 0 is no sound PNG. Write"),
        ({MASK: [encoded(Image.fromarray(pixels()))]}, "mask 0 is no sound PNG"),
        ({MASK: [png(value=0)]}, "mask 0 has no pixels. Draw it, or delete its box"),
        ({MASK: [png(42)]}, "mask 0 does not lie in its box: 75% of it is outside"),
        ({MASK: pixels(60).ravel().astype(float).tolist()}, "mask 0 does not lie in its box: 100%"),
        ({MASK: [1.0] * 1200}, "has 1,200 numbers, not 100x50 for each box"),
        ({MASK: [1]}, "holds int64, not bytes"),
        ({f"{POINT}y": None}, "2 values of x and 0 of y"),
        ({f"{POINT}visibility": [2]}, "visibility has 1 values"),
        ({f"{POINT}x": [0.2], f"{POINT}y": [0.2], f"{POINT}visibility": [2]}, "an earlier record has 2 a box. Give"),
        ({f"{POINT}x": [20.0, 0.0]}, "keypoint 0 of box 0 (20, 0.5) is labelled, and lies outside the image. Write"),
        ({f"{POINT}x": [math.nan, 0.0]}, "(nan, 0.5) is labelled"),
        ({f"{POINT}visibility": [3, 0]}, "has the visibility 3"),
        ({f"{CORNER}x": [0.1] * 3, f"{CORNER}y": [0.1] * 3}, "it has 3 corners for 1 box"),
        ({f"{CORNER}x": [0.3, 0.1, 0.3, 0.5]}, "are not clockwise"),
        ({f"{CORNER}x": [0.1, 0.5, 0.1, 0.5], f"{CORNER}y": [0.2, 0.2, 0.8, 0.8]}, "are not clockwise"),
        ({f"{CORNER}x": [30.0, 50.0, 30.0, 10.0]}, "do not lie on it. Write them as shares"),
        ({f"{CORNER}x": [math.inf, 0.5, 0.3, 0.1]}, "is no number"),
    ],
)
def test_a_faulty_shape_is_named_with_its_record(tmp_path, change, words):
    (fault,) = verified(tmp_path, {}, change, {}).faults
    assert fault.record == 1
    assert words in fault.message


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({MASK: [png(value=255)]}, "the values 0 and 1"),
        ({f"{POINT}num": [2]}, "is not the number"),
        ({f"{POINT}x": [1.2, 0.0], f"{POINT}visibility": [1, 0]}, "a hidden keypoint lies outside"),
    ],
)
def test_what_trips_only_some_readers_is_a_remark(tmp_path, change, words):
    result = verified(tmp_path, change)
    (remark,) = result.remarks
    assert result.ok
    assert words in remark


def test_keypoints_are_held_against_the_manifests_names(shaped, tmp_path):
    path = shutil.copytree(shaped, tmp_path / "copy") / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest["parameters"]["keypoints"]["names"].append("nose")
    path.write_text(json.dumps(manifest))
    assert "and the manifest names 4 a box" in verify(path.parent).faults[0].message


def test_our_shards_pass_as_loose_files(shaped, multi_label):
    assert verify(*shaped.glob("train-*")).to_json()["remarks"] == {}
    result = verify(*multi_label.glob("train-*"))
    assert (result.faults, list(result.remarks.values())) == ([], [2])


def test_a_record_with_no_class_is_a_fault_among_those_with_one(multi_label, tmp_path):
    (shard,) = multi_label.glob("train-*")
    with open(path := tmp_path / "train.record", "wb") as file:
        write_records(file, [one.payload for one in read_records(str(shard)) if b"\x03cat" not in one.payload])
    (fault,) = verify(path).faults
    assert fault.message == "image/class/label has 0 values, and no record has several (0.jpg)"


@pytest.mark.parametrize("keypoints", [[], {"names": 3}, {"names": ["nose"], "flip_pairs": [[0, 1]]}])
def test_a_manifest_with_unusable_keypoints_is_called_damaged(shaped, tmp_path, keypoints):
    manifest = json.loads((shaped / "manifest.json").read_text())
    manifest["parameters"]["keypoints"] = keypoints
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (fault,) = verify(tmp_path).faults
    assert fault.message.startswith("damaged")
