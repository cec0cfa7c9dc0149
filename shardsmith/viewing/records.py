"""Reads a few records of a dataset, by their numbers or from its start."""

import bisect
import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from shardsmith import storage
from shardsmith.containers import container_of_file
from shardsmith.containers.container import Record
from shardsmith.containers.errors import DamagedRecord, room_for_record
from shardsmith.errors import DataError
from shardsmith.labels.features import TypedFeatures
from shardsmith.viewing.dataset import Dataset, File

# Parsing a small record takes about as long as reading this much.
_LEAST_COST = 16_000


@dataclass(frozen=True)
class StoredExample(TypedFeatures):
    """A parsed record, and where it lies."""

    split: str
    path: str
    # In its file, from 0.
    number: int

    @property
    def filename(self) -> str:
        return next(iter(self.texts("image/filename", "filename", "file_name")), "")


class FirstRecords:
    """Reads a split from its start, until a budget of bytes is spent."""

    def __init__(self, dataset: Dataset, split: str, budget: float) -> None:
        self._split, self._files = split, dataset.splits[split]
        self.budget = budget
        self.records = 0
        # Of the split's bytes.
        self.share_read = 1.0

    def __iter__(self) -> Iterator[StoredExample]:
        passed = 0
        for file in self._files:
            with storage.open_bytes(file.path) as raw:
                position = 0
                for number, record in enumerate(_records(file, raw)):
                    if self.budget <= 0:
                        total = sum(file.bytes for file in self._files)
                        self.share_read = min(passed + position, total - 1) / total
                        return
                    position = raw.tell()
                    self.budget -= max(record.size, _LEAST_COST)
                    self.records += 1
                    yield _parsed(self._split, file.path, number, record)
            passed += file.bytes


def shard_starts(files: list[File]) -> list[int]:
    """The number of each shard's first example, then the number of examples."""
    return list(itertools.accumulate((file.examples or 0 for file in files), initial=0))


def fetch(dataset: Dataset, split: str, numbers: Iterable[int]) -> Iterator[StoredExample]:
    """Reads records of a dataset folder by their numbers, which count through the split's shards and must rise."""
    files = dataset.splits[split]
    starts = shard_starts(files)
    for shard, wanted in itertools.groupby(numbers, lambda number: bisect.bisect_right(starts, number) - 1):
        with open_shard(dataset, split, files[shard]) as read:
            yield from (read(number - starts[shard]) for number in wanted)


def has_index(dataset: Dataset) -> bool:
    return dataset.manifest is not None and not dataset.manifest.container.why_only_in_order


@contextlib.contextmanager
def open_shard(dataset: Dataset, split: str, file: File) -> Iterator[Callable[[int], StoredExample]]:
    """Gives the function that reads record N. Without an index, N must rise from call to call."""
    shard = file.shard
    assert shard is not None
    index = shard.read_index() if has_index(dataset) else None
    with shard.open() as raw:
        in_order = enumerate(shard.records(raw))

        def read(number: int) -> StoredExample:
            if index is not None:
                return _parsed(split, file.path, number, index.record_at(raw, number))
            for reached, record in in_order:
                if reached == number:
                    return _parsed(split, file.path, number, record)
            raise DamagedRecord(file.path, number, "the file ends before it")

        yield read


def _records(file: File, raw: BinaryIO) -> Iterator[Record]:
    return file.shard.records(raw) if file.shard else container_of_file(file.path).records(raw, file.path)


def _parsed(split: str, path: str, number: int, record: Record) -> StoredExample:
    try:
        with room_for_record(path, number):
            return StoredExample(*record.parse(), split, path, number)
    except ValueError as error:
        raise DataError(f"{path}, record {number}: {error}. Only files of those can be shown.") from None
