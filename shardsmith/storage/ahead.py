"""Reads files in an order that is known beforehand, so that no read waits for the disk or the network."""

from collections import deque
from collections.abc import Iterable
from typing import Self

from shardsmith.storage import extents
from shardsmith.storage.file_systems import holder_of
from shardsmith.storage.interface import Pending
from shardsmith.storage.references import FileRef, FileVersion

FILES_AHEAD = 64
BYTES_AHEAD = 64 << 20


class ReadAhead:
    """A reader of `files`, in their order. The size of an object must be known, and within `limit`."""

    def __init__(self, files: Iterable[FileRef], limit: int) -> None:
        self._upcoming, self._limit = iter(files), limit
        self._begun: deque[tuple[FileRef, int, Pending]] = deque()
        self._bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._begun:
            self._begun.pop()[2].close()

    def read(self, wanted: FileRef) -> tuple[bytes, FileVersion]:
        """A file's bytes and version, or no bytes above the limit. Files may be passed over, but not gone back to."""
        while True:
            while len(self._begun) < FILES_AHEAD and self._bytes < BYTES_AHEAD and (file := next(self._upcoming, None)):
                location, version, extent = file
                size = version.size if version else 0
                limit = self._limit
                fetch = extents.Fetch(file, limit) if extent else holder_of(location).fetch(location, limit)
                self._begun.append((file, size, fetch))
                self._bytes += size
            begun, size, fetch = self._begun.popleft()
            self._bytes -= size
            try:
                if begun == wanted:
                    return fetch.result()
            finally:
                fetch.close()


def read_ref(file: FileRef, limit: int) -> tuple[bytes, FileVersion]:
    """Reads one file as `ReadAhead.read` does."""
    with ReadAhead([file], limit) as ahead:
        return ahead.read(file)
