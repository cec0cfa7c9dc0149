"""Lanczos shrinking as products of small matrices, at about three times Pillow's speed.

Every machine gets the same pixels. Samples are whole numbers and weights are multiples of 2^-15, so each partial sum
fits in the 24 bits of a float32, and neither the order of the additions nor fused multiply-adds can change it.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

_LOBES = 3
_WEIGHT_STEPS = 1 << 15
# Output rows or columns in one product. More would mostly multiply zeros.
_BAND = 8
# Of the source, in one strip. Their float copy then stays in the processor's cache.
_STRIP_SAMPLES = 1 << 19
# In multiplications. For a larger one OpenBLAS starts threads, which would fight ours for the cores.
_LARGEST_PRODUCT = 1 << 18


class _Bands(NamedTuple):
    """The filter of one axis, for `_BAND` outputs at a time."""

    # The source positions that each band reads: (bands, span).
    sources: NDArray[np.intp]
    # (bands, `_BAND`, span).
    weights: NDArray[np.float32]


def shrink(pixels: Pixels, size: tuple[int, int], extent: tuple[float, float]) -> Pixels:
    """Shrinks pixels of shape (height, width, channels) to `size`, a width and a height.

    `extent` is the part of them that the picture covers, which ends inside the last pixel after a scaled decoding.
    """
    height, width, channels = pixels.shape
    across, down = _bands(width, extent[0], size[0]), _bands(height, extent[1], size[1])
    rows = pixels.reshape(height, -1)
    result = np.empty((len(down.sources), _BAND, size[0] * channels), np.uint8)
    step = max(1, _STRIP_SAMPLES // (down.sources.shape[1] * rows.shape[1]))
    piece = max(1, _LARGEST_PRODUCT // down.weights[0].size)
    for first in range(0, len(result), step):
        strip = slice(first, first + step)
        source = rows.take(down.sources[strip], axis=0).astype(np.float32)
        # Transposed, so that a column's samples lie together, and the second pass is like the first.
        columns = np.empty((len(source), rows.shape[1], _BAND), np.float32)
        for left in range(0, rows.shape[1], piece):
            part = slice(left, left + piece)
            np.matmul(source[..., part].swapaxes(1, 2), down.weights[strip].swapaxes(1, 2), out=columns[:, part])
        columns = np.rint(columns, out=columns).reshape(len(source), width, -1)
        small = across.weights @ columns.take(across.sources, axis=1)
        small = np.rint(small, out=small).clip(0, 255, out=small).astype(np.uint8)
        result[strip] = small.reshape(len(source), -1, _BAND)[:, : result.shape[2]].swapaxes(1, 2)
    return result.reshape(-1, size[0], channels)[: size[1]]


@functools.lru_cache(maxsize=128)
def _bands(length: int, extent: float, count: int) -> _Bands:
    """The filter that makes `count` pixels of the first `extent` of `length`. Its last band is filled with repeats."""
    scale = extent / count
    outputs = np.arange(-(-count // _BAND) * _BAND)
    centres = (outputs.clip(max=count - 1)[:, None] + 0.5) * scale
    taps = min(length, int(2 * _LOBES * scale) + 1)
    firsts = (centres - _LOBES * scale + 0.5).astype(np.intp).clip(0, length - taps)
    distances = (firsts + np.arange(taps) + 0.5 - centres) / scale
    sums = (np.sinc(distances) * np.sinc(distances / _LOBES) * (abs(distances) < _LOBES)).cumsum(axis=1)
    # Rounding the running sum makes each output's weights add up to exactly 1.
    rounded = np.diff(np.rint(sums / sums[:, -1:] * _WEIGHT_STEPS), prepend=0) / _WEIGHT_STEPS
    starts = firsts[::_BAND]
    offsets = firsts - starts.repeat(_BAND, axis=0) + np.arange(taps)
    weights = np.zeros((len(outputs), span := offsets.max() + 1), np.float32)
    weights[outputs[:, None], offsets] = rounded
    return _Bands((starts + np.arange(span)).clip(max=length - 1), weights.reshape(-1, _BAND, span))
