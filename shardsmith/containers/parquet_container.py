"""The Parquet container: shards in `data`, as Hugging Face lays them out, and a dataset card.

PyArrow is imported only once such a shard is met, as other runs should not wait for it.
"""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import BinaryIO

from shardsmith import layout
from shardsmith.containers.columns import Type, column_types
from shardsmith.containers.container import Damage, Record, Salvaged, ShardEntry, ShardIndex
from shardsmith.containers.errors import DamagedRecord
from shardsmith.containers.row_container import RowContainer
from shardsmith.labels.features import Features
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import Schema


class Parquet(RowContainer):
    name = "parquet"
    title = "Parquet"
    declares_classes = True

    @property
    def description(self) -> str:
        return "Parquet files, as Hugging Face lays them out"

    def shard_name(self, split: str, number: int, count: int) -> str:
        return f"{layout.DATA_FOLDER}/{split}-{number:05d}-of-{count:05d}.parquet"

    @staticmethod
    def is_shard_name(name: str) -> bool:
        folder, own = posixpath.split(name)
        return folder in ("", layout.DATA_FOLDER) and own.lower().endswith(".parquet") and not own.startswith(".")

    def writing(
        self, file: BinaryIO, schema: Schema, classes: Sequence[LabelClass]
    ) -> AbstractContextManager[Callable[[Features], Record]]:
        from shardsmith.containers.parquet_writing import writing

        return writing(file, schema, classes)

    def records(self, file: BinaryIO, path: str) -> Iterator[Record]:
        for number, found in enumerate(self.salvage(file, path)):
            if isinstance(found, Damage):
                raise DamagedRecord(path, number, f"it {found.cause}")
            yield found.record

    def salvage(self, file: BinaryIO, path: str) -> Iterator[Salvaged | Damage]:
        from shardsmith.containers.parquet_reading import salvage

        return salvage(file, path)

    def has_sound_framing(self, file: BinaryIO) -> bool:
        from shardsmith.containers.parquet_reading import is_unchanged

        return is_unchanged(file)

    def declared_classes(self, file: BinaryIO) -> tuple[LabelClass, ...]:
        from shardsmith.containers.parquet_reading import classes_in

        return classes_in(file)

    def read_index(self, folder: str, shard: ShardEntry) -> ShardIndex:
        from shardsmith.containers.parquet_reading import RowIndex

        return RowIndex(f"{folder}/{shard.path}", shard.examples)

    def loaded_types(self, schema: Schema) -> dict[str, Type]:
        return column_types(schema)
