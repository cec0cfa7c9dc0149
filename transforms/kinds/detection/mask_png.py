"""Encodes an object's mask as a PNG of the whole image, at a cost that follows the object's height.

An imaging library filters and compresses every row. Most of a mask's rows are empty, and those are compressed
here only once, for all masks.
"""

import functools
import struct
import zlib

import numpy as np

from transforms.kinds.mask_drawing import Patch, Size

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"
_ADLER_MODULUS = 65521
# Zeros are compressed in whole pages, so that few lengths occur. Rows are compressed a band at a time.
_PAGE, _BAND = 1 << 11, 1 << 20


def encode_mask(patch: Patch, size: Size) -> bytes:
    """An 8-bit grey PNG of this size, which is 1 at the patch's pixels and 0 elsewhere."""
    stride = size[0] + 1  # Each row starts with its filter, which is 0 for none.
    # Without its empty rows, so that equal masks give equal bytes.
    marked = np.flatnonzero(patch.pixels.any(axis=1))
    if marked.size:
        patch = Patch(patch.left, patch.top + int(marked[0]), patch.pixels[marked[0] : marked[-1] + 1])
    height, width = patch.pixels.shape
    before, after = patch.top * stride, (size[1] - patch.top - height) * stride
    lead, tail = bytes(before % _PAGE), bytes(after % _PAGE)
    compressor = _compressor()
    parts = [_ZLIB_HEADER, _zeros(before - len(lead)), compressor.compress(lead)]
    checksum = _after_zeros(1, before)
    rows = max(1, _BAND // stride)
    for top in range(0, height, rows):
        band = np.zeros((min(rows, height - top), stride), np.uint8)
        band[:, 1 + patch.left : 1 + patch.left + width] = patch.pixels[top : top + rows]
        parts.append(compressor.compress(band.data))
        checksum = zlib.adler32(band.data, checksum)
    parts += compressor.compress(tail), compressor.flush(zlib.Z_SYNC_FLUSH), _zeros(after - len(tail)), _LAST_BLOCK
    parts.append(_after_zeros(checksum, after).to_bytes(4))
    header = struct.pack(">IIBBBBB", *size, 8, 0, 0, 0, 0)
    return b"".join((_SIGNATURE, _chunk(b"IHDR", header), _chunk(b"IDAT", b"".join(parts)), _chunk(b"IEND", b"")))


def least_bytes(size: Size) -> int:
    """What even an empty mask of this size takes, as deflate shrinks nothing more than 1,032 times."""
    return size[0] * size[1] // 1032


def _compressor() -> "zlib._Compress":
    # Bare deflate blocks, which refer to nothing before their own start and so may follow any others.
    return zlib.compressobj(1, wbits=-15, memLevel=5, strategy=zlib.Z_RLE)


def _zeros(count: int) -> bytes:
    bands, rest = divmod(count, _BAND)
    return _compressed_zeros(_BAND) * bands + _compressed_zeros(rest) if bands else _compressed_zeros(rest)


@functools.cache
def _compressed_zeros(count: int) -> bytes:
    compressor = _compressor()
    return compressor.compress(bytes(count)) + compressor.flush(zlib.Z_SYNC_FLUSH) if count else b""


def _after_zeros(checksum: int, count: int) -> int:
    """An Adler-32 after more zeros. They leave its sum of bytes alone, and each adds that to its sum of sums."""
    sums, total = divmod(checksum, 1 << 16)
    return (sums + count * total) % _ADLER_MODULUS << 16 | total


def _chunk(name: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + name + content + zlib.crc32(content, zlib.crc32(name)).to_bytes(4)
