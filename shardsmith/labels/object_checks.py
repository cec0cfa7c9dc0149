"""What `verify` tests of the masks, keypoints and rotated boxes in any tool's detection record."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from shardsmith import images
from shardsmith.images.decoding import DECODING_FAULTS, MOST_DECODED, open_image
from shardsmith.labels import object_keys as keys
from shardsmith.labels.checks import Expectations, Problem
from shardsmith.labels.features import Features, TypedFeatures
from shardsmith.labels.keypoints import KeypointSet
from shardsmith.labels.object_points import ABSENT, HIDDEN, VISIBLE, by_box, corners_in, keypoints_in
from shardsmith.labels.overlay import Size
from shardsmith.text import counted

# Left, top, right and bottom, as shares of the image's size.
_Box = tuple[float, ...]

# Tools round a box and draw its mask each in their own way.
_SLACK_PIXELS = 2
_MOST_OUTSIDE = 0.5
_KEYPOINTS_A_BOX = "keypoints a box"


def check_shapes(features: Features, boxes: Sequence[_Box], expected: Expectations) -> Iterator[Problem]:
    """Checks a record whose keys have met its schema, and whose boxes are sound."""
    types: dict[str, str] = {field.key: field.type for field in expected.schema.fields if field.key in features}
    record = TypedFeatures(features, types)
    masks, has_corners = features.get(keys.MASK), features.get(keys.CORNER_X) or features.get(keys.CORNER_Y)
    if keys.KEYPOINT_X in types or keys.KEYPOINT_Y in types:
        yield from _check_keypoints(record, len(boxes), expected)
    if masks == [] and boxes:
        yield Problem("its boxes have no masks", is_minor=True)
    wants_corners = has_corners or (expected.ours and keys.CORNER_X in types)
    if (masks or wants_corners) and (size := _image_size(features)):
        if masks:
            yield from (_check_png_masks if keys.MASK in types else _check_numerical_masks)(masks, boxes, size)
        if wants_corners:
            yield from _check_corners(record, boxes, size)


def _image_size(features: Features) -> Size | None:
    """None for an image that has a fault of its own."""
    try:
        header = images.inspect(features["image/encoded"][0])
    except images.DamagedImage:
        return None
    stated = (*features.get("image/width", ()), *features.get("image/height", ()))
    return (header.width, header.height) if header else stated if len(stated) == 2 and min(stated) > 0 else None


def _check_png_masks(masks: list[bytes], boxes: Sequence[_Box], size: Size) -> Iterator[Problem]:
    for number, (png, box) in enumerate(zip(masks, boxes, strict=True)):
        try:
            if (header := images.inspect(png)) is None or header.format != "png":
                raise images.DamagedImage
            if (header.width, header.height) != size:
                seen = "mask {} is {}x{}, and the image {}x{}".format(number, header.width, header.height, *size)
                yield Problem(seen, cure="Write each mask at the whole image's size")
                continue
            if size[0] * size[1] > MOST_DECODED:
                yield Problem(f"mask {number} is more than TensorFlow decodes", cure="Shrink or tile the image")
                continue
            mask = open_image(png)
            mask.info.pop("transparency", None)
            grey = mask if mask.mode == "L" else mask.convert("L")
            extent = grey.getbbox() or (0, 0, 0, 0)
            pixels = np.asarray(grey.crop(extent))
        except (*DECODING_FAULTS, images.DamagedImage):
            yield Problem(f"mask {number} is no sound PNG", cure="Write each mask as an 8-bit grey PNG")
            continue
        if mask.mode != "L" or pixels.max(initial=0) > 1:
            yield Problem("a mask is not 8-bit grey with the values 0 and 1, which Model Garden needs", is_minor=True)
        yield from _check_place(number, pixels, extent[:2], box, size)


def _check_numerical_masks(values: list[float], boxes: Sequence[_Box], size: Size) -> Iterator[Problem]:
    """The Object Detection API also takes all masks as one list of numbers."""
    if len(values) != len(boxes) * size[0] * size[1]:
        seen = "{} has {:,} numbers, not {}x{} for each box".format(keys.MASK, len(values), *size)
        yield Problem(seen, cure="Write each mask at the whole image's size")
        return
    for number, (pixels, box) in enumerate(zip(np.reshape(values, (-1, *size[::-1])), boxes, strict=True)):
        yield from _check_place(number, pixels, (0, 0), box, size)


def _check_place(
    number: int, pixels: NDArray[np.generic], origin: tuple[int, ...], box: _Box, size: Size
) -> Iterator[Problem]:
    """`pixels` is the part of a mask from `origin` on that holds all of its object."""
    if not (area := np.count_nonzero(pixels)):
        yield Problem(f"mask {number} has no pixels", cure="Draw it, or delete its box")
        return
    columns, rows = (
        slice(
            max(0, math.floor(box[axis] * size[axis]) - _SLACK_PIXELS - origin[axis]),
            max(0, math.ceil(box[axis + 2] * size[axis]) + _SLACK_PIXELS - origin[axis]),
        )
        for axis in (0, 1)
    )
    if (outside := 1 - np.count_nonzero(pixels[rows, columns]) / area) > _MOST_OUTSIDE:
        seen = f"mask {number} does not lie in its box: {outside:.0%} of it is outside"
        yield Problem(seen, cure="Write the masks in the order of the boxes, or mend the box")


def _check_keypoints(record: TypedFeatures, boxes: int, expected: Expectations) -> Iterator[Problem]:
    count, y_count = (len(record.values("float", key)) for key in (keys.KEYPOINT_X, keys.KEYPOINT_Y))
    cure = "Give each box all keypoints, with visibility 0 for those that it lacks"
    if count != y_count:
        yield Problem(f"its keypoints have {count} values of x and {y_count} of y", cure=cure)
        return
    if not count and not expected.ours:
        return
    names = KeypointSet.of(expected.parameters).names
    if expected.ours:
        each, source = len(names), "the manifest names"
    elif boxes and count % boxes == 0:
        each, source = expected.earlier.setdefault(_KEYPOINTS_A_BOX, count // boxes), "an earlier record has"
    else:
        yield Problem(f"its {counted(count, 'keypoint')} cannot be shared among {counted(boxes, 'box')}", cure=cure)
        return
    if count != each * boxes:
        seen = f"it has {counted(count, 'keypoint')} for {counted(boxes, 'box')}, and {source} {each} a box"
        yield Problem(seen, cure=cure)
        return
    if expected.ours and record.texts(keys.KEYPOINT_NAME) != list(names) * boxes:
        yield Problem("its keypoints do not have the manifest's names")
    objects = by_box(keypoints_in(record), boxes)
    for number, points in enumerate(objects):
        for position, point in enumerate(points):
            if problem := _keypoint_problem(f"keypoint {position} of box {number}", *point):
                yield problem
    stated = record.values("int64", keys.KEYPOINT_COUNT)
    labelled = [sum(visibility != ABSENT for _, _, visibility in points) for points in objects]
    if stated and stated != labelled:
        yield Problem(f"{keys.KEYPOINT_COUNT} is not the number of each box's labelled points", is_minor=True)


def _keypoint_problem(name: str, x: float, y: float, visibility: int) -> Problem | None:
    if visibility not in (ABSENT, HIDDEN, VISIBLE):
        return Problem(
            f"{name} has the visibility {visibility}", cure="Write 0 for absent, 1 for hidden, 2 for visible"
        )
    if visibility == ABSENT or (0 <= x <= 1 and 0 <= y <= 1):
        return None
    if visibility == HIDDEN and math.isfinite(x + y):
        return Problem("a hidden keypoint lies outside the image", is_minor=True)
    return Problem(
        f"{name} ({x:.4g}, {y:.4g}) is labelled, and lies outside the image",
        cure="Write x and y as shares of the image's size, or give the point visibility 0",
    )


def _check_corners(record: TypedFeatures, boxes: Sequence[_Box], size: Size) -> Iterator[Problem]:
    corners = corners_in(record)
    if len(corners) != 4 * len(boxes):
        seen = f"it has {counted(len(corners), 'corner')} for {counted(len(boxes), 'box')}"
        yield Problem(seen, cure="Give each box four, in both x and y")
        return
    for number, (shares, box) in enumerate(zip(by_box(corners, len(boxes)), boxes, strict=True)):
        own = [(x * size[0], y * size[1]) for x, y in shares]
        if not all(math.isfinite(x + y) for x, y in own):
            yield Problem(f"a corner of box {number} is no number", cure="Mend or delete the box")
        elif not _is_clockwise(own):
            yield Problem(f"the corners of box {number} are not clockwise", cure="Write them in their order around it")
        elif not all(_spans_agree(axis, box[at::2], size[at]) for at, axis in enumerate(zip(*own, strict=True))):
            yield Problem(
                f"the corners of box {number} do not lie on it",
                cure="Write them as shares of the image's size, in the order of the boxes",
            )


def _is_clockwise(corners: Sequence[tuple[float, float]]) -> bool:
    """Whether four corners in pixels turn right, with y downwards. Dented ones do so thrice, and crossed ones twice."""
    triples = ((corners[at - 2], corners[at - 1], corners[at]) for at in range(4))
    turns = [(bx - ax) * (cy - by) - (by - ay) * (cx - bx) for (ax, ay), (bx, by), (cx, cy) in triples]
    # Rounding can tip a turn that is all but straight.
    return sum(turn < -1 for turn in turns) < 2 and sum(turns) > -4


def _spans_agree(pixels: Sequence[float], ends: Sequence[float], side: int) -> bool:
    """Whether, along one axis, a box and its corners share half of the shorter. A tile may have cut either."""
    low, high, start, end = min(pixels), max(pixels), ends[0] * side, ends[1] * side
    return min(high, end) - max(low, start) + _SLACK_PIXELS >= min(high - low, end - start) / 2
