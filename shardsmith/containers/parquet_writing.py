"""Writes a Parquet shard, a row group at a time."""

import contextlib
import io
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from shardsmith.containers import hub_features, parquet_footer, rows
from shardsmith.containers.columns import CLASS, PICTURE, Type, column_types
from shardsmith.containers.container import Record
from shardsmith.containers.parquet_footer import Footer
from shardsmith.errors import UsageError
from shardsmith.labels.features import Features
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import Schema

# The Hub's viewer wants about 100 images in a group. Writers and readers hold a group several times over.
_GROUP_ROWS, _GROUP_BYTES = 100, 32 << 20
_LENGTH_BYTES = 4
# What a page of one group has before its values: which of them are null.
_MOST_LEVEL_BYTES = 32
# Each column of a group is one plain page, so that an image can be read by its range. Statistics are left out, as
# readers would skip rows by them and no checksum covers them.
_OPTIONS = {
    "compression": "none",
    "use_dictionary": False,
    "data_page_size": 1 << 30,
    "write_statistics": False,
}


@contextlib.contextmanager
def writing(file: BinaryIO, schema: Schema, classes: Sequence[LabelClass]) -> Iterator[Callable[[Features], Record]]:
    types = column_types(schema)
    declared = {"info": {"features": hub_features.as_json(types, [entry.name for entry in classes])}}
    metadata = {parquet_footer.FEATURES_KEY: json.dumps(declared).encode()}
    groups, maker = _RowGroups(file, pa.schema(_arrow_type(types), metadata)), rows.RowMaker(schema, classes)
    pictures = {schema.image_keys[0], *(field.key for field in schema.fields if field.is_picture)}

    def write(features: Features) -> Record:
        row, size = maker.row(features), sum(len(data) for key in pictures for data in features[key])
        groups.add(record := rows.RowRecord(row, rows.checksum_of(row), size))
        return record

    try:
        yield write
        groups.flush()
        footer = Footer(tuple(classes), np.array(groups.entries, parquet_footer.ROW))
        groups.writer.add_key_value_metadata({parquet_footer.KEY: footer.to_bytes(metadata)})
    except BaseException:
        with contextlib.suppress(Exception):  # The file is thrown away, and the first fault is the one to report.
            groups.writer.close()
        groups.writer.is_open = False
        raise
    groups.writer.close()


class _RowGroups:
    """Gathers rows until they make a group, and notes where their images come to lie."""

    def __init__(self, file: BinaryIO, schema: Any) -> None:
        self._file, self._type = _CountedFile(file), pa.list_(pa.struct(schema))
        self.writer = pq.ParquetWriter(self._file, schema, **_OPTIONS)
        # For `Footer.rows`.
        self.entries: list[tuple[bytes, int, int]] = []
        self._records: list[rows.RowRecord] = []
        self._size = 0

    def add(self, record: rows.RowRecord) -> None:
        if len(self._records) == _GROUP_ROWS or self._size + record.size > _GROUP_BYTES:
            self.flush()
        self._records.append(record)
        self._size += record.size

    def flush(self) -> None:
        if not self._records:
            return
        # `pa.array` would import pandas, which takes longer than writing a shard.
        group = pa.scalar([record.row for record in self._records], self._type).values
        checksums = [record.checksum for record in self._records]
        lengths = [len(rows.image_of(record.row)) for record in self._records]
        self._records, self._size, self._file.writes = [], 0, []
        self.writer.write_batch(pa.RecordBatch.from_struct_array(group))
        # The images are the first column. They end its only page, each after its length, and a header comes before.
        (_, (offset, size), *_), values = self._file.writes, sum(lengths) + _LENGTH_BYTES * len(lengths)
        if not 0 <= size - values < _MOST_LEVEL_BYTES:
            raise UsageError(f"PyArrow {pa.__version__} lays out its pages in a new way. Upgrade shardsmith.")
        offset += size - values
        for checksum, length in zip(checksums, lengths, strict=True):
            self.entries.append((checksum, offset + _LENGTH_BYTES, length))
            offset += _LENGTH_BYTES + length


class _CountedFile(io.RawIOBase):
    """Notes the offset and the size of each write. PyArrow tells where a page lies only once the file is closed."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._offset = file, 0
        self.writes: list[tuple[int, int]] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._file.write(memoryview(data).cast("B"))
        self.writes.append((self._offset, len(data)))
        self._offset += len(data)
        return len(data)


def _arrow_type(column: Type) -> Any:
    if isinstance(column, dict):
        return pa.struct([(name, _arrow_type(inner)) for name, inner in column.items()])
    if isinstance(column, list):
        return pa.list_(_arrow_type(column[0]))
    if column == PICTURE:
        return _arrow_type({"bytes": "binary", "path": "string"})
    return pa.type_for_alias("int64" if column == CLASS else column)
