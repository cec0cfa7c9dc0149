import pytest

from shardsmith import UsageError
from shardsmith.labels.label_map import LabelClass, format_label_map, read_label_map


def read(tmp_path, text, name="map.pbtxt"):
    (tmp_path / name).write_bytes(text.encode())
    return [entry[:2] for entry in read_label_map(tmp_path / name)]


@pytest.mark.parametrize(
    "text",
    [
        "item { id: 1 name: 'cat' }\nitem { id: 7 name: 'dog' }",
        '\ufeff# pets\r\nitem {\r\n\tname: "dog" # }\r\n\tid: 7\r\n\tdisplay_name: "Dog"\r\n}\r\n'
        'item{name:"cat",id:1,},',
        "item: { id: 0 name: 'background' } item { id: 1 name: 'cat' keypoints { id: 0 label: 'nose' } }\n"
        "item { id: 7 name: 'dog' frequency: RARE }",
    ],
)
def test_gaps_comments_quotes_and_the_apis_other_fields_are_fine(tmp_path, text):
    assert read(tmp_path, text) == [(1, "cat"), (7, "dog")]


def test_a_list_of_names_is_numbered_from_1(tmp_path):
    assert read(tmp_path, "__background__\ndog\n\ncat \n", "classes.txt") == [(1, "dog"), (2, "cat")]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ("item { id: 1 name: 'dog' }", "line 3: id 1 already stands at line 1"),
        ("item { id: 2 name: 'cat' }", "line 3: name 'cat' already stands at line 1"),
        ("item { id: 2 name: 'dog'\n id: 3 }", 'line 4: .*multiple "id"'),
        ("item { id: 0 name: 'dog' }", "line 3: 'dog' has id 0"),
        ("item { name: 'dog' }", "line 3: the item has no id"),
        ("item { id: 2 nmae: 'dog' }", "line 3: the item has no name"),
        ("iten { id: 2 name: 'dog' }", "line 3: 'iten' stands where 'item' should"),
        ("item { id: 2 name: dog }", "line 3: "),
    ],
)
def test_a_faulty_map_is_refused_with_its_line(tmp_path, second, words):
    with pytest.raises(UsageError, match=rf"map\.pbtxt: {words}"):
        read(tmp_path, f"item {{ id: 1 name: 'cat' }}\n\n{second}")


def test_any_name_survives_writing_and_reading(tmp_path):
    names = ["20", "007", "NA", "it's", 'a "b" \\ c', "猫", "x' } item { id: 99 name: 'y", "two\nlines"]
    classes = [LabelClass(number, name) for number, name in enumerate(names, 1)]
    assert read(tmp_path, format_label_map(classes)) == [entry[:2] for entry in classes]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("names.txt", "cat\nd\x0cog", r"line 2: .* U\+000C"),
        ("names.txt", "cat\n" + "x" * 1001, "line 2: .* 1,001 characters"),
        ("map.pbtxt", "item { id: 1 name: 'c\\033at' }", r"line 1: .* U\+001B"),
        ("map.pbtxt", f"item {{ id: 1 name: 'cat' display_name: '{'x' * 1001}' }}", "line 1: .* 1,001 characters"),
        ("map.pbtxt", "item { id: 1 name: 'cat' " + "a { " * 9000 + "}" * 9001, "line 1: nested more than 20 deep"),
        ("map.pbtxt", "item { id: 1 name: 'cat' a: " + "[" * 9000 + "]" * 9000 + "}", "line 1: nested more than 20"),
        ("map.pbtxt", "x" * 9000, "line 1: 'xxx"),
    ],
    ids=range(7),
)
def test_a_map_past_a_limit_is_refused_in_a_few_words(tmp_path, name, text, words):
    with pytest.raises(UsageError, match=f"{name}: {words}") as refusal:
        read(tmp_path, text, name)
    assert len(str(refusal.value)) < 500


def test_a_datasets_own_map_may_have_any_name_of_its_records(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    assert read(tmp_path, format_label_map([LabelClass(1, "c\x1bat")])) == [(1, "c\x1bat")]
