"""The objects of a detection record, under the Object Detection API's keys or TFDS's."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from PIL import Image

from shardsmith.exporting.fields import ClassLookup, Fields, as_png
from shardsmith.exporting.model import BadRecord, Instance
from shardsmith.exporting.notes import Change
from shardsmith.labels import object_keys, record_keys
from shardsmith.labels.object_points import ABSENT, HIDDEN, VISIBLE
from shardsmith.labels.overlay import Size
from shardsmith.text import counted

# A share this far out comes from no wrong size or slip of the mouse.
_SURELY_PIXELS = 4


def objects_in(record: Fields, size: Size, class_of: ClassLookup) -> tuple[Instance, ...]:
    """Raises `BadRecord` for lists that cannot be paired, and for a box that is none."""
    flat = record.numbers(record_keys.TFDS_BOXES)
    sides = [record.numbers(key) or flat[at::4] for key, at in zip(record_keys.CORNERS, (1, 0, 3, 2), strict=True)]
    lists: dict[str, Sequence[Any]] = {
        "class id": record.values("int64", "image/object/class/label", "objects/label"),
        "class name": record.labels("image/object/class/text"),
        "difficult flag": record.values("int64", "image/object/difficult", "objects/is_difficult"),
        "truncated flag": record.values("int64", "image/object/truncated", "objects/is_truncated"),
        "crowd flag": record.values("int64", "image/object/is_crowd", "objects/is_crowd"),
        "view": record.labels("image/object/view"),
        "area": record.numbers("image/object/area", "objects/area"),
    }
    if len(set(map(len, sides))) > 1:
        raise BadRecord("has lists of xmin, ymin, xmax and ymax that differ in length")
    count = len(sides[0])
    for noun, values in lists.items():
        if values and len(values) != count:
            raise _unpaired(count, values, noun)
    shapes = _masks(record, count, size), _keypoints(record, count), _corners(record, count)
    rows: Iterable[Any] = itertools.zip_longest(_boxes(record, sides, size), *lists.values(), *shapes)
    return tuple(
        Instance(
            class_of(number, name or ""),
            box,
            bool(difficult),
            bool(truncated),
            bool(crowd),
            "" if not view or view.lower() == "unspecified" else view,
            _own_area(area, box, size),
            mask or b"",
            keypoints or (),
            corners or (),
        )
        for box, number, name, difficult, truncated, crowd, view, area, mask, keypoints, corners in rows
    )


def _boxes(record: Fields, sides: list[list[float]], size: Size) -> list[tuple[float, ...]]:
    boxes: list[tuple[float, ...]] = list(zip(*sides, strict=True))
    if all(0 <= left <= right <= 1 and 0 <= top <= bottom <= 1 for left, top, right, bottom in boxes):
        return boxes
    for box in boxes:
        if not (math.isfinite(sum(box)) and box[0] <= box[2] and box[1] <= box[3]):
            raise BadRecord("has the box ({:.4g}, {:.4g}, {:.4g}, {:.4g}), which is inverted or no number".format(*box))
    lengths = [length for box in boxes for length in (box[2] - box[0], box[3] - box[1]) if length]
    if lengths and min(lengths) >= 1 and max(map(max, boxes)) > _SURELY_PIXELS:
        record.notes.add(Change.PIXEL_BOXES, record.name, len(boxes))
        whole = (record.stated_size or size) * 2
        boxes = [tuple(value / side for value, side in zip(box, whole, strict=True)) for box in boxes]
    if any(left >= 1 or top >= 1 or right <= 0 or bottom <= 0 for left, top, right, bottom in boxes):
        raise BadRecord("has a box that lies wholly outside its image")
    clipped = [tuple(min(max(value, 0.0), 1.0) for value in box) for box in boxes]
    record.notes.add(Change.CLIPPED_BOX, record.name, sum(new != old for new, old in zip(clipped, boxes, strict=True)))
    return clipped


def _own_area(area: float | None, box: tuple[float, ...], size: Size) -> float:
    # Some scripts write the box's share of the image, which the box itself gives.
    if not area or not 1 < area < math.inf:
        return 0
    return 0 if math.isclose(area, (box[2] - box[0]) * size[0] * (box[3] - box[1]) * size[1], rel_tol=1e-3) else area


def _masks(record: Fields, count: int, size: Size) -> list[bytes]:
    if numbers := record.numbers(object_keys.MASK):
        if len(numbers) != count * size[0] * size[1]:
            raise BadRecord(f"has masks of {len(numbers):,} numbers, not one for each box and pixel")
        bitmaps = np.reshape(numbers, (count, size[1], size[0])) != 0
        return [as_png(Image.fromarray(bitmap.view(np.uint8))) for bitmap in bitmaps]
    return [png for (png,) in _by_box(record.values("bytes", object_keys.MASK), count, "mask", each=1)]


def _keypoints(record: Fields, count: int) -> list[tuple[tuple[float, float, int], ...]]:
    record.pass_over(object_keys.KEYPOINT_COUNT, object_keys.KEYPOINT_NAME)
    xs, ys = record.numbers(object_keys.KEYPOINT_X), record.numbers(object_keys.KEYPOINT_Y)
    # Without visibilities, an absent point is NaN or lies at 0, 0.
    flags = record.values("int64", object_keys.KEYPOINT_VISIBILITY) or [
        VISIBLE if math.isfinite(x + y) and (x or y) else ABSENT for x, y in zip(xs, ys, strict=False)
    ]
    if not len(xs) == len(ys) == len(flags):
        raise BadRecord("has lists of keypoints that differ in length")
    if not {ABSENT, HIDDEN, VISIBLE}.issuperset(flags):
        raise BadRecord("has a keypoint whose visibility is not 0, 1 or 2")
    points = [
        (x, y, flag) if flag and 0 <= x <= 1 and 0 <= y <= 1 else (0.0, 0.0, ABSENT)
        for x, y, flag in zip(xs, ys, flags, strict=True)
    ]
    record.notes.add(Change.OUTSIDE_KEYPOINT, record.name, sum(not point[2] for point in points) - flags.count(ABSENT))
    return _by_box(points, count, "keypoint")


def _corners(record: Fields, count: int) -> list[tuple[tuple[float, float], ...]]:
    xs, ys = record.numbers(object_keys.CORNER_X), record.numbers(object_keys.CORNER_Y)
    if len(xs) != len(ys) or not math.isfinite(sum(xs) + sum(ys)):
        raise BadRecord("has corners that are no pairs of numbers")
    return _by_box(list(zip(xs, ys, strict=True)), count, "corner", each=4)


def _by_box(values: Sequence[Any], count: int, noun: str, each: int = 0) -> list[tuple[Any, ...]]:
    """Divides a flat list among the boxes. Without `each`, they may have any one number of its values."""
    if not values:
        return []
    each = each or len(values) // max(1, count)
    if len(values) != each * count:
        raise _unpaired(count, values, noun)
    return [tuple(values[start : start + each]) for start in range(0, len(values), each)]


def _unpaired(count: int, values: Sequence[Any], noun: str) -> BadRecord:
    return BadRecord(f"has {counted(count, 'box')} and {counted(len(values), noun)}, which cannot be paired")
