"""Masks, keypoints and corners, from an object to the features of its record."""

import io
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from beam_pipelines import Options
from shardsmith import UsageError
from shardsmith.statistics import Statistics
from tests.datasets import encoded, picture
from transforms import Box, Drawing, Example, Skeleton
from transforms.formats import rasters, shapes, unused_labels
from transforms.images.checking import check_image
from transforms.kinds.detection import mask_png, shape_survey, skeletons
from transforms.kinds.detection.kind import Detection
from transforms.kinds.kind import Encoding
from transforms.kinds.mask_drawing import Patch
from transforms.model.findings import Rejected

ALL = ("masks", "keypoints", "rotated")
CAT = Box("cat", 10, 10, 50, 40)
SQUARE = (20, 20, 30, 20, 30, 30, 20, 30)
FACE = Skeleton(("nose", "eye", "ear"))
IMAGE = encoded(picture(), "PNG")


class Written(NamedTuple):
    features: dict
    findings: list
    parameters: dict

    @property
    def codes(self):
        return [finding.code.public for finding in self.findings]

    @property
    def masks(self):
        return [np.asarray(Image.open(io.BytesIO(png))) for png in self.features["image/object/mask"]]

    def points(self, key):
        """In the stored image's pixels."""
        size = *self.features["image/width"], *self.features["image/height"]
        return np.column_stack([self.features[f"image/object/{key}/{axis}"] for axis in "xy"]) * size


def write(*boxes, include="masks", size=(100, 50), image=IMAGE, crop=None, is_normalised=False, **options):
    kind, counts, findings = Detection.of(Options(include=include, **options).settings), Statistics(), []
    label = (Drawing("a.json", 0, size, boxes, is_normalised),)
    kind.survey(label, counts)
    decisions = kind.decide(counts, findings)
    checked = check_image("a.png", image, kind.images)._replace(crop=crop)
    encoding = Encoding({box.name: 1 for box in boxes}, 1, findings, None, decisions)
    features = kind.encode(Example("a.png", "a.png", None, ("train",), label), checked, encoding).features
    return Written(features, findings, kind.decided_parameters(decisions))


def bounds(mask):
    rows, columns = mask.nonzero()
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


@pytest.mark.parametrize(
    ("outline", "codes", "extent"),
    [
        ((SQUARE,), [], (20, 20, 30, 30)),
        ((), ["no-shapes", "box-as-mask"], (10, 10, 50, 40)),
        ((SQUARE, (12, 12, 14, 14)), ["empty-polygon"], (20, 20, 30, 30)),
        ((SQUARE, (12, 12, 14, 12, 16, 12)), ["empty-polygon"], (20, 20, 30, 30)),
        (((12, 12, 14, 14),), ["empty-polygon", "box-as-mask"], (10, 10, 50, 40)),
        (((12, 12, 14, 12, 16, 12),), ["empty-polygon", "box-as-mask"], (10, 10, 50, 40)),
        (((9, 9, 51, 9, 51, 41, 9, 41),), [], (9, 9, 51, 41)),
    ],
)
def test_a_mask_is_its_polygons_that_have_pixels_or_else_its_box(outline, codes, extent):
    written = write(CAT._replace(outline=outline))
    (mask,) = written.masks
    assert (written.codes, bounds(mask), mask.shape, mask.max()) == (codes, extent, (50, 100), 1)


def test_a_box_is_widened_to_a_mask_that_lies_mostly_in_it():
    written = write(CAT._replace(outline=((20, 20, 60, 20, 60, 30, 20, 30),)))
    assert (written.codes, written.features["image/object/bbox/xmax"]) == (["widened-box"], [0.6])


def test_two_objects_with_one_box_and_different_masks_are_both_written():
    halves = [CAT._replace(outline=((10, 10, 50, 40, *corner),)) for corner in ((50, 10), (10, 40), (10, 40))]
    written = write(*halves)
    assert (len(written.masks), written.codes) == (2, ["duplicate-box"])


