"""Reads a dataset's shards, and checks each against its entry in the manifest."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from shardsmith import storage
from shardsmith.containers.container import CHECKSUM_BYTES, Container, Contents, Record, ShardEntry, ShardIndex
from shardsmith.errors import RESTORE, DataError
from shardsmith.text import counted


class Shard(NamedTuple):
    """A shard of a dataset folder."""

    folder: str
    entry: ShardEntry
    container: Container

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.entry.path}"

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

    def records(self, file: BinaryIO) -> Iterator[Record]:
        """Reads the open shard in order. Its count and its digest can be judged only at the end."""
        contents = Contents()
        for record in self.container.records(file, self.path):
            contents.add(record)
            if contents.records > self.entry.examples:
                raise self._fault(f"has more than the {counted(self.entry.examples, 'record')} of the manifest")
            yield record
        if contents.records != self.entry.examples:
            raise self._fault(
                f"has {counted(contents.records, 'record')}, but the manifest says {self.entry.examples:,}"
            )
        self.require_digest(contents.digest())

    def read_index(self) -> ShardIndex:
        return self.container.read_index(self.folder, self.entry)

    def fetch(self, index: ShardIndex, number: int) -> Record:
        """Reads one record. It opens the file anew, so that no handle is shared between forked processes."""
        with self.open() as file:
            record = index.record_at(file, number)
            # It may have been replaced meanwhile. After a read, an object's size costs no request.
            self._require_size(file.seek(0, io.SEEK_END))
        return record

    def _require_size(self, size: int) -> None:
        if size != self.entry.bytes:
            raise self._fault(f"has {counted(size, 'byte')}, but the manifest says {self.entry.bytes:,}")

    def _missing(self) -> DataError:
        return self._fault("the manifest lists this shard, but it is missing")

    def _fault(self, cause: str) -> DataError:
        return DataError(f"{self.path}: {cause}. {RESTORE}")


class IndexedShard:
    """A shard whose records are taken by number. Their checksums prove its digest once all have been taken."""

    def __init__(self, shard: Shard) -> None:
        self._shard, self._index = shard, shard.read_index()
        self._checksums = np.zeros(shard.entry.examples, f"V{CHECKSUM_BYTES}")
        self._is_seen = bytearray(shard.entry.examples)
        self._first_unseen = 0

    def fetch(self, number: int) -> Record:
        record = self._shard.fetch(self._index, number)
        if self._first_unseen >= 0:
            self._checksums[number], self._is_seen[number] = record.checksum, True
            if (unseen := self._is_seen.find(0, self._first_unseen)) < 0:
                self._shard.require_digest(hashlib.sha256(self._checksums.tobytes()).hexdigest())
            self._first_unseen = unseen
        return record


def require_present(shards: Sequence[Shard]) -> None:
    """Raises `DataError` unless each shard is there with its size. In a bucket, it asks for many at once."""
    if shards:
        storage.each(shards[0].folder, Shard.require_present, shards)
