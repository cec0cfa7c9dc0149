import numpy as np
import pytest
from pycocotools import mask as coco_masks

from shardsmith import DataError
from shardsmith.statistics import Statistics
from tests.datasets import CAT_OUT, convert
from tests.objects import instance_masks, pixel_corners, read
from transforms.formats import yaml_text, yolo, yolo_pose
from transforms.formats.values import BadBox
from transforms.model.objects import Skeleton

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

BOX = "0 0.3 0.5 0.4 0.6"
DIAMOND = "0 0.3 0.2 0.5 0.5 0.3 0.8 0.1 0.5"


def pose(text):
    return yolo_pose.pose_of(yaml_text.parse(text))


def rows_of(folder, name):
    (path,) = folder.rglob(name.rpartition("/")[2].removesuffix(".jpg") + ".txt")
    return [np.array(row.split()[1:], float) for row in path.read_text().splitlines()]


def test_a_polygon_is_kept_only_where_it_is_asked_for():
    row = "0 0.1 0.2 0.5 0.2 0.5 0.8"
    kept, plain = read(yolo.FORMAT, row, "masks"), read(yolo.FORMAT, row)
    assert (kept.boxes[0].outline, kept.messages) == (((0.1, 0.2, 0.5, 0.2, 0.5, 0.8),), [])
    assert (plain.boxes[0].outline, plain.codes) == ((), ["polygon-box"])
    assert plain.messages[1].endswith("which --include masks keeps")


def test_among_polygons_only_a_rectangle_is_a_rotated_box():
    found = read(yolo.FORMAT, f"{DIAMOND}\n0 0.1 0.2 0.5 0.2 0.5 0.8 0.4 0.7", "rotated")
    assert ([len(box.corners) for box in found.boxes], found.codes) == ([4, 0], ["polygon-box"])


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("", ("0", "1", "2")),
        ("kpt_names: {0: [nose, left, right]}", ("nose", "left", "right")),
        ("kpt_names: {cat: [nose], dog: [tail]}", ("nose", "1", "2")),
        ("kpt_names: [a, b, c]", ("a", "b", "c")),
    ],
)
def test_the_yaml_names_and_mirrors_the_points(names, expected):
    found = pose(f"kpt_shape: [3, 3]\nflip_idx: [0, 2, 1]\n{names}")
    assert found.skeleton(0, "cat") == Skeleton(expected, flip_pairs=((1, 2),))


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("kpt_shape: 17", "kpt_shape"),
        ("kpt_shape: [3, 17]", "kpt_shape"),
        ("kpt_shape: [[2], [3]]", "kpt_shape"),
        ("kpt_shape: [2, 3]\nflip_idx: [1, 1]", "flip_idx"),
        ("kpt_shape: [2, 3]\nflip_idx: [0, 1, 2]", "flip_idx"),
        ("kpt_shape: [2, 3]\nkpt_names: {0: [a, b, c]}", "kpt_names"),
        ("kpt_shape: [2, 3]\nkpt_names: nose", "kpt_names"),
    ],
)
def test_a_fault_in_the_yaml_names_its_key(text, key):
    assert pose(text).fault.startswith(key)


@pytest.mark.parametrize(
    ("shape", "cells", "expected"),
    [
        ("[2, 3]", "0.2 0.3 1.000000 0.4 0.5 0", ((0.2, 0.3, 1), (0, 0, 0))),
        ("[3, 2]", "0.2 0 0 0 -1 -1", ((0.2, 0, 2), (0, 0, 0), (0, 0, 0))),
        ("[2, 3]", "0.2 0.3 0.98 0.4 0.5 0.1 0.87", ((0.2, 0.3, 2), (0.4, 0.5, 1))),
        ("[2, 3]", "0.2 0.3 2", "keypoint-count"),
        ("[2, 2]", "0.2 0.3 2 0.4 0.5 2", "keypoint-count"),
        ("[1, 3]", "0.2 0.3 3", "unusable-shape"),
    ],
)
def test_points_are_read_with_and_without_visibilities(shape, cells, expected):
    try:
        found = yolo_pose.keypoints(cells.split(), pose(f"kpt_shape: {shape}"), Statistics())
    except BadBox as error:
        found = error.code.public
    assert found == expected


@pytest.mark.slow
def test_a_faulty_yaml_costs_only_those_who_ask_for_keypoints(source):
    source.fill({"a.jpg": None, "a.txt": f"{BOX} 0.2 0.3 2", "data.yaml": "names: [cat]\nkpt_shape: [1, 4]"})
    result = source.convert()
    assert result.boxes == {"a.jpg": [CAT_OUT]}
    assert "--include keypoints" in result.message("unused-labels")
    with pytest.raises(DataError, match=r"data\.yaml: kpt_shape"):
        source.convert(include=["keypoints"])
    (source / "data.yaml").write_text("names: [cat]")
    assert source.convert(include=["keypoints"]).records["a.jpg"]["image/object/keypoint/visibility"] == [2]


@pytest.mark.slow
def test_the_real_poses_have_21_people_and_208_points(data, tmp_path):
    result = convert(data / "yolo-pose", output=tmp_path, include=["keypoints"])
    assert result.box_counts == (21, 21, 0, 0)
    assert sum(sum(record["image/object/keypoint/num"]) for record in result.records.values()) == 208
    for name, record in result.records.items():
        written = np.stack([record[f"image/object/keypoint/{key}"] for key in ("x", "y", "visibility")], axis=-1)
        assert np.allclose(written.ravel(), np.concatenate([row[4:] for row in rows_of(data / "yolo-pose", name)]))
    assert result.manifest["parameters"]["keypoints"]["flip_pairs"] == [[n, n + 1] for n in range(1, 17, 2)]


@pytest.mark.slow
def test_the_real_rotated_boxes_keep_their_corners(data, tmp_path):
    result = convert(data / "yolo-rotated", output=tmp_path, include=["rotated"])
    assert result.box_counts == (133, 133, 0, 0)
    for name, record in result.records.items():
        stated = np.reshape(rows_of(data / "yolo-rotated", name), (-1, 4, 2)) * 1024
        assert np.allclose(np.sort(pixel_corners(record), axis=1), np.sort(stated, axis=1), atol=1e-3)


@pytest.mark.slow
def test_the_real_sharks_have_17_polygons_among_60_objects(data, tmp_path):
    result, polygons = convert(data / "sharks/yolo", output=tmp_path, include=["masks"]), 0
    for name, record in result.records.items():
        for row, mask in zip(rows_of(data / "sharks/yolo", name), instance_masks(record), strict=True):
            if len(row) > 4:
                points = (row.reshape(-1, 2) * mask.shape[::-1]).ravel().tolist()
                assert (mask == coco_masks.decode(coco_masks.frPyObjects([points], *mask.shape)[0])).all()
                polygons += 1
    assert (result.box_counts, polygons, result.codes["box-as-mask"]) == ((60, 60, 0, 0), 17, 43)
