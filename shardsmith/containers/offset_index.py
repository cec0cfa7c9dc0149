"""Index files: a line for each record of a shard, with its offset and its length."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np

from shardsmith import storage
from shardsmith.containers.container import Contents, Record
from shardsmith.errors import RESTORE, DataError

# Takes the open shard, its path, a record's offset and its number.
ReadRecord = Callable[[BinaryIO, str, int, int], Record]


class IndexedContents(Contents):
    """Contents that also make the index. A record takes `framing` bytes more than its size."""

    def __init__(self, framing: int = 0) -> None:
        super().__init__()
        self._framing, self._offset = framing, 0
        self._lines: list[str] = []

    def add(self, record: Record) -> None:
        super().add(record)
        length = record.size + self._framing
        self._lines.append(f"{self._offset} {length}\n")
        self._offset += length

    def index(self) -> bytes:
        return "".join(self._lines).encode()


class OffsetIndex:
    """An index file as it was read. It must list `count` records, end to end through the shard's first `size` bytes."""

    def __init__(
        self, shard_path: str, index_path: str, count: int, size: int, read: ReadRecord, framing: int = 0
    ) -> None:
        self._shard_path, self._index_path, self._read, self._framing = shard_path, index_path, read, framing
        wrong = DataError(f"{index_path}: is not the index of its shard. {RESTORE}")
        try:
            numbers = np.array(list(map(int, storage.read_bytes(index_path).split())), np.int64)
        except FileNotFoundError:
            raise DataError(
                f"{index_path}: is missing, and taking a record by its number needs it. {RESTORE}"
            ) from None
        except (ValueError, OverflowError):
            raise wrong from None
        # Where each record starts, and then where the last ends.
        self._offsets, lengths = np.append(numbers[::2], size), numbers[1::2]
        is_end_to_end = self._offsets[0] == 0 and np.array_equal(np.diff(self._offsets), lengths)
        if len(lengths) != count or not is_end_to_end or not (lengths > 0).all():
            raise wrong

    def record_at(self, file: BinaryIO, number: int) -> Record:
        start, end = map(int, self._offsets[number : number + 2])
        record = self._read(file, self._shard_path, start, number)
        if record.size + self._framing != end - start:
            cause = f"record {number} does not have the length that {self._index_path} gives it"
            raise DataError(f"{self._shard_path}: {cause}. {RESTORE}")
        return record
