"""Reads a file that lies inside a larger one. It needs only the reference, and no list of members."""

import functools
import io
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from shardsmith.errors import TransientError
from shardsmith.storage import compression
from shardsmith.storage.interface import Pending
from shardsmith.storage.references import DamagedFile, Extent, FileRef, FileVersion
from shardsmith.storage.settings import CURRENT
from shardsmith.storage.stores import store_of
from shardsmith.storage.zip_members import HEADER_SIZE, header_length

# A member's own header often has a few more fields than its entry in the directory. Reading them spares a request.
_HEADER_SLACK = 64
_FIRST_BLOCK, _LARGEST_BLOCK = 1 << 17, 1 << 23


class Fetch:
    """A file with an extent, on its way as one range."""

    __slots__ = ("_extent", "_file", "_limit", "_range", "_version")

    def __init__(self, file: FileRef, limit: int) -> None:
        assert file.version and file.extent
        self._file, self._version, self._extent, self._limit = file, file.version, (extent := file.extent), limit
        # What is far longer than its content is read in blocks, as it may be of any length.
        is_fetched = 0 < file.version.size <= limit and extent.length <= 2 * file.version.size + 1024
        header = extent.header and extent.header + _HEADER_SLACK
        self._range = _begin(extent, extent.start, header + extent.length) if is_fetched else None

    def result(self) -> tuple[bytes, FileVersion]:
        extent, version = self._extent, self._version
        if version.size > self._limit:
            return b"", version
        if self._range is None:
            return b"".join(content(self._file)), version
        data = _finish(extent, self._range)
        if extent.header:
            start = header_length(data) or 0
            data = data[start : start + extent.length] if start else b""
        if len(data) < extent.length:  # Its header is longer than was thought, or it is damaged.
            return b"".join(content(self._file)), version
        if extent.method or len(data) != version.size:
            return b"".join(_checked(self._file, io.BytesIO(data).read)), version
        if extent.checksum is not None and zlib.crc32(data) != extent.checksum:
            raise DamagedFile(self._file.location, "does not match its checksum")
        return data, version

    def close(self) -> None:
        if self._range:
            self._range.close()


def content(file: FileRef) -> Iterator[bytes]:
    """The content in blocks. A wrong size or checksum raises `DamagedFile` once it shows."""
    assert file.extent
    if file.extent.length:
        return _checked(file, _Ranges(file.location, file.extent).read)
    return _checked(file, io.BytesIO().read)


def open_content(file: FileRef) -> BinaryIO:
    return io.BufferedReader(_Content(file))


def plain_range(file: FileRef) -> Extent | None:
    """The range that is the file's content as it stands, or None where that is compressed."""
    assert file.extent
    if file.extent.method:
        return None
    return _past_header(file.location, file.extent) if file.extent.header else file.extent


def _checked(file: FileRef, read: compression.Read) -> Iterator[bytes]:
    assert file.version and file.extent
    left, checksum = file.version.size, 0
    try:
        for block in compression.unpacked(read, file.extent.method, left) if left or file.extent.checksum else ():
            if (left := left - len(block)) < 0:
                raise DamagedFile(file.location, f"unpacks to more than the {file.version.size:,} bytes that it states")
            checksum = zlib.crc32(block, checksum)
            yield block
    except (compression.BadStream, KeyError):
        raise DamagedFile(file.location, "cannot be unpacked") from None
    if left:
        raise DamagedFile(file.location, "is cut short")
    if file.extent.checksum not in (None, checksum):
        raise DamagedFile(file.location, "does not match its checksum")


class _Ranges:
    """The stored bytes of an extent, from first to last, in ranges that grow."""

    def __init__(self, location: str, extent: Extent) -> None:
        self._location, self._extent = location, extent
        self._block, self._step = io.BytesIO(), _FIRST_BLOCK
        self._position, self._end = extent.start, extent.start + extent.length
        if extent.header:
            data = _read(extent, extent.start, extent.header + _HEADER_SLACK + min(extent.length, self._step))
            start = _length_of_header(location, data)
            self._block = io.BytesIO(first := data[start : start + extent.length])
            self._position, self._end = self._position + start + len(first), self._end + start

    def read(self, size: int) -> bytes:
        if (data := self._block.read(size)) or self._position >= self._end:
            return data
        data = _read(self._extent, self._position, min(self._end - self._position, self._step))
        self._block, self._step = io.BytesIO(data), min(4 * self._step, _LARGEST_BLOCK)
        self._position += len(data)
        return self._block.read(size)


class _Content(io.RawIOBase):
    """The content as a file. Going back in a compressed one starts it anew."""

    def __init__(self, file: FileRef) -> None:
        assert file.version
        self._file, self._size, self._position = file, file.version.size, 0
        self._blocks: Iterator[bytes] | None = None
        self._block, self._block_start = b"", 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if self._blocks is None or not 0 <= self._position - self._block_start <= len(self._block) + _FIRST_BLOCK:
            self._jump()
        assert self._blocks
        while self._position >= (end := self._block_start + len(self._block)):
            try:
                block = next(self._blocks)
                if end + len(block) == self._size:  # A reader that knows the size would never ask for the check.
                    next(self._blocks, None)
            except BaseException:
                self._blocks = None
                raise
            self._block, self._block_start = block, end
        part = memoryview(self._block)[self._position - self._block_start :][: len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def _jump(self) -> None:
        if self._position > _FIRST_BLOCK and (whole := plain_range(self._file)):
            left = self._size - self._position
            rest = Extent(whole.outer, whole.outer_version, whole.start + self._position, left)
            self._blocks = content(FileRef(self._file.location, FileVersion(left, 0, 0, 0), rest))
            self._block, self._block_start = b"", self._position
        elif self._blocks is None or self._position < self._block_start:
            self._blocks, self._block, self._block_start = content(self._file), b"", 0


@functools.lru_cache(maxsize=16)
def _past_header(location: str, extent: Extent) -> Extent:
    length = _length_of_header(location, _read(extent, extent.start, HEADER_SIZE))
    return extent._replace(start=extent.start + length, header=0)


def _length_of_header(location: str, data: bytes) -> int:
    if (length := header_length(data)) is None:
        raise DamagedFile(location, "is not where the archive's list of members puts it")
    return length


def copy_of(archive: str) -> str | None:
    """The plain copy that is read in place of an archive that is compressed as a whole."""
    copies = CURRENT.get().archives.copies
    return next((copy for original, copy in copies if original == archive), None) if copies else None


def _begin(extent: Extent, start: int, length: int) -> Pending:
    if copy := copy_of(extent.outer):
        # A store needs to know only that the range lies within the size.
        return store_of(copy).fetch_range(copy, FileVersion(start + length, 0, 0, 0), start, length)
    return store_of(extent.outer).fetch_range(extent.outer, extent.outer_version, start, length)


def _finish(extent: Extent, pending: Pending) -> bytes:
    data, found = pending.result()
    outer, earlier = extent.outer, extent.outer_version
    if found != earlier and not copy_of(outer) and not store_of(outer).is_unchanged(outer, earlier, found):
        raise changed(outer)
    return data


def _read(extent: Extent, start: int, length: int) -> bytes:
    pending = _begin(extent, start, length)
    try:
        return _finish(extent, pending)
    finally:
        pending.close()


def changed(location: str) -> TransientError:
    return TransientError(f"{location}: changed during the run. Run again once the source is at rest.")
