"""A finding leads to its own image and its own box, or to none."""

import json

import pytest

import shardsmith
from tests.datasets import CAT, CSV_HEADER, DOG, encoded, picture, voc
from tests.transforms.steps.test_mapping import halves, run
from tests.viewed import Page, loose_box, write_loose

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


def test_an_annotation_that_is_named_like_another_image_leads_to_its_own(source):
    for number in range(15):  # More than the sample index lists.
        source.pair(str(number))
        source.fill({f"sub/p{number}.jpg": None, f"sub/{number}.xml": voc(f"p{number}.jpg", [CAT, POINT])})
    assert sorted(reported(source).linked("empty-box")) == sorted([f"sub/p{number}.jpg"] for number in range(15))


def test_a_finding_of_an_image_that_the_sample_lacks_leads_to_no_namesake(source):
    for number in range(8):
        source.pair(str(number))
        source.pair(f"sub/{number}", [CAT, POINT])
    page = reported(source, limit=8)
    names = [name for linked in page.linked("empty-box") for name in linked]
    assert 0 < len(names) < 8 and all(name.startswith("sub/") for name in names)


def test_of_two_records_with_one_name_only_the_one_with_the_fault_is_marked(source):
    for split, seed, corners in (("train", 1, (0.1, 0.2, 0.5, 0.8)), ("val", 2, (0.6, 0.2, 1.1, 0.8))):
        box = loose_box("cat", 1, corners, encoded(picture(seed=seed)))
        write_loose(source / f"{split}.record", [box | {"image/filename": [b"a.jpg"]}])
    page = reported(source)
    ((number,),) = (finding["images"] for finding in page.findings if finding["code"] == "clipped-box")
    assert (page.images["name"], page.images["splits"][number]) == (["a.jpg"] * 2, [1])


def test_a_dropped_box_is_not_marked_on_a_crop(source):
    source.pair("a", [CAT, DOG, POINT])
    run(lambda example: list(halves(example))[1:], source)
    page = Page(shardsmith.report(source.output))
    assert (page.linked("empty-box"), page.markers) == ([["1/a.jpg"]], {})
    assert shardsmith.verify(source.output).ok


def test_findings_that_name_no_image_are_matched_by_their_paths(source):
    for number in range(15):
        source.fill({f"images/{number}.jpg": None, f"labels/{number}.xml": voc(f"{number}.jpg", [CAT, POINT])})
    path = source.convert().output / "findings.jsonl"
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    names = [[line.pop("image")] for line in lines]
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert Page(shardsmith.report(source.output)).linked("empty-box") == names
