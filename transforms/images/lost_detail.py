"""Measures the detail that decoding a JPEG at a fraction of its size drops, from samples all over the picture.

That detail comes back as moiré, which the small picture cannot tell from a true pattern. Huffman codes fall into step
by themselves, so decoding can start at any byte and is right after a few blocks. Such excerpts become the rows of a
small JPEG, whose quantisation tables erase the frequencies that the decoder would keep.
"""

import math
import re
from collections.abc import Iterator

import numpy as np
import simplejpeg

from shardsmith.images.jpeg import up_to_pixels
from shardsmith.images.jpeg_tables import DQT, DRI, SOS
from transforms.images.checking import CheckedImage

_SEQUENTIAL_FRAMES = (0xC0, 0xC1)
# An excerpt's length in MCUs, JPEG's units of 8 or 16 pixels a side, and how many of them may be out of step.
_UNITS, _UNITS_UNSURE = 36, 16
_FEWEST_EXCERPTS, _MOST_EXCERPTS, _PIXELS_AN_EXCERPT = 12, 64, 40_000
_MOST_BYTES_A_UNIT = 256
# A block that is still out of step may overflow, which processors do differently. So all strong ones count alike.
_STRONG, _STRONGEST = 56, 90
_MARKER = re.compile(rb"\xff[^\x00\xff]")
# The higher of each coefficient's two frequencies, in the zigzag order of a quantisation table.
_FREQUENCIES = [
    max(down, across)
    for down, across in sorted(np.ndindex(8, 8), key=lambda at: (sum(at), at[0] if sum(at) % 2 else at[1]))
]


def lost_detail(picture: CheckedImage, divisor: int) -> float | None:
    """Its root mean square, in grey levels. None where the pixels come in several scans. Raises ValueError."""
    segments, start = up_to_pixels(picture.data)
    last = dict(segments)
    kind = next((marker for marker in _SEQUENTIAL_FRAMES if marker in last), None)
    if kind is None or last[SOS][0] != picture.header.channels:
        return None
    frame, interval = last[kind], int.from_bytes(last.get(DRI, b""))
    factors = frame[7::3] if picture.header.channels > 1 else b"\x11"
    unit_width, unit_height = 8 * max(each >> 4 for each in factors), 8 * max(each & 15 for each in factors)
    count = min(max(math.prod(picture.stored_size) // _PIXELS_AN_EXCERPT, _FEWEST_EXCERPTS), _MOST_EXCERPTS)
    # A restart marker ends an excerpt. Where they are close together, an excerpt also starts at one, and so in step.
    is_aligned = 0 < interval <= 2 * _UNITS
    units, unsure = (interval, 0) if is_aligned else (_UNITS, _UNITS_UNSURE)
    count *= min(4, math.ceil((_UNITS - _UNITS_UNSURE) / units))
    changed = {kind: frame[:1] + (count * unit_height).to_bytes(2) + (units * unit_width).to_bytes(2) + frame[5:]}
    parts = [b"\xff\xd8", _segment(DRI, units.to_bytes(2))]
    for marker, body in segments:
        if marker != DRI:
            parts.append(_segment(marker, _erased(body, 8 // divisor) if marker == DQT else changed.get(marker, body)))
    for number, excerpt in enumerate(_excerpts(picture, start, count, units, is_aligned)):
        parts += excerpt, bytes([0xFF, 0xD0 + number % 8 if number + 1 < count else 0xD9])
    colours = "GRAY" if picture.header.channels == 1 else "RGB"
    pixels = simplejpeg.decode_jpeg(b"".join(parts), colours, fastupsample=True, strict=False)
    levels = pixels[::2, unsure * unit_width :].astype(np.int16) - 128
    blocks = np.square(levels).reshape(len(levels) // 4, 4, -1).sum(axis=1, dtype=np.int32)
    squares = blocks.reshape(-1, 8 * pixels.shape[2]).mean(axis=1) / 4
    return math.sqrt(np.where(squares > _STRONG**2, _STRONGEST**2, squares.round()).mean())


def _excerpts(picture: CheckedImage, start: int, count: int, units: int, is_aligned: bool) -> Iterator[bytes]:
    """Runs of the compressed pixels. Steps of the golden ratio fall in with no pattern of lines."""
    data, end = picture.data, picture.header.end
    for number in range(1, count + 1):
        first = start + ((end - start) * (number * 40503 % (1 << 16)) >> 16)
        if is_aligned and (restart := _MARKER.search(data, first, end)):
            first = restart.end()
        last = min(end, first + units * _MOST_BYTES_A_UNIT)
        marker = _MARKER.search(data, first, last)
        yield data[first : marker.start() if marker else last].rstrip(b"\xff")


def _erased(tables: bytes, frequencies: int) -> bytes:
    """Quantisation tables with zeros for this many of the lowest frequencies."""
    result, at = bytearray(tables), 0
    while at < len(result):
        width = 2 if result[at] >> 4 else 1
        for index, frequency in enumerate(_FREQUENCIES):
            if frequency < frequencies:
                result[at + 1 + index * width : at + 1 + (index + 1) * width] = bytes(width)
        at += 1 + 64 * width
    return bytes(result)


def _segment(marker: int, body: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body
