import math

import numpy as np
import pytest

from tests.datasets import CAT, convert, voc, voc_object
from tests.objects import pixel_corners, read
from transforms.formats.voc import FORMAT

TRIANGLE = "<polygon><x1>10</x1><y1>10</y1><x2>50</x2><y2>10</y2><x3>50</x3><y3>40</y3></polygon>"
POINTS = (10, 10, 50, 10, 50, 40)


def rotated(angle):
    box = f"<robndbox><cx>30</cx><cy>25</cy><w>20</w><h>10</h><angle>{angle}</angle></robndbox>"
    return f"<object><name>cat</name>{box}</object>"


def cvat_rotation(degrees):
    return f"<attributes><attribute><name>rotation</name><value>{degrees}</value></attribute></attributes>"


@pytest.mark.parametrize(
    "element",
    [
        rotated(math.atan2(3, 4)),
        voc_object("cat", 20, 20, 40, 30, extra=cvat_rotation(math.degrees(math.atan2(3, 4)))),
    ],
)
def test_a_box_turns_clockwise_about_its_centre(element):
    (box,) = read(FORMAT, voc("a.jpg", [element]), "rotated").boxes
    assert np.allclose(box.corners, [(25, 15), (41, 27), (35, 35), (19, 23)])
    assert read(FORMAT, voc("a.jpg", [element])).codes == ["rotated-box"]


@pytest.mark.parametrize("element", [rotated(45), voc_object(*CAT, extra="<angle>0.78</angle>")])
def test_an_angle_in_a_doubtful_unit_is_not_guessed(element):
    found = read(FORMAT, voc("a.jpg", [element]), "rotated")
    assert (found.boxes, "radians" in found.messages[0]) == ((), True)


@pytest.mark.parametrize(
    ("element", "outline"),
    [
        (voc_object(*CAT, extra=TRIANGLE), (POINTS,)),
        (f"<object><name>cat</name>{TRIANGLE}</object>", (POINTS,)),
        (voc_object(*CAT, extra=f"<segmentation>{TRIANGLE * 2}</segmentation>"), (POINTS, POINTS)),
        (voc_object(*CAT, extra="<poly><points>10,10</points><points>50,10;50,40</points></poly>"), (POINTS,)),
        (voc_object(*CAT, extra="<polygon/>"), ()),
    ],
)
def test_outlines_are_kept_as_masks(element, outline):
    found = read(FORMAT, voc("a.jpg", [element]), "masks")
    assert (found.boxes[0][1:5], found.boxes[0].outline, found.messages) == (CAT[1:], outline, [])


@pytest.mark.slow
def test_the_real_files_have_6_rotated_and_4_upright_boxes(data, tmp_path):
    result = convert(data / "rotated-xml", output=tmp_path, include=["rotated"])
    corners = np.concatenate([pixel_corners(record) for record in result.records.values()])
    is_upright = np.isclose(corners[:, 0, 1], corners[:, 1, 1])
    assert (result.box_counts, is_upright.sum()) == ((10, 10, 0, 0), 4)
