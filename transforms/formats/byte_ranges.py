"""The text of a large table as UTF-8 that any worker can read by ranges, and its division into blocks."""

import re
from typing import Any, NamedTuple

from shardsmith import storage

_FIRST_STEP = 1 << 12
# A block may be this much longer than was meant, where no separator comes.
_LONGEST_OVERHANG = 1 << 26


class Indivisible(Exception):
    """Raised for a table that is not surely the same in parts. One worker then reads it whole, and names any fault."""


class Block(NamedTuple):
    """A range of a table's bytes, and what a scan saw there. It may start anywhere in a value."""

    start: int
    end: int
    seen: Any


class RangedText(NamedTuple):
    """UTF-8 text that lies as it is in a file or an object."""

    location: str
    extent: storage.Extent

    @property
    def size(self) -> int:
        return self.extent.length

    def read(self, start: int, end: int) -> bytes:
        """The bytes of a range, which may reach past the end. Raises `TransientError` if the file has changed."""
        length = max(0, min(end, self.size) - start)
        extent = self.extent._replace(start=self.extent.start + start, length=length)
        return storage.read_bytes(storage.FileRef(self.location, storage.FileVersion(length, 0, 0, 0), extent))

    def after(self, separator: bytes, offset: int) -> int:
        """The first offset from `offset` on that follows a separator, or else the end. Raises `Indivisible`."""
        start, step = offset - 1, _FIRST_STEP
        while start < self.size:
            # One more byte is read, for a pattern that looks ahead.
            if (found := re.search(separator, self.read(start, start + step + 1))) and found.end() <= step:
                return start + found.end()
            if step > _LONGEST_OVERHANG:
                raise Indivisible
            start, step = start + step, 2 * step
        return self.size
