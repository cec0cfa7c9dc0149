"""Writes a Parquet shard, a row group at a time."""

import contextlib
import io
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import google_crc32c
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from shardsmith.containers import hub_features, parquet_footer, parquet_seal, rows
from shardsmith.containers.arrow_arrays import arrow_array, arrow_type
from shardsmith.containers.columns import column_types, has_class_positions
from shardsmith.containers.container import Record
from shardsmith.containers.parquet_footer import Footer
from shardsmith.errors import UsageError
from shardsmith.labels.features import Features
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import Schema

# The Hub's viewer wants about 100 images in a group. Writers and readers hold a group several times over.
_GROUP_ROWS, _GROUP_BYTES = 100, 32 << 20
_LENGTH_BYTES = 4
# Pages are plain, so that an image can be read by its range, and small, so that their copies stay in the processor's
# cache. Statistics are left out, as readers would skip rows by them and no checksum covers them.
_OPTIONS = {
    "compression": "none",
    "use_dictionary": False,
    "data_page_version": "1.0",
    "data_page_size": 1 << 18,
    "write_batch_size": 4,
    "write_statistics": False,
}


@contextlib.contextmanager
def writing(file: BinaryIO, schema: Schema, classes: Sequence[LabelClass]) -> Iterator[Callable[[Features], Record]]:
    types = column_types(schema)
    declared = {"info": {"features": hub_features.as_json(types, [entry.name for entry in classes])}}
    metadata = {hub_features.FEATURES_KEY: json.dumps(declared).encode()}
    groups, maker = _RowGroups(file, pa.schema(arrow_type(types), metadata)), rows.RowMaker(schema, classes)
    pictures = {schema.image_keys[0], *(field.key for field in schema.fields if field.is_picture)}

    def write(features: Features) -> Record:
        row, size = maker.row(features), sum(len(data) for key in pictures for data in features[key])
        groups.add(record := rows.RowRecord(row, rows.checksum_of(row), size))
        return record

    try:
        yield write
        groups.flush()
    except BaseException:
        groups.abandon()
        raise
    groups.close(tuple(classes) if has_class_positions(schema) else ())


class _RowGroups:
    """Gathers rows until they make a group, and notes where their images come to lie."""

    def __init__(self, file: BinaryIO, schema: Any) -> None:
        self._file, self._type = _CountedFile(file), pa.struct(schema)
        self._writer = pq.ParquetWriter(self._file, schema, **_OPTIONS)
        # For `Footer.rows`.
        self._entries: list[tuple[bytes, int, int]] = []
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
        group = arrow_array(self._type, [record.row for record in self._records])
        checksums = [record.checksum for record in self._records]
        lengths = [len(rows.image_of(record.row)) for record in self._records]
        self._records, self._size, self._file.writes = [], 0, []
        self._writer.write_batch(pa.RecordBatch.from_struct_array(group))
        self._entries += zip(checksums, _image_offsets(self._file.writes, lengths), lengths, strict=True)

    def close(self, classes: tuple[LabelClass, ...]) -> None:
        footer = Footer(classes, np.array(self._entries, parquet_footer.ROW)).to_bytes()
        self._writer.add_key_value_metadata({parquet_footer.KEY: footer, parquet_seal.KEY: parquet_seal.BLANK})
        file, crc, self._file.target = self._file.target, self._file.crc, (tail := io.BytesIO())
        self._writer.close()
        file.write(parquet_seal.sealed(tail.getvalue(), crc))

    def abandon(self) -> None:
        """Ends the writer without touching the file, which may be what has failed."""
        self._file.target = io.BytesIO()
        with contextlib.suppress(OSError, pa.ArrowException):
            self._writer.close()


class _Write(NamedTuple):
    offset: int
    size: int
    first_bytes: bytes


def _image_offsets(writes: Sequence[_Write], lengths: Sequence[int]) -> Iterator[int]:
    """Where the images of a group came to lie. PyArrow does not tell.

    They are its first column. Each page is written after its header, and holds a list of which values are null and
    then the values. All of these follow their own length.
    """
    pages, offset, end = iter(writes[1::2]), 0, 0
    for length in lengths:
        if offset == end and (page := next(pages, None)):
            offset, end = (
                page.offset + _LENGTH_BYTES + int.from_bytes(page.first_bytes, "little"),
                page.offset + page.size,
            )
        yield offset + _LENGTH_BYTES
        offset += _LENGTH_BYTES + length
    if offset != end:
        raise UsageError(f"PyArrow {pa.__version__} lays out its pages in a new way. Upgrade shardsmith.")


class _CountedFile(io.RawIOBase):
    """Passes writes on to a file, and notes each."""

    def __init__(self, file: BinaryIO) -> None:
        self.target, self.crc, self._offset = file, 0, 0
        self.writes: list[_Write] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.target.write(data := bytes(data))
        self.crc = google_crc32c.extend(self.crc, data)
        self.writes.append(_Write(self._offset, len(data), data[:_LENGTH_BYTES]))
        self._offset += len(data)
        return len(data)
