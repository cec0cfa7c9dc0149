"""A table with a row a box, such as the tutorials' CSV: filename,width,height,class,xmin,ymin,xmax,ymax."""

import itertools
from collections.abc import Generator, Iterator, Sequence

from transforms.config.settings import BoxFormat, FormatSettings
from transforms.formats import values
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.formats.tables import box_columns
from transforms.formats.tables.box_columns import MORE_POINTS, SIDES, BoxTable
from transforms.formats.tables.columns import role_of, unread_split_column
from transforms.formats.tables.headers import Columns, find_header, read_header, unguard
from transforms.formats.tables.row_parts import RowReader, RowSyntax
from transforms.formats.tables.rows import Row, read_rows, syntax_of
from transforms.formats.values import CORNERS, BadBox
from transforms.listing.listing import Listing
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing

COLUMNS = ("filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax")

_TABLE = Columns(box_columns.SPELLINGS, required=("filename", "class", *CORNERS))
_SHARED = (*COLUMNS[:3], "split")

# Rows of one image that follow each other, each with its line.
_Run = list[tuple[int, Row]]


def _is_plain(start: str) -> bool:
    header = find_header(start.splitlines(), _TABLE)
    return header is not None and header.is_complete(_TABLE)


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    """Finds the tables whose header names their columns. Any other is recognised later, by its rows."""
    return Discovery({} if settings.columns else listing.select(FORMAT.extensions, _is_plain))


def _prepare(file: AnnotationFile, ledger: Ledger) -> tuple[RowSyntax | None, BoxTable]:
    if isinstance(file.details, BoxTable):
        return syntax_of(file.details.table.layout), file.details
    table = read_header(file, _TABLE)
    table.positions.update(box_columns.more_points(table.layout.header))
    if remark := unread_split_column(table):
        ledger.findings.append(Finding(Code.INFERRED_COLUMNS, file.path, remark))
    return syntax_of(table.layout), BoxTable(table, file.settings.box_format or "xyxy")


def _read_part(file: AnnotationFile, details: BoxTable) -> Generator[Annotation, None, list[_Run]]:
    """Returns the first and the last run of a part, which may go on in the parts beside it."""
    runs = (list(run) for _, run in itertools.groupby(read_rows(file, details.table), _image_of))
    first = list(itertools.islice(runs, 1 if file.lines else 0))
    last: list[_Run] = []
    for run in runs:
        if last:
            yield _annotation(file, last.pop(), details.box_format)
        last.append(run)
    return first + last


def _conclude(
    file: AnnotationFile, details: BoxTable, ends: Sequence[list[_Run]], ledger: Ledger
) -> Iterator[Annotation]:
    runs: list[_Run] = []
    for first, *last in filter(None, ends):
        if runs and _image_of(runs[-1][0]) == _image_of(first[0]):
            first = runs.pop() + first
        runs += (first, *last)
    return (_annotation(file, run, details.box_format) for run in runs)


def _image_of(numbered: tuple[int, Row]) -> list[str | None]:
    """The cells that the rows of one run share."""
    return list(map(numbered[1].get, _SHARED))


def _annotation(file: AnnotationFile, rows: _Run, box_format: BoxFormat) -> Annotation:
    first_line, first = rows[0]
    boxes, findings = [], []
    for line, row in rows:
        # A row with only a name is an image with no object.
        if row.get("class") or any(_box_cells(row).values()):
            try:
                boxes.append(_box(row, line, box_format, file.settings.class_name))
            except BadBox as error:
                findings.append(error.finding(file.path, line))
    boxes_found = len(boxes) + len(findings)
    if boxes and MORE_POINTS[0] in first:
        findings.append(Finding(Code.POLYGON_BOX, file.path, f"{boxes[0].name!r} has four corners", first_line))
    if not first["filename"]:
        findings.append(Finding(Code.MALFORMED_ANNOTATION, file.path, "the row has no file name", first_line))
    size = values.stated_size(first["width"], first["height"]) if "width" in first and "height" in first else None
    image, role = unguard(first["filename"]), role_of(first, file.role, first_line)
    drawing = Drawing(file.path, first_line, size, tuple(boxes), image=image)
    return Annotation(file.path, role, image, "", drawing, boxes_found, tuple(findings), first_line)


def _box_cells(row: Row) -> dict[str, str]:
    if "bbox" in row:
        return {f"value {at} of the box": cell for at, cell in enumerate(values.numbers_in(row["bbox"]), 1)}
    roles = (*CORNERS, *MORE_POINTS) if MORE_POINTS[0] in row else CORNERS if CORNERS[0] in row else SIDES
    return {role: row.get(role, "") for role in roles}


def _box(row: Row, line: int, box_format: BoxFormat, default_class: str) -> Box:
    if "overflow" in row:
        raise BadBox(row["overflow"])
    numbers = [values.number(cell, role) for role, cell in _box_cells(row).items()]
    if "bbox" in row and len(numbers) != 4:
        raise BadBox(f"the box has {len(numbers)} values, not four")
    return Box(
        values.class_name(unguard(row.get("class", default_class))),
        *(box_columns.corners_of(numbers, box_format) if len(numbers) == 4 else values.bounds(numbers)),
        line,
        difficult=values.flag(row.get("difficult")),
        truncated=values.flag(row.get("truncated")),
        crowd=values.flag(row.get("crowd")),
    )


_READER = RowReader(_prepare, _read_part, _conclude)
FORMAT = Format(
    "csv",
    "CSV",
    ("csv", "tsv"),
    _discover,
    _READER.read,
    claims_any_file=True,
    interpret=box_columns.interpret_boxes,
    divider=_READER.divider,
)
