"""The rows of class tables under --multi-label: a column a class, a row a label, or names in one cell."""

import contextlib
import csv
import functools
from collections.abc import Iterable, Iterator

from shardsmith.storage import DamagedFile
from shardsmith.text import canonical, shortened
from transforms.formats.format import AnnotationFile, UnreadableFile
from transforms.formats.table import Table
from transforms.formats.tables import class_lists, label_columns
from transforms.formats.tables.class_lists import ListForm
from transforms.formats.tables.columns import is_number
from transforms.formats.tables.headers import plain
from transforms.formats.tables.label_columns import ONES, LabelTable
from transforms.formats.tables.rows import Row, padded, read_rows
from transforms.model.findings import Code, Finding

# These bound the launcher's memory, and not the rows that it reads.
_MOST_IMAGES, MOST_CELLS = 200_000, 20_000
# Where fewer images than this have a second row, those rows may be slips.
_SLIPS = 0.1


def list_form(tables: Iterable[tuple[AnnotationFile, Table]]) -> ListForm:
    """How cells list their classes. All tables of a source decide that together."""
    cells: set[str] = set()
    # Of the cells that are flags, and 0 for any other.
    lengths: set[int] = set()
    images, repeated, is_punctuated = 0, 0, False
    for file, table in tables:
        first_cells: dict[str, str] = {}
        with contextlib.suppress(UnreadableFile, DamagedFile):  # Its reader reports it.
            for _, row in _rows(file, table) if "label" in table.positions else ():
                if (cell := row["label"]) and cell not in cells:
                    lengths.add(len(class_lists.flags_in(cell) or ()))
                    is_punctuated = is_punctuated or class_lists.is_punctuated(cell)
                    if is_punctuated and 0 in lengths:
                        return ListForm.PUNCTUATED
                    if len(cells) < MOST_CELLS:
                        cells.add(cell)
                if len(first_cells) < _MOST_IMAGES:
                    repeated += first_cells.setdefault(row["filename"], cell) != cell
        images += len(first_cells)
    if len(lengths) == 1 and 0 not in lengths:
        return ListForm.FLAGS
    # A table with a row for each label has no need of lists.
    has_lists = not repeated or (repeated < _SLIPS * images and class_lists.spaced_list_among(cells))
    return ListForm.SPACED if has_lists and not is_punctuated else ListForm.PUNCTUATED


def read_classes(
    file: AnnotationFile, details: LabelTable, findings: list[Finding]
) -> Iterator[tuple[int, Row, list[str]]]:
    """Each row's line, its cells and its classes. A row that cannot be read has the key "fault"."""
    notes: dict[Code, Finding] = {}

    @functools.lru_cache(maxsize=1 << 14)
    def read_cell(cell: str) -> tuple[list[str], Code | None]:
        if details.list_form is ListForm.FLAGS and (flags := class_lists.flags_in(cell)):
            return [str(number) for number, is_set in enumerate(flags) if is_set], Code.INFERRED_COLUMNS
        names = class_lists.names_in(cell, details.list_form is ListForm.SPACED, details.known_classes)
        # A box after each class, as in ImageNet's tables.
        if (boxed := label_columns.classes_in(cell, ())) != [canonical(cell)] and not is_number(cell.split()[0]):
            return boxed, Code.UNUSED_LABELS
        has_words = len(names) > 1 and not class_lists.is_punctuated(cell)
        is_doubtful = has_words and not all(name in details.known_classes or is_number(name) for name in names)
        return names, Code.SPLIT_AT_SPACES if is_doubtful else None

    for line, row in _rows(file, details.table):
        if "label" not in row:
            yield line, *_flagged(row, details.absent)
            continue
        names, code = read_cell(row["label"])
        if code and names and code not in notes:
            seen = f"cells such as {shortened(row['label'], 60)!r} were read as {shortened(repr(names)[1:-1], 100)}"
            notes[code] = Finding(code, file.path, f"{seen} and numbers" if code is Code.UNUSED_LABELS else seen, line)
        yield line, row, [] if row.get("confidence") in ("0", "0.0") else names
    findings += notes.values()


def _flagged(row: Row, absent: tuple[str, ...]) -> tuple[Row, list[str]]:
    """A row with a column for each class, and the classes that it marks."""
    cells = {role.removeprefix("is "): cell.lower() for role, cell in row.items() if role.startswith("is ")}
    if odd := next((name for name, cell in cells.items() if cell not in ONES and cell not in absent), None):
        row = row | {"fault": f"the column {odd!r} has {shortened(cells[odd], 40)!r}, which is neither 0 nor 1"}
    return row, [name for name, cell in cells.items() if cell in ONES]


def _rows(file: AnnotationFile, table: Table) -> Iterator[tuple[int, Row]]:
    layout, positions = table
    # Open Images has a row of confidence 0 for each class that was looked for and is absent.
    titles = list(map(plain, layout.header))
    stated = {"confidence": titles.index("confidence")} if "confidence" in titles else {}
    takes_rest = layout.syntax == "csv" and positions.get("label") == len(layout.header) - 1
    further = [role for role in positions if role.startswith("label ")]
    for line, row in read_rows(
        file, Table(layout, positions | stated), _with_rest(file, table) if takes_rest else None
    ):
        if further:
            row["label"] = ",".join(row[role] for role in ("label", *further))
        yield line, row


def _with_rest(file: AnnotationFile, table: Table) -> Iterator[tuple[int, list[str]]]:
    """The cells of a CSV file whose last column takes the rest of each row, as a list that nobody quoted."""
    layout, last = table.layout, table.positions["label"]
    with file.open_rows(layout.header_line) as (text, above):
        reader = csv.reader(text, delimiter=layout.delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                line, rest = above + reader.line_num, [cell for cell in cells[last:] if cell.strip()]
                if any("\n" in cell for cell in cells):
                    raise csv.Error("a cell holds a line break, so a quote may be open")
                yield line, [*padded(cells[:last], last), ",".join(rest)]
        except csv.Error as error:
            raise UnreadableFile(f"is not well-formed CSV ({error})", above + reader.line_num) from None