@pytest.mark.parametrize(
    ("stated", "code", "words"),
    [
        ({"outline": ((45, 20, 70, 20, 70, 30, 45, 30),)}, "shape-outside-box", "more than half of its mask"),
        ({"outline": ((200, 20, 300, 20, 300, 30),)}, "shape-outside-box", "polygon lies outside"),
        ({"outline": ((0.1, 0.2, 0.4, 0.2, 0.4, 0.4),)}, "shape-outside-box", "polygon lies outside"),
        ({"outline": ((20, 20, 30, 20, 30),)}, "unusable-shape", "5 coordinates"),
        ({"outline": ((20, 20, 30, 20, 1e9, 30),)}, "unusable-shape", "longer than the limit"),
        ({"outline": SQUARE}, "unusable-shape", "not as `transforms.Box` describes"),
        ({"raster": "mask.png"}, "unusable-shape", "not as `transforms.Box` describes"),
        ({"raster": rasters.from_runs([0, 5000], (50, 100))._replace(is_whole=True)}, "unusable-shape", "is 50x100"),
        ({"raster": rasters.from_runs([0, 4], (2, 2))._replace(size=(3, 3))}, "unusable-shape", "do not add up"),
        ({"keypoints": ((20, 20, 2),), "skeleton": FACE}, "keypoint-count", "1 keypoint, and its class has 3"),
        ({"keypoints": ((20, 20, 0.9),)}, "unusable-shape", "visibility 0.9"),
        ({"keypoints": ((20, float("nan"), 2),)}, "unusable-shape", "no coordinate"),
        ({"keypoints": ((0.2, 0.4, 2), (0.3, 0.5, 1))}, "unusable-shape", "keypoints are shares"),
        ({"keypoints": ((20, 20),)}, "unusable-shape", "not as `transforms.Box` describes"),
        ({"keypoints": ((20, 20, 2), (200, 20, 2), (20, 90, 2))}, "unusable-shape", "more than half of its visible"),
        ({"corners": ((10, 10), (50, 10), (50, 40))}, "unusable-shape", "3 corners"),
        ({"corners": ((60, 10), (90, 10), (90, 40), (60, 40))}, "shape-outside-box", "corners lie"),
    ],
)
def test_a_shape_that_cannot_be_right_rejects_its_image(stated, code, words):
    with pytest.raises(Rejected) as rejection:
        write(CAT._replace(**stated), include=ALL)
    (finding,) = rejection.value.findings
    assert finding.code.public == code
    assert str(finding).startswith("a.json: the 'cat' box (10, 10, 50, 40)") and words in finding.seen


def test_a_step_may_give_lists_and_arrays():
    box = CAT._replace(
        outline=np.array([SQUARE]),
        keypoints=np.array([[20, 20, 2]]),
        skeleton=Skeleton(["nose"], [[0, 0]]),
        corners=np.array(shapes.corners_of(CAT)),
    )
    written = write(box, include=ALL)
    assert (written.codes, written.masks[0].sum(), written.points("keypoint").tolist()) == ([], 100, [[20, 20]])


def test_a_shape_from_a_step_that_is_not_asked_for_gets_the_note():
    shape_survey.count_shapes([Drawing("a", 0, None, (CAT._replace(outline=(SQUARE,)),))], (), counts := Statistics())
    (note,) = unused_labels.notes(counts)
    assert "--include masks" in note.seen


@pytest.mark.parametrize("stated", [{"raster": np.ones((5, 5))}, {"outline": None}, {"skeleton": ("nose", "eye")}])
def test_a_step_that_gives_the_wrong_type_is_named(stated):
    with pytest.raises(UsageError, match=r"a\.json: a step gave the 'cat' box"):
        write(CAT._replace(**stated), include=ALL)


def test_a_keypoint_outside_the_image_is_absent_unless_it_is_at_the_edge():
    written = write(CAT._replace(keypoints=((100.8, 20, 2), (20, 58, 2), (-9, 5, 1), (7, 7, 0))), include="keypoints")
    assert written.codes == ["keypoint-outside"] * 3
    assert written.points("keypoint").tolist() == [[100, 20], [0, 0], [0, 0], [0, 0]]
    assert written.features["image/object/keypoint/visibility"] == [2, 0, 0, 0]


