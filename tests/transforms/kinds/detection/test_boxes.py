import json

import pytest

from tests.datasets import CAT, CAT_OUT, DOG, DOG_OUT, voc_object


@pytest.mark.parametrize("stated", [None, (0, 0), ("", ""), (100, 0)])
def test_a_missing_size_is_the_real_one(source, stated):
    source.pair("a", size=stated)
    result = source.convert()
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT]}, {"missing-size": 1})


@pytest.mark.parametrize(
    ("stated", "box", "expected"),
    [
        ((200, 100), ("cat", 20, 20, 100, 80), CAT_OUT),
        ((200, 100), CAT, ("cat", 0.05, 0.1, 0.25, 0.4)),  # Fits both, so the stated size wins.
        ((50, 25), CAT, CAT_OUT),  # Fits only the real one.
        ((50, 25), ("cat", 5, 5, 51, 20), ("cat", 0.1, 0.2, 1, 0.8)),  # One pixel over still fits.
        ((1000, 504), ("cat", 100, 126, 500, 252), ("cat", 0.1, 0.25, 0.5, 0.5)),
    ],
)
def test_an_image_that_was_resized_keeps_its_boxes(source, stated, box, expected):
    source.pair("a", [box], size=stated)
    result = source.convert()
    record = result.records["a.jpg"]
    assert (result.boxes["a.jpg"], record["image/width"], record["image/height"]) == ([expected], [100], [50])
    assert result.findings("size-differs")[0]["level"] == "repair"


def test_another_shape_is_a_reject_until_a_flag_says_which_to_trust(source):
    source.pair("a", size=(100, 100))
    message = source.rejection("size-mismatch")
    assert message.startswith("a.xml: says 100x100, but a.jpg is 100x50.")
    assert "--size-mismatch annotation" in message
    assert source.convert(size_mismatch="annotation").boxes["a.jpg"] == [("cat", 0.1, 0.1, 0.5, 0.4)]
    assert source.convert(size_mismatch="image").boxes["a.jpg"] == [CAT_OUT]


def test_a_box_up_to_half_outside_is_clipped(source):
    source.pair("a", [("cat", -5, 10, 50, 55), ("cat", 90, 0, 110, 50), ("cat", 0, 0, 100, 50)])
    result = source.convert()
    assert result.boxes["a.jpg"] == [("cat", 0, 0.2, 0.5, 1), ("cat", 0.9, 0, 1, 1), ("cat", 0, 0, 1, 1)]
    assert result.codes == {"clipped-box": 2}


@pytest.mark.parametrize("box", [("cat", 90, 0, 111, 50), ("cat", 200, 200, 300, 300), ("cat", 0, 0, 1e308, 1e308)])
def test_a_box_more_than_half_outside_is_a_reject(source, box):
    source.pair("a", [CAT, box])
    assert source.rejection("box-outside").startswith("a.xml:3: the 'cat' box")


def test_a_box_with_no_area_is_dropped_and_gives_no_class(source):
    source.pair("a", [CAT, ("oops", 5, 5, 5, 5), ("oops", 5, 5, 5, 20)])
    result = source.convert()
    assert (result.boxes, result.box_counts, result.classes) == ({"a.jpg": [CAT_OUT]}, (3, 1, 0, 2), {"cat": 1})


@pytest.mark.parametrize("box", [("cat", 50, 10, 10, 40), ("cat", 10, 40, 50, 10)])
def test_an_inverted_box_is_a_reject_unless_swapped(source, box):
    source.pair("a", [box])
    assert "--inverted swap" in source.rejection("inverted-box")
    result = source.convert(inverted="swap")
    assert (result.boxes["a.jpg"], result.codes) == ([CAT_OUT], {"swapped-box": 1})


def test_coordinates_in_0_to_1_are_shares_only_when_all_are_and_some_are_fractions(source):
    source.pair("shares", [CAT_OUT, ("dog", 0, 0, 1, 1)])
    source.pair("overshoot", [("cat", 0.1, 0.2, 1.002, 0.8)])
    source.pair("pixel", [("dog", 0, 0, 1, 1)])
    source.pair("mixed", [CAT, ("dog", 0, 0, 0.5, 1)])
    result = source.convert()
    assert result.boxes == {
        "shares.jpg": [CAT_OUT, ("dog", 0, 0, 1, 1)],
        "overshoot.jpg": [("cat", 0.1, 0.2, 1, 0.8)],
        "pixel.jpg": [("dog", 0, 0, 0.01, 0.02)],
        "mixed.jpg": [CAT_OUT, ("dog", 0, 0, 0.005, 0.02)],
    }
    assert result.codes["normalised-boxes"] == 2


def test_skip_difficult_counts_what_it_leaves_out(source):
    source.pair("a", [voc_object(*CAT, extra="<difficult>1</difficult>"), DOG])
    result = source.convert(skip_difficult=True)
    assert (result.boxes, result.box_counts) == ({"a.jpg": [DOG_OUT]}, (2, 1, 0, 1))


