"""Walks a PNG's chunks and their checksums, and refuses what libpng would."""

import contextlib
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from shardsmith.images.header import DamagedImage, Header
from shardsmith.images.joined import joined

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

_IHDR = struct.Struct(">IIBBBBB")
_IHDR_START = 16
_PALETTE = 3
_PALETTE_LENGTHS = range(3, 769, 3)
# The lengths of a tRNS chunk that Pillow can apply, by colour type.
_TRANSPARENCY_LENGTHS = {0: range(2, 1 << 31), 2: range(6, 1 << 31), _PALETTE: range(257)}
# The channels and the bit depths of each colour type.
_COLOUR_TYPES = {
    0: (1, (1, 2, 4, 8, 16)),
    2: (3, (8, 16)),
    3: (1, (1, 2, 4, 8)),
    4: (2, (8, 16)),
    6: (4, (8, 16)),
}
# Where each interlacing pass starts, and its steps.
_ADAM7 = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))
_LONGEST_SIDE = 1_000_000
_INFLATE_STEP = 1 << 14


def inspect_png(data: bytes) -> Header:
    """The header of a PNG whose structure is sound. Raises `DamagedImage`."""
    names: list[bytes] = []
    exif = b""
    metadata = []
    palette_length = None
    for name, start, end in _chunks(data):
        if zlib.crc32(memoryview(data)[start - 4 : end]) != int.from_bytes(data[end : end + 4]):
            raise DamagedImage(f"the chunk at byte {start - 8:,} fails its checksum")
        if name == b"eXIf":
            exif = data[start:end].removeprefix(b"Exif\0\0")
            metadata.append((start - 8, end + 4))
        elif name == b"PLTE":
            palette_length = end - start
        elif name == b"IHDR" and end - start != _IHDR.size:
            raise DamagedImage("its header is damaged")
        if names[-1:] != [b"IDAT"] or name != b"IDAT":
            names.append(name)
    critical = [name for name in names if name[:1].isupper()]
    if names[0] != b"IHDR" or critical not in (
        [b"IHDR", b"IDAT", b"IEND"],
        [b"IHDR", b"PLTE", b"IDAT", b"IEND"],
    ):
        raise DamagedImage("its chunks are missing, unknown or out of order")
    width, height, depth, colour, compression, filtering, interlace = _IHDR.unpack_from(data, _IHDR_START)
    if colour not in _COLOUR_TYPES or depth not in _COLOUR_TYPES[colour][1]:
        raise DamagedImage("its header is damaged")
    if compression or filtering or interlace > 1 or (colour == _PALETTE and b"PLTE" not in critical):
        raise DamagedImage("its header is damaged")
    if not (0 < width <= _LONGEST_SIDE and 0 < height <= _LONGEST_SIDE):
        raise DamagedImage(f"it claims a size of {width}x{height}")
    channels = 3 if colour == _PALETTE else _COLOUR_TYPES[colour][0]
    # Libpng refuses these, and Pillow does not.
    has_odd_palette = (
        palette_length not in _PALETTE_LENGTHS if colour == _PALETTE else palette_length == 0 and colour & 2
    )
    oddity = "16-bit" if depth == 16 else "malformed-palette" if has_odd_palette else ""
    return Header("png", width, height, channels, oddity, exif, tuple(metadata), end + 4)


def png_without_metadata(data: bytes) -> BinaryIO:
    """The same picture as a file, with only the chunks that decoding needs. Of an animation, the still image."""
    view, parts = memoryview(data), []
    colour, kept_from = int.from_bytes(data[_IHDR_START + 9 : _IHDR_START + 10]), 0
    with contextlib.suppress(DamagedImage):  # The decoder judges what is left.
        for name, start, end in _chunks(data):
            is_transparency = name == b"tRNS" and end - start in _TRANSPARENCY_LENGTHS.get(colour, ())
            if name[:1].islower() and not is_transparency:
                parts.append(view[kept_from : start - 8])
                kept_from = end + 4
            elif name == b"PLTE" and end - start > (most := _PALETTE_LENGTHS[-1]):  # No pixel can name the rest.
                chunk = data[start - 4 : start + most]
                parts += (
                    view[kept_from : start - 8],
                    memoryview(most.to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)),
                )
                kept_from = end + 4
    return joined([*parts, view[kept_from:]] if parts else [data])


def check_png_pixels(data: bytes) -> None:
    """Inflates the pixels of a PNG that passed `inspect_png`. Pillow forgives a stream that is short."""
    expected = _filtered_size(data)
    inflater, size = zlib.decompressobj(), 0
    try:
        for name, start, end in _chunks(data):
            for at in range(start, end if name == b"IDAT" else start, _INFLATE_STEP):
                size += len(inflater.decompress(data[at : min(at + _INFLATE_STEP, end)]))
                if size > expected:
                    raise DamagedImage("it has more pixels than its header says")
    except zlib.error:
        raise DamagedImage("its compressed pixels are damaged") from None
    if size < expected or not inflater.eof:
        raise DamagedImage("its compressed pixels end early")


def _filtered_size(data: bytes) -> int:
    width, height, depth, colour, _, _, interlace = _IHDR.unpack_from(data, _IHDR_START)
    size = 0
    for left, top, across, down in _ADAM7 if interlace else ((0, 0, 1, 1),):
        if columns := len(range(left, width, across)):
            size += len(range(top, height, down)) * (1 + (columns * depth * _COLOUR_TYPES[colour][0] + 7) // 8)
    return size


def _chunks(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """The name of each chunk, and where its content starts and ends."""
    position, name = len(PNG_SIGNATURE), b""
    while name != b"IEND":
        start = position + 8
        name, end = data[position + 4 : start], start + int.from_bytes(data[position : position + 4])
        if end + 4 > len(data) or not name.isalpha():
            raise DamagedImage(f"it is cut short or overwritten after byte {position:,}")
        yield name, start, end
        position = end + 4
