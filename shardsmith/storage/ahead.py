"""Reads files in an order that is known beforehand, so that no read waits for the disk or the network."""

from collections import deque
from collections.abc import Iterable
from typing import Self

from shardsmith.storage import local, objects
from shardsmith.storage.paths import is_url
from shardsmith.storage.references import FileVersion

FILES_AHEAD = 64
BYTES_AHEAD = 64 << 20


class ReadAhead:
    """`files` has each path, and its size or else 0. The size of an object must be known, and within `limit`."""

    def __init__(self, files: Iterable[tuple[str, int]], limit: int) -> None:
        self._upcoming, self._limit = iter(files), limit
        self._begun: deque[tuple[str, int, local.Fetch | objects.Fetch]] = deque()
        self._bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._begun:
            self._begun.pop()[2].close()

    def read(self, path: str) -> tuple[bytes, FileVersion]:
        """Files may be passed over, but not gone back to. One above the limit gives its stamp and no bytes."""
        while True:
            while len(self._begun) < FILES_AHEAD and self._bytes < BYTES_AHEAD and (file := next(self._upcoming, None)):
                self._begun.append((*file, (objects.Fetch if is_url(file[0]) else local.Fetch)(file[0], self._limit)))
                self._bytes += file[1]
            begun, size, fetch = self._begun.popleft()
            self._bytes -= size
            try:
                if begun == path:
                    return fetch.result()
            finally:
                fetch.close()
