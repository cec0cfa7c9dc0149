"""The TFRecord container: plain shards with an index each and TFDS's metadata, or gzip shards with neither."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from shardsmith import layout, storage
from shardsmith.containers import tfds_metadata, tfrecord, tfrecord_salvage
from shardsmith.containers.container import Container, Contents, Damage, DatasetOutline, Record, Salvaged, ShardEntry
from shardsmith.containers.wire import serialize
from shardsmith.errors import RESTORE, DataError
from shardsmith.labels.features import Features
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import Schema


class TFRecord(Container):
    name = "tfrecord"
    format_version = 1
    side_file_names = tfds_metadata.FILE_NAMES

    @property
    def _is_plain(self) -> bool:
        return self.compression == "none"

    @property
    def description(self) -> str:
        return "Uncompressed, each with an index" if self._is_plain else "Compressed with gzip"

    def shard_name(self, split: str, number: int, count: int) -> str:
        return f"{split}-{number:05d}-of-{count:05d}.tfrecord{'' if self._is_plain else '.gz'}"

    @staticmethod
    def is_shard_name(name: str) -> bool:
        return "/" not in name and layout.looks_like_records(name)

    @staticmethod
    def starts_a_shard(start: bytes) -> bool:
        return tfrecord_salvage.starts_records(start)

    def index_name(self, shard: str) -> str | None:
        # In a folder of its own, because consumers glob "train-*".
        return f"{layout.INDEX_FOLDER}/{shard}.tfindex" if self._is_plain else None

    @property
    def largest_example(self) -> int:
        return tfrecord.LARGEST_PAYLOAD

    def size_of(self, schema: Schema, features: Features) -> int:
        return len(serialize(schema, features))

    @contextlib.contextmanager
    def writing(
        self, file: BinaryIO, schema: Schema, classes: Sequence[LabelClass]
    ) -> Iterator[Callable[[Features], Record]]:
        with tfrecord.compressing(file, self.compression) as stream:
            yield lambda features: tfrecord.write_record(stream, serialize(schema, features))

    def contents(self) -> Contents:
        return _IndexedContents()

    def records(self, file: BinaryIO, path: str) -> Iterator[Record]:
        return tfrecord.records_in(file, path)

    def salvage(self, file: BinaryIO, path: str) -> Iterator[Salvaged | Damage]:
        return tfrecord_salvage.salvage(file, path)

    @property
    def why_only_in_order(self) -> str:
        return "" if self._is_plain else "gzip shards can only be read in order. Convert without --compression."

    def read_index(self, folder: str, shard: ShardEntry) -> "_Offsets":
        return _Offsets(f"{folder}/{shard.path}", f"{folder}/{self.index_name(shard.path)}", shard)

    def tensorflow_records(self, path: Any, schema: Schema) -> Any:
        import tensorflow as tf

        return tf.data.TFRecordDataset(path, "" if self._is_plain else "GZIP")

    def side_files(self, dataset: DatasetOutline) -> dict[str, bytes]:
        return tfds_metadata.tfds_files(dataset) if self._is_plain else {}

    def is_side_file_right(self, dataset: DatasetOutline, name: str, content: bytes) -> bool:
        return tfds_metadata.describes(dataset, name, content)

    def warnings(self, dataset: DatasetOutline) -> list[str]:
        renamed = tfds_metadata.renamed_splits(dataset) if self._is_plain else {}
        return [
            f"In TFDS, {old!r} means every split, so this split is called {new!r} there."
            for old, new in renamed.items()
        ]


class _IndexedContents(Contents):
    """Contents that also make the index: a line for each record, with its offset and its length."""

    def __init__(self) -> None:
        super().__init__()
        self._offset = 0
        self._lines: list[str] = []

    def add(self, record: Record) -> None:
        super().add(record)
        length = record.size + tfrecord.FRAMING
        self._lines.append(f"{self._offset} {length}\n")
        self._offset += length

    def index(self) -> bytes:
        return "".join(self._lines).encode()


class _Offsets:
    """An index file as it was read. It must list the manifest's count of records, end to end through the shard."""

    def __init__(self, shard_path: str, index_path: str, shard: ShardEntry) -> None:
        self._shard_path, self._index_path = shard_path, index_path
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
        self._offsets, lengths = np.append(numbers[::2], shard.bytes), numbers[1::2]
        is_end_to_end = self._offsets[0] == 0 and np.array_equal(np.diff(self._offsets), lengths)
        if len(lengths) != shard.examples or not is_end_to_end or not (lengths > 0).all():
            raise wrong

    def record_at(self, file: BinaryIO, number: int) -> Record:
        start, end = map(int, self._offsets[number : number + 2])
        record = tfrecord.record_at(file, self._shard_path, start, number)
        if record.size + tfrecord.FRAMING != end - start:
            cause = f"record {number} does not have the length that {self._index_path} gives it"
            raise DataError(f"{self._shard_path}: {cause}. {RESTORE}")
        return record
