"""A table with a file name and a label a row: a class, or a text."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Generator, Sequence
from typing import NamedTuple

from shardsmith.labels.label_map import read_label_map
from shardsmith.storage import DamagedFile
from shardsmith.text import canonical, shortened
from transforms.config.settings import FormatSettings
from transforms.formats.byte_ranges import Indivisible
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile, listed_file
from transforms.formats.table import Layout, Table
from transforms.formats.tables import class_lists, label_columns, multi_label
from transforms.formats.tables.bare_text import BareText, bare_cells, bare_text
from transforms.formats.tables.columns import FILENAME, role_of, unread_split_column
from transforms.formats.tables.headers import Columns, Header, cells_of, find_header, read_header, unguard
from transforms.formats.tables.label_columns import ONES, ZEROS, LabelTable
from transforms.formats.tables.row_parts import RowReader, RowSyntax
from transforms.formats.tables.rows import Row, read_rows, syntax_of
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.captions import Caption
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger

_CLASS_TABLE = Columns({"filename": FILENAME, "label": label_columns.CLASS}, ("filename", "label"))
_TEXT_TABLE = Columns({"filename": FILENAME, "label": label_columns.TEXT}, ("filename", "label"))
_ROWS_TRIED = 20
_MOST_CLASS_FOLDERS = 30_000
_FEW_TABLES = 20


class _ClassCells(NamedTuple):
    """What the notes about a table's cells need of one part."""

    # The first of each code.
    notes: list[Finding]
    # Where each class first stands.
    first_lines: dict[str, int]


