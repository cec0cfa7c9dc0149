"""The tutorials' CSV, with a row a box: filename,width,height,class,xmin,ymin,xmax,ymax."""

import itertools
from collections.abc import Iterator

from transforms.drawings import Box, Drawing
from transforms.elements import Annotation, Ledger
from transforms.findings import Code, Finding
from transforms.formats import values
from transforms.formats.csv_columns import Columns, find_header, unguard
from transforms.formats.csv_rows import Row, read_rows
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.formats.values import CORNERS, BadBox
from transforms.options import Options
from transforms.sources.listing import Listing

COLUMNS = ("filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax")

_SPELLINGS = {
    "filename": "filename / file filepath image imagename imagefile imagefilename imagepath img imgname imgpath "
    "fname path / imageid imgid frame / name",
    "width": "width / imagewidth imgwidth imgw / w",
    "height": "height / imageheight imgheight imgh / h",
    "class": "class / classname label labelname labels classes category categoryname celltype object objectname "
    "/ name type tag / classid categoryid labelid",
    "xmin": "xmin / x1 left minx xtl bboxxmin",
    "ymin": "ymin / y1 top miny ytl bboxymin",
    "xmax": "xmax / x2 right maxx xbr bboxxmax",
    "ymax": "ymax / y2 bottom maxy ybr bboxymax",
    "difficult": "difficult",
    "truncated": "truncated istruncated",
    "crowd": "iscrowd isgroupof",
}
_TABLE = Columns(_SPELLINGS, required=("filename", "class", *CORNERS), example=",".join(COLUMNS))


def _is_box_table(start: str) -> bool:
    header = find_header(start.splitlines(), _TABLE)
    return header is not None and sum(corner in header.candidates for corner in CORNERS) >= 2


def _discover(listing: Listing, options: Options, descriptor: str) -> Discovery:
    return Discovery(listing.select(FORMAT.extensions, _is_box_table))


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    for _, run in itertools.groupby(read_rows(file, _TABLE), lambda pair: [pair[1].get(key) for key in COLUMNS[:3]]):
        yield _annotation(file, list(run))


def _annotation(file: AnnotationFile, rows: list[tuple[int, Row]]) -> Annotation:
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


def _box(row: Row, line: int) -> Box:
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
