"""What holds for the JSON of every labelling tool: odd values give findings, and other formats keep their files."""

import contextlib
import json
import random
from collections import Counter

import pytest

from shardsmith.errors import UsageError
from tests.datasets import Folder
from tests.tool_files import png_text, read

POINTS = [[10, 10], [50, 10], [50, 40]]
SHAPES = [
    {"label": "cat", "points": POINTS, "shape_type": "polygon", "group_id": 1, "flags": {"wet": True}},
    {"label": "cat", "points": POINTS[1:], "shape_type": "mask", "group_id": 1, "mask": png_text([[1]])},
    {"label": "cat", "points": POINTS[1:], "shape_type": "mask", "group_id": 1, "mask": png_text([[1]])},
    {"label": "cat", "points": POINTS[1:], "shape_type": "circle"},
    {"label": "eye", "points": POINTS[:1], "shape_type": "point", "group_id": 1},
]
SIZE = {"original_width": 100, "original_height": 50}
BOX = {"x": 10, "y": 20, "width": 40, "height": 60, "rotation": 30, "rectanglelabels": ["cat"]}
RESULTS = [
    {"id": "r", "from_name": "box", "to_name": "image", "item_index": 0, "value": BOX, **SIZE},
    {"id": "e", "value": {"x": 5, "y": 5, "radiusX": 2, "radiusY": 3, "rotation": 5, "ellipselabels": ["cat"]}},
    {"id": "p", "parentID": "r", "value": {"x": 10, "y": 20, "keypointlabels": ["eye"]}, "meta": {"text": ["left"]}},
    {"type": "taxonomy", "from_name": "animal", "value": {"taxonomy": [["pet", "cat"]]}},
]
ANNOTATIONS = [{"id": 1, "result": [], "created_at": "2024"}, {"id": 2, "ground_truth": True, "result": RESULTS}]
REGIONS = [
    {"shape_attributes": {"name": "ellipse", "cx": 9, "cy": 9, "rx": 2, "ry": 3, "theta": 1}, "region_attributes": {}},
    {"shape_attributes": {"name": "point", "cx": 9, "cy": 9}, "region_attributes": {"kind": "1", "is": {"wet": True}}},
]
LABELME = {"flags": {"cat": True}, "shapes": SHAPES, "imagePath": "a.jpg", "imageWidth": 100, "imageHeight": 50}
TASKS = [{"id": 1, "annotations": ANNOTATIONS, "data": {"image": "/data/upload/1/0a1b2c3d-a.jpg"}}]
ROWS = [{"image": "a.jpg", "id": 1, "box": [BOX | SIZE], "animal": "cat", "annotation_id": 1, "lead_time": 1}]
PROJECT = {
    "_via_img_metadata": {"a": {"filename": "a.jpg", "regions": REGIONS, "file_attributes": {"light": "dim"}}},
    "_via_attributes": {"region": {"kind": {"options": {"1": "cat"}}}},
}
IMAGES = [{"image": "a.jpg", "annotations": [{"label": "cat", "coordinates": dict(list(BOX.items())[:4])}]}]
ODD_VALUES = (None, True, -1, 1e308, -1e308, 10**400, float("nan"), "", "x", "\ud800", [], [[]], [None], {}, {"x": {}})
TRIES = 40


def changed(value):
    """Yields the value with each of its parts, and then itself, replaced by a mark."""
    if isinstance(value, dict):
        yield from (value | {key: inner} for key in value for inner in changed(value[key]))
    elif isinstance(value, list):
        yield from ([*value[:at], inner, *value[at + 1 :]] for at in range(len(value)) for inner in changed(value[at]))
    yield "MARK"


@pytest.mark.parametrize(
    ("kind", "name", "document"),
    [
        ("detection", "labelme", LABELME),
        ("classification", "labelme", LABELME),
        ("detection", "label-studio", TASKS),
        ("classification", "label-studio", TASKS),
        ("detection", "label-studio", ROWS),
        ("detection", "via", PROJECT),
        ("detection", "createml", IMAGES),
    ],
)
def test_no_value_crashes_a_reader(tmp_path, kind, name, document):
    source = Folder(tmp_path / "source", kind).fill({"a.jpg": None})
    options = {"include": "masks,keypoints,rotated"} if kind == "detection" else {}
    cases = [(json.dumps(marked), json.dumps(odd)) for marked in changed(document) for odd in ODD_VALUES]
    outcomes = Counter()
    for text, odd in random.Random(0).sample(cases, min(TRIES, len(cases))):
        source.write("a.json", text.replace('"MARK"', odd))
        with contextlib.suppress(UsageError):
            found = read(source, format=name, **options)
            outcomes["labelled"] += any(entry.label for entry in found.annotations)
    assert outcomes["labelled"] > TRIES / 4


@pytest.mark.parametrize(
    "kept", [{"imagePath": "a.jpg", "shapes": []}, {"from_name": "label"}, {"shape_attributes": {"name": "rect"}}]
)
def test_coco_that_kept_a_tools_keys_is_still_coco(source, kept):
    annotation = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 10, 40, 30], **kept}
    images, categories = [{"id": 1, "file_name": "a.jpg"}], [{"id": 1, "name": "cat"}]
    source.fill({"a.jpg": None, "all.json": {"images": images, "annotations": [annotation], "categories": categories}})
    assert read(source).format == "coco"


@pytest.mark.parametrize(
    ("document", "options"), [(LABELME, {}), (TASKS, {}), (IMAGES, {}), (PROJECT, {"column": ["label=kind"]})]
)
def test_a_file_that_is_no_json_is_called_so(source, document, options):
    found = read(source.fill({"a.jpg": None, "a.json": "// exported today\n" + json.dumps(document)}), **options)
    assert "is not valid JSON" in found.message("malformed-annotation") + found.message("unreadable-file")