def _discover(columns: Columns, listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    """Finds the tables whose header and first rows show their labels. Any other is recognised later, by its rows."""

    def is_plain(start: str) -> bool:
        lines = start.splitlines()
        header = _missing_header(lines, columns) or find_header(lines, columns)
        if header is None or not header.is_complete(columns):
            return False
        at, layout = header.candidates["filename"][0], header.layout
        rows = [cells_of(line, layout.delimiter) for line in lines[layout.header_line :][:_ROWS_TRIED] if line]
        if settings.multi_label and _is_one_of_several_flags(rows, header.candidates["label"][0]):
            return False
        return any(names.pairing_key(unguard(row[at])) in listing.image_keys for row in rows if len(row) > at)

    found = Discovery({} if settings.columns else listing.select(("csv", "tsv"), is_plain))
    found = found.without(list(filter(names.is_submission, found.paths())))
    if columns is not _CLASS_TABLE or not found.files:
        return found
    # A folder's name may be a class that a cell starts with.
    folder_names = frozenset(itertools.islice(dict.fromkeys(map(names.name_of, listing.images)), _MOST_CLASS_FOLDERS))
    return Discovery(found.files, dict.fromkeys(found.files, folder_names) if found.count <= _FEW_TABLES else {})


def _is_one_of_several_flags(rows: list[list[str]], position: int) -> bool:
    """Whether a column is of 0 and 1 beside others that are. Its title, such as `target`, is then a class."""
    flags = [at for at, cells in enumerate(zip(*rows, strict=False)) if {*map(str.lower, cells)} <= {*ONES, *ZEROS}]
    return position in flags and len(flags) > 1


def _missing_header(lines: list[str], columns: Columns) -> Header | None:
    """Makes up the header of a table whose first row is already a name and a label. None for any other table."""
    name = names.UP_TO_EXTENSION.match(lines[0]) if lines else None
    delimiter = lines[0][name.end() :].lstrip('"')[:1] if name else ""
    if delimiter not in (",", ";", "\t") or delimiter in (name[0] if name else ""):
        return None
    # A text may hold the delimiter. If every row does, those are more columns.
    widths = [sum(map(bool, cells_of(line, delimiter))) for line in lines[:_ROWS_TRIED] if line.strip()]
    if min(widths) > 2 and (columns is _CLASS_TABLE or len(set(widths)) == 1 < len(widths)):
        return None
    return Header(Layout("csv", ("", ""), delimiter), {"filename": [0], "label": [1]})


def _label_table(file: AnnotationFile, columns: Columns, ledger: Ledger) -> LabelTable:
    if isinstance(file.details, LabelTable):
        return file.details
    with file.open_text() as text:
        header = _missing_header(text.read(1 << 16).splitlines(), columns)
    table = header.table(columns) if header else read_header(file, columns)
    if remark := unread_split_column(table):
        ledger.findings.append(Finding(Code.INFERRED_COLUMNS, file.path, remark))
    return LabelTable(table)


def _prepare_classes(file: AnnotationFile, ledger: Ledger) -> tuple[RowSyntax | None, LabelTable]:
    details = _label_table(file, _CLASS_TABLE, ledger)
    return syntax_of(details.table.layout), details


def _read_classes(file: AnnotationFile, details: LabelTable) -> Generator[Annotation, None, _ClassCells]:
    notes, first_lines = seen_cells = _ClassCells([], {})
    if file.settings.multi_label:
        for line, row, found in multi_label.read_classes(file, details, notes):
            yield from (_annotation(file, line, row, name) for name in found or [""])
        return seen_cells
    table, known = details.table, details.known_classes
    folder_names = file.details if isinstance(file.details, frozenset) else known

    @functools.cache
    def cells() -> set[str]:
        if file.lines:
            raise Indivisible
        return {row["label"] for _, row in read_rows(file, table)}

    @functools.lru_cache(maxsize=1 << 14)
    def classes_in(cell: str) -> list[str]:
        name = label_columns.before_measures(cell) if cell not in folder_names else ""
        return [name] if name and (name in folder_names or name in cells()) else label_columns.classes_in(cell, known)

    for line, row in read_rows(file, table):
        if "label" in row:
            found = classes_in(cell := row["label"])
            if not notes and found[0] != cell and found[0] != canonical(cell):
                seen = f"cells such as {shortened(cell, 60)!r} were read as a class, {found[0]!r}, and numbers"
                notes.append(Finding(Code.UNUSED_LABELS, file.path, seen, line))
            if len(first_lines) < multi_label.MOST_CELLS and found[0] not in folder_names:
                first_lines.setdefault(found[0], line)
        else:
            found = [role[3:] for role, cell in row.items() if role.startswith("is ") and cell.lower() in ONES]
        yield from (_annotation(file, line, row, name) for name in found or [""])
    return seen_cells


def _note_classes(file: AnnotationFile, details: LabelTable, parts: Sequence[_ClassCells], ledger: Ledger) -> tuple[()]:
    notes: dict[Code, Finding] = {}
    first_lines: dict[str, int] = {}
    for part in parts:
        notes = {note.code: note for note in part.notes} | notes
        new = (pair for pair in part.first_lines.items() if pair[0] not in first_lines)
        first_lines.update(itertools.islice(new, multi_label.MOST_CELLS - len(first_lines)))
    ledger.findings += notes.values()
    if cell := next(filter(class_lists.is_punctuated, first_lines), "") or class_lists.spaced_list_among(first_lines):
        seen = f"cells such as {shortened(cell, 60)!r} look like lists of classes"
        ledger.findings.append(Finding(Code.LISTED_CLASSES, file.path, seen, first_lines[cell]))
    return ()


def _settle_lists(found: Discovery, listing: Listing, settings: FormatSettings) -> Discovery:
    """Under --multi-label, tells each table's reader how cells list their classes, and which classes are known."""
    if not settings.multi_label:
        return found
    tables, notes = {}, Ledger()
    for path in found.paths():
        file = listed_file(listing, path, settings, found.details_of(path))
        with contextlib.suppress(UnreadableFile, DamagedFile):  # Its reader reports it.
            tables[path] = file, _label_table(file, _CLASS_TABLE, notes)
    form = multi_label.list_form((file, details.table) for file, details in tables.values())
    known = frozenset(entry.name for entry in (read_label_map(settings.label_map, None) if settings.label_map else ()))
    settled = {path: details._replace(known_classes=known, list_form=form) for path, (_, details) in tables.items()}
    return dataclasses.replace(found, details=found.details | settled, notes=(*found.notes, *notes.findings))


def _prepare_texts(file: AnnotationFile, ledger: Ledger) -> tuple[RowSyntax | None, tuple[Table, BareText | None]]:
    table = _label_table(file, _TEXT_TABLE, ledger).table
    bare = bare_text(file, table)
    return RowSyntax(table.layout.header_line) if bare else syntax_of(table.layout), (table, bare)


def _read_texts(file: AnnotationFile, details: tuple[Table, BareText | None]) -> Generator[Annotation, None, None]:
    table, bare = details
    for line, row in read_rows(file, table, bare_cells(file, table, bare) if bare else None):
        yield _annotation(file, line, row, row["label"])


def _annotation(file: AnnotationFile, line: int, row: Row, label: str) -> Annotation:
    fault = row.get("overflow") or row.get("fault")
    faults = (Finding(Code.MALFORMED_ANNOTATION, file.path, fault, line),) if fault else ()
    role, caption = role_of(row, file.role, line), Caption(file.path, line, label)
    return Annotation(file.path, role, unguard(row["filename"]), "", caption, 0, faults, line)


_CLASS_READER = RowReader(_prepare_classes, _read_classes, _note_classes)
_TEXT_READER = RowReader(_prepare_texts, _read_texts)
_format = functools.partial(Format, "csv", "CSV", ("csv", "tsv"))
CLASS_FORMAT = _format(
    functools.partial(_discover, _CLASS_TABLE),
    _CLASS_READER.read,
    interpret=label_columns.interpret_classes,
    settle=_settle_lists,
    divider=_CLASS_READER.divider,
)
TEXT_FORMAT = _format(
    functools.partial(_discover, _TEXT_TABLE),
    _TEXT_READER.read,
    interpret=label_columns.interpret_texts,
    divider=_TEXT_READER.divider,
)
