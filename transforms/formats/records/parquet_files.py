"""Decides from their first rows how a folder's Parquet files of another tool are read."""

from collections.abc import Iterator, Sequence

from shardsmith import storage
from shardsmith.containers.container import Container, Salvaged
from shardsmith.containers.foreign_rows import ForeignRow
from shardsmith.errors import UsageError
from shardsmith.text import printable
from transforms.config.settings import FormatSettings
from transforms.formats.records.found import FoundRecords
from transforms.formats.records.parquet import box_format
from transforms.formats.records.parquet.roles import UnclearColumns, listing, roles_of
from transforms.formats.records.parquet.rows import RowReader, TableReading
from transforms.formats.records.record import LabelReader
from transforms.formats.records.sampling import some_files
from transforms.formats.tables.box_columns import MEANINGS
from transforms.listing.listing import Listing
from transforms.model.findings import Code, Finding

_BOXES_A_FILE, _BYTES_A_FILE = 500, 64 << 20
# The kind that has each sort of label.
_KINDS = {"boxes": "detection", "masks": "segmentation", "classes": "classification", "texts": "ctc"}


def table_reading(
    files: Listing,
    paths: Sequence[str],
    container: Container,
    reader: LabelReader,
    settings: FormatSettings,
    found: FoundRecords,
) -> TableReading | None:
    """None for files that are no such tables. Raises `UsageError` if their columns or their boxes are unclear."""
    reading = TableReading(reader.noun, settings.columns, settings.class_name, settings.box_format)
    path = paths[0]
    try:
        firsts = {path: row for path in some_files(paths) if (row := next(_rows(files, path, container), None))}
        readers = {}
        for path, row in firsts.items():
            readers[path] = RowReader(row.columns, reading)
        if not readers:
            return None
        # A test split often has no labels.
        path = max(readers, key=lambda own: bool(readers[own].roles.box or readers[own].roles.label))
        roles = readers[path].roles
        _require_labelled_images(firsts[path], reading, has_image_folders=settings.has_image_folders)
        if roles.box and not reading.box_format:
            boxes = [box for own, rows in readers.items() for box in _boxes(files, own, container, rows)]
            if boxes or len(roles.box_formats) == 1:
                reading = reading._replace(box_format=box_format.judge(boxes, roles.box_formats, listing(roles.box)))
    except UnclearColumns as error:
        raise UsageError(printable(f"{files.roots.locate(path)}: {error}.")) from None
    parts = [f"the image in {(roles.image or roles.name or roles.box[0]).title}"]
    if roles.box and reading.box_format:
        parts.append(f"{MEANINGS[reading.box_format]} of each box in {listing(roles.box)} (see --box-format)")
    label = f"the label in {roles.label.title}" if roles.label else f"the class {reading.class_name!r}"
    found.notes.append(Finding(Code.INFERRED_COLUMNS, path, f"was read with {', '.join(parts)}, and {label}"))
    return reading


def has_images(files: Listing, path: str, container: Container) -> bool:
    """False for a table that is no image dataset, such as one of metadata."""
    row = next(_rows(files, path, container), None)
    return row is None or any(column.type in ("image", "binary") for column in row.columns)


def _require_labelled_images(row: ForeignRow, reading: TableReading, *, has_image_folders: bool) -> None:
    roles, columns = roles_of(row.columns, reading.noun, reading.given), f"Its columns are {listing(row.columns)}"
    if not roles.image and not (roles.name and has_image_folders):
        cure = "Pass --images, and name the column of their file names with --column filename=NAME"
        raise UnclearColumns(f"has no column of images. {columns}. {cure}")
    if not (roles.box if reading.noun == "boxes" else roles.label):
        cure = f"Name theirs with --column {'bbox' if reading.noun == 'boxes' else 'label'}=NAME"
        if kind := next((kind for noun, kind in _KINDS.items() if _has_label(row, noun)), None):
            cure += f", or run convert {kind}"
        raise UnclearColumns(f"has no column of {reading.noun}. {columns}. {cure}")


def _has_label(row: ForeignRow, noun: str) -> bool:
    try:
        roles = roles_of(row.columns, noun, {})
    except UnclearColumns:
        return False
    return bool(roles.box if noun == "boxes" else roles.label)


def _boxes(files: Listing, path: str, container: Container, rows: RowReader) -> list[box_format.SampledBox]:
    boxes: list[box_format.SampledBox] = []
    size = 0
    for record in _rows(files, path, container) if rows.roles.box else ():
        boxes += box_format.boxes_in(rows.features(record.row))
        if len(boxes) >= _BOXES_A_FILE or (size := size + record.size) > _BYTES_A_FILE:
            break
    return boxes


def _rows(files: Listing, path: str, container: Container) -> Iterator[ForeignRow]:
    """None of a file of ours, or past any damage. Whoever reads the file in earnest reports that."""
    try:
        with storage.open_bytes(files.ref(path)) as file:
            for found in container.salvage(file, path):
                if not (isinstance(found, Salvaged) and isinstance(found.record, ForeignRow)):
                    return
                yield found.record
    except storage.DamagedFile:
        return
