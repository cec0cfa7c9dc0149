"""Streams the rows of a table with pandas, each with its line."""

import re
import warnings
from collections.abc import Iterator
from typing import TextIO

from transforms.formats.csv_columns import LINES_SEARCHED, Columns, Header, find_header
from transforms.formats.format import AnnotationFile, UnreadableFile

_ROWS_A_CHUNK = 20_000
# Room for cells past the header's last, which pandas would otherwise drop or take for an index.
_SPARE_COLUMNS = 8

Row = dict[str, str]


def read_rows(file: AnnotationFile, columns: Columns, header: Header | None = None) -> Iterator[tuple[int, Row]]:
    """A row with more cells than the header has the key "overflow". `header` is for a table that has none."""
    with file.open_text() as text:
        header = header or find_header([text.readline(1 << 16) for _ in range(LINES_SEARCHED)], columns)
        if header is None:
            raise UnreadableFile(f"is empty. Give it the header {columns.example}, and its rows")
        text.seek(0)
        for _ in range(header.line):
            text.readline()
        yield from _rows(text, header, header.positions(columns))


def _rows(text: TextIO, header: Header, positions: dict[str, int]) -> Iterator[tuple[int, Row]]:
    import pandas as pd  # Importing it takes longer than most commands that never need it.

    width = len(header.cells)
    repeated_header = {column: header.cells[position].strip() for column, position in positions.items()}
    line = header.line
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
            chunks = pd.read_csv(
                text,
                sep=header.delimiter,
                names=list(range(width + _SPARE_COLUMNS)),
                index_col=False,
                dtype=object,
                na_filter=False,  # NA and None are class names.
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=_ROWS_A_CHUNK,
            )
            for cells in (cells for chunk in chunks for cells in chunk.to_numpy().tolist()):
                line += 1
                row = {column: cells[position].strip() for column, position in positions.items()}
                if any(row.values()) and row != repeated_header and not _is_comment(cells):
                    if "".join(cells[width:]).strip():
                        row["overflow"] = f"the row has more cells than the {width} of the header"
                    yield line, row
                line += "".join(cells).count("\n")
    except pd.errors.EmptyDataError:
        return
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        cause = re.sub(r"(line|row) (\d+)", lambda m: f"line {int(m[2]) + header.line + (m[1] == 'row')}", cause)
        raise UnreadableFile(f"is not well-formed CSV ({cause})") from None


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])
