"""The TFRecord container: plain shards with an index each and TFDS's metadata, or gzip shards with neither."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

from shardsmith import layout
from shardsmith.containers import tfds_metadata, tfrecord, tfrecord_salvage
from shardsmith.containers.container import Container, Contents, Damage, DatasetOutline, Record, Salvaged, ShardEntry
from shardsmith.containers.offset_index import IndexedContents, OffsetIndex
from shardsmith.containers.wire import serialize
from shardsmith.labels.features import Features
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import Schema


class TFRecord(Container):
    name = "tfrecord"
    title = "TFRecord"
    format_version = 1
    side_file_names = tfds_metadata.FILE_NAMES
    compressions = ("none", "gzip")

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
        return IndexedContents(tfrecord.FRAMING)

    def records(self, file: BinaryIO, path: str) -> Iterator[Record]:
        return tfrecord.records_in(file, path)

    def salvage(self, file: BinaryIO, path: str) -> Iterator[Salvaged | Damage]:
        return tfrecord_salvage.salvage(file, path)

    @property
    def why_only_in_order(self) -> str:
        return "" if self._is_plain else "gzip shards can only be read in order. Convert without --compression."

    def read_index(self, folder: str, shard: ShardEntry) -> OffsetIndex:
        paths = f"{folder}/{shard.path}", f"{folder}/{self.index_name(shard.path)}"
        return OffsetIndex(*paths, shard.examples, shard.bytes, tfrecord.record_at, tfrecord.FRAMING)

    def tensorflow_records(self, path: Any, schema: Schema) -> Any:
        import tensorflow as tf

        return tf.data.TFRecordDataset(path, "" if self._is_plain else "GZIP")

    def side_files(self, dataset: DatasetOutline) -> dict[str, bytes]:
        return tfds_metadata.tfds_files(dataset) if self._is_plain else {}

    def is_side_file_right(self, dataset: DatasetOutline, name: str, content: bytes) -> bool:
        return tfds_metadata.describes(dataset, name, content)

    def warnings(self, dataset: DatasetOutline) -> list[str]:
        return dataset.renaming_warnings("TFDS") if self._is_plain else []
