"""LabelMe's files: each shape type, groups, flags, and files that are damaged."""

import base64
import json

import numpy as np
import pytest

from tests.datasets import CAT, CAT_OUT, Folder, dataset_bytes, pictures
from tests.tool_files import pixels_of, png_text, read

TRIANGLE = [[10, 10], [50, 10], [50, 40]]
DIAMOND = [[30, 10], [50, 25], [30, 40], [10, 25]]


def shape(sort, points, label="cat", **more):
    return {"label": label, "points": points, "group_id": None, "shape_type": sort, "flags": {}, **more}


def document(*shapes, image="a.jpg", **more):
    size = {"imageHeight": 50, "imageWidth": 100}
    return {"version": "5.5.0", "flags": {}, "shapes": shapes, "imagePath": image, "imageData": None, **size, **more}


def drawn(source, *shapes, **options):
    return read(source.fill({"a.jpg": None, "a.json": document(*shapes)}), **options)


RECTANGLE = shape("rectangle", [[10, 10], [50, 40]])


@pytest.mark.parametrize(
    ("entry", "box", "is_mask"),
    [
        (RECTANGLE, CAT, False),
        (shape("rectangle", [[50, 10], [10, 40]]), CAT, False),
        (shape("rectangle", [[10, 10], [50, 10], [50, 40], [10, 40]]), CAT, False),
        (shape("oriented_rectangle", [[50, 10], [50, 40], [10, 40], [10, 10]]), CAT, False),
        (shape("polygon", TRIANGLE), CAT, True),
        ({"label": "cat", "line_color": None, "points": TRIANGLE}, CAT, True),
        (shape("circle", [[30, 25], [33, 29]]), ("cat", 25, 20, 35, 30), True),
        (shape("mask", [[9.6, 20], [12.6, 21]], mask=png_text([[0, 1, 1, 0], [0] * 4])), ("cat", 11, 20, 13, 21), True),
    ],
)
def test_a_shape_gives_its_box_and_its_mask_when_asked(source, entry, box, is_mask):
    plain, masked = drawn(source, entry), drawn(source, entry, include="masks")
    assert plain.boxes == masked.boxes == [box]
    assert (plain.codes, masked.codes) == (["polygon-box", "unused-labels"] if is_mask else [], [])
    assert (pixels_of(plain.objects[0]).any(), pixels_of(masked.objects[0]).any()) == (False, is_mask)


def test_an_oriented_rectangle_keeps_its_corners_when_asked(source):
    entry = shape("oriented_rectangle", DIAMOND)
    plain = drawn(source, entry)
    assert (plain.boxes, plain.objects[0].corners) == ([CAT], ())
    assert "--include rotated" in plain.message("unused-labels")
    assert drawn(source, entry, include="rotated").objects[0].corners == tuple(map(tuple, DIAMOND))
    assert pixels_of(drawn(source, entry, include="masks").objects[0]).sum() == pytest.approx(600, abs=10)


def test_shapes_with_one_label_and_group_are_one_object(source):
    parts = [
        shape("rectangle", [[0, 0], [10, 10]], group_id=0),
        shape("rectangle", [[0, 0], [5, 5]], "dog", group_id=0),
        shape("mask", [[20, 20], [21, 20]], mask=png_text([[1, 1]]), group_id=0),
        shape("mask", [[30, 30], [30, 32]], mask=png_text([[1], [0], [1]]), group_id=0),
        RECTANGLE,
    ]
    found = drawn(source, *parts, include="masks")
    assert (found.boxes, found.annotations[0].boxes_found) == ([("cat", 0, 0, 31, 33), ("dog", 0, 0, 5, 5), CAT], 3)
    expected = np.zeros((50, 100), bool)
    expected[:10, :10] = expected[20, 20:22] = expected[(30, 32), 30] = True
    assert (pixels_of(found.objects[0]) == expected).all()


def test_a_rectangle_around_the_polygon_of_its_group_is_no_part_of_the_mask(source):
    found = drawn(source, RECTANGLE | {"group_id": 1}, shape("polygon", DIAMOND, group_id=1), include="masks")
    assert (found.boxes, len(found.objects[0].outline)) == ([CAT], 1)


def test_points_belong_to_the_object_of_their_group_or_the_one_that_they_lie_in(source):
    shapes = [
        RECTANGLE | {"group_id": 1},
        shape("rectangle", [[40, 5], [90, 25]], "dog"),
        shape("point", [[45, 20]], "p10", group_id=1),
        shape("point", [[5, 5]], "p2", group_id=1, flags={"occluded": True}),
        shape("point", [[80, 20]], "paw"),
        shape("point", [[70, 20]], "paw"),
        shape("point", [[45, 21]], "shared"),
        shape("point", [[99, 49]], "stray"),
    ]
    found = drawn(source, *shapes, include="keypoints")
    assert [(box.skeleton.names, box.keypoints) for box in found.objects] == [
        (("p2", "p10"), ((5, 5, 1), (45, 20, 2))),
        (("paw", "paw_2"), ((80, 20, 2), (70, 20, 2))),
    ]
    assert found.codes == ["ignored-shape"] * 2
    assert "'shared', which lies in 2 objects. Group it" in found.message("ignored-shape")
    assert "for 2 objects, which --include keypoints keeps" in drawn(source, *shapes).message("unused-labels")


