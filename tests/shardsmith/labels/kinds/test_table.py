"""A kind is one class and a line in the table, and nothing else knows it by name."""

import ast
import re

import numpy as np
import pytest

import shardsmith
from beam_pipelines.cli.inspection_display import show_inspection
from shardsmith.labels.checks import Problem, check_classes
from shardsmith.labels.histograms import Histogram
from shardsmith.labels.kind import Kind
from shardsmith.labels.kinds import KINDS, NO_IMAGE, UNLABELLED, kind_of_record, schema_of_record
from shardsmith.labels.kinds.segmentation import MASK
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.overlay import Box, Overlay, tag_of
from shardsmith.labels.schemas import IMAGE, Field, Schema
from tests.datasets import encoded, picture
from tests.handmade import write_dataset
from tests.viewed import Page, write_loose


class Pointing(Kind):
    """A sixth kind: points, each with a class."""

    name = "pointing"
    schemas = (
        Schema(name, "encoded", (*IMAGE, Field("point/x", "float", "point"), Field("point/class", "int64", "point"))),
    )
    standard_keys = ("point/x",)
    unit = "points"
    histograms = (Histogram("points_per_image", "images_by_points", None, "Points per image", "Images, by points"),)

    def check(self, features, expected):
        yield from (Problem(f"a point lies at {x}") for x in features["point/x"] if not 0 <= x <= 1)
        yield from check_classes(features["point/class"], [], expected, self.first_id)

    def to_numpy(self, features, schema, parameters):
        return {"points": np.array(features["point/x"]), "label": np.array(features["point/class"])}

    def overlay(self, record, classes):
        points = zip(record.values("float", "point/x"), record.values("int64", "point/class"), strict=True)
        boxes = [Box(*tag_of([number], [], classes), (x - 0.1, 0.4, x + 0.1, 0.6)) for x, number in points]
        return Overlay([box.label for box in boxes], boxes)

    def count(self, overlay, size, statistics):
        super().count(overlay, size, statistics)
        statistics["images_by_points"][str(len(overlay.boxes))] += 1


def pointed(name, xs, ids):
    image = picture((100, 60))
    described = {"image/filename": [name], "image/format": [b"png"], "image/width": [100], "image/height": [60]}
    return {**described, "image/encoded": [encoded(image, "PNG")], "point/x": xs, "point/class": ids}


EXAMPLES = [pointed(b"a.png", [0.25, 0.75], [0, 1]), pointed(b"b.png", [0.5], [1])]


@pytest.fixture
def sixth(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, Pointing.name, Pointing())
    monkeypatch.chdir(tmp_path)
    counts = {"images_by_class": {"nose": 1, "eye": 2}, "points_by_class": {"nose": 1, "eye": 2}}
    classes = LabelClass(0, "nose"), LabelClass(1, "eye")
    return write_dataset(tmp_path / "points", Pointing.schemas[0], EXAMPLES, classes, counts)


def test_a_sixth_kind_is_read(sixth):
    example = shardsmith.Reader(sixth)[0]
    assert (example["filename"], example["image"].shape) == ("a.png", (60, 100, 3))
    assert (example["points"].tolist(), example["label"].tolist()) == ([0.25, 0.75], [0, 1])


def test_a_sixth_kind_is_verified_also_in_another_tools_file(sixth, tmp_path):
    result = shardsmith.verify(sixth)
    assert (result.faults, result.records) == ([], 2)
    loose = write_loose(tmp_path / "loose.tfrecord", [pointed(b"c.png", [1.5], [7])])
    faults = shardsmith.verify(loose, label_map=sixth / "label_map.pbtxt").faults
    assert [fault.message for fault in faults] == [
        "a point lies at 1.5 (c.png)",
        "class id 7 is not in the label map (c.png)",
    ]


@pytest.mark.parametrize("part", ["", "train-00000-of-00001.tfrecord"])
def test_a_sixth_kind_is_inspected(sixth, part, capsys):
    result = shardsmith.inspect(sixth / part)
    assert (result["kind"], result["unit"]) == ("pointing", "points")
    assert [(entry["name"], entry["counts"]["train"]) for entry in result["classes"]] == [("nose", 1), ("eye", 2)]
    show_inspection(result, only_examples=False)
    assert re.search(r": pointing\n.*\npoints +3\n", capsys.readouterr().out, re.DOTALL)


def test_a_sixth_kind_is_drawn_and_reported(sixth):
    sheet = shardsmith.preview(sixth, class_name="nose")
    assert sheet.filenames == ("a.png",)
    below_legend = np.asarray(sheet.image)[150:]
    assert (below_legend == (0x2F, 0x81, 0xF7)).all(axis=2).sum() > 1_000  # The first class's colour.
    page = Page(shardsmith.report(sixth))
    assert "Each class's points" in page.text["classes"]
    assert "Points per image" in page.text["sizes"]
    assert sorted(page.pictures) == ["a.png", "b.png"]


@pytest.mark.parametrize(
    ("keys", "kind", "schema"),
    [
        ("image/encoded image/object/bbox/xmin image/class/label", "detection", "detection"),
        ("image/object/bbox/xmin", NO_IMAGE.name, "detection"),
        (f"image/encoded {MASK}", "segmentation", "segmentation"),
        ("image/encoded image/class/label", "classification", "classification"),
        ("image_raw label", "classification", None),
        ("image/encoded image/class image/text", "fsns", "fsns"),
        ("image/encoded image/text", "ctc", UNLABELLED.name),
        ("image label h w", "ctc", None),
        ("image/encoded", UNLABELLED.name, UNLABELLED.name),
        ("tokens", NO_IMAGE.name, None),
    ],
)
def test_another_tools_record_is_told_by_its_keys(keys, kind, schema):
    features = {key: [] for key in keys.split()}
    found = schema_of_record(features)
    assert (kind_of_record(features).name, found and found.kind) == (kind, schema)


def test_bare_pixels_under_the_usual_key_are_standard_only_for_fsns():
    raw = {"image/encoded": [b""], "image/format": [b"raw"]}
    assert schema_of_record(raw | {"image/class": [1]}).layout == "raw"
    assert schema_of_record(raw | {"image/class/label": [1]}) is None


# In these, "segmentation" is a key of COCO's or of a record, or a folder or a suffix that other tools use.
WITH_OTHERS_WORDS = (
    "labels/record_keys.py",
    *(f"exporting/{name}.py" for name in ("coco", "voc", "file_names", "mask_files")),
)


def mentions(path):
    """The kinds' names in a file's code, and their units where it compares or looks up with those."""
    text = path.read_text()
    units = {kind.unit for kind in KINDS.values()} - {Kind.unit}
    found = re.findall(rf"""unit (?:[=!]=|(?:not )?in) \(?["'](?:{"|".join(units)})""", text)
    if path.suffix == ".py":
        tree = ast.parse(text)
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""  # A docstring.
        text = ast.unparse(tree)
    if path.as_posix().endswith(WITH_OTHERS_WORDS):
        text = re.sub("(?i)segmentation", "", text)
    return found + re.findall(rf"(?i)(?<![a-z])(?:{'|'.join(KINDS)})(?![a-z])", text)


def test_no_code_outside_the_kinds_names_one(project):
    package = project / "shardsmith"
    paths = [path for ending in ("py", "html", "js", "css") for path in package.rglob(f"*.{ending}")]
    paths += [*project.glob("beam_pipelines/cli/*_display.py"), project / "beam_pipelines/cli/viewing.py"]
    found = {path: names for path in paths if (names := mentions(path))}
    assert {path.parent for path in found} == {package / "labels/kinds"}, found
