"""The few requests that each object store answers, and what their failures mean."""

import errno
import hashlib
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, Protocol

from shardsmith.errors import TransientError, UsageError
from shardsmith.storage.references import FileVersion

# Enough to hide 100 ms of latency from one core.
REQUESTS_AT_ONCE = 32
# In an object's metadata: the MD5 of what was uploaded, in hex. A copy keeps it, and may get another ETag.
MARK = "shardsmith-upload"
# The tag of an object that does not exist.
ABSENT = "0"
_TAG_HASH = hashlib.blake2b(digest_size=8)


class Address(NamedTuple):
    """The parts of an object's URL."""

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


class Head(NamedTuple):
    """What a store says of an object, without its content."""

    version: FileVersion
    mark: str
    # The ETag or the generation, which a conditional request names.
    tag: str

    @property
    def identity(self) -> list[int | str]:
        return [self.version.size, self.mark]


class Download(NamedTuple):
    """Bytes of an object as it is stored, and the version that a listing gives it."""

    data: bytes
    version: FileVersion
    is_gzipped: bool = False


class Conflict(TransientError):
    """A conditional request found another version of its object."""


class Client(Protocol):
    """The requests to one kind of bucket. It is built from `Settings`, and is safe in threads.

    It retries what may pass, and raises `FileNotFoundError` only for a missing object.
    """

    def pages(
        self, folder: Address, *, after: str = "", shallow: bool = False, size: int = 1000
    ) -> Iterator[list[tuple[str, FileVersion | None]]]:
        """The keys below a folder. A shallow listing gives each subfolder as a key with no version."""

    def head(self, address: Address) -> Head: ...

    def is_gzipped(self, address: Address) -> bool:
        """Whether the store holds the object compressed, and gives other tools its content."""

    def get(self, address: Address, start: int = 0, length: int | None = None, size: int | None = None) -> Download:
        """The whole object, or a range. With the `size` that it had earlier, a range takes one request anywhere."""

    def put(self, address: Address, file: BinaryIO, mark: str) -> None: ...

    def copy(self, source: Address, original: Head, target: Address, over: str | None = None) -> None:
        """Copies an object. Raises `Conflict` if it is not `original` now, or the target's tag is not `over`."""

    def delete(self, address: Address, tag: str | None = None) -> None:
        """Deletes an object. Raises `Conflict` if it has another tag."""


def version_of(size: int, tag: str) -> FileVersion:
    (digest := _TAG_HASH.copy()).update(tag.strip('"').encode())
    return tuple.__new__(FileVersion, (size, 0, 0, int.from_bytes(digest.digest())))  # It runs for each listed object.


def failure(address: Address, status: int, cause: str) -> Exception:
    """The error for a failed request. `status` is that of HTTP, or 0 where no answer came."""
    if status == 404:
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(address))
    if status == 412:
        return Conflict(f"{address}: was changed by another run. Run the command again once that one has ended.")
    if status in (401, 403):
        return UsageError(
            f"{address}: access was refused ({cause}). Check the credentials in the environment, "
            "and that they may list, read and, for an output, write and delete here."
        )
    if (300 <= status < 500 and status not in (408, 409, 429)) or status == 501:
        return UsageError(f"{address}: the store refused the request ({cause}). Check the URL, endpoint and region.")
    return TransientError(
        f"{address}: the store kept failing ({cause}). Check the network and the endpoint, then run the command again."
    )


def no_such_bucket(address: Address) -> UsageError:
    return UsageError(f"{address}: there is no bucket called {address.bucket}. Check its name, or create it.")
