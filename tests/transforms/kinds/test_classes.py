import difflib
import hashlib

import pytest

from shardsmith.labels.label_map import LabelClass, read_label_map
from tests.datasets import CAT, DOG
from transforms.config.options import Options
from transforms.kinds.classes import GivenClasses, choose_classes


@pytest.fixture
def label_map(source):
    return source.write(
        "../map.pbtxt", "item { id: 5 name: 'dog' } item { id: 2 name: 'cat' } item { id: 9 name: 'ant' }"
    )


def test_ids_follow_the_sorted_names_of_all_splits(source):
    source.pair("train/a", [DOG])
    source.pair("val/a", [CAT])
    result = source.convert()
    assert result.records["train/a.jpg"]["image/object/class/label"] == [2]
    assert (
        source.output / "label_map.pbtxt"
    ).read_text() == 'item {\n  name: "cat"\n  id: 1\n}\nitem {\n  name: "dog"\n  id: 2\n}\n'


def test_a_label_map_gives_the_ids_and_keeps_its_unused_classes(source, label_map):
    source.pair("a", [DOG, CAT])
    assert source.convert(label_map=label_map).records["a.jpg"]["image/object/class/label"] == [5, 2]
    assert read_label_map(source.output / "label_map.pbtxt") == read_label_map(label_map)


def test_display_names_serve_where_the_data_uses_them(source):
    source.pair("a")
    label_map = source.write("../map.pbtxt", 'item { name: "/m/01yrx" id: 17 display_name: "cat" }')
    assert source.convert(label_map=label_map).classes == {"cat": 17}


def test_unknown_classes_fail_before_any_image_is_opened(source, label_map, monkeypatch):
    source.pair("a", [CAT, ("Dgo", *DOG[1:]), ("Dgo", *CAT[1:]), ("tree", *CAT[1:])])
    with monkeypatch.context() as patch:
        patch.setattr("transforms.writing.records.reading_images", lambda *_: pytest.fail("images were opened"))
        result = source.fail(label_map=label_map, max_rejects="100%")
    first, second = (finding["message"] for finding in result.findings("unknown-class"))
    assert first.startswith("map.pbtxt: lacks the class 'Dgo' (2 boxes); its nearest name is 'dog'.")
    assert "'tree' (1 box)" in second
    result = source.convert(label_map=label_map, rename={"Dgo": "dog"}, drop_class=["tree"])
    assert (result.records["a.jpg"]["image/object/class/label"], result.box_counts) == ([2, 5, 5], (4, 3, 0, 1))


def test_names_that_differ_in_case_are_two_classes_and_a_note(source):
    source.pair("a", [("Dog", *CAT[1:]), DOG])
    result = source.convert()
    assert result.classes == {"Dog": 1, "dog": 2}
    assert "'Dog' and 'dog' look alike. Kept apart. If they are one class, pass --rename" in result.message(
        "similar-classes"
    )


@pytest.mark.parametrize("name", ["dog.", "\uff44\uff4f\uff47", "d_og"])
def test_other_near_names_get_the_same_note(source, name):
    source.pair("a", [(name, *CAT[1:]), DOG])
    assert source.convert().codes == {"similar-classes": 1}


def test_an_accent_in_either_unicode_form_is_one_class(source):
    source.pair("a", [("caf\u00e9", *CAT[1:]), ("cafe\u0301", *DOG[1:])])
    label_map = source.write("../map.pbtxt", "item { id: 3 name: 'cafe\u0301' }")
    assert source.convert(label_map=label_map).records["a.jpg"]["image/object/class/label"] == [3, 3]


def test_a_flag_that_names_no_class_is_noted(source):
    source.pair("a")
    assert source.convert(rename=["kat=cat"], drop_class="dgo").codes == {"unused-option": 2}


def test_a_rerun_that_renumbers_says_so_outside_the_dataset(source):
    source.pair("a", [DOG])
    assert source.convert().summary.warnings == ()
    source.pair("b", [CAT])
    result = source.convert()
    assert "'dog' was 1 and is now 2" in result.summary.warnings[0]
    assert result.codes == {}


@pytest.mark.parametrize("padding", ["", "x" * 900])
def test_the_work_for_an_unknown_class_does_not_grow_with_the_label_map(monkeypatch, padding):
    compared = []
    matcher = difflib.SequenceMatcher
    monkeypatch.setattr(difflib, "SequenceMatcher", lambda *given: compared.append(given[1:]) or matcher(*given))
    known = [f"{padding}{hashlib.sha256(str(number).encode()).hexdigest()[:20]}" for number in range(5000)]
    typos = {(f"z{name[1:]}" if number % 2 else f"{name[:-1]}z"): name for number, name in enumerate(known)}
    label_map = GivenClasses("map", tuple(LabelClass(number, name) for number, name in enumerate(known, 1)))
    findings = []
    choose_classes(dict.fromkeys(typos, 1), (), label_map, Options().settings.classes, findings, first_id=1, unit="box")
    assert {finding.seen.split("'")[1]: finding.seen.split("'")[3] for finding in findings} == typos
    assert len(compared) <= 4 * len(typos)
    assert max(len(text) for pair in compared for text in pair) <= 32
