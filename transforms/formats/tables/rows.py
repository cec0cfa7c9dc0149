"""Streams the rows of a table, each with its line."""

import re
import warnings
from collections.abc import Iterator
from typing import TextIO

from transforms.formats.format import AnnotationFile, Lines, UnreadableFile
from transforms.formats.table import Layout, Table
from transforms.formats.tables import json_records
from transforms.formats.tables.headers import cells_of
from transforms.formats.tables.row_parts import RowSyntax
from transforms.model import names

_ROWS_A_CHUNK = 20_000
# Room for cells past the header's last, which pandas would otherwise drop or take for an index.
_SPARE_COLUMNS = 8

Row = dict[str, str]
_Cells = Iterator[tuple[int, list[str]]]


def read_rows(file: AnnotationFile, table: Table, cells: _Cells | None = None) -> Iterator[tuple[int, Row]]:
    """Yields each row's line and its cells by role. One with more cells than the header has the key "overflow".

    `cells` is for a caller that splits the lines itself.
    """
    layout, positions = table
    width = len(layout.header)
    repeated_header = {column: layout.header[position] for column, position in positions.items()}
    for line, found in cells or _cells(file, layout):
        row = {column: found[position].strip() for column, position in positions.items()}
        if any(row.values()) and row != repeated_header and not is_comment(found):
            if "".join(found[width:]).strip():
                row["overflow"] = f"the row has more cells than the {width} of the header"
            yield line, row


def split_line(line: str, layout: Layout) -> list[str]:
    """The cells of one line of a CSV file or a list."""
    if layout.syntax == "csv":
        return cells_of(line, layout.delimiter)
    line = line.strip()
    if line.startswith("#") or not line:
        return [line]
    if layout.syntax == "name last":
        return line.rsplit(None, 1)
    if named := names.UP_TO_EXTENSION.match(line):
        name, rest = named[0].lstrip('"'), line[named.end() :].removeprefix('"').strip()
    else:
        name, rest, *_ = *line.split(None, 1), ""
    return [name, *rest.split()] if layout.syntax == "words" else [name, rest] if rest else [name]


def padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])


def syntax_of(layout: Layout) -> RowSyntax | None:
    """Where the rows that `read_rows` gives start and end. None for a table that is not made of lines."""
    if layout.syntax == "json":
        return None
    return RowSyntax(layout.header_line, layout.delimiter if layout.syntax == "csv" else "")


def _cells(file: AnnotationFile, layout: Layout) -> _Cells:
    if layout.syntax == "json":
        records = json_records.in_document(file.read_text()) or ()
        yield from ((0, json_records.cells_of(record, layout)) for record in records)
        return
    if file.lines and layout.syntax == "csv" and file.lines.lines_before > layout.header_line:
        # pandas lets its first row have any number of cells, and takes a byte order mark off it.
        file = file._replace(lines=Lines(b"\n" + file.lines.data, file.lines.lines_before - 1))
    with file.open_rows(layout.header_line) as (text, above):
        lines = enumerate(text, above + 1)
        if layout.syntax == "csv":
            yield from _csv_cells(text, layout, above)
        elif layout.syntax == "jsonl":
            yield from ((number, _json_cells(line, number, layout)) for number, line in lines if line.strip())
        else:
            yield from ((number, padded(split_line(line, layout), len(layout.header))) for number, line in lines)


def _json_cells(line: str, number: int, layout: Layout) -> list[str]:
    if (record := json_records.in_line(line)) is None:
        raise UnreadableFile("the line is no JSON object. Mend it", number)
    return json_records.cells_of(record, layout)


def _csv_cells(text: TextIO, layout: Layout, above: int) -> _Cells:
    import pandas as pd  # Importing it takes longer than most commands that never need it.

    line = above
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
            chunks = pd.read_csv(
                text,
                sep=layout.delimiter,
                names=list(range(len(layout.header) + _SPARE_COLUMNS)),
                index_col=False,
                dtype=object,
                na_filter=False,  # NA and None are class names.
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=_ROWS_A_CHUNK,
            )
            for cells in (cells for chunk in chunks for cells in chunk.to_numpy().tolist()):
                line += 1
                yield line, cells
                line += "".join(cells).count("\n")
    except pd.errors.EmptyDataError:
        return
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        cause = re.sub(r"(line|row) (\d+)", lambda m: f"line {int(m[2]) + above + (m[1] == 'row')}", cause)
        raise UnreadableFile(f"is not well-formed CSV ({cause})") from None
