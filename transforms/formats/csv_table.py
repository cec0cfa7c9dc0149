"""A table with a row a box, such as the tutorials' CSV: filename,width,height,class,xmin,ymin,xmax,ymax."""

import itertools
from collections.abc import Iterator

from transforms.config.settings import BoxFormat, FormatSettings
from transforms.formats import values
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.formats.tables import box_columns
from transforms.formats.tables.box_columns import MORE_POINTS, SIDES, BoxTable
from transforms.formats.tables.columns import role_of, unread_split_column
from transforms.formats.tables.headers import Columns, find_header, read_header, unguard
from transforms.formats.tables.rows import Row, read_rows
from transforms.formats.values import CORNERS, BadBox
from transforms.listing.listing import Listing
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing

COLUMNS = ("filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax")

_TABLE = Columns(box_columns.SPELLINGS, required=("filename", "class", *CORNERS))


def _is_plain(start: str) -> bool:
    header = find_header(start.splitlines(), _TABLE)
    return header is not None and header.is_complete(_TABLE)


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    """Finds the tables whose header names their columns. Any other is recognised later, by its rows."""
    return Discovery({} if settings.columns else listing.select(FORMAT.extensions, _is_plain))


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    if isinstance(file.details, BoxTable):
        table, box_format = file.details
    else:
        table, box_format = read_header(file, _TABLE), file.settings.box_format or "xyxy"
        table.positions.update(box_columns.more_points(table.layout.header))
        if remark := unread_split_column(table):
            ledger.findings.append(Finding(Code.INFERRED_COLUMNS, file.path, remark))
    shared = (*COLUMNS[:3], "split")
    for _, run in itertools.groupby(read_rows(file, table), lambda pair: [pair[1].get(key) for key in shared]):
        yield _annotation(file, list(run), box_format)


def _annotation(file: AnnotationFile, rows: list[tuple[int, Row]], box_format: BoxFormat) -> Annotation:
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
    drawing = Drawing(file.path, first_line, size, tuple(boxes))
    image, role = unguard(first["filename"]), role_of(first, file.role, first_line)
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


FORMAT = Format(
    "csv", "CSV", ("csv", "tsv"), _discover, _read, claims_any_file=True, interpret=box_columns.interpret_boxes
)
