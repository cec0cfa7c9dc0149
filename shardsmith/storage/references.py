"""References to files: where one lies, and which version of it is meant."""

from collections.abc import Sequence
from typing import NamedTuple

from shardsmith.errors import DataError


class FileVersion(NamedTuple):
    """Size, times and identity of a file, to tell without reading it whether it has changed.

    `changed` moves even when `modified` is put back. An object has no times here, and a hash of its ETag or
    generation for an inode. A member of an archive has its own size, and the rest from the archive.
    """

    size: int
    modified: int
    changed: int
    inode: int


class Extent(NamedTuple):
    """Where a file's bytes lie inside a larger file, such as an archive or a shard."""

    # The location of the larger file, on a disk or in a bucket, and its version when the bytes were found.
    outer: str
    outer_version: FileVersion
    start: int
    length: int
    # The CRC-32 of the content, where it is known.
    checksum: int | None = None
    # How the bytes are compressed, by zip's number for the method. 0 is not at all.
    method: int = 0
    # For a zip's member, the likely length of its header. The header lies at `start`, and the bytes follow it.
    header: int = 0


class FileRef(NamedTuple):
    """All that is needed to read a file: its location, and its place in a larger file if it lies in one."""

    location: str
    # Of the file that is meant, so its size is that of the content. None where nothing has looked yet.
    version: FileVersion | None = None
    extent: Extent | None = None


class DamagedFile(DataError):
    """A file whose bytes cannot be had, such as an archive's member with a bad checksum."""

    def __init__(self, location: str, cause: str) -> None:
        """`cause` is the rest of a sentence that starts with the file's name."""
        super().__init__(location, cause)
        self.location, self.cause = location, cause

    def __str__(self) -> str:
        return f"{self.location}: {self.cause}. Download or pack it again."


class Folder(NamedTuple):
    """Files of one folder, as a walk gives them. A large folder may come in several parts."""

    # Relative to the root of the walk.
    path: str
    # Sorted.
    names: list[str]
    # One for each name, where the listing gives versions for nothing. A disk's does not.
    refs: Sequence[FileRef] = ()
