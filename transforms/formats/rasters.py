"""Makes a `Raster` of run lengths or of a bitmap, for formats whose masks are given pixel by pixel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transforms.formats.values import BadBox
from transforms.model.findings import Code
from transforms.model.objects import Raster

Region = tuple[float, float, float, float]
Runs = NDArray[np.int64]

_MOST_PIXELS = (1 << 32) - 1


def from_runs(
    runs: Sequence[float] | Runs, size: tuple[float, float], region: Region | None = None, *, by_rows: bool = False
) -> Raster:
    """A mask of this width and height, whose first run is background. Raises `BadBox` unless the runs fill it.

    `region` is what it covers, in the coordinates of its box: (left, top, left + width, top + height) for a patch,
    and (0, 0, 1, 1) for the whole image of a normalised drawing. By default it is (0, 0, width, height).
    """
    (width, height), lengths = size, np.asarray(runs, np.float64)
    if min(size) < 1 or width % 1 or height % 1 or not ((lengths >= 0) & (lengths == np.floor(lengths))).all():
        raise BadBox("a mask's size and runs are not all whole numbers of pixels", Code.UNUSABLE_SHAPE)
    if width * height > _MOST_PIXELS:
        raise BadBox(f"a mask is {width:g}x{height:g}, and the limit is {_MOST_PIXELS:,} pixels", Code.UNUSABLE_SHAPE)
    if (total := lengths.sum()) != width * height:
        raise BadBox(
            f"a mask's runs cover {total:.0f} pixels, but its size is {width * height:.0f}", Code.UNUSABLE_SHAPE
        )
    return Raster(region or (0, 0, width, height), (int(width), int(height)), lengths.astype("<u4").tobytes(), by_rows)


def from_bitmap(pixels: NDArray[Any], region: Region | None = None) -> Raster:
    """The mask of the pixels that are not 0 in an array of rows. `region` is as for `from_runs`."""
    flat = pixels.ravel() != 0
    changes = np.flatnonzero(np.diff(flat, prepend=False))
    height, width = pixels.shape
    return from_runs(np.diff(changes, prepend=0, append=flat.size), (width, height), region, by_rows=True)


def runs_of(raster: Raster) -> Runs:
    return np.frombuffer(raster.runs, "<u4").astype(np.int64)


def bounds(raster: Raster) -> Region:
    """The box around a mask's pixels, in the coordinates of its region. All 0 for an empty mask."""
    if not (extent := extent_of(runs_of(raster), raster.size[not raster.by_rows])):
        return 0, 0, 0, 0
    left, top, right, bottom = (extent[1], extent[0], extent[3], extent[2]) if raster.by_rows else extent
    x, y = raster.region[:2]
    across, down = (raster.region[2] - x) / raster.size[0], (raster.region[3] - y) / raster.size[1]
    return x + left * across, y + top * down, x + right * across, y + bottom * down


def extent_of(runs: Runs, height: int) -> tuple[int, int, int, int] | None:
    """The box around the object in runs that go down columns of this height. None where it has no pixels."""
    lengths = runs[1::2]
    ends = runs.cumsum()[1::2][lengths > 0]
    if not ends.size:
        return None
    first_columns, tops = divmod(ends - lengths[lengths > 0], height)
    last_columns, bottoms = divmod(ends - 1, height)
    # A run that goes on in the next column touches both edges.
    top, bottom = (0, height) if (first_columns != last_columns).any() else (int(tops.min()), int(bottoms.max()) + 1)
    return int(first_columns[0]), top, int(last_columns[-1]) + 1, bottom


def decompress(counts: bytes) -> Runs:
    """The runs in COCO's compressed `counts`. Raises `BadBox` for any other text.

    Each is a signed number in 5-bit digits, the lowest first, and from the fourth on a difference to the last
    run of the same colour. A character is 48 plus its digit, plus 32 where another digit follows.
    """
    codes = np.frombuffer(counts, np.uint8).astype(np.int64) - 48
    lasts = np.flatnonzero(codes < 32)
    firsts = np.concatenate(([0], lasts[:-1] + 1))
    digits = lasts - firsts + 1
    if not lasts.size or lasts[-1] != codes.size - 1 or codes.min() < 0 or codes.max() > 63 or digits.max() > 7:
        raise BadBox("a mask's counts are not in COCO's compressed form", Code.UNUSABLE_SHAPE)
    places = np.arange(codes.size) - firsts.repeat(digits)
    runs: Runs = np.add.reduceat((codes & 31) << 5 * places, firsts) - (codes[lasts] >> 4 << 5 * digits)
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs
