"""A checksum of every byte of a Parquet file, kept in its own footer.

PyArrow reads past damage to page headers and to the footer that stops or misleads other readers, such as DuckDB.
"""

import io
from typing import BinaryIO

import google_crc32c

KEY = b"shardsmith.file"
# No JSON has a tab, so nothing else in a footer can look like it.
_MARK = b"crc32c\t"
_DIGITS = 8
# What the checksum itself counts as.
BLANK = _MARK + b"0" * _DIGITS

# After the footer, its length and "PAR1".
_END = 8
_BLOCK = 1 << 20


def sealed(tail: bytes, crc: int) -> bytes:
    """The end of a file, with the checksum in place of `BLANK`. `crc` is that of all before it."""
    before, _, after = tail.rpartition(BLANK)
    return b"%s%s%08x%s" % (before, _MARK, google_crc32c.extend(crc, tail), after)


def is_unbroken(file: BinaryIO) -> bool | None:
    """Whether a file with a readable footer is just as it was written. None if it has no such checksum."""
    size = file.seek(0, io.SEEK_END)
    file.seek(size - _END)
    left = file.seek(size - _END - int.from_bytes(file.read(4), "little"))
    before, mark, after = (tail := file.read()).rpartition(_MARK)
    if not mark:
        return None
    file.seek(0)
    crc = 0
    while block := file.read(min(left, _BLOCK)):
        crc, left = google_crc32c.extend(crc, block), left - len(block)
    return tail == sealed(before + BLANK + after[_DIGITS:], crc)
