"""The known answers of public datasets in the formats of LabelMe, Label Studio, VIA and Create ML."""

import io
import json
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from shardsmith.errors import UsageError
from tests.datasets import advised, convert, dataset_bytes, pictures

pytestmark = pytest.mark.slow


@pytest.fixture
def converted(data, tmp_path_factory):
    return lambda name, **options: convert(data / name, output=tmp_path_factory.mktemp("out"), **options)


def frame(name):
    """Roboflow adds a hash that differs between its exports."""
    return name.rpartition("/")[2].partition(".rf.")[0]


def masks_of(record):
    return [np.asarray(Image.open(io.BytesIO(data))) for data in record["image/object/mask"]]


def corners_of(record):
    return np.transpose([record["image/object/rbox/x"], record["image/object/rbox/y"]]).reshape(-1, 4, 2)


def test_the_three_forms_of_sharks_give_the_same_boxes(converted):
    first, *others = (converted(f"sharks/{form}") for form in ("createml", "coco", "yolo"))
    assert (first.box_counts, first.codes.keys() - {"video-across-splits"}) == ((60, 60, 0, 0), set())
    # COCO's images are 256 pixels wide, and its x and y are rounded to whole ones.
    for other, tolerance in zip(others, (0.51 / 256, 2e-5), strict=True):
        assert [len(names) for names in other.splits.values()] == [len(names) for names in first.splits.values()]
        by_name = {frame(name): boxes for name, boxes in other.boxes.items()}
        for name, boxes in first.boxes.items():
            theirs = by_name[frame(name)]
            assert [box[0] for box in boxes] == [box[0] for box in theirs]
            assert np.array([box[1:] for box in boxes]) == pytest.approx(
                np.array([b[1:] for b in theirs]), abs=tolerance
            )


def test_labelmes_boxes_are_those_of_its_own_conversion(converted, data):
    ours = converted("labelme/boxes")
    assert (ours.box_counts, ours.codes) == ((9, 9, 0, 0), {})
    assert ours.boxes == converted("labelme/reference/boxes-as-voc", images=data / "labelme/boxes").boxes


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_labelmes_instances_are_those_of_its_own_conversion(converted, data):
    ours, reference = (
        converted("labelme/instances", include="masks"),
        COCO(data / "labelme/reference/instances-as-coco.json"),
    )
    assert (ours.box_counts, ours.codes) == ((14, 12, 0, 2), {"clipped-box": 1, "ignored-shape": 2})
    assert converted("labelme/instances").boxes == ours.boxes
    for image in reference.imgs.values():
        name = image["file_name"].rpartition("/")[2]
        expected, size = reference.imgToAnns[image["id"]], (image["width"], image["height"]) * 2
        assert [box[0] for box in ours.boxes[name]] == [reference.cats[e["category_id"]]["name"] for e in expected]
        for box, mask, entry in zip(ours.boxes[name], masks_of(ours.records[name]), expected, strict=True):
            x, y, width, height = entry["bbox"]  # Of the pixels that LabelMe drew, and so whole.
            assert np.multiply(box[1:], size) == pytest.approx((x, y, x + width, y + height), abs=1.01)
            assert (mask == reference.annToMask(entry)).all()


def test_labelmes_files_change_nothing_beside_its_conversion(converted, data, source):
    shutil.copytree(data / "labelme/reference/boxes-as-voc", source / "Annotations")
    shutil.copytree(data / "labelme/instances", source / "JPEGImages")
    both, alone = source.convert(), converted(source, ignore=["*.json"])
    assert both.codes == alone.codes | {"other-annotations": 1}
    (shard,) = (name for name in dataset_bytes(alone.output) if name.endswith(".tfrecord"))
    assert dataset_bytes(both.output)[shard] == dataset_bytes(alone.output)[shard]


def test_labelmes_flags_are_a_cat_and_a_dog(converted):
    assert converted("labelme/flags", kind="classification").labels == {"0001": "cat", "0002": "dog"}


def test_each_of_labelmes_shapes_is_accounted_for(converted):
    result = converted("labelme/shapes", include="masks")
    assert [box[0] for box in result.boxes["primitives.jpg"]] == [
        "rectangle",
        "circle",
        "rectangle",
        "polygon",
        "octagon",
    ]
    assert result.codes == {"box-as-mask": 2, "ignored-shape": 3}
    rectangle, circle, *_, octagon = masks_of(result.records["primitives.jpg"])
    assert (rectangle.sum(), circle.sum()) == (10_000, pytest.approx(np.pi * (30**2 + 41**2), rel=0.01))
    assert octagon.sum() == octagon[305:405, 417:517].sum() > 6_000


def test_label_studios_exports(data, source):
    source.fill(pictures("image1.jpg", "image2.jpg", "image3.jpg"))

    def export(name, **options):
        return convert(data / f"label-studio/{name}.json", output=source.output, images=source, **options)

    boxes = export("boxes")
    assert (boxes.box_counts, boxes.codes["several-annotations"]) == ((4, 4, 0, 0), 1)
    assert boxes.boxes["image1.jpg"][1] == ("white", 0.4918, 0.23133, 0.54463, 0.2714)
    assert export("polygons", include="masks").boxes == {"image2.jpg": [("Airplane", 0.6, 0.14876, 0.90459, 0.83747)]}
    rotated = export("rotated", include="rotated")
    assert rotated.box_counts == (25, 25, 0, 0)
    first = json.loads((data / "label-studio/rotated.json").read_text())[0]["annotations"][0]["result"]
    for result, corners in zip(first, corners_of(rotated.records["image1.jpg"]), strict=True):
        value, size = result["value"], np.array([result["original_width"], result["original_height"]])
        across, down = (corners[[1, 3]] - corners[0]) * size
        assert corners[0] * 100 == pytest.approx((value["x"], value["y"]), abs=1e-3)
        assert np.hypot(*np.transpose([across, down])) == pytest.approx(
            size * (value["width"], value["height"]) / 100, abs=0.01
        )
        assert np.degrees(np.arctan2(across[1], across[0])) % 360 == pytest.approx(value["rotation"], abs=0.01)


def test_via_has_two_attributes_that_could_be_the_class(converted):
    with pytest.raises(UsageError, match=r"label \('z'\), object \('z'\)") as refusal:
        converted("via")
    result = converted("via", **advised(str(refusal.value), "column"))
    assert Counter(box[0] for boxes in result.boxes.values() for box in boxes) == dict.fromkeys([*"zcon", "###"], 2)
    assert result.codes == {"polygon-box": 9, "unused-labels": 2}
    assert converted("via", column=["label=object"], include="masks").classes.keys() == set("zcon")


def test_vias_regions_give_the_same_pixels_as_class_masks_and_as_instance_masks(converted):
    drawn = converted("via", kind="segmentation", column=["label=object"])
    objects = converted("via", column=["label=object"], include="masks")
    assert drawn.classes == {"background": 0, **objects.classes}
    for name, record in objects.records.items():
        expected = np.zeros_like(masks_of(record)[0])
        for mask, class_id in zip(masks_of(record), record["image/object/class/label"], strict=True):
            expected[mask > 0] = class_id
        assert (drawn.examples[name]["mask"].squeeze() == expected).all()
