"""The features of a source's records, whatever their container."""

from shardsmith.containers.container import Record
from shardsmith.containers.foreign_rows import ForeignRow
from shardsmith.labels.features import TypedFeatures
from shardsmith.text import canonical, printable
from transforms.formats.records.parquet.rows import RowReader, TableReading


class Parser:
    """Parses the records of one file. The rows of another tool's Parquet file are first given the usual keys."""

    def __init__(self, table: TableReading | None) -> None:
        self._table = table
        self._rows: RowReader | None = None
        # The columns that had a value and were not read.
        self.unused: set[str] = set()

    def features(self, record: Record) -> TypedFeatures:
        """Raises ValueError for a record that holds no example, and `UnclearColumns` for all of the file."""
        if not (self._table and isinstance(record, ForeignRow)):
            return TypedFeatures(*record.parse())
        self._rows = self._rows or RowReader(record.columns, self._table)
        self.unused.update(self._rows.unused(record.row))
        return self._rows.features(record.row)

    @property
    def declared_classes(self) -> list[tuple[int, str]]:
        """The classes that the file declares for its label's column, also those that no row has."""
        names = map(canonical, self._rows.class_names if self._rows else ())
        return [(number, name) for number, name in enumerate(names) if name and name == printable(name)]
