"""What is known of a table: its layout, a sample of its rows, and what its columns were taken for."""

import enum
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from shardsmith.text import shortened

_COLUMNS_LISTED = 20


class Layout(NamedTuple):
    """How a file divides into rows and cells."""

    # Lists have a name and the rest of the line, in either order, or a name and then "words".
    syntax: Literal["csv", "name first", "name last", "words", "json", "jsonl"]
    # A title for each column. It is empty where the file gives none.
    header: tuple[str, ...]
    delimiter: str = ""
    # The rows start after this line.
    header_line: int = 0

    def title(self, position: int) -> str:
        """A column's name, or else its number from 1, as `--column` takes it."""
        name = self.header[position]
        return name if name and name.isprintable() and self.header.count(name) == 1 else str(position + 1)


class Table(NamedTuple):
    """A table's layout, and which of its columns are read."""

    layout: Layout
    # The column of each role, from 0.
    positions: dict[str, int]


class Sample(NamedTuple):
    """The first rows of a table that names images, and some later ones that do."""

    path: str
    layout: Layout
    rows: list[list[str]]
    name_column: int
    # The rows that name one of the images which were looked for, and how many of those there are.
    named_rows: list[list[str]]
    image_count: int

    def values(self, position: int) -> list[str]:
        return [row[position] for row in self.rows if row[position]]

    def listing(self, positions: Iterable[int]) -> str:
        """Some columns for a message, each with its first value."""
        first, *others = (
            f"{shortened(self.layout.title(at), 40)} ({shortened(next(iter(self.values(at)), ''), 20)!r})"
            for at in positions
        )
        more = f" and {len(others) - _COLUMNS_LISTED:,} more" if len(others) > _COLUMNS_LISTED else ""
        return ", ".join([first, *others[:_COLUMNS_LISTED]]) + more


class Certainty(enum.IntEnum):
    """How sure it is that a table holds labels."""

    # Its header says that it describes the images, with their size or licence.
    INCIDENTAL = 0
    POSSIBLE = 1
    LIKELY = 2
    # Its header, its values or the user said so.
    NAMED = 3


class Interpretation(NamedTuple):
    """What a format takes a table for, from a sample of its rows."""

    certainty: Certainty
    # Which columns were chosen, where that was not plain. For a table that cannot be told, why, and the cure.
    remark: str
    # For the format's reader. None for a table that cannot be told.
    details: Any = None
    # The classes that the sample's rows name.
    classes: frozenset[str] = frozenset()
