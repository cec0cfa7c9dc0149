"""Reads pieces of a file's bytes as one file, without the copy that joining them would take."""

import bisect
import io
import itertools
from collections.abc import Sequence
from typing import Any, BinaryIO, cast

# Below this, a copy is quicker than reading through Python.
_MOST_COPIED = 1 << 24


def joined(parts: Sequence[bytes | memoryview]) -> BinaryIO:
    """A file that holds the parts, one after another."""
    if len(parts) == 1 or sum(map(len, parts)) <= _MOST_COPIED:
        return io.BytesIO(b"".join(parts))
    return cast(BinaryIO, io.BufferedReader(_Parts(parts)))


class _Parts(io.RawIOBase):
    def __init__(self, parts: Sequence[bytes | memoryview]) -> None:
        self._parts, self._starts = parts, [0, *itertools.accumulate(map(len, parts))]
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._starts[-1]:
            return 0
        at = bisect.bisect(self._starts, self._position) - 1
        piece = memoryview(self._parts[at])[self._position - self._starts[at] :][: len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
