"""Stops the run at an image that does not fit in memory.

It is no reject, since the same input and options must give the same shards on every machine.
"""

from shardsmith.errors import UsageError
from shardsmith.text import byte_size, printable


class _Room:
    """Turns a lack of memory in its block into an error. Each image enters several, and contextlib's cost more."""

    __slots__ = ("_path", "_size")

    def __init__(self, path: str, size: int | tuple[int, int]) -> None:
        self._path, self._size = path, size

    def __enter__(self) -> None:
        pass

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        if not isinstance(error, MemoryError):
            return
        if isinstance(self._size, int):
            size, flag = byte_size(self._size), "--max-image-size"
        else:
            size, flag = "{}x{} pixels".format(*self._size), "--max-megapixels"
        raise UsageError(
            f"{printable(self._path)}: has {size}, and does not fit in memory. Give the run more memory, or shrink "
            f"the image. To leave such images out, pass a {flag} below that, and --max-rejects."
        ) from None


def room_for_file(path: str, size: int) -> _Room:
    """Turns a lack of memory in the block into an error that names the file and its size in bytes."""
    return _Room(path, size)


def room_for_pixels(path: str, size: tuple[int, int]) -> _Room:
    """Turns a lack of memory in the block into an error that names the image and its size in pixels."""
    return _Room(path, size)
