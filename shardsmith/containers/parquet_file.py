"""An open Parquet file, which tells damage from a fault of the disk or the network."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from shardsmith.containers.columns import Row
from shardsmith.text import printable, shortened

# Another tool may put all of a file into one row group, so a larger one is read in parts of about this size.
_BYTES_AT_ONCE = 48 << 20


class ParquetFile:
    """Reads rows as plain values, in the calling thread. Every method raises ValueError for damage."""

    def __init__(self, file: BinaryIO, metadata: Any = None) -> None:
        self._file = _WatchedFile(file)
        with self._decoding():
            self._reader = pq.ParquetFile(
                self._file, metadata=metadata, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
            )
            self.metadata = self._reader.metadata
            self.schema = self._reader.schema_arrow
            groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
            self.group_rows: list[int] = [group.num_rows for group in groups]
        if sum(self.group_rows) != self.metadata.num_rows or min(self.group_rows, default=0) < 0:
            raise ValueError("its counts of rows do not add up")

    def rows(self, group: int) -> Iterator[Row]:
        """The rows of one row group."""
        left = self.group_rows[group]
        with self._decoding():
            at_once = max(
                1, min(1_000, left * _BYTES_AT_ONCE // max(1, self.metadata.row_group(group).total_byte_size))
            )
            batches = self._reader.iter_batches(at_once, [group], use_threads=False)
        while left:
            with self._decoding():
                batch = next(batches, None)
                rows = [] if batch is None else batch.to_pylist()
            if not 0 < len(rows) <= left:
                raise ValueError("a row group has another number of rows than it states")
            left -= len(rows)
            yield from rows

    def row(self, group: int, number: int, first_column: int) -> Row:
        """One row of a group, without the file's columns before `first_column`."""
        with self._decoding():
            wanted = range(first_column, self.metadata.num_columns)
            table = self._reader.reader.read_row_group(group, column_indices=wanted, use_threads=False)
            row: Row = table.slice(number, 1).to_pylist()[0]
        return row

    @contextlib.contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
            if self._file.fault:
                raise self._file.fault from None
            if isinstance(error, MemoryError):
                raise
            raise ValueError(shortened(printable(str(error).strip().rstrip(".")), 160)) from None


class _WatchedFile(io.RawIOBase):
    """Remembers a fault of the file itself, as PyArrow raises OSError for damage too."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.fault: Exception | None = None

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        with self._watched():
            return self._file.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with self._watched():
            return self._file.seek(offset, whence)

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.fault = error
            raise
