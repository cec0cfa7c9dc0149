"""Stops the run at an image that does not fit in memory.

It is no reject, since the same input and options must give the same shards on every machine.
"""

import contextlib
from collections.abc import Iterator

from shardsmith.errors import UsageError
from shardsmith.text import byte_size, printable


@contextlib.contextmanager
def room_for_file(path: str, size: int) -> Iterator[None]:
    """Turns a lack of memory in the block into an error that names the file and its size in bytes."""
    try:
        yield
    except MemoryError:
        raise _stop(path, byte_size(size), "--max-image-size") from None


@contextlib.contextmanager
def room_for_pixels(path: str, size: tuple[int, int]) -> Iterator[None]:
    """Turns a lack of memory in the block into an error that names the image and its size in pixels."""
    try:
        yield
    except MemoryError:
        raise _stop(path, "{}x{} pixels".format(*size), "--max-megapixels") from None


def _stop(path: str, size: str, flag: str) -> UsageError:
    return UsageError(
        f"{printable(path)}: has {size}, and does not fit in memory. Give the run more memory, or shrink the image. "
        f"To leave such images out, pass a {flag} below that, and --max-rejects."
    )
