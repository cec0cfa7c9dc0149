"""Finds a table's header and tells its columns, and guards cells against spreadsheets."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from transforms.formats.format import UnreadableFile

LINES_SEARCHED = 30

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class Columns(NamedTuple):
    # Each column's names, without case or punctuation. A name after a slash counts only where none before it stands.
    spellings: dict[str, str]
    required: tuple[str, ...]
    # A header to recommend.
    example: str


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]
    # The positions of the cells that may be each column.
    candidates: dict[str, list[int]]

    def positions(self, columns: Columns) -> dict[str, int]:
        if missing := [column for column in columns.required if column not in self.candidates]:
            raise UnreadableFile(
                f"has no column for {', '.join(missing)} among {', '.join(map(repr, self.cells[:20]))}. "
                f"Give it the header {columns.example}",
                self.line,
            )
        for column, positions in self.candidates.items():
            if len(positions) > 1:
                rivals = " or ".join(repr(self.cells[position]) for position in positions)
                raise UnreadableFile(f"the {column} column may be {rivals}. Call only one {column!r}", self.line)
        return {column: positions[0] for column, positions in self.candidates.items()}


def find_header(lines: Sequence[str], columns: Columns) -> Header | None:
    """The line and the delimiter that give the most known columns. A title may stand above it."""
    headers = [
        Header(number, delimiter, cells, _candidates(cells, columns))
        for number, line in enumerate(lines[:LINES_SEARCHED], 1)
        for delimiter in ",;\t|"
        if line.strip() and (cells := next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)))
    ]
    return max(headers, key=lambda header: len(header.candidates), default=None)


def _candidates(cells: list[str], columns: Columns) -> dict[str, list[int]]:
    plain = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in cells]
    candidates: dict[str, list[int]] = {}
    for column, spellings in columns.spellings.items():
        taken = {position for positions in candidates.values() for position in positions}
        for tier in spellings.split("/"):
            if found := [at for at, cell in enumerate(plain) if cell in tier.split() and at not in taken]:
                candidates[column] = found
                break
    return candidates


def guard(text: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
