"""Unpacks a member of a zip in small blocks, so that one that lies about its size fills no memory."""

import bz2
import lzma
import struct
import zlib
from collections.abc import Callable, Iterator

STORED, _DEFLATE, _BZIP2, _LZMA = 0, 8, 12, 14

# Takes a number of bytes, and gives at most so many.
Read = Callable[[int], bytes]

_BLOCK = 1 << 18
_LZMA_HEADER = struct.Struct("<4xBI")


class BadStream(Exception):
    """The bytes are not what the method makes."""


def unpacked(read: Read, method: int, size: int) -> Iterator[bytes]:
    """The content, in blocks. `size` is what it should come to."""
    try:
        yield from METHODS[method](read, size)
    except (zlib.error, lzma.LZMAError, struct.error):
        raise BadStream from None


def _stored(read: Read, size: int) -> Iterator[bytes]:
    while block := read(_BLOCK):
        yield block


def _deflate(read: Read, size: int) -> Iterator[bytes]:
    stream = zlib.decompressobj(-zlib.MAX_WBITS)
    while not stream.eof:
        packed = stream.unconsumed_tail or read(_BLOCK)
        if block := stream.decompress(packed, _BLOCK):
            yield block
        elif not packed:
            return


def _bzip2(read: Read, size: int) -> Iterator[bytes]:
    return _drained(bz2.BZ2Decompressor(), read)


def _lzma(read: Read, size: int) -> Iterator[bytes]:
    properties, window = _LZMA_HEADER.unpack(read(_LZMA_HEADER.size))
    settings = {"lc": properties % 9, "lp": properties // 9 % 5, "pb": properties // 45}
    # A window that is larger than the content would only take memory.
    settings |= {"id": lzma.FILTER_LZMA1, "dict_size": max(1 << 12, min(window, size))}
    for block in _drained(lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[settings]), read):
        yield block[:size]  # A stream with no end mark may give a few bytes more.
        if (size := size - len(block)) <= 0:
            return


def _drained(stream: bz2.BZ2Decompressor | lzma.LZMADecompressor, read: Read) -> Iterator[bytes]:
    while not stream.eof:
        is_hungry = stream.needs_input
        packed = read(_BLOCK) if is_hungry else b""
        try:
            block = stream.decompress(packed, _BLOCK)
        except OSError:  # As bz2 says it.
            raise BadStream from None
        if block:
            yield block
        elif is_hungry and not packed:
            return


METHODS: dict[int, Callable[[Read, int], Iterator[bytes]]] = {
    STORED: _stored,
    _DEFLATE: _deflate,
    _BZIP2: _bzip2,
    _LZMA: _lzma,
}
