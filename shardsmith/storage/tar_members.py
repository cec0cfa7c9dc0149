"""Lists a tar's members, going only forwards and keeping none of them."""

import io
import tarfile
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from shardsmith.storage.members import LINK, SPECIAL, ArchiveFormat, Member, damaged_archive

_LONGEST_HEADER = 16 << 20


class _Headers:
    """The file as `tarfile` reads it. It ends a listing in silence at a bad header, so the last read is kept."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.latest = file, b""
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LONGEST_HEADER:
            raise tarfile.ReadError
        self.latest = self._file.read(size)
        return self.latest


def _members(file: BinaryIO, location: str) -> Iterator[Member]:
    headers, name, position = _Headers(file), "", 0
    try:
        archive: Any = tarfile.TarFile(fileobj=cast(io.FileIO, headers), encoding="utf-8")
        while entry := archive.next():
            archive.members.clear()
            if entry.size < 0 or entry.offset_data <= position:
                raise tarfile.ReadError
            name, position = entry.name, entry.offset_data
            if not entry.isdir():
                yield _member(entry)
        if headers.latest != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError
    except (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError):
        cause = f"is cut short or damaged, in or after its member {name}" if position else "is cut short or is no tar"
        raise damaged_archive(location, cause) from None
    while block := file.read(1 << 20):
        if block.count(0) < len(block):  # A header that was wiped looks like the end. So does the first of two tars.
            raise damaged_archive(location, f"has more data after its end, which follows {name or 'no member'}")


def _member(entry: tarfile.TarInfo) -> Member:
    name = entry.name if entry.name.isascii() else _as_stored(entry.name)
    if entry.issparse():
        return Member(name, fault="is packed as a sparse file, which cannot be read in place")
    if entry.isreg():
        return Member(name, entry.size, entry.offset_data, entry.size)
    if entry.islnk():
        return Member(name, fault=LINK, same_as=_as_stored(entry.linkname))
    return Member(name, fault=LINK if entry.issym() else SPECIAL)


def _as_stored(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


FORMAT = ArchiveFormat(
    (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz", ".tar.zst"),
    lambda start: start.startswith(b"ustar", 257),
    _members,
    "utf-8",
    is_scanned=True,
)
