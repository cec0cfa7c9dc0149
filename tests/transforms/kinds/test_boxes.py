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