def test_unnamed_keypoints_must_be_as_many_as_most_of_their_class_have():
    boxes = [CAT._replace(xmin=at, keypoints=((20, 20, 2),) * count) for at, count in enumerate((2, 2, 3))]
    assert write(*boxes[:2], include="keypoints").parameters["keypoints"]["names"] == ["0", "1"]
    with pytest.raises(Rejected, match="3 keypoints, and its class has 2"):
        write(*boxes, include="keypoints")


def keypoints_of(*stated):
    boxes = (CAT._replace(skeleton=skeleton, keypoints=((20, 20, 2),) * len(skeleton.names)) for skeleton in stated)
    return write(*boxes, include="keypoints")


@pytest.mark.parametrize(
    ("skeleton", "pairs"),
    [
        (Skeleton(("RightEye", "leg", "LeftEye", "reg")), [[2, 0]]),
        (Skeleton(("l_hip", "r_hip", "paw L", "paw R", "LKnee", "RKnee")), [[0, 1], [2, 3], [4, 5]]),
        (Skeleton(("left", "right", "other"), (), ((0, 2), (2, 0), (1, 1))), [[0, 2]]),
    ],
)
def test_left_and_right_are_stated_or_told_by_their_names(skeleton, pairs):
    assert keypoints_of(skeleton).parameters["keypoints"]["flip_pairs"] == pairs


def test_a_repeated_name_is_numbered_and_a_line_to_no_point_gets_a_note():
    written = keypoints_of(Skeleton(("paw", "paw", ""), ((0, 1), (1, 3))))
    assert written.parameters["keypoints"] == {"names": ["paw 0", "paw 1", "2"], "skeleton": [[0, 1]], "flip_pairs": []}
    assert written.codes == ["unused-labels"]


def test_too_many_names_of_keypoints_stop_the_run():
    with pytest.raises(UsageError, match="2,001 different names"):
        keypoints_of(Skeleton(tuple(map(str, range(skeletons.MOST_KEYPOINTS + 1)))))


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 2, 1), (0, 1, 3, 2), (0, 2, 1, 3)])
def test_corners_are_clockwise_from_the_first_and_not_clipped(order):
    diamond = [(15, 5), (35, 25), (15, 45), (-5, 25)]
    written = write(shapes.with_corners(CAT, [diamond[at] for at in order]), include=["rotated", "masks"])
    assert written.points("rbox") == pytest.approx(np.array(diamond))
    assert written.features["image/object/bbox/xmin"] == [0]
    assert (written.masks[0][25, 15], written.masks[0][7, 30]) == (1, 0)


def test_an_upright_box_has_its_own_corners_and_a_line_is_dropped():
    written = write(CAT, shapes.with_corners(CAT, [(1, 1), (2, 2), (9, 9), (4, 4)]), include="rotated")
    assert written.points("rbox") == pytest.approx(np.array(shapes.corners_of(CAT)))
    assert written.codes == ["empty-box"]


@pytest.mark.parametrize(("scale", "options"), [((2, 2), {}), ((2, 1), {"size_mismatch": "annotation"})])
def test_shapes_follow_their_box_from_the_stated_size(scale, options):
    size, corners = (100 * scale[0], 50 * scale[1]), np.reshape(SQUARE, (4, 2)) * scale
    pixels = np.zeros(size[::-1], bool)
    pixels[20 * scale[1] : 30 * scale[1], 20 * scale[0] : 30 * scale[0]] = True
    box = shapes.with_corners(CAT, corners.tolist())._replace(keypoints=((*corners[2], 2),))
    boxes = box._replace(outline=(corners.ravel(),)), box._replace(name="dog", raster=rasters.from_bitmap(pixels))
    written = write(*boxes, include=ALL, size=size, **options)
    assert list(map(bounds, written.masks)) == [(20, 20, 30, 30)] * 2
    assert written.points("keypoint") == pytest.approx(np.full((2, 2), 30))
    assert written.points("rbox").ravel() == pytest.approx(SQUARE * 2)


