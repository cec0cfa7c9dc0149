"""An object as a file that can be read and sought in."""

import io
from typing import Any

from shardsmith.errors import TransientError
from shardsmith.storage.client import Address, Client
from shardsmith.storage.references import FileVersion

_FIRST_BLOCK, _LARGEST_BLOCK = 1 << 18, 1 << 24


class ObjectFile(io.RawIOBase):
    """Fetches blocks, each a request that can be repeated. They start small after a seek, and grow."""

    def __init__(self, client: Client, address: Address) -> None:
        self._client, self._address = client, address
        self._position = self._start = 0
        self._block = b""
        self._version: FileVersion | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += (self._version or self._client.head(self._address).version).size
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._version and self._position >= self._version.size:
            return 0
        if not 0 <= self._position - self._start < len(self._block):
            self._fetch(len(buffer))
        part = memoryview(self._block)[self._position - self._start :][: len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def _fetch(self, wanted: int) -> None:
        goes_on = self._position == self._start + len(self._block)
        length = max(wanted, _FIRST_BLOCK, min(4 * len(self._block), _LARGEST_BLOCK) if goes_on else 0)
        block, version, _ = self._client.get(self._address, self._position, length)
        if self._version not in (None, version):
            raise TransientError(f"{self._address}: changed while it was read. Run again once it is at rest.")
        self._block, self._start, self._version = block, self._position, version
