"""What the numbers in a YOLO row mean."""

import pytest

from tests.datasets import CAT_OUT, DOG_OUT
from tests.transforms.formats.test_yolo import CAT_ROW, DOG_ROW, write_pair
from transforms.formats import yolo_rows
from transforms.formats.values import BadBox

CORNERS = "1 0.1 0.2 0.5 0.2 0.5 0.8 0.1 0.8"
POLYGON = "1 0.1 0.2 0.5 0.3 0.4 0.5 0.3 0.8 0.2 0.6"


def test_a_polygon_gives_its_bounding_box_and_keypoints_are_no_polygon(source):
    source.write("data.yaml", "names: [dog, cat]")
    write_pair(source, "a", "1 0.1 0.2 0.5 0.3 0.3 0.8")
    result = source.convert()
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT]}, {"polygon-box": 1, "unused-labels": 1})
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


def corners_of(*rows):
    numbers = yolo_rows.numbers_in("\n".join(rows))
    layout = yolo_rows.layout_of([numbers])
    assert not layout.doubt
    return [yolo_rows.shape_of(row[1:], layout).corners for row in numbers]


@pytest.mark.parametrize(
    "rows",
    [
        [f"{CAT_ROW} 0.87"],
        [f"{CAT_ROW} 1", f"{CAT_ROW} 12"],
        [f"{CAT_ROW} 0.87", f"{CAT_ROW} 0.87 1", f"{CAT_ROW} 0.5 2"],
        [CAT_ROW, f"{CAT_ROW} 0.87 3"],
        [f"{CAT_ROW} 0.2 0.3 2 0 0 0"],
        [f"{CAT_ROW} 0.2 0.3 1 0 0 0 0.3 0.4 1 0.3 0.5 1"],
        [CORNERS],
        [f"{CORNERS} 0.9"],
        [f"{CORNERS} 0.9 1"],
        [POLYGON, CAT_ROW],
        [f"{POLYGON} 0.9", f"{CORNERS} 0.8"],
        [f"{POLYGON} 0.9 1", f"{POLYGON} 0.9 7"],
    ],
)
def test_a_folders_rows_tell_what_their_length_means(rows):
    assert corners_of(*rows) == [pytest.approx(CAT_OUT[1:])] * len(rows)


def test_a_triangle_that_ends_on_the_edge_is_one_among_other_shapes():
    assert corners_of("0 0.1 0.2 0.5 0.3 0.3 1", CAT_ROW)[0] == (0.1, 0.2, 0.5, 1)


@pytest.mark.parametrize(
    "rows",
    [
        [f"{CAT_ROW} 0.3", f"{CAT_ROW} 1.57"],  # Radians.
        [f"{CAT_ROW} 45", f"{DOG_ROW} 0", f"{CAT_ROW} 45"],  # Degrees.
        ["0 1 0.3 0.5 0.4 0.6"],  # A track id before the box.
        ["0 0.95 0.3 0.5 0.4 0.6"],  # A confidence before the box.
    ],
)
def test_a_sixth_value_that_is_no_confidence_or_track_is_not_passed_over(rows):
    with pytest.raises(BadBox, match="the row has 6 values"):
        corners_of(*rows)


def test_predictions_give_their_boxes_and_a_note(source):
    source.write("classes.txt", "dog\ncat")
    write_pair(source, "images/a", f"{CAT_ROW} 0.91\n{DOG_ROW} 0.4")
    result = source.convert()
    assert result.boxes == {"a.jpg": [CAT_OUT, DOG_OUT]}
    assert "confidence" in result.message("unused-labels")


def test_a_triangle_or_a_track_stops_the_run_and_each_cure_works(source):
    source.write("classes.txt", "dog\ncat")
    write_pair(source, "images/a", f"{CAT_ROW} 0.9 1")
    assert "a triangle, or a box with a confidence and a track" in source.fail().message("ambiguous-labels")
    write_pair(source, "images/a", f"{CAT_ROW} 0.9 1 0.3 0.5")
    assert source.convert().boxes == {"a.jpg": [("cat", 0.3, 0.5, 0.9, 1)]}
    write_pair(source, "images/a", CAT_ROW)
    assert source.convert().boxes == {"a.jpg": [CAT_OUT]}


def test_one_row_outside_the_sample_proves_triangles(source):
    for number in range(50):
        write_pair(source, f"{number:02}", f"0 0.1 0.2 0.5 0.3 0.3 {0.8 if number == 49 else 1}")
    assert source.convert().boxes["00.jpg"] == [("0", 0.1, 0.2, 0.5, 1)]


def test_keypoints_with_no_flags_stop_the_run_until_kpt_shape_says_so(source):
    source.write("data.yaml", "names: [dog, cat]")
    write_pair(source, "a", f"{DOG_ROW} 0.7 0.2 0.8 0.2 0.75 0.4")
    assert "add kpt_shape: [3, 2]" in source.fail().message("ambiguous-labels")
    source.write("data.yaml", "names: [dog, cat]\nkpt_shape: [3, 2]")
    result = source.convert()
    assert result.boxes == {"a.jpg": [DOG_OUT]}
    assert "keypoints" in result.message("unused-labels")