def test_a_mask_that_is_thinner_than_a_shrunk_pixel_stays():
    written = write(CAT._replace(outline=((10, 20, 50, 20, 50, 21, 10, 21),)), max_side=10)
    assert bounds(written.masks[0]) == (1, 2, 5, 3)


def test_a_crop_keeps_what_lies_in_it():
    whole = shapes.with_corners(CAT, shapes.corners_of(CAT))._replace(keypoints=((20, 20, 2), (20, 25, 2), (40, 20, 2)))
    boxes = [whole._replace(outline=(outline,)).moved(-25, 0) for outline in (SQUARE, (10, 10, 20, 10, 20, 40))]
    written = write(*boxes, include=ALL, size=(50, 50), crop=(0.25, 0, 0.75, 1))
    assert [bounds(mask) for mask in written.masks] == [(0, 20, 5, 30)]
    assert written.features["image/object/keypoint/visibility"] == [0, 0, 2]
    assert written.points("rbox")[0] == pytest.approx([-15, 10])


def test_masks_past_the_limit_of_a_record_are_refused_before_one_is_encoded(monkeypatch):
    monkeypatch.setattr("transforms.kinds.detection.shape_features._MOST_MASK_BYTES", 5)
    monkeypatch.delattr(mask_png, "encode_mask")
    with pytest.raises(Rejected, match="has 2 masks of 100x50"):
        write(CAT, CAT._replace(name="dog"))


@pytest.mark.parametrize(("size", "top", "height"), [((1, 1), 0, 1), ((7, 900), 400, 3), ((1500, 2400), 720, 900)])
def test_a_masks_png_holds_its_pixels(size, top, height):
    patch = Patch(size[0] // 2, top, np.random.default_rng(0).random((height, min(3, size[0]))) < 0.7)
    expected = np.zeros(size[::-1], np.uint8)
    expected[patch.slices] = patch.pixels
    png = mask_png.encode_mask(patch, size)
    check_image("mask.png", png, Options(check="decode").settings.images)
    assert np.array_equal(Image.open(io.BytesIO(png)), expected)
    assert len(png) > mask_png.least_bytes(size)


STORED_AS = {
    2: np.fliplr, 3: lambda pixels: np.rot90(pixels, 2), 4: np.flipud, 5: np.transpose, 6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).T, 8: lambda pixels: np.rot90(pixels, -1),
}  # fmt: skip


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("labelled", ["upright", "stored"])
def test_shapes_stay_on_the_pixels_that_they_marked(orientation, labelled):
    random, exif = np.random.default_rng(orientation), Image.Exif()
    exif[0x0112] = orientation
    for max_side, is_cropped in ((None, False), (70, False), (None, True), (60, True)):
        x, y, width, height = *random.integers(25, 45, 2).tolist(), *random.integers(16, 30, 2).tolist()
        pixels = np.zeros((90, 120), np.uint8)
        pixels[y : y + height, x : x + width] = 255
        stored = STORED_AS.get(orientation, np.array)(pixels) if labelled == "upright" else pixels
        box = Box("cat", x, y, x + width, y + height, keypoints=((x + 3, y + 3, 2),))
        boxes = (
            box._replace(outline=(np.ravel(shapes.corners_of(box)),)),
            box._replace(raster=rasters.from_bitmap(pixels)),
        )
        written = write(
            *(box.moved(-12, -18) if is_cropped else box for box in boxes),
            include=ALL,
            size=(96, 72) if is_cropped else (120, 90),
            crop=(0.1, 0.2, 0.9, 1) if is_cropped else None,
            image=encoded(Image.fromarray(stored), "PNG", exif=exif),
            max_side=max_side,
            exif=labelled,
        )
        shown = np.asarray(Image.open(io.BytesIO(written.features["image/encoded"][0])))
        assert len(written.masks) == 2 and shown.max() > 200
        for mask in written.masks:
            assert mask[shown > 200].all() and not mask[shown < 55].any()
        assert all(shown[int(row), int(column)] > 200 for column, row in written.points("keypoint"))
        assert written.points("rbox")[[0, 2]].ravel() == pytest.approx(bounds(shown > 127), abs=1)
