from collections import Counter

import numpy as np
import pytest

from tests.datasets import CAT_OUT, convert, pictures
from tests.objects import pixel_corners, read
from transforms.formats import dota
from transforms.model.objects import Box

DIAMOND = "30 10 50 25 30 40 10 25"
ROW = f"{DIAMOND} cat 0"


@pytest.mark.parametrize(
    ("row", "name", "is_difficult"),
    [
        (f"{DIAMOND} cat", "cat", False),
        (f"  {DIAMOND}\tstorage tank 1 ", "storage tank", True),
        (f"{DIAMOND} Boeing 737 2", "Boeing 737", True),
        (f"{DIAMOND} 3 0", "3", False),
        (f"{DIAMOND} cat 0.93", "cat", False),
        (ROW.replace(" ", ", "), "cat", False),
        (ROW.replace(" ", ","), "cat", False),
        (ROW.replace("30 ", "30,0 "), "cat", False),
    ],
)
def test_a_row_is_read_as_people_write_it(row, name, is_difficult):
    found = read(dota.FORMAT, f"imagesource:GoogleEarth\r\ngsd:null\r\n\r\n{row}\r\n")
    assert (found.boxes, found.codes) == ((Box(name, 10, 10, 50, 40, 4, is_difficult),), ["polygon-box"])
    assert "corners for 1 object, which --include rotated keeps" in found.messages[1]


@pytest.mark.parametrize(
    "row", [DIAMOND, f"{DIAMOND[3:]} cat 0", f"1 {ROW}", f"{DIAMOND} cat 7", f"nan {ROW[3:]}", "a line of prose"]
)
def test_a_damaged_row_is_no_object(row):
    assert read(dota.FORMAT, row)[:3] == ((), 1, ["unreadable-box"])


def test_corners_are_kept_as_they_are_asked_for():
    (rotated,), (masked,) = (read(dota.FORMAT, ROW, shape).boxes for shape in ("rotated", "masks"))
    assert (rotated.corners, rotated.outline) == (((30, 10), (50, 25), (30, 40), (10, 25)), ())
    assert (masked.corners, masked.outline) == ((), ((30, 10, 50, 25, 30, 40, 10, 25),))
    assert read(dota.FORMAT, ROW, "rotated").messages == read(dota.FORMAT, "1 1 5 1 5 4 1 4 cat 0").messages == []


def test_roboflows_export_is_not_taken_for_yolo(source):
    labels = {"train/labelTxt/a.txt": ROW, "valid/labelTxt/a.txt": "", "data.yaml": "names: [cat]"}
    result = source.fill(pictures("train/images/a.jpg", "valid/images/a.jpg") | labels).convert()
    assert result.boxes == {"train/images/a.jpg": [CAT_OUT], "valid/images/a.jpg": []}
    assert result.splits == {"train": ["train/images/a.jpg"], "val": ["valid/images/a.jpg"]}


def test_the_words_of_text_detection_are_no_classes(source):
    source.fill({"a.jpg": None, "a.txt": f"{DIAMOND.replace(' ', ',')},TOTAL DUE"})
    assert "no annotations" in source.refusal()


@pytest.mark.slow
def test_the_real_image_has_its_64_quadrilaterals(data, tmp_path):
    (record,) = convert(data / "dota", output=tmp_path, include=["rotated"]).records.values()
    assert Counter(record["image/object/class/text"]) == {b"large-vehicle": 50, b"small-vehicle": 14}
    rows = (data / "dota/labelTxt/P1888.txt").read_text().splitlines()[2:]
    assert np.allclose(pixel_corners(record).reshape(64, 8), np.array([row.split()[:8] for row in rows], float))
