"""Masks as each format wants them: COCO's run lengths, a polygon, and a PNG with VOC's colours."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pycocotools import mask as coco_mask

from shardsmith.exporting.fields import as_png
from shardsmith.exporting.model import BadRecord
from shardsmith.images.decoding import DECODING_FAULTS, open_any_image
from shardsmith.labels.overlay import Size

# A ring of an outline is joined to the nearest of this many corners before its first.
_CORNERS_SEARCHED = 512
# Each of VOC's colours spreads the bits of its id over the high bits of red, green and blue.
_VOC_PALETTE = bytes(
    sum((number >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(3))
    for number in range(256)
    for channel in range(3)
)


class Patch(NamedTuple):
    """The smallest rectangle that holds an object's pixels."""

    left: int
    top: int
    pixels: NDArray[np.bool_]


class Outline(NamedTuple):
    """One closed polygon along the edges of a mask's pixels."""

    # A row of x and y for each corner, and for the first again.
    points: NDArray[np.int64]
    # One for each part and each hole.
    rings: int


def open_mask(data: bytes, size: Size) -> Image.Image:
    """A decoded mask. Raises `BadRecord` unless it is sound and of the image's size."""
    try:
        if (mask := open_any_image(data)).size == size:
            mask.load()
            mask.info.pop("transparency", None)
            return mask
    except DECODING_FAULTS:
        raise BadRecord("has a mask that cannot be decoded") from None
    raise BadRecord("has a mask of {}x{}, and an image of {}x{}".format(*mask.size, *size))


def patch_of(png: bytes, size: Size) -> Patch | None:
    """The pixels of an object's mask, or None where it has none."""
    if not png:
        return None
    mask = open_mask(png, size)
    # The Object Detection API decodes a mask as grey, and takes every value but 0.
    grey = mask if mask.mode in ("L", "I") else mask.convert("I" if mask.mode == "I;16" else "L")
    bounds = grey.getbbox()
    return Patch(*bounds[:2], np.asarray(grey.crop(bounds)) != 0) if bounds else None


def run_lengths(patch: Patch, size: Size) -> str:
    """COCO's compressed `counts`, at a cost that follows the object's size and not the image's."""
    width, height = size
    padded = np.zeros((patch.pixels.shape[1], patch.pixels.shape[0] + 2), np.bool_)
    padded[:, 1:-1] = patch.pixels.T
    columns, rows = np.divmod(np.flatnonzero(padded[:, 1:] != padded[:, :-1]), padded.shape[1] - 1)
    # A run that ends at the foot of a column, and one that starts at the top of the next, are one.
    edges, times = np.unique((columns + patch.left) * height + rows + patch.top, return_counts=True)
    runs = np.diff(edges[(times == 1) & (edges < width * height)], prepend=0, append=width * height)
    counts: bytes = coco_mask.frPyObjects({"size": [height, width], "counts": runs.tolist()}, height, width)["counts"]
    return counts.decode()


def outline_of(patch: Patch) -> Outline:
    """The polygon that pycocotools fills with just these pixels. Lines of no width lead to its holes and parts."""
    padded = np.zeros((patch.pixels.shape[0] + 2, patch.pixels.shape[1] + 2), np.bool_)
    padded[1:-1, 1:-1] = patch.pixels
    sides = padded[:, 1:] != padded[:, :-1]
    is_corner = sides[1:] != sides[:-1]
    # Where two pixels touch only at their corners, the outline turns twice.
    is_double = sides[1:] & sides[:-1] & (padded[1:, 1:] != padded[:-1, 1:])
    places = np.flatnonzero(is_corner | is_double)
    ys, xs = np.divmod(np.repeat(places, 1 + is_double.ravel()[places]), is_corner.shape[1])
    # Along a row, corners 0 and 1 share an edge, then 2 and 3. So they do along a column.
    by_column = np.argsort(xs, kind="stable")
    vertical = np.empty_like(by_column)
    vertical[by_column] = by_column.reshape(-1, 2)[:, ::-1].ravel()
    rings = _rings(vertical.tolist(), padded[ys + 1, xs + 1].tolist())
    order = _joined(rings, xs, ys)
    return Outline(np.column_stack((xs[order] + patch.left, ys[order] + patch.top)), len(rings))


def _rings(vertical: list[int], is_outer: list[bool]) -> list[list[int]]:
    """The corners of each ring, from its first on: clockwise around a part, and anticlockwise around a hole."""
    rings, is_seen = [], bytearray(len(vertical))
    for first in range(0, len(vertical), 2):
        ring, corner = list[int](), first
        while not is_seen[corner]:
            is_seen[corner] = is_seen[corner ^ 1] = True
            ring += corner, corner ^ 1
            corner = vertical[corner ^ 1]
        if ring:
            rings.append(ring if is_outer[first] else [first, *ring[:0:-1]])
    return rings


def _joined(rings: list[list[int]], xs: NDArray[np.intp], ys: NDArray[np.intp]) -> list[int]:
    """One walk around all rings. Each is reached from a corner of an earlier one, and leads back to it."""
    if len(rings) == 1:
        return [*rings[0], 0]
    branches: dict[int, list[list[int]]] = {}
    for ring in rings[1:]:
        first = ring[0]
        near = slice(max(0, first - _CORNERS_SEARCHED), first)
        nearest = near.start + int(np.argmin((xs[near] - xs[first]) ** 2 + (ys[near] - ys[first]) ** 2))
        branches.setdefault(nearest, []).append(ring)
    order, pending = [], [0, *reversed(rings[0])]
    while pending:
        order.append(corner := pending.pop())
        detours = ((*ring, ring[0], corner) for ring in branches.pop(corner, ()))
        pending += reversed(list(itertools.chain.from_iterable(detours)))
    return order


def class_ids(mask: Image.Image) -> NDArray[np.uint8]:
    """The ids of a segmentation mask. Raises `BadRecord` for one of colours."""
    pixels = np.asarray(mask)
    if pixels.ndim == 3 and (pixels[..., :3] == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    if pixels.ndim == 3 or pixels.max() > 255 or mask.format != "PNG":
        raise BadRecord("has a mask that is no PNG of class ids up to 255")
    return pixels.astype(np.uint8, copy=False)


def voc_png(ids: NDArray[np.uint8]) -> bytes:
    """A PNG whose palette indexes are the ids."""
    image = Image.fromarray(ids)
    image.putpalette(_VOC_PALETTE)
    return as_png(image)
