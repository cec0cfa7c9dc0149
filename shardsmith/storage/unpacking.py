"""Turns a tar that is compressed as a whole, and so has no ranges to read, into one plain tar."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO, cast

import zstandard

from shardsmith.storage import tar_members
from shardsmith.storage.members import damaged_archive, unreadable_member
from shardsmith.storage.stores import store_of

# By the first bytes of their files.
_OPENERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
}
# Datasets shrink by a factor of a few, and a bomb by a thousand or more.
_BYTES_ALWAYS_ALLOWED, _GREATEST_RATIO = 256 << 20, 200
_BLOCK = 1 << 20


def is_compressed(start: bytes) -> bool:
    return any(re.match(mark, start) for mark in _OPENERS)


def unpack(archive: str, copy: str) -> None:
    """Writes the plain tar. No member is written under its own name."""
    store = store_of(archive)
    limit = _BYTES_ALWAYS_ALLOWED + _GREATEST_RATIO * store.file_version(archive).size
    cause = f"would make it over {_GREATEST_RATIO} times as large"
    with store.open_bytes(archive) as packed, store_of(copy).replacing(copy) as target:
        start = packed.read(16)
        packed.seek(0)
        opener = next((opener for mark, opener in _OPENERS.items() if re.match(mark, start)), lambda file: file)
        stream = _Copying(opener(packed), target, archive, limit)
        for member in tar_members.FORMAT.members(cast(BinaryIO, stream), archive):
            if member.start + member.length > limit:
                raise unreadable_member(archive, member.name, cause)


class _Copying:
    """A stream that can be sought forwards, and writes all that it passes to a file."""

    def __init__(self, stream: BinaryIO, target: BinaryIO, archive: str, limit: int) -> None:
        self._stream, self._target, self._archive, self._limit = stream, target, archive, limit
        self._position = 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while self._position < offset and self.read(min(offset - self._position, _BLOCK)):
            pass
        return self._position

    def read(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
            if isinstance(error, OSError) and error.errno:  # The disk failed, not the data.
                raise
            raise damaged_archive(self._archive, "is cut short or damaged, and cannot be unpacked") from None
        self._position += len(data)
        if self._position > self._limit + _BLOCK:
            raise damaged_archive(self._archive, f"unpacks to over {_GREATEST_RATIO} times its size")
        self._target.write(data)
        return data
