"""What any table's columns may be: a file name, a split, a row number, or a fact about the image that is no label."""

import re
import shlex
from collections.abc import Collection

from transforms.config.option_text import SPLIT_NAME
from transforms.config.settings import FormatSettings
from transforms.formats.format import UnreadableFile
from transforms.formats.table import Layout, Sample, Table
from transforms.formats.tables.headers import plain
from transforms.formats.tables.rows import Row
from transforms.listing.mentions import has_image_extension
from transforms.model import names
from transforms.model.entries import FolderRole

FILENAME = "filename / file filepath image imagename imagefile imagepath img imgname imgpath path / imageid id name"

_SPLIT_TITLES = ("split", "set", "subset", "dataset", "partition", "usage", "phase")
_ROW_NUMBER_TITLES = ("unnamed0", "index", "idx", "row", "no", "nr")
_INCIDENTAL_TITLE = re.compile(
    r"(image|img|file)?(width|height|size|bytes|format|dpi|channels|depth)|[wh]|licen[cs]e\w*|copyright|credits?"
    r"|attribution|authors?|photographer|owner|writer|annotator|user\w*|source|origin|url|link|date\w*|time\w*|year"
    r"|camera|device|font\w*|lat\w*|lon\w*|location|site|age\w*|sex|gender|patient\w*|fold|comments?|notes?|remarks?"
    r"|description|title|captions?|score|conf\w*|prob\w*|quality|md5\w*|sha\d*|hash|checksum|version"
)
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_DIGEST_OR_URL = re.compile(r"[0-9a-f]{32,}|https?://.+", re.IGNORECASE)
# Fewer rows than this may well have a class each.
_ROWS_THAT_TELL = 20


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def given_column(layout: Layout, settings: FormatSettings, role: str) -> int | None:
    """The position that `--column` gives a role, if the table has such a column."""
    if (name := settings.columns.get(role)) is None:
        return None
    if name in layout.header:
        return layout.header.index(name)
    if name.isdecimal():
        return int(name) - 1 if 0 < int(name) <= len(layout.header) else None
    return next((at for at, title in enumerate(layout.header) if title and plain(title) == plain(name) != ""), None)


def column_flag(role: str, layout: Layout, position: int) -> str:
    """The --column flag that would give this column a role, for a message."""
    return f"--column {shlex.quote(f'{role}={layout.title(position)}')}"


def given_columns(sample: Sample, settings: FormatSettings) -> dict[str, int]:
    """The position of each role that --column names and the table has."""
    found = {role: given_column(sample.layout, settings, role) for role in settings.columns}
    return {role: at for role, at in found.items() if at is not None}


def split_column(sample: Sample, settings: FormatSettings) -> dict[str, int]:
    """The role and position of the column that says `train` or `val`, if there is one."""
    if (given := given_column(sample.layout, settings, "split")) is not None:
        return {"split": given}
    others = (at for at in range(len(sample.layout.header)) if at != sample.name_column)
    return next(({"split": at} for at in others if _holds_splits(sample, at)), {})


def unread_split_column(table: Table) -> str:
    """A remark on a table that was told by its header, if that has a column of splits."""
    found = [at for at, title in enumerate(table.layout.header) if plain(title) in _SPLIT_TITLES]
    if "split" in table.positions or not found:
        return ""
    flag = column_flag("split", table.layout, found[0])
    return f"its column {table.layout.header[found[0]]!r} was not read; {flag} would take the splits from it"


def role_of(row: Row, role: FolderRole, line: int) -> FolderRole:
    """The folder's role, with the split that the row states, if it states one."""
    if not (stated := row.get("split")):
        return role
    split = names.as_split(names.split_called(stated)) or stated
    if not SPLIT_NAME.fullmatch(split):
        raise UnreadableFile(f"{stated[:40]!r} is no split. Write train, val, test or another plain word", line)
    return role._replace(named_split=split)


def other_columns(sample: Sample, taken: Collection[int]) -> list[int]:
    """The columns that could hold labels: not taken, not empty, and no row numbers, paths, digests or splits."""
    header = sample.layout.header
    found = [
        at
        for at in range(len(header))
        if at != sample.name_column
        and at not in taken
        and any(row[at] for row in sample.named_rows)
        and not _holds_splits(sample, at)
        and not all(has_image_extension(cell) or _DIGEST_OR_URL.fullmatch(cell) for cell in sample.values(at))
    ]
    return [at for at in found if not _numbers_the_rows(sample, at, is_alone=len(found) == 1)]


def is_incidental(title: str) -> bool:
    """Whether a title names a fact about an image that is rarely its label, such as its size or its author."""
    return bool(_INCIDENTAL_TITLE.fullmatch(plain(title)))


def has_text(sample: Sample, position: int) -> bool:
    return not all(is_number(cell) or cell.lower() in ("nan", "null") for cell in sample.values(position))


def _holds_splits(sample: Sample, position: int) -> bool:
    values = set(sample.values(position))
    # A class may be called train, but then there are others.
    return 0 < len(values) < 8 and all(map(names.split_called, values)) and not _is_label_title(sample, position)


def _is_label_title(sample: Sample, position: int) -> bool:
    return plain(sample.layout.header[position]) in ("label", "class", "text")


def _numbers_the_rows(sample: Sample, position: int, is_alone: bool) -> bool:
    values, title = sample.values(position)[:_ROWS_THAT_TELL], plain(sample.layout.header[position])
    if not all(map(str.isdecimal, values)):
        return False
    is_untitled_first = position == 0 and not title and any(sample.layout.header) and sample.layout.syntax == "csv"
    if is_untitled_first or title in _ROW_NUMBER_TITLES or (title == "id" and not is_alone):
        return True
    return any(values == [str(number + first) for number in range(_ROWS_THAT_TELL)] for first in (0, 1))
