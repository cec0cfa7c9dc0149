import io
import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

from tests.datasets import convert
from transforms.formats import coco_shapes
from transforms.formats.values import BadBox
from transforms.model.findings import Code
from transforms.model.objects import Box, Skeleton

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

BOX = Box("cat", 10, 10, 50, 40)
TRIANGLE = [10, 10, 50, 10, 50, 40]
CAT = {"id": 1, "name": "cat", "keypoints": ["nose", "left_ear", "right_ear"], "skeleton": [[1, 2], [1, 3]]}
CAR = {"id": 2, "name": "car", "keypoints": ["wheel", "nose"], "skeleton": [[1, 2]]}


def coco(*annotations, categories=(CAT, CAR)):
    entries = [{"image_id": 1, "category_id": 1, "bbox": [10, 10, 40, 30], **entry} for entry in annotations]
    image = {"id": 1, "file_name": "a.jpg", "width": 100, "height": 50}
    return {"images": [image], "annotations": entries, "categories": list(categories)}


def masks_of(record):
    return [np.asarray(Image.open(io.BytesIO(png))) for png in record["image/object/mask"]]


@pytest.mark.parametrize(
    "stated", [[TRIANGLE], TRIANGLE, [[10, 10], [50, 10], [50, 40]], [[[10, 10], [50, 10], [50, 40]]], [TRIANGLE, []]]
)
def test_a_polygon_is_read_however_it_is_nested(stated):
    assert coco_shapes.with_mask(BOX, stated).outline == (tuple(TRIANGLE),)


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ([[1, 2, 3, 4, 5]], "5 coordinates"),
        ([[1, 2, 3, 4, 5, None]], "a point is missing"),
        ([[1, 2, 3, 4, 5, "inf"]], "no coordinate"),
        ({"size": [5, 4], "counts": [3, 4]}, "cover 7 pixels, but its size is 20"),
        ({"size": [5, 4], "counts": "34"}, "cover 7 pixels"),
        ({"size": [5, 4], "counts": "3é"}, "compressed form"),
        ({"counts": [20]}, "not a size"),
        ("mask.png", "neither"),
    ],
)
def test_a_segmentation_that_cannot_be_read_says_why(stated, words):
    with pytest.raises(BadBox, match=words) as error:
        coco_shapes.with_mask(BOX, stated)
    assert error.value.code is Code.UNUSABLE_SHAPE


def test_keypoints_come_in_threes_and_an_absent_one_needs_no_place():
    assert coco_shapes.keypoints([[1, 2, 2], [None, None, 0]]) == ((1, 2, 2), (0, 0, 0))
    for stated, code in (([1, 2, 2, 3], Code.KEYPOINT_COUNT), ([1, 2, 0.9], Code.UNUSABLE_SHAPE)):
        with pytest.raises(BadBox) as error:
            coco_shapes.keypoints(stated)
        assert error.value.code is code


@pytest.mark.parametrize("lines", [[[1, 2]], [[0, 1]], [["1", 2.0]]])
def test_a_skeleton_may_count_from_0_or_1(lines):
    assert coco_shapes.skeleton({"keypoints": ["a", "b"], "skeleton": lines}) == Skeleton(("a", "b"), ((0, 1),))


def test_all_shapes_of_categories_with_different_keypoints_are_written(source):
    pixels = np.zeros((50, 100), np.uint8, order="F")
    pixels[12:30, 20:25] = 1
    compressed = {"size": [50, 100], "counts": coco_masks.encode(pixels)["counts"].decode()}
    content = coco(
        {"segmentation": compressed, "keypoints": [20, 20, 2, 0, 0, 0, 30, 10, 1]},
        {"segmentation": {"size": [50, 100], "counts": [1012, 18, 3970]}, "iscrowd": 1},
        {"category_id": 2, "keypoints": [40, 30, 2, 50, 40, 2]},
    )
    result = source.fill({"a.jpg": None, "a.json": content}).convert(include=["keypoints", "masks"])
    record = result.records["a.jpg"]
    first, crowd, rectangle = masks_of(record)
    assert (first == pixels).all() and crowd[12:30, 20].all() and crowd.sum() == 18
    assert rectangle[10:40, 10:50].all() and rectangle.sum() == 1200
    assert result.codes == {"box-as-mask": 1}
    assert record["image/object/keypoint/x"] == pytest.approx([0.2, 0, 0.3, 0, 0, 0, 0, 0, 0.5, 0, 0, 0.4])
    assert record["image/object/keypoint/visibility"] == [2, 0, 1, 0, 0, 0, 0, 0, 2, 0, 0, 2]
    assert record["image/object/keypoint/num"] == [2, 0, 2]
    assert record["image/object/keypoint/text"] == [b"nose", b"left_ear", b"right_ear", b"wheel"] * 3
    assert result.manifest["parameters"]["include"] == ["masks", "keypoints"]
    assert result.manifest["parameters"]["keypoints"] == {
        "names": ["nose", "left_ear", "right_ear", "wheel"],
        "skeleton": [[0, 1], [0, 2], [3, 0]],
        "flip_pairs": [[1, 2]],
    }
    assert 'label: "wheel"' in (source.output / "label_map.pbtxt").read_text()


