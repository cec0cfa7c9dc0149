"""Reads a file that lies inside a larger one, with one read of a range."""

import functools
import zlib

from shardsmith.errors import TransientError
from shardsmith.storage import local, objects
from shardsmith.storage.paths import is_url
from shardsmith.storage.references import DamagedFile, Extent, FileRef, FileVersion


def part_of(file: FileRef, start: int, data: bytes) -> FileRef | None:
    """A reference to `data`, which lies at `start` in a file's content. None if the file cannot be read by ranges.

    The part's version depends only on its content.
    """
    if (whole := file.extent or _as_extent(file.location, file.version)) is None:
        return None
    checksum = zlib.crc32(data)
    extent = Extent(whole.outer, whole.outer_version, whole.start + start, len(data), checksum)
    return FileRef(file.location, FileVersion(len(data), 0, 0, checksum), extent)


def _as_extent(location: str, version: FileVersion | None) -> Extent | None:
    if not is_url(location):
        version = version or local.file_version(location)
    elif _is_gzipped(location, version := version or objects.file_version(location)):
        return None
    return Extent(location, version, 0, version.size)


@functools.lru_cache(maxsize=64)
def _is_gzipped(url: str, version: FileVersion) -> bool:
    return objects.is_gzipped(url)


class Fetch:
    """A file with an extent, on its way."""

    __slots__ = ("_extent", "_location", "_range", "_version")

    def __init__(self, file: FileRef, limit: int) -> None:
        assert file.version and file.extent
        self._location, self._version, self._extent = file.location, file.version, file.extent
        outer, version, start, length = file.extent[:4]
        fetch = objects.RangeFetch if is_url(outer) else local.RangeFetch
        self._range = fetch(outer, version, start, length) if 0 < file.version.size <= limit else None

    def result(self) -> tuple[bytes, FileVersion]:
        if self._range is None:
            return b"", self._version
        extent = self._extent
        data, found = self._range.result()
        if found != extent.outer_version and (
            is_url(extent.outer) or not local.is_unchanged(extent.outer, extent.outer_version, found)
        ):
            raise TransientError(f"{extent.outer}: changed during the run. Run again once the source is at rest.")
        if len(data) < extent.length:
            raise DamagedFile(self._location, "is cut short")
        if extent.checksum is not None and zlib.crc32(data) != extent.checksum:
            raise DamagedFile(self._location, "does not match its checksum")
        return data, self._version

    def close(self) -> None:
        if self._range:
            self._range.close()
