"""The columns of the box table, the other names that they go by, and the guard against formulas."""

import csv
import re
from collections.abc import Iterable
from typing import NamedTuple

from transforms.formats.format import UnreadableFile

COLUMNS = ("filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax")
LINES_SEARCHED = 30

_REQUIRED = ("filename", "class", "xmin", "ymin", "xmax", "ymax")
# Without case or punctuation. A name after a slash counts only where none before it stands.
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
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]
    # The positions of the cells that may be each column.
    candidates: dict[str, list[int]]

    def positions(self) -> dict[str, int]:
        if missing := [column for column in _REQUIRED if column not in self.candidates]:
            raise UnreadableFile(
                f"has no column for {', '.join(missing)} among {', '.join(map(repr, self.cells[:20]))}. "
                f"Give it the header {','.join(COLUMNS)}",
                self.line,
            )
        for column, positions in self.candidates.items():
            if len(positions) > 1:
                rivals = " or ".join(repr(self.cells[position]) for position in positions)
                raise UnreadableFile(f"the {column} column may be {rivals}. Call only one {column!r}", self.line)
        return {column: positions[0] for column, positions in self.candidates.items()}


def find_header(lines: Iterable[str]) -> Header | None:
    """The line and the delimiter that give the most known columns. A title may stand above it."""
    headers = [
        Header(number, delimiter, cells, _candidates(cells))
        for number, line in enumerate(lines, 1)
        for delimiter in ",;\t|"
        if line.strip() and (cells := next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)))
    ]
    return max(headers, key=lambda header: len(header.candidates), default=None)


def _candidates(cells: list[str]) -> dict[str, list[int]]:
    plain = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in cells]
    candidates: dict[str, list[int]] = {}
    for column, spellings in _SPELLINGS.items():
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