def test_the_note_names_the_flag_and_a_shape_that_is_not_asked_for_rejects_nothing(source):
    content = coco({"segmentation": [[1, 2, 3]], "keypoints": [1]})
    result = source.fill({"a.jpg": None, "a.json": content}).convert()
    keypoints, masks = (finding["message"] for finding in result.findings("unused-labels"))
    assert "--include keypoints" in keypoints and "--include masks" in masks
    assert "image/object/mask" not in result.records["a.jpg"]


def test_keypoints_are_taken_from_the_official_file_that_has_them(source):
    files = {
        "val2017/a.jpg": None,
        "annotations/instances_val2017.json": coco({}, {"category_id": 2}),
        "annotations/person_keypoints_val2017.json": coco({"keypoints": [20, 20, 2] * 3}),
    }
    assert source.fill(files).convert(include="keypoints").records["a.jpg"]["image/object/keypoint/num"] == [3]


@pytest.mark.slow
def test_the_masks_of_real_coco_have_the_pixels_of_pycocotools(data, tmp_path):
    result = convert(data / "coco", output=tmp_path / "output", include="masks")
    (path,) = (data / "coco").rglob("instances_*.json")
    reference, equal = COCO(path), 0
    for record in result.records.values():
        annotations = reference.imgToAnns[int(record["image/source_id"][0])]
        for mask, annotation in zip(masks_of(record), annotations, strict=True):
            equal += np.array_equal(mask, reference.annToMask(annotation))
    assert equal == 382
    assert not result.codes.keys() & {"widened-box", "box-as-mask", "unused-labels"}


@pytest.mark.slow
def test_real_keypoints_are_all_written(data, tmp_path):
    (path,) = (data / "coco-keypoints").rglob("*.json")
    result = convert(path, output=tmp_path / "output", images=data / "coco/val2017", include="keypoints")
    stated = {}
    for entry in json.loads(path.read_text())["annotations"]:
        stated.setdefault(entry["image_id"], []).extend(entry["keypoints"])
    for record in result.records.values():
        columns = (record[f"image/object/keypoint/{key}"] for key in ("x", "y", "visibility"))
        written = np.transpose(list(columns)) * (*record["image/width"], *record["image/height"], 1)
        assert written.ravel() == pytest.approx(stated.get(int(record["image/source_id"][0]), []), abs=1e-3)
    assert sum(sum(record["image/object/keypoint/num"]) for record in result.records.values()) == 468
    assert [len(part) for part in result.manifest["parameters"]["keypoints"].values()] == [17, 19, 8]


def test_a_bbox_with_an_angle_is_read_only_by_its_stated_corners(source):
    centred = {"bbox": [50, 25, 28.3, 14.1, 45]}
    corners = [[55, 10, 65, 20, 45, 40, 35, 30]]
    source.fill({"a.jpg": None, "a.json": coco(centred)})
    assert "tools differ" in source.fail(include=["rotated"]).message("unusable-shape")
    source.fill({"a.json": coco(centred | {"segmentation": corners})})
    assert "--include rotated" in source.fail().message("rotated-box")
    (record,) = source.convert(include=["rotated"]).records.values()
    assert record["image/object/rbox/x"] == pytest.approx([0.55, 0.65, 0.45, 0.35])
