"""DOTA: one text file an image, usually in `labelTxt`, with a row a rotated box.

A row is `x1 y1 x2 y2 x3 y3 x4 y4 class difficult`, in pixels, and the last value may be missing. Lines such as
`imagesource:GoogleEarth` and `gsd:0.27` describe the image. The corners are kept under `--include rotated`, and
are the outline under `--include masks`. Otherwise an object is their bounding box.
"""

import re
from collections.abc import Iterator

from shardsmith.statistics import Statistics
from transforms.config.settings import FormatSettings
from transforms.formats import row_files, unused_labels, values
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.formats.values import BadBox
from transforms.listing.listing import Listing
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing

_HEADER = re.compile(r"\s*(#|['\"]?(imagesource|gsd|acquisition dates?)['\"]?\s*:)", re.IGNORECASE)
# The development kit writes 2 for an object that a tile cuts.
_DIFFICULTY = re.compile(r"[012](\.0+)?")
_CONFIDENCE = re.compile(r"[01]?\.\d+(e-\d+)?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


def _cells(row: str) -> list[str]:
    cells = [cell.rstrip(",;") for cell in row.split()]
    if len(cells) > 8 and _NUMBER.fullmatch(cells[7]):
        return cells
    return re.split(r"[\s,;]+", row.strip().rstrip(",;"))


def _is_dota(path: str, rows: list[str]) -> bool:
    objects = [row for row in rows if not _HEADER.match(row)]
    has_header = any(_HEADER.match(row) and not row.lstrip().startswith("#") for row in rows)
    is_likely = has_header or "labeltxt" in path.lower()

    def is_object(row: str) -> bool:
        if len(cells := _cells(row)) < 9 or not all(map(_NUMBER.fullmatch, cells[:8])):
            return False
        has_difficulty = len(cells) > 9 and bool(_DIFFICULTY.fullmatch(cells[-1]))
        if _NUMBER.fullmatch(cells[8]):  # As in YOLO's rows, whose shares have a point.
            return is_likely and has_difficulty and len(cells) == 10 and not all(map(_CONFIDENCE.fullmatch, cells[1:9]))
        # Text detection has the same corners, with commas between them and the text that is read after them.
        return is_likely or (len(row.split()) > 8 and (has_difficulty or len(cells) == 9))

    return 2 * sum(map(is_object, objects)) >= len(objects) if objects else has_header


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    return Discovery(row_files.find(listing, _is_dota, insists=bool(settings.format)))


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    boxes, findings, boxes_found = [], [], 0
    include = file.settings.include
    for line, row in enumerate(file.read_text().splitlines(), 1):
        if not row.strip() or _HEADER.match(row):
            continue
        boxes_found += 1
        try:
            box, points = _object(_cells(row), line, ledger.counts)
        except BadBox as error:
            findings.append(error.finding(file.path, line))
            continue
        if "masks" in include:
            box = box._replace(outline=(tuple(points),))
        if "rotated" in include:
            box = box._replace(corners=values.pairs(points))
        is_whole = _is_upright(points) or unused_labels.keeps(unused_labels.CORNERS, include, ledger.counts)
        if not is_whole and not box.outline:
            findings.append(Finding(Code.POLYGON_BOX, file.path, f"{box.name!r} is a rotated box", line))
        boxes.append(box)
    drawing = Drawing(file.path, 0, None, tuple(boxes))
    yield Annotation(file.path, file.role, "", file.own_name, drawing, boxes_found, tuple(findings))


def _object(cells: list[str], line: int, counts: Statistics) -> tuple[Box, list[float]]:
    """A row's bounding box, and its corners as x, y, x, y, ... Raises `BadBox`."""
    if len(cells) < 9:
        raise BadBox(f"the row has {len(cells)} values, not four corners and then a class")
    points, words = [values.number(cell, "a corner") for cell in cells[:8]], cells[8:]
    is_difficult = False
    if len(words) > 1 and _DIFFICULTY.fullmatch(words[-1]):
        is_difficult = float(words.pop()) > 0
    elif len(words) > 1 and _CONFIDENCE.fullmatch(words[-1]):
        unused_labels.count_attributes(counts, {"confidence": words.pop()})
    if len(words) > 1 and _NUMBER.fullmatch(words[0]):
        raise BadBox("the row has more than eight numbers before its class")
    if len(words) > 1 and _NUMBER.fullmatch(words[-1]) and len(words) == len(cells) - 8:
        raise BadBox(f"the row ends in {words[-1][:40]}, not in a difficulty of 0 or 1")
    return Box(values.class_name(" ".join(words)), *values.bounds(points), line, is_difficult), points


def _is_upright(points: list[float]) -> bool:
    return len(set(values.pairs(points))) == 4 and len(set(points[::2])) == len(set(points[1::2])) == 2


FORMAT = Format("dota", "DOTA", ("txt",), _discover, _read, one_file_an_image=True, reads_ahead=True, in_reserve=True)
