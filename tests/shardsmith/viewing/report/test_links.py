"""A finding leads to its own image and its own box, or to none."""

import pytest

import shardsmith
from tests.datasets import CAT, CSV_HEADER, voc
from tests.viewed import Page

CLIPPED, POINT = ("cat", 60, 10, 110, 40), ("cat", 30, 20, 30, 20)
# Left, top, width and height, in percent.
CLIPPED_MARK, POINT_MARK = [60, 20, 40, 60], [30, 40, 0, 0]


def reported(source, **options):
    return Page(shardsmith.report(source.convert(**options).output))


def test_images_of_one_name_are_told_apart_by_their_folders(source):
    for split, boxes in (("train", [CAT, CLIPPED]), ("val", [CAT, POINT])):
        source.image(f"{split}/images/a.jpg")
        source.write(f"{split}/labels/a.xml", voc("other.jpg", boxes))
    page = reported(source)
    (train,), (val,) = page.linked("unmatched-filename")
    assert train.startswith("train/") and val.startswith("val/")
    assert page.markers == {train: [CLIPPED_MARK], val: [POINT_MARK]}


def test_a_note_of_a_rejected_image_leads_to_no_other(source):
    source.pair("a")
    source.fill({"sub/a.jpg": b"no image", "sub/a.xml": voc("other.jpg")})
    page = reported(source, max_rejects=1)
    assert page.linked("unmatched-filename") == [[]]
    assert page.linked("not-an-image") == [[]]


def test_the_findings_of_a_table_lead_to_their_images(source):
    rows = [f"{number}.jpg,100,50,{','.join(map(str, box))}" for number in range(20) for box in (CAT, CLIPPED, POINT)]
    source.fill({f"{number}.jpg": None for number in range(20)} | {"labels.csv": CSV_HEADER + "\n".join(rows)})
    page = reported(source)
    for code in ("clipped-box", "empty-box"):
        assert page.linked(code) == [[f"{number}.jpg"] for number in range(20)]
    assert page.markers["19.jpg"] == [CLIPPED_MARK, POINT_MARK]


@pytest.mark.parametrize(("table", "suffix"), [("{}/labels.csv", ""), ("tables/{}.csv", "_{}")])
def test_a_table_names_its_images_without_their_folders(source, table, suffix):
    stems = {split: [f"{number}{suffix.format(split)}" for number in range(8)] for split in ("train", "val")}
    for split, own in stems.items():
        rows = [f"{stem}.jpg,100,50,{','.join(map(str, box))}" for stem in own for box in (CAT, POINT)]
        source.fill({f"{split}/{stem}.jpg": None for stem in own} | {table.format(split): CSV_HEADER + "\n".join(rows)})
    expected = [[f"{split}/{stem}.jpg"] for split, own in stems.items() for stem in own]
    assert reported(source).linked("empty-box") == expected


def test_boxes_in_shares_are_marked(source):
    source.fill({"a.jpg": None, "a.txt": "0 0.3 0.4 0 0\n0 0.85 0.5 0.5 0.6", "classes.txt": "cat"})
    assert reported(source).markers == {"a.jpg": [CLIPPED_MARK, POINT_MARK]}


@pytest.mark.parametrize(("real_size", "options"), [((100, 50), {"max_side": 60}), ((200, 100), {})])
def test_on_other_pixels_only_a_box_that_the_record_confirms_is_marked(source, real_size, options):
    source.pair("a", [CAT, POINT, CAT], real_size=real_size)
    assert reported(source, **options).markers == {"a.jpg": [[10, 20, 40, 60]]}


def test_a_finding_leads_to_the_tile_that_has_its_box(source):
    source.pair("a", [("cat", 2, 2, 20, 20), ("cat", 70, 2, 90, 20), ("cat", 96, 16, 96, 16)], (128, 64), (128, 64))
    page = reported(source, tile=64, tile_overlap=0)
    assert page.linked("empty-box") == [["a_x64_y0.jpg"]]
    assert page.markers == {"a_x64_y0.jpg": [[50, 25, 0, 0]]}
    assert "1 image became 2 examples. Each example is a tile" in page.text["overview"]
