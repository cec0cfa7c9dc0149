"""The content of an object that is stored with `Content-Encoding: gzip`, as `gcloud storage cp -Z` leaves it."""

import gzip
import io
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO

from shardsmith.errors import DataError

_MAGIC = b"\x1f\x8b"


def open_content(stored: BinaryIO, url: str) -> BinaryIO:
    """Unpacks as it is read, but for a file that is named .gz, or that is no gzip and has the header by mistake."""
    is_compressed = not url.endswith(".gz") and stored.read(len(_MAGIC)) == _MAGIC
    stored.seek(0)
    return io.BufferedReader(_Content(stored, url)) if is_compressed else stored


class _Content(io.RawIOBase):
    """The unpacked bytes. gzip's own errors name no file, and would pass for faults of the network."""

    def __init__(self, stored: BinaryIO, url: str) -> None:
        self._file, self._url = gzip.GzipFile(fileobj=stored, mode="rb"), url

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._explained(self._file.seek, offset, whence)

    def readinto(self, buffer: Any) -> int:
        return self._explained(self._file.readinto, buffer)

    def _explained(self, function: Callable[..., int], *arguments: Any) -> int:
        try:
            return function(*arguments)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DataError(
                f"{self._url}: is stored with Content-Encoding: gzip, and cannot be unpacked ({error}). "
                "Upload it again."
            ) from None
