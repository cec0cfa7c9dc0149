import pytest

from shardsmith import DataError
from tests.datasets import CAT_OUT, DOG_OUT

CAT_ROW, DOG_ROW = "1 0.3 0.5 0.4 0.6", "0 0.75 0.3 0.3 0.4"


def write_pair(source, image, rows):
    source.image(f"{image}.jpg")
    source.write(f"{image.replace('images', 'labels')}.txt", rows)


@pytest.mark.parametrize("names", ["[dog, cat, 007, no]", "\n  0: dog\n  1: cat\n  2: 007\n  3: no"])
def test_ultralytics_keeps_its_order_and_its_negatives(source, names):
    source.write("data.yaml", f"path: /content/pets\ntrain: images/day\nval: images/night\nnames: {names}")
    write_pair(source, "images/day/a", f"{CAT_ROW}\r\n\r\n{DOG_ROW} \r\n")
    write_pair(source, "images/night/a", "")
    source.image("images/night/b.jpg")
    source.image("runs/plot.png")
    result = source.convert()
    assert result.classes == {"dog": 1, "cat": 2, "007": 3, "no": 4}
    assert result.boxes == {"day/a.jpg": [CAT_OUT, DOG_OUT], "night/a.jpg": [], "night/b.jpg": []}
    assert (result.splits["val"], result.images) == (["night/a.jpg", "night/b.jpg"], (4, 3, 0, 1))
    assert source.convert("data.yaml").boxes == result.boxes


def test_roboflows_paths_are_found_and_its_absent_test_split_is_not(source):
    source.write("data.yaml", "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: [dog, cat]")
    source.write("README.roboflow.txt", "Pets - v1")
    write_pair(source, "train/images/a", CAT_ROW)
    write_pair(source, "valid/images/a", DOG_ROW)
    result = source.convert()
    assert (result.splits, result.codes) == ({"train": ["train/images/a.jpg"], "val": ["valid/images/a.jpg"]}, {})


def test_a_split_folder_that_data_yaml_misses_is_still_that_split(source):
    source.write("data.yaml", "train: train/images\nval: ../valid/images\nnames: [dog, cat]")
    for folder in ("train", "val", "test", "train2"):
        write_pair(source, f"{folder}/images/a", CAT_ROW)
    assert source.convert().splits == {split: [f"{split}/images/a.jpg"] for split in ("train", "val", "test")}


def test_a_label_whose_image_is_not_at_a_declared_path_is_skipped(source):
    source.write("data.yaml", "train: lists/mine.txt\nnames: [dog, cat]")
    source.write("lists/mine.txt", "./images/a.jpg")
    write_pair(source, "images/a", CAT_ROW)
    write_pair(source, "images/b", CAT_ROW)
    result = source.convert()
    assert (result.splits, result.codes) == ({"train": ["a.jpg"]}, {"unlisted-image": 1})


@pytest.mark.parametrize("names", ["obj.names", "obj/classes.txt"])
def test_darknet_takes_its_names_and_lists(source, names):
    source.write(names, "dog\ncat\n\n")
    write_pair(source, "obj/a", CAT_ROW)
    write_pair(source, "obj/b", DOG_ROW)
    source.write("train.txt", "data/obj/a.jpg")
    source.write("valid.txt", "data/obj/b.jpg")
    result = source.convert()
    assert (result.boxes, result.splits) == (
        {"a.jpg": [CAT_OUT], "b.jpg": [DOG_OUT]},
        {"train": ["a.jpg"], "val": ["b.jpg"]},
    )


def test_without_names_the_numbers_serve_unless_a_label_map_names_them(source):
    write_pair(source, "a", f"{CAT_ROW}\n10 0.5 0.5 0.1 0.1")
    result = source.convert()
    assert (result.classes, result.codes) == ({"1": 2, "10": 11}, {"unnamed-classes": 1})
    label_map = source.write("../map.pbtxt", "item { id: 2 name: 'cat' } item { id: 11 name: 'ant' }")
    assert source.convert(label_map=label_map).boxes["a.jpg"][0] == CAT_OUT


def test_a_polygon_gives_its_bounding_box_and_keypoints_are_no_polygon(source):
    source.write("data.yaml", "names: [dog, cat]")
    write_pair(source, "a", "1 0.1 0.2 0.5 0.3 0.3 0.8")
    result = source.convert()
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT]}, {"polygon-box": 1})
    source.write("data.yaml", "names: [dog, cat]\nkpt_shape: [1, 2]")
    write_pair(source, "a", f"{CAT_ROW} 0.9 0.9")
    assert source.convert().boxes == {"a.jpg": [CAT_OUT]}


@pytest.mark.parametrize(
    ("row", "code", "words"),
    [
        ("2 0.5 0.5 0.1 0.1", "unreadable-box", "class 2 has no name"),
        ("0 0.5 0.5 0.1", "unreadable-box", "the row has 4 values"),
        ("0 0.5 0.5 0.1 0.1 0.9", "unreadable-box", "the row has 6 values"),
        ("0 30 25 40 30", "box-outside", "more than half outside"),
    ],
)
def test_a_bad_row_rejects_its_image(source, row, code, words):
    source.write("obj.names", "dog\ncat")
    write_pair(source, "a", CAT_ROW)
    write_pair(source, "b", f"{CAT_ROW}\n{row}")
    result = source.convert(max_rejects=1)
    assert list(result.boxes) == ["a.jpg"]
    assert result.message(code).startswith("b.txt:2")
    assert words in result.message(code)


@pytest.mark.parametrize("content", ["names: [dog", "names: coco.names"])
def test_a_broken_data_yaml_is_named(source, content):
    source.write("data.yaml", content)
    write_pair(source, "a", CAT_ROW)
    with pytest.raises(DataError, match=r"^data\.yaml: "):
        source.convert()
