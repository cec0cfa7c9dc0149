"""VIA's exports and projects: each region shape, and which attribute is the class."""

import math

import pytest

from shardsmith.errors import UsageError
from tests.datasets import CAT, advised
from tests.tool_files import pixels_of, read

RECT = {"name": "rect", "x": 10, "y": 10, "width": 40, "height": 30}
POINTS = {"all_points_x": [10, 50, 50], "all_points_y": [10, 10, 40]}


def region(shape=RECT, **attributes):
    return {"shape_attributes": shape, "region_attributes": attributes}


def export(regions, name="a.jpg", **more):
    return {f"{name}123": {"filename": name, "size": 123, "regions": regions, "file_attributes": {}, **more}}


def drawn(source, *regions, **options):
    return read(source.fill({"a.jpg": None, "via.json": export(regions)}), **options)


@pytest.mark.parametrize(
    "content",
    [
        export([None, region(animal="cat")]),
        export({"0": region(animal="cat")}, fileref="", base64_img_data=""),
        export([region(animal="cat")], "https://example.com/photos/a.jpg?size=large"),
        {
            "_via_settings": {"ui": {}},
            "_via_img_metadata": export([region(animal="1")]),
            "_via_attributes": {"region": {"animal": {"type": "dropdown", "options": {"1": "cat"}}}},
        },
    ],
)
def test_each_version_gives_the_same_box(source, content):
    found = read(source.fill({"a.jpg": None, "via.json": content}))
    assert (found.boxes, found.codes) == ([CAT], [])
    assert found.annotations[0].image.endswith("a.jpg")


@pytest.mark.parametrize(
    ("shape", "box", "area"),
    [
        ({"name": "polygon", **POINTS}, CAT[1:], 600),
        ({"name": "circle", "cx": 30, "cy": 25, "r": 15}, (15, 10, 45, 40), math.pi * 225),
        ({"name": "ellipse", "cx": 30, "cy": 25, "rx": 20, "ry": 15}, CAT[1:], math.pi * 300),
        ({"name": "ellipse", "cx": 30, "cy": 25, "rx": 15, "ry": 20, "theta": math.pi / 2}, CAT[1:], math.pi * 300),
    ],
)
def test_a_region_gives_its_box_and_its_mask(source, shape, box, area):
    assert drawn(source, region(shape)).codes == ["polygon-box", "unused-labels"]
    found = drawn(source, region(shape), include="masks")
    assert found.boxes == [("object", *box)]
    assert pixels_of(found.objects[0]).sum() == pytest.approx(area, rel=0.03)


def test_a_point_is_a_keypoint_and_a_polyline_a_note(source):
    point, line = {"name": "point", "cx": 20, "cy": 30}, {"name": "polyline", **POINTS}
    found = drawn(source, region(kind="cat"), region(point, kind="nose"), region(line), include="keypoints")
    (box,) = found.objects
    assert (box.skeleton.names, box.keypoints, found.codes) == (("nose",), ((20, 30, 2),), ["ignored-shape"])


@pytest.mark.parametrize(
    "attributes",
    [
        {"id": "17", "kind": "cat", "note": " ", "quality": {"sharp": True}},
        {"kind": {"cat": True, "dog": False}},
    ],
)
def test_the_class_is_the_attribute_that_is_most_like_one(source, attributes):
    assert drawn(source, region(**attributes)).boxes == [CAT]


def test_regions_with_no_attributes_take_the_class_name(source):
    found = drawn(source, region(), class_name="cat")
    assert (found.boxes, found.codes) == ([CAT], [])


def test_several_attributes_stop_the_run_until_one_is_named(source):
    regions = region(kind="cat"), region(kind="cat", colour="grey")
    with pytest.raises(UsageError, match=r"kind \('cat'\), colour \('grey'\)") as refusal:
        drawn(source, *regions)
    found = drawn(source, *regions, **advised(str(refusal.value), "column"))
    assert found.boxes == [CAT, CAT]
    assert "'colour'" in found.message("unused-labels")
    assert "region 1 of a.jpg: it has no class" in read(source, column=["label=colour"]).message("unreadable-box")
    with pytest.raises(UsageError, match="no attribute 'size', only kind"):
        read(source, column=["label=size"])


@pytest.mark.parametrize("shape", [{}, {"name": "star"}, {"name": "polygon", "all_points_x": [1]}, {"name": "rect"}])
def test_a_region_that_cannot_be_read_is_a_reject(source, shape):
    assert drawn(source, region(shape)).codes == ["unreadable-box"]
