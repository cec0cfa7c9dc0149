"""A kind is written by one class and a line in the table, and the steps around it do not know it by name."""

import ast

from shardsmith.labels.kinds import KINDS as READING_SIDES
from transforms.kinds import KINDS

# An option and a reader of records declare the kinds that they are for, and the tutorials' scripts know only boxes.
MAY_NAME_KINDS = (
    "transforms/kinds/",
    "transforms/config/options.py",
    "transforms/formats/records/",
    "beam_pipelines/tutorial/",
    "beam_pipelines/cli/tutorial.py",
)


def names_in(path):
    """The kinds' names among a file's strings. In a format, "segmentation" is also a key of COCO's and VOC's."""
    strings = {node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant)}
    return (strings & KINDS.keys()) - ({"segmentation"} if path.parent.name == "formats" else set())


def test_no_step_and_no_rule_names_a_kind(project):
    paths = [path for package in ("transforms", "beam_pipelines") for path in (project / package).rglob("*.py")]
    found = {path.relative_to(project).as_posix(): names for path in paths if (names := names_in(path))}
    assert found["transforms/kinds/classification.py"] == {"classification"}
    assert {path: names for path, names in found.items() if not path.startswith(MAY_NAME_KINDS)} == {}


def test_the_two_sides_of_each_kind_agree():
    def facts(table):
        return {name: (kind.unit, kind.first_id) for name, kind in table.items()}

    assert facts(KINDS) == facts(READING_SIDES)
