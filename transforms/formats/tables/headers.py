"""Finds a table's header and tells its columns by their titles. Also escapes cells that look like formulas."""

import csv
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from transforms.formats.format import AnnotationFile, UnreadableFile
from transforms.formats.table import Layout, Table

LINES_SEARCHED = 30
DELIMITERS = ",;\t|"

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class Columns(NamedTuple):
    """The columns that a format looks for in a header."""

    # Each column's names, without case or punctuation. A name after a slash counts only where none before it stands.
    spellings: dict[str, str]
    required: tuple[str, ...]


class Header(NamedTuple):
    """A line that may be a table's header, with the columns that its titles suggest."""

    layout: Layout
    # The positions of the cells that may be each column.
    candidates: dict[str, list[int]]

    def is_complete(self, columns: Columns) -> bool:
        return self.candidates.keys() >= set(columns.required) and all(len(at) == 1 for at in self.candidates.values())

    def table(self, columns: Columns) -> Table:
        """The table under this header. Raises `UnreadableFile` if a column is missing or ambiguous."""
        cells, line = self.layout.header, self.layout.header_line
        if missing := [column for column in columns.required if column not in self.candidates]:
            raise UnreadableFile(
                f"has no column for {', '.join(missing)} among {', '.join(map(repr, cells[:20]))}, and names none "
                "of the images. Pass --images with their folder, or --ignore to pass over it",
                line,
            )
        for column, positions in self.candidates.items():
            if len(positions) > 1:
                rivals = " or ".join(repr(cells[position]) for position in positions)
                raise UnreadableFile(f"the {column} column may be {rivals}. Call only one {column!r}", line)
        return Table(self.layout, {column: positions[0] for column, positions in self.candidates.items()})


def read_header(file: AnnotationFile, columns: Columns) -> Table:
    """Finds the columns in a file's first lines. Raises `UnreadableFile`."""
    with file.open_text() as text:
        header = find_header([text.readline(1 << 16) for _ in range(LINES_SEARCHED)], columns)
    if header is None:
        raise UnreadableFile("is empty")
    return header.table(columns)


def find_header(lines: Sequence[str], columns: Columns) -> Header | None:
    """The line and the delimiter that give the most known columns. A title may stand above it."""
    headers = [
        Header(Layout("csv", tuple(cells), delimiter, number), spelt_columns(cells, columns.spellings))
        for number, line in enumerate(lines[:LINES_SEARCHED], 1)
        for delimiter in DELIMITERS
        if line.strip() and (cells := cells_of(line[:10_000], delimiter))
    ]
    return max(headers, key=lambda header: len(header.candidates), default=None)


def cells_of(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def plain(title: str) -> str:
    """A column's title without case, punctuation or unit."""
    return re.sub(r"\(.*\)|[\W_]", "", title.lower())


def spelt_columns(cells: Sequence[str], spellings: Mapping[str, str]) -> dict[str, list[int]]:
    """The positions of the titles that may be each column."""
    titles = list(map(plain, cells))
    candidates: dict[str, list[int]] = {}
    for column, tiers in spellings.items():
        taken = {position for positions in candidates.values() for position in positions}
        for tier in map(str.split, tiers.split("/")):
            if found := [at for at, title in enumerate(titles) if title in tier and at not in taken]:
                candidates[column] = found
                break
    return candidates


def guard(text: str) -> str:
    """Puts a quote before a cell that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    """Takes off the quote that `guard` adds."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
