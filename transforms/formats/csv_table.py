"""The tutorials' CSV, with a row a box: filename,width,height,class,xmin,ymin,xmax,ymax."""

import itertools
import re
import warnings
from collections.abc import Iterator
from typing import TextIO

from transforms.drawings import Box, Drawing
from transforms.elements import Annotation, Ledger
from transforms.findings import Code, Finding
from transforms.formats import values
from transforms.formats.csv_columns import COLUMNS, LINES_SEARCHED, Header, find_header, unguard
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.values import CORNERS, BadBox
from transforms.options import Options
from transforms.sources.listing import Listing

_ROWS_A_CHUNK = 20_000
# Room for cells past the header's last, which pandas would otherwise drop or take for an index.
_SPARE_COLUMNS = 8

_Row = dict[str, str]


def _is_box_table(start: str) -> bool:
    header = find_header(start.splitlines()[:LINES_SEARCHED])
    return header is not None and sum(corner in header.candidates for corner in CORNERS) >= 2


def _discover(listing: Listing, options: Options, descriptor: str) -> Discovery:
    return Discovery(listing.select(FORMAT.extensions, _is_box_table))


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    with file.open_text() as text:
        header = find_header([text.readline(1 << 16) for _ in range(LINES_SEARCHED)])
        if header is None:
            raise UnreadableFile(f"is empty. Give it the header {','.join(COLUMNS)}, and a row for each box")
        text.seek(0)
        for _ in range(header.line):
            text.readline()
        runs = itertools.groupby(_rows(text, header), lambda pair: [pair[1].get(key) for key in COLUMNS[:3]])
        for _, run in runs:
            yield _annotation(file, list(run))


def _rows(text: TextIO, header: Header) -> Iterator[tuple[int, _Row]]:
    import pandas as pd  # Importing it takes longer than most commands that never need it.

    positions, width = header.positions(), len(header.cells)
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


def _annotation(file: AnnotationFile, rows: list[tuple[int, _Row]]) -> Annotation:
    first_line, first = rows[0]
    boxes, findings = [], []
    for line, row in rows:
        # A row with only a name is an image with no object.
        if any(row[column] for column in ("class", *CORNERS)):
            try:
                boxes.append(_box(row, line))
            except BadBox as error:
                findings.append(error.finding(file.path, line))
    boxes_found = len(boxes) + len(findings)
    if not first["filename"]:
        findings.append(Finding(Code.MALFORMED_ANNOTATION, file.path, "the row has no file name", first_line))
    size = values.stated_size(first["width"], first["height"]) if "width" in first and "height" in first else None
    drawing = Drawing(file.path, first_line, size, tuple(boxes))
    image = unguard(first["filename"])
    return Annotation(file.path, file.place, image, "", drawing, boxes_found, tuple(findings), first_line)


def _box(row: _Row, line: int) -> Box:
    if "overflow" in row:
        raise BadBox(row["overflow"])
    xmin, ymin, xmax, ymax = (values.number(row[corner], corner) for corner in CORNERS)
    return Box(
        values.class_name(unguard(row["class"])),
        *(xmin, ymin, xmax, ymax),
        line,
        difficult=values.flag(row.get("difficult")),
        truncated=values.flag(row.get("truncated")),
        crowd=values.flag(row.get("crowd")),
    )


FORMAT = Format("csv", "CSV", ("csv", "tsv"), _discover, _read, claims_any_file=True)
