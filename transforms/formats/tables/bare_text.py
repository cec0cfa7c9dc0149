"""Reads tables whose last column is unquoted text, as EasyOCR's are. That column takes the rest of its line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from transforms.formats.format import AnnotationFile
from transforms.formats.table import Table
from transforms.formats.tables.rows import padded
from transforms.model import names

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_OPEN_QUOTE = re.compile(r'"(?:[^"]|"")*+')


class BareText(NamedTuple):
    """How the last column is written."""

    # The delimiter, where every row ends with one.
    ending: str
    # Some texts are quoted all the same.
    has_quoting: bool


def bare_text(file: AnnotationFile, table: Table) -> BareText | None:
    """None for a table that is proper CSV. The whole file decides which it is."""
    layout, last = table.layout, len(table.layout.header) - 1
    if layout.syntax != "csv" or table.positions["label"] != last:
        return None
    delimiter = layout.delimiter
    is_bare = has_quoting = was_open = False
    all_end_with_delimiter, rows = True, 0
    for _, cells in _split_lines(file, table):
        if any(cell.startswith('"') for cell in cells[:last]):
            return None
        all_end_with_delimiter, rows = all_end_with_delimiter and cells[last].endswith(delimiter), rows + 1
    ending = delimiter if all_end_with_delimiter and rows > 1 else ""
    for _, cells in _split_lines(file, table):
        text = cells[last].rstrip(ending).strip() if ending else cells[last]
        # After an open quote comes the rest of a cell, unless it is plainly the next row.
        if was_open and not names.UP_TO_EXTENSION.fullmatch(cells[table.positions["filename"]]):
            was_open = not delimiter.join(cells).rstrip(delimiter).endswith('"')
            continue
        is_bare = is_bare or was_open
        if quoted := _QUOTED.fullmatch(text):
            has_quoting = has_quoting or delimiter in quoted[1] or '""' in quoted[1]
        was_open = bool(_OPEN_QUOTE.fullmatch(text))
        is_bare = is_bare or (not (quoted or was_open) and (delimiter in text or text.startswith('"')))
    return BareText(ending, has_quoting) if is_bare or was_open else None


def bare_cells(file: AnnotationFile, table: Table, bare: BareText) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line."""
    for number, (*cells, text) in _split_lines(file, table):
        text = text.removesuffix(bare.ending)
        quoted = _QUOTED.fullmatch(text) if bare.has_quoting else None
        yield number, [*cells, quoted[1].replace('""', '"') if quoted else text]


def _split_lines(file: AnnotationFile, table: Table) -> Iterator[tuple[int, list[str]]]:
    delimiter, width = table.layout.delimiter, len(table.layout.header)
    with file.open_rows(table.layout.header_line) as (text, above):
        for number, line in enumerate(text, above + 1):
            if line.strip(f"{delimiter} \t\n"):
                yield number, padded([cell.strip() for cell in line.split(delimiter, width - 1)], width)
