"""The shapes that people draw in a labelling tool, each with its box and with what `--include` keeps of it."""

import base64
import io
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from transforms.formats import rasters, shapes, values
from transforms.formats.values import BadBox
from transforms.model.objects import Box, Quadrilateral, Raster

# A few bytes of PNG can state any size.
_MOST_MASK_PIXELS = 80_000_000


class Shape(NamedTuple):
    """One shape that covers an object, or a part of one, in pixels."""

    # For messages, such as "a polygon".
    title: str
    bounds: shapes.Corners
    outline: tuple[float, ...] = ()
    raster: Raster | None = None
    corners: Quadrilateral = ()

    @property
    def is_mask(self) -> bool:
        return bool(self.outline or self.raster)

    @property
    def polygon(self) -> tuple[float, ...]:
        """Its outline, also where it is a rectangle."""
        return self.outline or tuple(itertools.chain(*(self.corners or shapes.corners_of(Box("", *self.bounds)))))


def coordinates(points: object) -> list[float]:
    """Flattens a list of [x, y] to x, y, x, y, ... Raises `BadBox` for any other value."""
    if not isinstance(points, list) or not all(isinstance(point, list) and len(point) == 2 for point in points):
        raise BadBox("its points are no list of [x, y]")
    return [values.number(value, "a point") for point in points for value in point]


def rectangle(bounds: shapes.Corners, corners: Quadrilateral = ()) -> Shape:
    """An upright rectangle, or with `corners` a rotated one."""
    return Shape("a rotated rectangle" if corners else "a rectangle", bounds, corners=corners)


def quadrilateral(points: Sequence[float]) -> Shape:
    """A rectangle that is given by its four corners, and may be upright."""
    corners = tuple(zip(points[::2], points[1::2], strict=True))
    is_upright = all(len({round(value, 3) for value in axis}) <= 2 for axis in (points[::2], points[1::2]))
    return rectangle(values.bounds(points), () if is_upright else corners)


def polygon(points: Sequence[float]) -> Shape:
    return Shape("a polygon", values.bounds(points), tuple(points))


def ellipse(x: float, y: float, x_radius: float, y_radius: float, angle: float = 0.0) -> Shape:
    """`angle` is clockwise, in degrees."""
    title = "a circle" if x_radius == y_radius else "an ellipse"
    measures = x, y, x_radius, y_radius, angle
    if not max(map(abs, measures)) < 1e100:
        raise BadBox(f"{title} is larger than any image")
    return Shape(title, shapes.ellipse_bounds(*measures), shapes.ellipse_outline(*measures))


def mask(raster: Raster) -> Shape:
    return Shape("a mask", rasters.bounds(raster), raster=raster)


def patch(pixels: NDArray[np.bool_], left: float, top: float) -> Raster:
    """The mask of some rows of pixels, with their top left corner at this place in the image."""
    return rasters.from_bitmap(pixels, (left, top, left + pixels.shape[1], top + pixels.shape[0]))


def decode_png(text: object) -> NDArray[np.bool_]:
    """The marked pixels of a PNG in base64: those that are not transparent, or else not black. Raises `BadBox`."""
    try:
        with Image.open(io.BytesIO(base64.b64decode(str(text).rpartition(",")[2])), formats=["PNG"]) as image:
            _refuse_too_large(*image.size)
            marks = image.getchannel("A") if "A" in image.getbands() else image
            return np.asarray(marks if len(marks.getbands()) == 1 else marks.convert("L")).astype(np.bool_)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise BadBox("its mask is no PNG in base64") from None


def joined(masks: Sequence[Raster]) -> Raster:
    """One mask with the pixels of several that `patch` made."""
    if len(masks) == 1:
        return masks[0]
    left, top, right, bottom = map(int, enclosing([raster.region for raster in masks]))
    _refuse_too_large(right - left, bottom - top)
    pixels = np.zeros((bottom - top, right - left), np.bool_)
    for raster in masks:
        runs, (width, height) = rasters.runs_of(raster), raster.size
        x, y = int(raster.region[0]) - left, int(raster.region[1]) - top
        pixels[y : y + height, x : x + width] |= (np.arange(runs.size) % 2 == 1).repeat(runs).reshape(height, width)
    return patch(pixels, left, top)


def enclosing(boxes: Sequence[shapes.Corners]) -> shapes.Corners:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _refuse_too_large(width: int, height: int) -> None:
    if width * height > _MOST_MASK_PIXELS:
        raise BadBox(f"its mask is {width}x{height}, and the limit is {_MOST_MASK_PIXELS:,} pixels")
