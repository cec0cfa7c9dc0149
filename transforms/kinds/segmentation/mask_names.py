"""Files that name the ids of index masks, such as `class_names.txt` and Roboflow's `_classes.csv`."""

import csv
import re
from collections.abc import Collection
from typing import NamedTuple

from shardsmith.errors import UsageError
from shardsmith.labels.label_map import class_name_fault, read_small_text, text_lines
from shardsmith.labels.schemas import IGNORE
from shardsmith.text import canonical
from transforms.formats.tables.headers import cells_of
from transforms.kinds.segmentation.palettes import BACKGROUND_NAME, TOTALS_NAME
from transforms.listing.exports import exports_in
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.findings import Code, Finding

_FILE_NAME = re.compile(r"_?(class(es)?|labels?|categories)([ _-]?(names?|list|map))?\.\w+|.*\.names", re.IGNORECASE)
_HEADER = re.compile(r"(class|label|category)?[ _]?(names?)?|classes|labels", re.IGNORECASE)
_ID_HEADER = re.compile(r"(pixel|class|label)?[ _]?(value|id|index)", re.IGNORECASE)
_ID = re.compile(r"(\d{1,3})(\.0+)?")
_ID_FIRST = re.compile(r"(\d{1,3})[\s:=]+(.+)")
_ID_LAST = re.compile(r"(.*[^\s:=])[\s:=]+(\d{1,3})")


class ClassNames(NamedTuple):
    """The names of the masks' ids, with the files that were read for them and the notes on those."""

    # By id. Empty where no file fits.
    names: dict[int, str]
    paths: tuple[str, ...] = ()
    notes: tuple[Finding, ...] = ()
    # They are an export's, so an id that they leave out is no class.
    are_all: bool = False


class _UnusableNames(Exception):
    """Says why a file does not name the masks' ids, as the rest of a sentence that starts with its path."""


def names_files(listing: Listing) -> list[str]:
    return [path for path in listing.paths("txt", "csv", "names") if _FILE_NAME.fullmatch(names.name_of(path))]


def choose_names(listing: Listing, ids: Collection[int], ignore_value: int | None) -> ClassNames:
    """The names in the source's files that fit `ids`. They change no record, so a fault in them is only a note."""
    paths = names_files(listing)
    if (
        len(paths) == 1
        and names.folder_of(paths[0]) in exports_in(listing)
        and (exported := _exported(listing.roots.locate(paths[0])))
    ):
        return ClassNames(exported, tuple(paths), are_all=True)
    fitting, faults = {}, {}
    for path in paths:
        try:
            fitting[path] = _read(listing.roots.locate(path), ids, ignore_value)
        except _UnusableNames as unusable:
            faults[path] = str(unusable)
    chosen = next(iter(fitting.values()), {})
    if any(found != chosen for found in fitting.values()):
        chosen = {}
        faults |= dict.fromkeys(fitting, f"is one of {len(fitting):,} files that name the classes, and they differ")
    notes = (
        Finding(Code.UNUSED_LABELS, path, f"{fault}, so its names were not used") for path, fault in faults.items()
    )
    return ClassNames(chosen, tuple(paths), tuple(notes))


def _exported(location: str) -> dict[int, str]:
    """The table that `export` wrote, whose names need not look like names. Empty if it has lost that form."""
    try:
        header, *rows = csv.reader(text_lines(read_small_text(location, "list of classes").strip()))
        by_id = {int(number): canonical(name) for number, name in rows}
    except (UsageError, ValueError, csv.Error):
        return {}
    are_sound = all(0 <= number < IGNORE and name and not class_name_fault(name) for number, name in by_id.items())
    return by_id if header == ["id", "name"] and are_sound and len(set(by_id.values())) == len(rows) else {}


