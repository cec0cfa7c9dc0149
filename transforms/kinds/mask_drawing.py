"""Draws an object's outline and raster as pixels, for instance masks and for class masks.

pycocotools turns polygons into run lengths, as no other library gives COCO's pixels. Only the runs around the object
are then expanded, so the cost follows the object's size, and not the image's.

    patch = draw(box, (1, 1) if drawing.is_normalised else stated_size, View.whole(real_size))
    class_mask[patch.slices][patch.pixels] = class_id
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_masks

from transforms.formats import rasters
from transforms.formats.values import BadBox
from transforms.model.findings import Code
from transforms.model.objects import Box, Raster

Size = tuple[int, int]
Window = tuple[int, int, int, int]

# pycocotools takes about 80 bytes for each pixel of a polygon's length, and crashes where it gets none.
_LONGEST_OUTLINE = 2_000_000


class View(NamedTuple):
    """Which pixels of an image a record holds, and at which size."""

    # The image's width and height, as it was labelled.
    real: Size
    # Left, top, right and bottom, in its pixels.
    window: Window
    # The width and height at which that window is stored.
    size: Size

    @classmethod
    def whole(cls, real: Size, size: Size | None = None) -> "View":
        return cls(real, (0, 0, *real), size or real)

    @property
    def window_size(self) -> Size:
        return self.window[2] - self.window[0], self.window[3] - self.window[1]


class Patch(NamedTuple):
    """A part of a view that holds all of an object's pixels there."""

    left: int
    top: int
    # In rows. It may have no pixel of the object, or none at all.
    pixels: NDArray[np.bool_]

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its place in an array of the view's size."""
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


def draw(box: Box, scale: tuple[float, float], view: View) -> Patch:
    """The pixels of an object's `outline` and `raster`. Raises `BadBox` for one that cannot be drawn.

    `scale` is the image's width and height in the box's coordinates. Where the view is shrunk, each pixel takes
    the value at its centre.
    """
    return sample(list(layers(box, scale, view.real)), view)


def layers(box: Box, scale: tuple[float, float], real: Size) -> Iterator[Raster]:
    """Each polygon and the raster of an object as run lengths, with regions in the image's pixels."""
    across, down = real[0] / scale[0], real[1] / scale[1]
    for polygon in box.outline:
        if len(polygon) < 6 or len(polygon) % 2:
            raise BadBox(f"a polygon has {len(polygon)} coordinates, not three or more pairs", Code.UNUSABLE_SHAPE)
        with np.errstate(over="ignore", invalid="ignore"):
            points = np.array(polygon, np.float64).reshape(-1, 2) * (across, down)
            length = np.abs(points[1:] - points[:-1]).sum() + np.abs(points[0]).sum()
        if not math.isfinite(length):
            raise BadBox("a polygon has a value that is no coordinate", Code.UNUSABLE_SHAPE)
        if length > _LONGEST_OUTLINE:
            raise BadBox(f"a polygon is longer than the limit of {_LONGEST_OUTLINE:,} pixels", Code.UNUSABLE_SHAPE)
        counts = coco_masks.frPyObjects([points.ravel()], real[1], real[0])[0]["counts"]
        yield Raster((0, 0, *real), real, rasters.decompress(counts).astype("<u4").tobytes())
    if raster := box.raster:
        left, top, right, bottom = raster.region
        if not (0 < right - left < math.inf and 0 < bottom - top < math.inf):
            raise BadBox("a mask's region has no area", Code.UNUSABLE_SHAPE)
        if rasters.runs_of(raster).sum() != math.prod(raster.size):
            raise BadBox("a mask's runs do not add up to its size", Code.UNUSABLE_SHAPE)
        if raster.is_whole and raster.size not in (real, scale):
            raise BadBox("a mask is {}x{}, but its image is {}x{}".format(*raster.size, *real), Code.UNUSABLE_SHAPE)
        region = (0, 0, *real) if raster.is_whole else (left * across, top * down, right * across, bottom * down)
        yield raster._replace(region=region)


def sample(parts: Sequence[Raster], view: View) -> Patch:
    """What a view shows of all the rasters that `layers` gave."""
    return union([patch for part in parts if (patch := _sampled(part, view))])


def union(patches: Sequence[Patch]) -> Patch:
    """One patch with the pixels of all."""
    if len(patches) < 2:
        return patches[0] if patches else Patch(0, 0, np.zeros((0, 0), np.bool_))
    left, top = min(patch.left for patch in patches), min(patch.top for patch in patches)
    bottom, right = (max(patch.slices[axis].stop for patch in patches) for axis in (0, 1))
    pixels = np.zeros((bottom - top, right - left), np.bool_)
    for patch in patches:
        pixels[Patch(patch.left - left, patch.top - top, patch.pixels).slices] |= patch.pixels
    return Patch(left, top, pixels)


def _sampled(raster: Raster, view: View) -> Patch | None:
    # The runs go along lines, which are columns or rows.
    line_axis, runs = int(raster.by_rows), rasters.runs_of(raster)
    length = raster.size[1 - line_axis]
    if not (extent := rasters.extent_of(runs, length)):
        return None
    first_line, lines = _seen(raster, view, line_axis, extent[0], extent[2])
    first_place, places = _seen(raster, view, 1 - line_axis, extent[1], extent[3])
    if not lines.size or not places.size:
        return None
    is_enlarged = bool((lines[1:] == lines[:-1]).any())
    distinct, repeats = np.unique(lines, return_inverse=True) if is_enlarged else (lines, slice(None))
    # Each run ends after so many of the pixels that are seen.
    end_lines, end_places = divmod(runs.cumsum(), length)
    before = distinct.searchsorted(end_lines)
    ends = before * places.size + places.searchsorted(end_places) * (distinct.take(before, mode="clip") == end_lines)
    ends[1:] -= ends[:-1].copy()
    pixels = (np.arange(runs.size) % 2 == 1).repeat(ends).reshape(-1, places.size)[repeats]
    return Patch(first_place, first_line, pixels) if raster.by_rows else Patch(first_line, first_place, pixels.T)


def _seen(raster: Raster, view: View, axis: int, start: int, stop: int) -> tuple[int, NDArray[np.int64]]:
    """On one axis: the view's first pixel that shows the raster's from `start` to `stop`, and which each shows."""
    (low, high), (near, far) = view.window[axis::2], raster.region[axis::2]
    centres = low + (np.arange(view.size[axis]) + 0.5) * ((high - low) / view.size[axis])
    shown = np.floor((centres - near) * (raster.size[axis] / (far - near)))
    first, last = shown.searchsorted((start, stop))
    return int(first), shown[first:last].astype(np.int64)
