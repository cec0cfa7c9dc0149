"""YOLO's layouts, and which files are labels."""

import pytest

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
    assert result.splits == {"train": ["train/images/a.jpg"], "val": ["valid/images/a.jpg"]}
    assert result.codes == {"class-not-in-train": 1}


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


def test_one_label_among_many_empty_files_is_read(source):
    write_pair(source, "images/train/a", CAT_ROW)
    for number in range(50):
        write_pair(source, f"images/val/{number:02}", f"# checked\n{CAT_ROW}" if number == 49 else "")
    assert source.convert().boxes["val/49.jpg"] == [("1", *CAT_OUT[1:])]


def test_a_label_with_odd_rows_is_a_reject_and_no_negative(source):
    write_pair(source, "images/train/a", CAT_ROW)
    write_pair(source, "images/val/b", "cat 0.3 0.5 0.4 0.6")
    assert source.fail().message("unreadable-box").startswith("labels/val/b.txt:1")


def test_a_stray_label_is_not_merged_into_its_images_own(source):
    write_pair(source, "images/a", CAT_ROW)
    source.write("backup/a.txt", DOG_ROW)
    result = source.convert()
    assert result.boxes == {"a.jpg": [("1", *CAT_OUT[1:])]}
    assert result.message("other-annotations").startswith("backup/a.txt: ")
    source.write("images/a.txt", DOG_ROW)
    assert "labels/a.txt" in source.fail().message("ambiguous-labels")


def test_names_that_differ_only_by_escapes_pair(source):
    pairs = {
        "my cat": "my%20cat",
        "chat%C3%A9": "chaté",
        "a b": "a+b",
        "c d": "c%2520d",
        "e%20f": "e%20f",
        "g h": "g h",
    }
    for image, label in pairs.items():
        source.image(f"images/{image}.jpg")
        source.write(f"labels/{label}.txt", CAT_ROW)
    source.image("images/e f.jpg")
    result = source.convert()
    assert result.boxes == {**{f"{image}.jpg": [("1", *CAT_OUT[1:])] for image in pairs}, "e f.jpg": []}
    assert result.codes["inexact-filename"] == 4


def test_a_header_tells_nothing_and_the_rows_below_it_do(source):
    source.write("boxes.csv", "filename,class,xmin,ymin,xmax,ymax\na.jpg,cat,10,10,50,40")
    write_pair(source, "a", "1\n1 10 10 50 40")
    assert source.convert().boxes == {"a.jpg": [CAT_OUT]}
    (source / "boxes.csv").unlink()
    write_pair(source, "a", f"class x y w h\n{CAT_ROW}")
    assert source.fail().message("unreadable-box").startswith("a.txt:1")