def _read(location: str, ids: Collection[int], ignore_value: int | None) -> dict[int, str]:
    try:
        lines = text_lines(read_small_text(location, "list of classes"))
    except UsageError:
        raise _UnusableNames("is no small file of UTF-8 text") from None
    rows = [canonical(line) for line in lines if line.strip().strip(" \t,;") and line.lstrip()[0] != "#"]
    if fault := next(filter(None, map(class_name_fault, rows)), ""):
        raise _UnusableNames(f"has a line that {fault}")
    by_id = _numbered(rows) or _in_order(rows, ids)
    by_id = {number: name for number, name in sorted(by_id.items()) if number not in (IGNORE, ignore_value)}
    # A number as a name would be taken for the id that has no name.
    is_misleading = any(name.isdecimal() and name != str(number) for number, name in by_id.items())
    if len(set(by_id.values())) < len(by_id) or max(by_id, default=0) > IGNORE or is_misleading:
        raise _UnusableNames("does not give each id from 0 to 254 a name of its own")
    if missing := set(ids) - by_id.keys() - {0}:
        raise _UnusableNames(f"has no name for the id {min(missing)}, which the masks hold")
    if 0 in ids and 0 not in by_id:
        if any(map(BACKGROUND_NAME.fullmatch, by_id.values())):
            raise _UnusableNames("does not count from 0, as the masks do")
        by_id = {0: "0", **by_id}
    return by_id


def _numbered(rows: list[str]) -> dict[int, str]:
    """The names of a file that states each id, before or after its name. Empty for any other file."""
    for delimiter in ",;\t":
        table = [cells_of(row, delimiter) for row in rows]
        # A title may stand above a header.
        for at, header in enumerate(table[:10]):
            id_at = next((place for place, cell in enumerate(header) if _ID_HEADER.fullmatch(cell)), None)
            name_at = next((place for place, cell in enumerate(header) if cell and _HEADER.fullmatch(cell)), None)
            if id_at is not None and name_at is not None:
                padded = (cells + [""] * len(header) for cells in table[at + 1 :])
                return _by_id([(cells[id_at], cells[name_at]) for cells in padded])
        for id_at in (0, 1):
            if table and all(len(cells) == 2 and _ID.fullmatch(cells[id_at]) for cells in table):
                return _by_id([(cells[id_at], cells[1 - id_at]) for cells in table])
    for pattern, id_at, name_at in ((_ID_FIRST, 1, 2), (_ID_LAST, 2, 1)):
        matches = [match for row in rows if (match := pattern.fullmatch(row))]
        pairs = [(match[id_at], match[name_at]) for match in matches]
        # In `class 1`, `class 2`, the number is part of the name.
        if rows and len(pairs) == len(rows) == len({name for _, name in pairs}):
            return _by_id(pairs)
    return {}


def _by_id(pairs: list[tuple[str, str]]) -> dict[int, str]:
    if pairs and any(map(TOTALS_NAME.fullmatch, pairs[-1])):
        pairs = pairs[:-1]
    by_id = {int(found[1]): name for number, name in pairs if name and (found := _ID.fullmatch(number))}
    if not pairs or len(by_id) < len(pairs):
        raise _UnusableNames("does not have an id of its own and a name on each row")
    return by_id


def _in_order(rows: list[str], ids: Collection[int]) -> dict[int, str]:
    """The names of a file with one a line. LabelMe's `__ignore__` has no id, and CVAT's lines end in colons."""
    listed = [row.removesuffix(":::").rstrip(" \t,;").strip('"') for row in rows if row != "__ignore__"]
    if listed and _HEADER.fullmatch(listed[0]):
        del listed[0]
    if any(re.search(r"[\t;]|\d[\s,]+\d", name) or names.UP_TO_EXTENSION.match(name) for name in listed):
        raise _UnusableNames("has more than a name on a line")
    # A list often leaves out the background, and then starts at 1.
    if not listed or not (BACKGROUND_NAME.fullmatch(listed[0]) or (0 in ids and max(ids) == len(listed) - 1)):
        raise _UnusableNames("neither starts with the background nor has just one line for each id of the masks")
    return dict(enumerate(listed))
