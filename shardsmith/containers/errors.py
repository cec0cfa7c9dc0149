"""The errors that name one record of a shard, in any container."""

import contextlib
from collections.abc import Iterator

from shardsmith.errors import RESTORE, DataError


class DamagedRecord(DataError):
    """A record that cannot be read. Records count from 0 in their file."""

    def __init__(self, path: str, number: int, cause: str) -> None:
        super().__init__(path, number, cause)
        self.path, self.number, self.cause = path, number, cause

    def __str__(self) -> str:
        return f"{self.path}, record {self.number}: {self.cause}. {RESTORE}"


class RecordTooLarge(DamagedRecord):
    """A record that may be sound, and that this machine cannot hold."""

    def __str__(self) -> str:
        return f"{self.path}, record {self.number}: {self.cause}."


@contextlib.contextmanager
def room_for_record(path: str, number: int) -> Iterator[None]:
    """Names the record if its block runs out of memory."""
    try:
        yield
    except MemoryError:
        raise too_large(path, number) from None


def too_large(path: str, number: int) -> RecordTooLarge:
    cause = "it does not fit in memory. Give this process more, or write the records with smaller images"
    return RecordTooLarge(path, number, cause)
