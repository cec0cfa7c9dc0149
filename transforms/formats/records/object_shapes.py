"""The masks, keypoints and corners of a record's boxes, under the Object Detection API's keys and ours."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from shardsmith.images.decoding import DECODING_FAULTS, MOST_DECODED, open_image
from shardsmith.images.header import DamagedImage
from shardsmith.images.png import PNG_SIGNATURE
from shardsmith.labels import object_keys as keys
from shardsmith.labels.keypoints import KeypointSet
from shardsmith.text import counted
from transforms.formats import rasters, unused_labels
from transforms.formats.records.pictures import stated_size
from transforms.formats.records.record import SourceRecord
from transforms.formats.values import BadBox
from transforms.model.findings import Code
from transforms.model.objects import Box, Raster, Skeleton

_KEYS = tuple(field.key for fields in keys.INCLUDED_FIELDS.values() for field in fields)


def with_shapes(record: SourceRecord, boxes: Sequence[Box]) -> Sequence[Box]:
    """The boxes with the shapes that are asked for. The others are counted. Raises `BadBox`."""
    if not record.has_any(_KEYS):
        return boxes
    record.pass_over(keys.KEYPOINT_COUNT)
    for add in (_with_masks, _with_keypoints, _with_corners):
        boxes = add(record, boxes)
    return boxes


def _with_masks(record: SourceRecord, boxes: Sequence[Box]) -> Sequence[Box]:
    pictures, numbers = record.strings(keys.MASK), record.numbers(keys.MASK)
    if not _keeps(record, unused_labels.MASKS, len(boxes) if numbers else sum(map(bool, pictures))):
        return boxes
    if numbers:
        width, height = stated_size(record) or (0, 0)
        if len(numbers) != len(boxes) * width * height:
            seen = f"has masks of {len(numbers):,} numbers, not one for each box and pixel of its stated size"
            raise BadBox(seen, Code.UNUSABLE_SHAPE)
        bitmaps = np.reshape(numbers, (-1, height, width))
        masks: list[Raster | None] = [rasters.from_bitmap(bitmap)._replace(is_whole=True) for bitmap in bitmaps]
    else:
        masks = [decoded_mask(png) if png else None for (png,) in _by_box(pictures, boxes, "mask", each=1)]
    return [box._replace(raster=mask) for box, mask in zip(boxes, masks, strict=True)]


def decoded_mask(png: bytes) -> Raster:
    try:
        if not png.startswith(PNG_SIGNATURE) or math.prod((image := open_image(png)).size) > MOST_DECODED:
            raise DamagedImage
        image.info.pop("transparency", None)
        # The API decodes a mask as grey, and takes every value but 0.
        grey = image if image.mode in ("L", "I;16", "I") else image.convert("L")
        _, top, _, bottom = (grey.mode == "L" and grey.getbbox()) or (0, 0, *grey.size)
        runs = rasters.runs_of(rasters.from_bitmap(np.asarray(grey.crop((0, top, grey.width, bottom)))))
    except (*DECODING_FAULTS, DamagedImage):
        raise BadBox("has a mask that is no PNG that TensorFlow decodes", Code.UNUSABLE_SHAPE) from None
    # The empty rows above and below are background.
    runs = runs if runs.size % 2 else np.append(runs, 0)
    runs[0] += top * grey.width
    runs[-1] += (grey.height - bottom) * grey.width
    return rasters.from_runs(runs, grey.size, by_rows=True)._replace(is_whole=True)


def _with_keypoints(record: SourceRecord, boxes: Sequence[Box]) -> Sequence[Box]:
    xs, ys = record.numbers(keys.KEYPOINT_X), record.numbers(keys.KEYPOINT_Y)
    names, stated = record.texts(keys.KEYPOINT_NAME), record.integers(keys.KEYPOINT_VISIBILITY)
    # Without visibilities, an absent point is NaN or lies at 0, 0.
    flags = stated or [2 * (math.isfinite(x + y) and bool(x or y)) for x, y in zip(xs, ys, strict=False)]
    each = max(1, len(flags) // max(1, len(boxes)))
    _keeps(record, unused_labels.KEYPOINTS, sum(any(flags[at : at + each]) for at in range(0, len(flags), each)))
    if "keypoints" not in record.include or not (xs or ys):
        return boxes
    if {len(ys), len(flags), len(names or xs)} != {len(xs)}:
        raise BadBox("has lists of keypoints that differ in length, so they cannot be paired", Code.KEYPOINT_COUNT)
    points = [(x, y, flag) if flag else (0.0, 0.0, 0) for x, y, flag in zip(xs, ys, flags, strict=True)]
    own_points = _by_box(points, boxes, "keypoint", code=Code.KEYPOINT_COUNT)
    declared = KeypointSet.of(record.dataset.parameters)
    skeletons = (
        Skeleton(*declared) if declared.names else Skeleton(own) if any(own) else None
        for own in _by_box(names, boxes, "keypoint")
    )
    return [
        box._replace(keypoints=own if any(point[2] for point in own) else (), skeleton=skeleton)
        for box, own, skeleton in zip(boxes, own_points, skeletons, strict=True)
    ]


def _with_corners(record: SourceRecord, boxes: Sequence[Box]) -> Sequence[Box]:
    columns = record.numbers(keys.CORNER_X), record.numbers(keys.CORNER_Y)
    if not _keeps(record, unused_labels.CORNERS, len(boxes) if any(columns) else 0):
        return boxes
    xs, ys = (_by_box(column, boxes, "corner", each=4) for column in columns)
    return [box._replace(corners=tuple(zip(x, y, strict=True))) for box, x, y in zip(boxes, xs, ys, strict=True)]


def _keeps(record: SourceRecord, sort: str, objects: int) -> bool:
    """Whether some objects have this sort of shape, and it is asked for."""
    return bool(objects) and unused_labels.keeps(sort, record.include, record.counts, objects)


def _by_box(
    values: Sequence[Any], boxes: Sequence[Box], noun: str, each: int = 0, code: Code = Code.UNUSABLE_SHAPE
) -> list[tuple[Any, ...]]:
    """Divides a flat list among the boxes. Without `each`, they may have any one number of its values."""
    each = each or len(values) // max(1, len(boxes))
    if len(values) != each * len(boxes):
        raise BadBox(f"has {counted(len(boxes), 'box')} and {counted(len(values), noun)}, which cannot be paired", code)
    return [tuple(values[number * each : (number + 1) * each]) for number in range(len(boxes))]
