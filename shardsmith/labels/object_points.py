"""The keypoints and the corners of any tool's detection record, box by box."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from shardsmith.labels import object_keys as keys
from shardsmith.labels.features import Features, TypedFeatures

ABSENT, HIDDEN, VISIBLE = range(3)

_Point = TypeVar("_Point")


def keypoints_in(record: TypedFeatures) -> list[tuple[float, float, int]]:
    """Each keypoint's x, y and visibility. With no visibility, the Object Detection API takes NaN as absent."""
    points = list(zip(record.values("float", keys.KEYPOINT_X), record.values("float", keys.KEYPOINT_Y), strict=False))
    stated = record.values("int64", keys.KEYPOINT_VISIBILITY)
    visibility = stated or [ABSENT if math.isnan(x + y) else VISIBLE for x, y in points]
    return [(x, y, seen) for (x, y), seen in zip(points, visibility, strict=False)]


def corners_in(record: TypedFeatures) -> list[tuple[float, float]]:
    return list(zip(record.values("float", keys.CORNER_X), record.values("float", keys.CORNER_Y), strict=False))


def by_box(points: Sequence[_Point], boxes: int) -> list[Sequence[_Point]]:
    """Divides a record's points evenly among its boxes. Where that cannot be done, no box gets any."""
    each = len(points) // boxes if boxes and len(points) % boxes == 0 else 0
    return [points[number * each : (number + 1) * each] for number in range(boxes)]


def packed_shapes(features: Features, boxes: int) -> list[list[bytes]]:
    """For each key of masks, keypoints and corners that one of our own records has, the bytes of each box."""
    columns = [features[keys.MASK]] if keys.MASK in features else []
    for key in (keys.KEYPOINT_X, keys.KEYPOINT_Y, keys.KEYPOINT_VISIBILITY, keys.CORNER_X, keys.CORNER_Y):
        if boxes and key in features:
            columns.append([numbers.tobytes() for numbers in np.array(features[key], "<f4").reshape(boxes, -1)])
    return columns
