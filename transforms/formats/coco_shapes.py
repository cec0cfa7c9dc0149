"""The segmentations and keypoints of COCO's annotations, and the skeletons of its categories."""

import contextlib
import math
from collections.abc import Collection
from typing import Any

from transforms.formats import rasters, shapes, values
from transforms.formats.values import BadBox
from transforms.model.findings import Code
from transforms.model.objects import Box, Raster, Skeleton


def has_mask(segmentation: object) -> bool:
    return bool(segmentation) and segmentation != [[]]


def with_mask(box: Box, segmentation: object) -> Box:
    """The object with its polygons or its run-length encoding. Raises `BadBox`."""
    if isinstance(segmentation, list):
        return box._replace(outline=_polygons(segmentation))
    if isinstance(segmentation, dict):
        return box._replace(raster=_raster(segmentation))
    raise BadBox("a segmentation is neither a list of polygons nor a size with its counts", Code.UNUSABLE_SHAPE)


def mask_corners(segmentation: object, image_sizes: list[tuple[float, float]]) -> shapes.Corners | None:
    """The box around all polygons or a run-length encoding. None where there is neither."""
    try:
        if isinstance(segmentation, list):
            points = [value for polygon in _polygons(segmentation) for value in polygon]
            return values.bounds(points) if any(points) else None
        if not isinstance(segmentation, dict) or not (raster := _raster(segmentation)):
            return None
    except BadBox as error:  # The mask stands in for the box.
        raise BadBox(error.seen) from None
    for stated in (size for size in image_sizes if size[0] and size != raster.size):
        raise BadBox("a mask is {}x{}, but its image is {:g}x{:g}".format(*raster.size, *stated))
    return rasters.bounds(raster)


def with_fifth_value(box: Box, angle: float, segmentation: object, include: Collection[str]) -> Box:
    """The box of a bbox that ends in an angle. Raises `BadBox` unless it is upright, or its corners are stated too.

    Detectron2's starts with the centre and turns anticlockwise in degrees. Others start with a corner, or have radians.
    """
    with contextlib.suppress(BadBox):
        return box.with_edges(*shapes.upright(box[1:5], angle))
    polygons = _polygons(segmentation) if isinstance(segmentation, list) else ()
    code = Code.UNUSABLE_SHAPE if "rotated" in include else Code.ROTATED_BOX
    if list(map(len, polygons)) != [8]:
        seen = "and tools differ on what the five mean, so it needs a segmentation of its four corners"
        raise BadBox(f"a box is rotated by {angle:g}, the fifth value of its bbox, {seen}", code)
    if "rotated" not in include:
        raise BadBox(f"a box is rotated by {angle:g}, the fifth value of its bbox", code)
    return shapes.with_corners(box, list(zip(polygons[0][::2], polygons[0][1::2], strict=True)))


def has_keypoints(stated: object) -> bool:
    return isinstance(stated, list) and any(_flat(stated))


def keypoints(stated: list[Any]) -> tuple[tuple[float, float, int], ...]:
    """The points of x, y, visibility, x, y, ... Raises `BadBox`."""
    if len(flat := _flat(stated)) % 3:
        raise BadBox(f"keypoints has {len(flat)} values, not x, y and visibility for each point", Code.KEYPOINT_COUNT)
    points = []
    for x, y, flag in zip(flat[::3], flat[1::3], flat[2::3], strict=True):
        if (visibility := _number(flag, "a keypoint's visibility")) not in (0, 1, 2):
            raise BadBox(f"a keypoint has the visibility {visibility:g}, not 0, 1 or 2", Code.UNUSABLE_SHAPE)
        # Tools write anything for the place of an absent point.
        place = (_number(x, "a keypoint's x"), _number(y, "a keypoint's y")) if visibility else (0.0, 0.0)
        points.append((*place, int(visibility)))
    return tuple(points)


def skeleton(category: dict[str, Any]) -> Skeleton | None:
    """The keypoints that an entry of "categories" names."""
    names, lines = category.get("keypoints"), category.get("skeleton")
    if not names or not isinstance(names, list):
        return None
    pairs = [_pair(line) for line in lines] if isinstance(lines, list) else []
    # COCO counts a skeleton's points from 1, and some tools from 0.
    first = 0 if any(0 in pair for pair in pairs) else 1
    return Skeleton(tuple(map(str, names)), tuple((start - first, end - first) for start, end in pairs))


def _pair(line: object) -> tuple[int, int]:
    """The two points that a line joins. Where it is no pair, they are none that a skeleton has."""
    ends = [str(end).removesuffix(".0") for end in line] if isinstance(line, list) else []
    is_pair = len(ends) == 2 and all(end.isdecimal() and len(end) < 10 for end in ends)
    return (int(ends[0]), int(ends[1])) if is_pair else (-1, -1)


def _polygons(stated: list[Any]) -> tuple[tuple[float, ...], ...]:
    """Tools write a list of polygons or one polygon, and each as x, y, x, y, ... or as a list a point."""
    if not stated:
        return ()
    if all(isinstance(part, list) for part in stated):
        if not all(len(part) == 2 and not isinstance(part[0], list) for part in stated):
            return tuple(polygon for part in stated for polygon in _polygons(part))
        stated = _flat(stated)
    if len(stated) % 2:
        raise BadBox(f"a polygon has {len(stated)} coordinates, which are no pairs", Code.UNUSABLE_SHAPE)
    return (_numbers(stated, "a point"),)


def _raster(segmentation: dict[str, Any]) -> Raster | None:
    size, counts = segmentation.get("size"), segmentation.get("counts")
    if not counts:
        return None
    if not isinstance(size, list) or len(size) != 2 or not isinstance(counts, list | str):
        raise BadBox("a mask is not a size [height, width] and its counts", Code.UNUSABLE_SHAPE)
    height, width = _numbers(size, "a mask's size")
    runs = (
        rasters.decompress(counts.encode(errors="surrogatepass"))
        if isinstance(counts, str)
        else _numbers(counts, "a run")
    )
    return rasters.from_runs(runs, (width, height))._replace(is_whole=True)


def _flat(stated: list[Any]) -> list[Any]:
    if stated and isinstance(stated[0], list):
        return [value for part in stated for value in (part if isinstance(part, list) else [part])]
    return stated


def _numbers(stated: list[Any], what: str) -> tuple[float, ...]:
    try:
        if math.isfinite(sum(numbers := tuple(map(float, stated)))):
            return numbers
    except (TypeError, ValueError, OverflowError):
        pass  # Each is then read alone, to say which is wrong.
    return tuple(_number(value, what) for value in stated)


def _number(value: object, what: str) -> float:
    try:
        return values.number(value, what)
    except BadBox as error:
        raise BadBox(error.seen, Code.UNUSABLE_SHAPE) from None