WHOLE = ("dog", 0, 0, 1, 1)
SPECK = ("dog", 0.2, 0.25, 0.9, 0.75)


def write_table(source, boxes, path="boxes.csv"):
    for stem in boxes:
        source.image(f"{stem}.jpg")
    rows = [",".join(map(str, (f"{stem}.jpg", *box))) for stem, own in boxes.items() for box in own]
    source.write(path, "\n".join(["filename,class,xmin,ymin,xmax,ymax", *rows]))


def write_folder(source, boxes):
    for stem, own in boxes.items():
        source.pair(stem, own)


def write_coco(source, boxes):
    for stem in boxes:
        source.image(f"{stem}.jpg")
    ids = {stem: number for number, stem in enumerate(boxes)}
    content = {
        "images": [{"id": ids[stem], "file_name": f"{stem}.jpg", "width": 100, "height": 50} for stem in boxes],
        "annotations": [
            {"image_id": ids[stem], "category_id": name, "bbox": [x, y, right - x, bottom - y]}
            for stem, own in boxes.items()
            for name, x, y, right, bottom in own
        ],
        "categories": [{"id": name, "name": name} for name in ("cat", "dog")],
    }
    source.write("boxes.json", json.dumps(content))


@pytest.mark.parametrize("write", [write_table, write_folder, write_coco])
def test_among_shares_0_0_1_1_is_the_whole_image(source, write):
    write(source, {"a": [CAT_OUT], "b": [WHOLE]})
    result = source.convert()
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT], "b.jpg": [WHOLE]}, {"normalised-boxes": 2})


def test_each_table_has_its_own_unit_and_one_with_no_sign_takes_the_sources(source):
    write_table(source, {"a": [CAT_OUT], "b": [WHOLE]}, "train.csv")
    write_table(source, {"c": [WHOLE]}, "test.csv")
    assert source.convert().boxes["c.jpg"] == [WHOLE]
    write_table(source, {"d": [CAT], "e": [WHOLE]}, "val.csv")
    boxes = source.convert().boxes
    assert (boxes["b.jpg"], boxes["e.jpg"]) == ([WHOLE], [("dog", 0, 0, 0.01, 0.02)])


@pytest.mark.parametrize(("write", "other"), [(write_table, CAT), (write_folder, ("cat", 10.5, 10, 50, 40))])
def test_a_lone_click_in_the_first_pixel_is_no_share(source, write, other):
    write(source, {"a": [other], "b": [DOG], "c": [SPECK]})
    result = source.convert()
    assert (result.boxes["c.jpg"], result.codes) == ([("dog", 0.002, 0.005, 0.009, 0.015)], {"tiny-box": 1})


@pytest.mark.parametrize(
    ("write", "shares"),
    [
        (write_table, {"x": [CAT_OUT], "y": [DOG_OUT]}),
        (write_table, {"x": [CAT_OUT, DOG_OUT]}),
        (write_folder, {"x": [CAT_OUT]}),
    ],
)
def test_real_shares_among_pixels_stay_shares(source, write, shares):
    write(source, {"a": [CAT], "b": [CAT], "c": [CAT], **shares})
    boxes = source.convert().boxes
    assert boxes == {f"{stem}.jpg": shares.get(stem, [CAT_OUT]) for stem in (*"abc", *shares)}


def test_nothing_but_0_0_1_1_stops_the_run_until_it_is_written_in_pixels(source):
    write_table(source, {"a": [WHOLE], "b": [WHOLE]})
    message = source.fail().message("ambiguous-labels")
    assert message.startswith("boxes.csv: ")
    assert "the whole image in shares, or its first pixel" in message
    write_table(source, {"a": [("dog", 0, 0, 100, 50)]})
    assert source.convert().boxes == {"a.jpg": [WHOLE]}


def test_a_dropped_class_still_shows_the_unit(source):
    write_table(source, {"a": [CAT_OUT], "b": [WHOLE]})
    assert source.convert(drop_class=["cat"]).boxes == {"a.jpg": [], "b.jpg": [WHOLE]}


def test_max_side_reports_a_box_that_it_shrinks_below_a_pixel(source):
    source.pair("a", [CAT, ("ant", 10, 10, 13, 30), ("ant", 20, 10, 25, 30)])
    result = source.convert(max_side=20)
    assert result.boxes["a.jpg"] == [CAT_OUT, ("ant", 0.1, 0.2, 0.13, 0.6), ("ant", 0.2, 0.2, 0.25, 0.6)]
    assert result.message("tiny-box").startswith("a.jpg: a 'ant' box of 3x20 pixels shrinks to 0.6x4.")
    raised = source.convert(max_side=50)
    assert (raised.boxes, raised.codes) == (result.boxes, {"shrunk-image": 1})
