import json
import os

import pytest

from shardsmith import UsageError
from tests.datasets import CAT_OUT, CSV_HEADER, convert, voc

FORMATS = {
    "voc": {"a.xml": voc("a.jpg", [("voc", 10, 10, 50, 40)])},
    "coco": {
        "instances_val.json": json.dumps(
            {
                "images": [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 50}],
                "annotations": [{"image_id": 1, "category_id": 1, "bbox": [10, 10, 40, 30]}],
                "categories": [{"id": 1, "name": "coco"}],
            }
        )
    },
    "yolo": {"a.txt": "0 0.3 0.5 0.4 0.6", "obj.names": "yolo"},
    "csv": {"test.csv": CSV_HEADER + "a.jpg,100,50,csv,10,10,50,40"},
}


def write_formats(source, formats):
    source.image("a.jpg")
    for name in formats:
        for path, content in FORMATS[name].items():
            source.write(path, content)


@pytest.mark.parametrize(("first", "split"), [(0, "train"), (1, "val"), (2, "train"), (3, "test")])
def test_the_first_format_wins_and_the_others_give_only_a_note(source, first, split):
    winner, *others = list(FORMATS)[first:]
    write_formats(source, [winner, *others])
    result = source.convert()
    assert (result.boxes, list(result.splits)) == ({"a.jpg": [(winner, *CAT_OUT[1:])]}, [split])
    assert len(result.findings("other-annotations")) == len(others)


def test_format_overrules_the_order(source):
    write_formats(source, FORMATS)
    assert list(source.convert(format="yolo").classes) == ["yolo"]


def test_rival_copies_are_listed_and_merge_only_when_both_are_named(source):
    for stem in "abc":
        source.image(f"images/{stem}.jpg")
        source.write(f"Annotations/{stem}.xml", voc(f"{stem}.jpg"))
        source.write(f"Annotations_old/{stem}.xml", voc(f"{stem}.jpg", [("cat", 11, 10, 50, 40)]))
    with pytest.raises(UsageError, match=r"rival.*\n.*source/Annotations\n.*source/Annotations_old"):
        source.convert()
    assert source.convert("Annotations").box_counts == (3, 3, 0, 0)
    assert source.convert("Annotations", "Annotations_old").box_counts == (6, 6, 0, 0)


def test_rival_tables_are_listed_and_tables_of_other_images_are_joined(source):
    for table, stems in (("monday", "ab"), ("tuesday", "cd")):
        source.write(f"{table}.csv", CSV_HEADER + "".join(f"{stem}.jpg,100,50,cat,10,10,50,40\n" for stem in stems))
        for stem in stems:
            source.image(f"{stem}.jpg")
    assert source.convert().images == (4, 4, 0, 0)
    source.write("monday (1).csv", (source / "monday.csv").read_bytes())
    with pytest.raises(UsageError, match=r"rival.*\n.*monday \(1\).csv\n.*monday.csv$"):
        source.convert()


def test_a_source_named_twice_is_read_once(source):
    source.pair("a")
    assert source.convert("", "").box_counts == (1, 1, 0, 0)


def test_images_names_where_they_lie_and_shuts_out_the_others(source, tmp_path):
    source.pair("a")
    elsewhere = source.image("../elsewhere/deep/a.jpg")
    result = source.convert(images=tmp_path / "elsewhere")
    assert {name: record["image/encoded"] for name, record in result.records.items()} == {"deep/a.jpg": [elsewhere]}


def test_with_images_given_nothing_else_around_a_table_is_listed(source, monkeypatch):
    source.write("labels.csv", CSV_HEADER + "a.jpg,100,50,cat,10,10,50,40")
    source.image("project/images/a.jpg")
    source.image("holiday/a.jpg")
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: (listed.append(str(folder)), scandir(folder))[1])
    assert source.convert("labels.csv", images=source / "project/images").boxes == {"a.jpg": [CAT_OUT]}
    assert (str(source / "project/images") in listed, str(source / "holiday") in listed) == (True, False)


def test_a_fault_in_a_format_that_is_not_read_harms_nothing(source):
    write_formats(source, ["voc", "yolo"])
    source.write("data.yaml", "names: [broken")
    assert list(source.convert().classes) == ["voc"]


def test_a_table_with_no_row_is_named(source):
    source.image("a.jpg")
    source.write("labels.csv", CSV_HEADER)
    assert source.fail().message("empty-table").startswith("labels.csv: annotates no image")


def test_a_stray_picture_does_not_change_the_names(source):
    source.write("data/Annotations/a.xml", voc("a.jpg"))
    source.image("data/JPEGImages/a.jpg")
    source.image("example.jpg")
    assert list(source.convert().records) == ["a.jpg"]


def test_a_wrong_source_says_what_to_name_and_creates_nothing(source):
    with pytest.raises(UsageError, match=r"source: the folder is empty\. Name the folder"):
        source.convert()
    source.image("a.jpg")
    source.write("notes.txt", "to do")
    with pytest.raises(UsageError, match="source: no annotations among its 2 files"):
        source.convert()
    with pytest.raises(UsageError, match="absent: no such folder or file"):
        source.convert("absent")
    with pytest.raises(UsageError, match=r"a\.jpg: no annotation file"):
        source.convert("a.jpg")
    with pytest.raises(UsageError, match="cannot be opened"):
        convert("ftp://bucket/data", output=source.output)
    assert not source.output.exists()


def test_a_source_with_no_images_points_to_the_flag(source):
    source.write("a.xml", voc("a.jpg"))
    assert "Pass --images" in source.fail().summary.error
