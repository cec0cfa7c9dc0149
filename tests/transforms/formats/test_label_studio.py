"""Label Studio's exports: each control, the choice among annotations, and the names of uploads."""

import base64
import itertools

import numpy as np
import pytest

from shardsmith.errors import UsageError
from tests.datasets import CAT_OUT, CSV_HEADER, Folder, advised, pictures
from tests.tool_files import pixels_of, png_text, read

BOX = {"x": 10, "y": 20, "width": 40, "height": 60, "rotation": 0}
SIZE = {"original_width": 100, "original_height": 50}


def result(sort, value, labels=("cat",), **more):
    value = value | ({sort: list(labels)} if sort.endswith("labels") else {})
    return {"id": "r1", "type": sort, "from_name": sort, "to_name": "image", "value": value, **SIZE, **more}


def choices(control, *chosen):
    return {"type": "choices", "from_name": control, "to_name": "image", "value": {"choices": chosen}}


def task(*results, url="/data/upload/1/0a1b2c3d-a.jpg", **more):
    return {"id": 1, "annotations": [{"id": 1, "completed_by": 1, "result": results}], "data": {"image": url}, **more}


def labelled(source, *results, **options):
    return read(source.fill({"a.jpg": None, "export.json": [task(*results)]}), **options)


def brush(pixels):
    """Long runs are repeats, and short ones literal values."""
    bits = f"{4 * pixels.size:032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    rgba = np.stack([np.full(pixels.shape, 9)] * 3 + [pixels * 255], axis=-1) * pixels.any(axis=1)[:, None, None]
    for value, run in itertools.groupby(rgba.ravel().tolist()):
        length = len(list(run))
        bits += f"111{length - 1:016b}{value:08b}" if length > 8 else f"000{length - 1:03b}" + f"{value:08b}" * length
    return list(int(bits + "0" * (-len(bits) % 8), 2).to_bytes((len(bits) + 7) // 8, "big"))


RECTANGLE = result("rectanglelabels", BOX)


@pytest.mark.parametrize(
    "results",
    [
        [RECTANGLE],
        [RECTANGLE | {"original_width": None}],
        [result("rectanglelabels", {"x": 50, "y": 20, "width": 30, "height": 80, "rotation": 90})],
        [result("rectangle", BOX), result("labels", BOX)],
        [choices("animal", "cat") | {"id": "r1"}, result("rectangle", BOX)],
        [result("polygonlabels", {"points": [[10, 20], [50, 20], [50, 80]]})],
        [result("ellipselabels", {"x": 30, "y": 50, "radiusX": 20, "radiusY": 30, "rotation": 0})],
        [result("ellipselabels", {"x": 30, "y": 50, "radiusX": 15, "radiusY": 40, "rotation": 90})],
    ],
)
def test_regions_give_their_box_in_shares(source, results):
    found = labelled(source, *results)
    assert (found.boxes, found.annotations[0].image) == ([CAT_OUT], "a.jpg")


def test_a_rotation_turns_clockwise_about_the_top_left_corner_in_pixels(source):
    turned = result("rectanglelabels", {"x": 50, "y": 20, "width": 20, "height": 20, "rotation": 30})
    assert labelled(source, turned).codes == ["rotated-box"]
    corners = np.array(labelled(source, turned, include="rotated").objects[0].corners) * (100, 50)
    assert corners == pytest.approx(np.array([(50, 10), (67.32, 20), (62.32, 28.66), (45, 18.66)]), abs=0.01)


def test_brush_and_bitmask_give_their_pixels(source):
    pixels = np.zeros((50, 100), bool)
    pixels[10:40, 10:50] = np.random.default_rng(0).random((30, 40)) < 0.5
    url = f"data:image/png;base64,{png_text(np.stack([pixels * 0] * 3 + [pixels * 255], axis=-1))}"
    painted = result("brushlabels", {"format": "rle", "rle": brush(pixels)})
    found = labelled(source, painted, result("bitmasklabels", {"imageDataURL": url}, id="r2"), include="masks")
    assert found.boxes == [CAT_OUT] * 2
    assert all((pixels_of(box, scale=(1, 1)) == pixels).all() for box in found.objects)
    for fault, words in [
        ({"original_width": 99}, "has 5,000 pixels"),
        ({"value": painted["value"] | {"rle": [0]}}, "cut"),
    ]:
        assert words in labelled(source, painted | fault).message("unreadable-box")


def test_a_keypoint_belongs_to_its_parent(source):
    point = result("keypointlabels", {"x": 30, "y": 50, "width": 0.5}, ["nose"], id="p", parentID="r2")
    found = labelled(source, RECTANGLE, result("rectanglelabels", BOX, ["dog"], id="r2"), point, include="keypoints")
    assert [box.keypoints for box in found.objects] == [(), ((0.3, 0.5, 2),)]


def test_a_region_needs_a_label_unless_none_has_one(source):
    assert labelled(source, result("rectangle", BOX), class_name="cat").boxes == [CAT_OUT]
    assert labelled(source, RECTANGLE, result("rectangle", BOX, id="r2")).codes == ["unreadable-box"]


def test_other_results_are_noted(source):
    text = result("textarea", BOX | {"text": ["Tom"]})
    found = labelled(source, RECTANGLE, text, choices("weather", "rain"), {"type": "relation", "from_id": "r1"})
    assert found.boxes == [CAT_OUT]
    assert all(name in found.message("unused-labels") for name in ("'textarea'", "'weather'", "'relation'"))


@pytest.mark.parametrize(
    ("first", "second", "name", "codes"),
    [
        ({}, {}, "dog", ["several-annotations"]),
        (
            {"created_at": "2024-03-01T10:00:00Z"},
            {"created_at": "2024-02-01T10:00:00Z"},
            "cat",
            ["several-annotations"],
        ),
        ({"ground_truth": True}, {}, "cat", ["several-annotations"]),
        ({}, {"was_cancelled": True, "ground_truth": True}, "cat", []),
    ],
)
def test_one_annotation_of_a_task_counts(source, first, second, name, codes):
    dog = [result("rectanglelabels", BOX, ["dog"])]
    annotations = [{"id": 9, "result": [RECTANGLE], **first}, {"id": 10, "result": dog, **second}]
    unlabelled = task(url="b.jpg", annotations=[], predictions=[{"result": dog}], drafts=[{"result": dog}])
    found = read(source.fill(pictures("a.jpg", "b.jpg") | {"export.json": [task(annotations=annotations), unlabelled]}))
    assert ([box.name for box in found.objects], found.codes, len(found.annotations)) == ([name], codes, 1)


@pytest.mark.parametrize(
    ("url", "file", "name"),
    [
        ("/data/upload/1/0a1b2c3d-a.jpg", "0a1b2c3d-a.jpg", "/data/upload/1/0a1b2c3d-a.jpg"),
        ("/data/upload/1/0a1b2c3d-my_cat_1.jpg", "my cat (1).jpg", "my cat (1).jpg"),
        ("http://localhost:8080/data/upload/1/0a1b2c3d-%E7%8C%AB.jpg", "猫.jpg", "猫.jpg"),
        ("/data/local-files/?d=pets%5Cmy%20cat.jpg", "my cat.jpg", "pets/my cat.jpg"),
        ("https://example.com/0a1b2c3d-a.jpg?Expires=1", "a.jpg", "0a1b2c3d-a.jpg"),
        (f"/tasks/1/resolve/?fileuri={base64.b64encode(b's3://pets/a.jpg').decode()}", "a.jpg", "s3://pets/a.jpg"),
    ],
)
def test_a_url_is_a_name_to_look_for(source, url, file, name):
    assert read(source.fill({file: None, "export.json": [task(RECTANGLE, url=url)]})).annotations[0].image == name


def test_two_uploads_of_one_name_do_not_merge(source):
    tasks = [task(RECTANGLE), task(RECTANGLE, url="/data/upload/1/ffffffff-a.jpg")]
    assert read(source.fill({"a.jpg": None, "export.json": tasks})).codes == ["ambiguous-image"]
    (source / "a.jpg").unlink()
    assert read(source.fill(pictures("0a1b2c3d-a.jpg", "ffffffff-a.jpg"))).codes == []


def test_an_upload_counts_as_labelled_beside_other_labels_of_its_image(source):
    files = {"a.jpg": None, "export.json": [task(RECTANGLE)], "old/a.gt": "10,10,50,40,cat"}
    assert read(source.fill(files)).boxes == [CAT_OUT]
    assert read(source.fill({"all.csv": CSV_HEADER + "a.jpg,100,50,cat,10,10,50,40"})).format == "csv"


def test_a_task_may_have_several_images(source):
    listed = task(RECTANGLE | {"item_index": 1}, data={"pages": ["a.jpg", "b.jpg"]})
    sides = task(RECTANGLE | {"to_name": "right"}, data={"left": "c.jpg", "right": "d.jpg"})
    unclear = task(RECTANGLE, id=3, data={"left": "c.jpg", "right": "d.jpg"})
    found = read(source.fill({"a.jpg": None, "export.json": [listed, sides, unclear]}))
    assert [(entry.image, entry.boxes_found) for entry in found.annotations[:3]] == [
        ("a.jpg", 0),
        ("b.jpg", 1),
        ("d.jpg", 1),
    ]
    assert "task 3 does not say which image" in found.message("malformed-annotation")


def row(number, **fields):
    return {"image": "a.jpg", "id": 1, **fields, "annotator": 1, "annotation_id": number, "lead_time": 2.5}


def test_json_min_is_read_alike(source):
    rows = [row(number, label=[BOX | SIZE | {"rectanglelabels": [name]}]) for number, name in ((1, "dog"), (2, "cat"))]
    found = read(source.fill({"a.jpg": None, "export.json": rows}))
    assert (found.boxes, found.codes) == ([CAT_OUT], ["several-annotations"])


@pytest.mark.parametrize(
    "entry", [task(choices("animal", "cat"), choices("light", "dim")), row(1, animal="cat", light={"choices": ["dim"]})]
)
def test_choices_give_classes_and_a_column_chooses_among_controls(tmp_path, entry):
    source = Folder(tmp_path / "source", "classification").fill({"a.jpg": None, "export.json": [entry]})
    options = advised(read(source).message("unusable-label"), "column")
    assert read(source, **options).captions == [("a.jpg", "cat")]
    assert read(source, multi_label=True).captions == [("a.jpg", "cat"), ("a.jpg", "dim")]
    with pytest.raises(UsageError, match="has no control 'size'"):
        read(source, column=["label=size"])
