"""KITTI: one text file an image, usually in `label_2`, with a row an object.

A row is the class and 14 numbers: how much is truncated, how much is occluded, an angle, the box as left, top,
right and bottom in pixels, and seven for a 3D box. A score may follow. An object with any part truncated is marked
so, and the other values get a note. `DontCare` marks a region that nobody labelled: it is no class, and is skipped.
"""

import itertools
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

_NUMBERS = 14
_NUMBER = re.compile(r"[-+]?[\d.,]*\d\.?(e[-+]?\d+)?|nan", re.IGNORECASE)
_NO_ANGLE = (0, -1, -10)


def _split(row: str) -> tuple[str, list[str]]:
    """A row's class, which may have several words, and its other cells."""
    first, *rest = row.split()
    words = [first, *itertools.takewhile(lambda cell: not _NUMBER.fullmatch(cell), rest)]
    return " ".join(words), rest[len(words) - 1 :]


def _is_kitti(path: str, rows: list[str]) -> bool:
    def is_object(row: str) -> bool:
        name, cells = _split(row)
        # A camera's calibration has rows such as `P0: 721.5 0 ...`.
        is_class = not _NUMBER.fullmatch(name) and not name.endswith(":")
        return is_class and len(cells) in (_NUMBERS, _NUMBERS + 1) and all(map(_NUMBER.fullmatch, cells))

    objects = [row for row in rows if not _is_comment(row)]
    return bool(objects) and 2 * sum(map(is_object, objects)) >= len(objects)


def _is_comment(row: str) -> bool:
    return row.lstrip().startswith("#")


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    return Discovery(row_files.find(listing, _is_kitti, insists=bool(settings.format)))


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    boxes, findings, boxes_found = [], [], 0
    for line, row in enumerate(file.read_text().splitlines(), 1):
        if not row.strip() or _is_comment(row):
            continue
        boxes_found += 1
        name, cells = _split(row)
        if name.lower() == "dontcare":
            findings.append(Finding(Code.IGNORED_SHAPE, file.path, f"has a region of {name}, which is no class", line))
            continue
        try:
            boxes.append(_box(name, cells, line, ledger.counts))
        except BadBox as error:
            findings.append(error.finding(file.path, line))
    drawing = Drawing(file.path, 0, None, tuple(boxes))
    yield Annotation(file.path, file.role, "", file.own_name, drawing, boxes_found, tuple(findings))


def _box(name: str, cells: list[str], line: int, counts: Statistics) -> Box:
    if len(cells) not in (_NUMBERS, _NUMBERS + 1):
        raise BadBox(f"the row has {len(cells)} values after its class, not {_NUMBERS}")
    # Files for 2D detection fill the rest with 0, -1 or nan.
    numbers = [0.0 if cell.lower() == "nan" else values.number(cell, "a value") for cell in cells]
    # No 3D box has only a height. That is the bottom of the box, after a class such as `zone 1`.
    if len(numbers) > _NUMBERS and cells[0].isdecimal() and numbers[7] > 0 >= max(numbers[8:10]):
        name, cells, numbers = f"{name} {cells[0]}", cells[1:], numbers[1:]
    xmin, ymin, xmax, ymax = map(values.number, cells[3:7], values.CORNERS)
    unused = {
        "occluded": numbers[1] > 0,
        "alpha": numbers[2] not in _NO_ANGLE,
        "3D box": max(numbers[7:10]) > 0,
        "score": len(numbers) > _NUMBERS,
    }
    unused_labels.count_attributes(counts, unused)
    return Box(values.class_name(name), xmin, ymin, xmax, ymax, line, truncated=numbers[0] > 0)


FORMAT = Format("kitti", "KITTI", ("txt",), _discover, _read, one_file_an_image=True, reads_ahead=True, in_reserve=True)
