"""Reads a dataset's shards, and holds each against its entry in the manifest."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardsmith import layout, storage
from shardsmith.containers import tfrecord
from shardsmith.dataset.manifest import ShardEntry
from shardsmith.errors import RESTORE, DataError
from shardsmith.text import counted

# Where each record of a shard starts, and then where the last ends.
Offsets = NDArray[np.int64]


class Shard(NamedTuple):
    folder: str
    entry: ShardEntry

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.entry.path}"

    @property
    def index_path(self) -> str:
        return f"{self.folder}/{layout.index_name(self.entry.path)}"

    def open(self) -> BinaryIO:
        try:
            return storage.open_bytes(self.path)
        except FileNotFoundError:
            raise self._missing() from None

    def require_present(self) -> None:
        """Raises `DataError` unless the file is there, with the manifest's size."""
        try:
            self._require_size(storage.file_version(self.path).size)
        except FileNotFoundError:
            raise self._missing() from None

    def require_digest(self, digest: str) -> None:
        if digest != self.entry.digest:
            raise self._fault("its records are not those of the manifest, so it is another shard or from another run")

    def records(self, file: BinaryIO) -> Iterator[tfrecord.Record]:
        """In order. Their count and their digest can be judged only at the end."""
        count, digest = 0, hashlib.sha256()
        for count, record in enumerate(tfrecord.records_in(file, self.path), 1):
            if count > self.entry.examples:
                raise self._fault(f"has more than the {counted(self.entry.examples, 'record')} of the manifest")
            digest.update(record.checksum)
            yield record
        if count != self.entry.examples:
            raise self._fault(f"has {counted(count, 'record')}, but the manifest says {self.entry.examples:,}")
        self.require_digest(digest.hexdigest())

    def read_index(self) -> Offsets:
        """Raises `DataError` unless the index lists the manifest's count of records, end to end through the file."""
        try:
            numbers = np.array(list(map(int, storage.read_bytes(self.index_path).split())), np.int64)
        except FileNotFoundError:
            raise DataError(
                f"{self.index_path}: is missing, and taking a record by its number needs it. {RESTORE}"
            ) from None
        except (ValueError, OverflowError):
            raise self._wrong_index() from None
        offsets, lengths = np.append(numbers[::2], self.entry.bytes), numbers[1::2]
        is_end_to_end = offsets[0] == 0 and np.array_equal(np.diff(offsets), lengths) and (lengths > 0).all()
        if len(lengths) != self.entry.examples or not is_end_to_end:
            raise self._wrong_index()
        return offsets

    def record_at(self, file: BinaryIO, offsets: Offsets, number: int) -> tfrecord.Record:
        start, end = map(int, offsets[number : number + 2])
        record = tfrecord.record_at(file, self.path, start, number)
        if len(record.payload) + tfrecord.FRAMING != end - start:
            raise self._fault(f"record {number} does not have the length that {self.index_path} gives it")
        return record

    def fetch(self, offsets: Offsets, number: int) -> tfrecord.Record:
        """Opens the file anew, so that no handle is shared between forked processes."""
        with self.open() as file:
            record = self.record_at(file, offsets, number)
            # It may have been replaced meanwhile. After a read, an object's size costs no request.
            self._require_size(file.seek(0, io.SEEK_END))
        return record

    def _require_size(self, size: int) -> None:
        if size != self.entry.bytes:
            raise self._fault(f"has {counted(size, 'byte')}, but the manifest says {self.entry.bytes:,}")

    def _missing(self) -> DataError:
        return self._fault("the manifest lists this shard, but it is missing")

    def _wrong_index(self) -> DataError:
        return DataError(f"{self.index_path}: is not the index of its shard. {RESTORE}")

    def _fault(self, cause: str) -> DataError:
        return DataError(f"{self.path}: {cause}. {RESTORE}")


def require_present(shards: Sequence[Shard]) -> None:
    """In a bucket it makes one request a shard, many at once."""
    if shards:
        storage.each(shards[0].folder, Shard.require_present, shards)
