"""The few requests that each object store answers, and what their failures mean."""

import errno
import hashlib
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, Protocol

from shardsmith.errors import TransientError, UsageError
from shardsmith.storage.stamps import Stamp

# Enough to hide 100 ms of latency from one core.
REQUESTS_AT_ONCE = 32
# In an object's metadata: a value of one upload's own, which a copy keeps.
MARK = "shardsmith-upload"


class Address(NamedTuple):
    scheme: str
    bucket: str
    key: str

    @classmethod
    def of(cls, url: str) -> "Address":
        scheme, _, rest = url.partition("://")
        return cls(scheme, *rest.partition("/")[::2])

    @property
    def prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.bucket}/{self.key}".removesuffix("/")


class Client(Protocol):
    """Safe in threads. It retries what may pass, and raises `FileNotFoundError` only for a missing object."""

    def pages(
        self, folder: Address, *, after: str = "", shallow: bool = False, size: int = 1000
    ) -> Iterator[list[tuple[str, Stamp | None]]]:
        """The keys below a folder. A shallow listing gives each subfolder as a key with no stamp."""

    def head(self, address: Address) -> tuple[Stamp, str]:
        """The stamp and the mark."""

    def get(self, address: Address, start: int = 0, length: int | None = None) -> tuple[bytes, Stamp]: ...

    def put(self, address: Address, file: BinaryIO, mark: str) -> None: ...

    def copy(self, source: Address, target: Address) -> None: ...

    def delete(self, address: Address) -> None: ...


def stamp_of(size: int, version: str) -> Stamp:
    return Stamp(size, 0, 0, int.from_bytes(hashlib.blake2b(version.strip('"').encode(), digest_size=8).digest()))


def failure(address: Address, status: int, cause: str) -> Exception:
    """`status` is that of HTTP, or 0 where no answer came."""
    if status == 404:
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(address))
    if status in (401, 403):
        return UsageError(
            f"{address}: access was refused ({cause}). Check the credentials in the environment, "
            "and that they may list, read and, for an output, write and delete here."
        )
    if 300 <= status < 500 and status not in (408, 409, 429):
        return UsageError(f"{address}: the store refused the request ({cause}). Check the URL, endpoint and region.")
    return TransientError(
        f"{address}: the store kept failing ({cause}). Check the network and the endpoint, then run the command again."
    )


def no_such_bucket(address: Address) -> UsageError:
    return UsageError(f"{address}: there is no bucket called {address.bucket}. Check its name, or create it.")
