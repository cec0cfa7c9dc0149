from xml.sax.saxutils import escape

import numpy as np
import pytest

from tests.datasets import Folder
from tests.objects import instance_masks, read
from transforms.formats import cvat
from transforms.model.objects import Skeleton

SVG = (
    '<line data-type="edge" data-node-from="7" data-node-to="2"></line>'
    '<circle data-node-id="7" data-label-name="tail"></circle><circle data-node-id="2"></circle>'
)
META = (
    f"<meta><task><labels><label><name>cat</name><type>skeleton</type><svg>{escape(SVG)}</svg></label>"
    + "".join(f"<label><name>{name}</name><parent>cat</parent></label>" for name in ("nose", "ear", "tail"))
    + "</labels></task></meta>"
)
SKELETON = (
    '<skeleton label="cat" {}><points label="tail" occluded="1" points="45,35"/>'
    '<points label="nose" points="20,15"/><points label="ear" outside="1" points="90,2"/></skeleton>'
)
POINTS = ((20, 15, 2), (0, 0, 0), (45, 35, 1))
# Its first row has two pixels, and its second the last one.
MASK = '<mask label="cat" left="20" top="12" width="3" height="2" rle="0, 2, 3, 1" {}/>'
TRIANGLE = '<polygon label="cat" points="30,20;50,20;50,40" {}/>'
GROUP = 'group_id="3"'


def box(label="cat", more="", corners=(10, 10, 50, 40)):
    return '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}" {}/>'.format(label, *corners, more)


def task(*shapes, meta=META):
    return f'<annotations>{meta}<image name="a.jpg" width="100" height="50">{"".join(shapes)}</image></annotations>'


def test_masks_and_ellipses_keep_their_pixels(source):
    egg = '<ellipse label="egg" cx="70" cy="25" rx="20" ry="4" rotation="45"/>'
    result = source.fill({"a.jpg": None, "task.xml": task(MASK.format(""), egg)}).convert(include=["masks"])
    painted, slanted = instance_masks(result.records["a.jpg"])
    assert np.argwhere(painted).tolist() == [[12, 20], [12, 21], [13, 22]]
    assert (slanted[35, 80], slanted[15, 80], result.codes) == (1, 0, {})
    assert slanted.sum() == pytest.approx(np.pi * 20 * 4, rel=0.05)


def test_a_box_turns_clockwise_about_its_centre():
    (turned,) = read(cvat.FORMAT, task(box(more='rotation="36.8699"', corners=(20, 20, 40, 30))), "rotated").boxes
    assert np.allclose(turned.corners, [(25, 15), (41, 27), (35, 35), (19, 23)])


@pytest.mark.parametrize(
    ("shapes", "boxes"),
    [
        ([MASK.format(GROUP), TRIANGLE.format(GROUP), MASK.format(GROUP)], [(20, 12, 50, 40)]),
        ([TRIANGLE.format(GROUP), box(more=GROUP)], [(10, 10, 50, 40)]),
        ([TRIANGLE.format(GROUP), box("dog", GROUP)], [(30, 20, 50, 40), (10, 10, 50, 40)]),
        ([TRIANGLE.format('group_id="0"')] * 2, [(30, 20, 50, 40)] * 2),
        ([box(more=GROUP)] * 2, [(10, 10, 50, 40)] * 2),
    ],
)
def test_a_group_of_one_label_is_one_mask(shapes, boxes):
    found = read(cvat.FORMAT, task(*shapes), "masks")
    assert ([entry[1:5] for entry in found.boxes], found.found) == (boxes, len(boxes))
    assert len(read(cvat.FORMAT, task(*shapes)).boxes) == len(shapes)


@pytest.mark.parametrize(
    ("others", "group", "boxes"),
    [
        ([], "", [(20, 15, 45, 35)]),
        ([box()], "", [(10, 10, 50, 40)]),
        ([box("animal", GROUP, (1, 2, 30, 40))], GROUP, [(1, 2, 30, 40)]),
        ([box("sofa")], "", [(10, 10, 50, 40), (20, 15, 45, 35)]),
    ],
)
def test_a_skeleton_joins_its_box_or_is_an_object(others, group, boxes):
    found = read(cvat.FORMAT, task(SKELETON.format(group), *others), "keypoints")
    assert [entry[1:5] for entry in found.boxes] == boxes
    assert found.boxes[-1].keypoints == POINTS
    assert found.boxes[-1].skeleton == Skeleton(("nose", "ear", "tail"), ((2, 1),))


def test_two_skeletons_of_one_group_are_two_objects():
    assert len(read(cvat.FORMAT, task(*[SKELETON.format(GROUP)] * 2, meta=""), "keypoints").boxes) == 2


def test_single_points_belong_to_the_one_object_that_holds_them():
    points = [f'<points label="{name}" points="{x},20"/>' for name, x in (("eye", 15), ("paw", 20), ("lost", 45))]
    found = read(cvat.FORMAT, task(box(), box("dog", corners=(40, 5, 90, 25)), *points), "keypoints")
    assert (found.boxes[0].skeleton.names, found.boxes[0].keypoints) == (("eye", "paw"), ((15, 20, 2), (20, 20, 2)))
    assert (found.boxes[1].keypoints, found.codes) == ((), ["ignored-shape"])


def test_damaged_points_cost_only_those_who_ask_for_them():
    text = task(box(), '<points label="cat" points="1,2;3"/>')
    assert read(cvat.FORMAT, text, "keypoints").codes == ["unusable-shape"]
    assert read(cvat.FORMAT, text).codes == ["ignored-shape"]


@pytest.mark.slow
def test_a_class_mask_follows_the_layers_and_has_no_frames(tmp_path):
    def polygon(label, right, more):
        return f'<polygon label="{label}" points="0,0;{right},0;{right},50;0,50" {more}/>'

    text = task(polygon("cat", 10, f'z_order="1" {GROUP}'), polygon("dog", 30, 'z_order="-1"'), box(more=GROUP))
    result = Folder(tmp_path / "source", "segmentation").fill({"a.jpg": None, "task.xml": text}).convert()
    assert (result.examples["a.jpg"]["mask"].squeeze() == [1] * 10 + [2] * 20 + [0] * 70).all()