def test_what_is_no_object_gets_a_note(source):
    lines = shape("line", TRIANGLE[:2]), shape("linestrip", TRIANGLE), shape("point", "here")
    found = drawn(source, RECTANGLE, *lines, shape("polygon", TRIANGLE, "__ignore__"))
    assert (found.boxes, found.codes, found.annotations[0].boxes_found) == ([CAT], ["ignored-shape"] * 4, 2)


def test_flags_of_a_shape_are_written_or_noted(source):
    found = drawn(source, RECTANGLE | {"flags": {"difficult": True, "wet": True, "dry": False}, "description": ""})
    assert found.objects[0].difficult
    assert found.message("unused-labels").endswith("attributes: 'wet'.")


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (shape("rectangle", [[10, 10]]), "the rectangle has 1 point, not 2"),
        (shape("polygon", TRIANGLE[:2]), "not three or more pairs"),
        (shape("polygon", [1, 2, 3, 4, 5, 6]), "no list of [x, y]"),
        (shape("circle", [[0, 0], [None, 1]]), "a point is missing"),
        (shape("circle", [[-1e308, 0], [1e308, 1]]), "larger than any image"),
        (shape("mask", TRIANGLE[:2], mask=None), "no PNG in base64"),
        (shape("cuboid", TRIANGLE), "'cuboid', which is no shape"),
        (RECTANGLE | {"label": " "}, "no class name"),
        (7, "no object"),
    ],
)
def test_a_shape_that_cannot_be_read_is_named(source, entry, words):
    found = drawn(source, RECTANGLE, entry)
    assert found.message("unreadable-box").startswith("a.json: shape 2: ")
    assert words in found.message("unreadable-box")
    assert found.annotations[0].boxes_found == 2


@pytest.mark.parametrize("text", ["", json.dumps(document(RECTANGLE))[:40], '{"imagePath": "b.jpg", "shapes": 1}'])
def test_a_damaged_file_costs_its_image_and_other_json_is_left(source, text):
    source.fill(pictures("a.jpg", "b.jpg") | {"a.json": document(RECTANGLE), "b.json": text, "camera.json": {"f": 4}})
    found = read(source)
    assert ([entry.own_name for entry in found.annotations], found.codes) == (["a", "b"], ["malformed-annotation"])


def test_a_file_whose_image_comes_first_is_found(source):
    source.image("a.jpg")
    source.write("a.json", json.dumps(document(RECTANGLE, imageData="A" * 100_000), sort_keys=True))
    assert read(source).boxes == [CAT]


def test_windows_paths_find_the_images_of_their_own_folder(source):
    source.fill(pictures("day/a.jpg", "night/a.jpg"))
    source.fill({"json/a.json": document(RECTANGLE, image="..\\night\\a.jpg")})
    assert list(source.convert().boxes) == ["night/a.jpg"]


def with_own_image(source, stem):
    data = base64.b64encode(source.image(f"{stem}.jpg")).decode()
    source.fill({f"{stem}.json": document(RECTANGLE, image=f"C:\\{stem.rpartition('/')[2]}.jpg", imageData=data)})


def shards(result):
    return {name: data for name, data in dataset_bytes(result.output).items() if name.endswith(".tfrecord")}


def test_image_data_gives_the_shards_that_the_absent_file_gave(source):
    for stem in ("day/a", "day/b", "night/a"):
        with_own_image(source, stem)
    source.fill({"train.txt": "day/a.jpg\nnight/a.jpg", "val.txt": "day/b.jpg"})
    with_files = source.convert()
    expected = shards(with_files)
    assert (len(expected), with_files.codes) == (2, {})
    (source / "day/b.jpg").unlink()
    (source / "day/a.jpg").unlink()
    result = source.convert(force=True)
    assert (shards(result), result.codes) == (expected, {"embedded-image": 2})


def test_image_data_is_no_rival_of_a_file_that_the_path_names(source):
    with_own_image(source, "a")
    (source / "a.json").rename(source / "renamed.json")
    source.fill({"b.json": document(RECTANGLE, image="b.jpg", imageData="not base 64!")})
    result = source.convert(max_rejects=1)
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT]}, {"malformed-annotation": 1})


def test_flags_give_classes(tmp_path):
    flags = {"a": {"cat": True, "dog": False}, "b": {"cat": False}, "c": {"cat": True, "__ignore__": True}}
    source = Folder(tmp_path / "source", "classification").fill(pictures(*(f"images/{stem}.jpg" for stem in flags)))
    source.fill({f"images/{stem}.json": document(RECTANGLE, image=f"{stem}.jpg", flags=flags[stem]) for stem in flags})
    found = read(source)
    assert (found.captions, set(found.codes)) == ([("a.jpg", "cat")], {"skipped-label", "unused-labels"})


def test_several_flags_need_multi_label(tmp_path):
    source = Folder(tmp_path / "source", "classification").fill(pictures("a.jpg", "b.jpg"))
    source.fill(
        {"a.json": document(flags={"cat": True, "dog": True}), "b.json": document(image="b.jpg", flags={"cat": False})}
    )
    assert "--multi-label" in source.fail().message("conflicting-labels")
    result = source.convert(multi_label=True)
    classes = {name: list(record.get("image/class/text", ())) for name, record in result.records.items()}
    assert (classes, result.codes) == ({"a.jpg": [b"cat", b"dog"], "b.jpg": []}, {"no-class": 1})
