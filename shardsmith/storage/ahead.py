"""Reads files in an order that is known beforehand, so that no read waits for the disk or the network."""

from collections import deque
from collections.abc import Iterable
from typing import Self

from shardsmith.storage import extents, local, objects
from shardsmith.storage.paths import is_url
from shardsmith.storage.references import FileRef, FileVersion

FILES_AHEAD = 64
BYTES_AHEAD = 64 << 20


class ReadAhead:
    """A reader of `files`, in their order. The size of an object must be known, and within `limit`."""

    def __init__(self, files: Iterable[FileRef], limit: int) -> None:
        self._upcoming, self._limit = iter(files), limit
        self._begun: deque[tuple[FileRef, int, local.Fetch | objects.Fetch | extents.Fetch]] = deque()
        self._bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._begun:
            self._begun.pop()[2].close()

    def read(self, wanted: FileRef) -> tuple[bytes, FileVersion]:
        """Files may be passed over, but not gone back to. One above the limit gives its stamp and no bytes."""
        while True:
            while len(self._begun) < FILES_AHEAD and self._bytes < BYTES_AHEAD and (file := next(self._upcoming, None)):
                size = file.version.size if file.version else 0
                fetch = _begin(file, self._limit)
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


def _begin(file: FileRef, limit: int) -> local.Fetch | objects.Fetch | extents.Fetch:
    if file.extent:
        return extents.Fetch(file, limit)
    return (objects.Fetch if is_url(file.location) else local.Fetch)(file.location, limit)
