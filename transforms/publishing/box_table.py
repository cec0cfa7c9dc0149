"""Writes boxes as the tutorials' CSV. They go in as annotated, so the table can be used to mend them."""

import csv
import dataclasses
import io
from collections.abc import Iterator

from shardsmith import storage
from shardsmith.statistics import Statistics
from transforms.config.settings import (
    ImageSettings,
)
from transforms.formats.csv_table import COLUMNS
from transforms.formats.tables.headers import guard
from transforms.images.checking import check_image
from transforms.kinds.detection.kind import Detection
from transforms.kinds.kind import Kind
from transforms.model.examples import Batch, Example
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.objects import Drawing
from transforms.model.receipts import Receipt
from transforms.model.summary import Summary
from transforms.publishing.publication import Publication
from transforms.publishing.verdict import Totals
from transforms.workdir.sorted_parts import Row, merge_parts, write_part
from transforms.workdir.work_folder import WorkFolder
from transforms.writing.image_reads import reading_images
from transforms.writing.shard_writer import receipt_for


class UnjudgedBoxes(Detection):
    """Detection with no rules for boxes, so that each goes into the table as it was annotated."""

    # The table names image files, and records have none.
    search = dataclasses.replace(
        Detection.search, formats=[entry for entry in Detection.search.formats if not entry.holds_images]
    )

    def merge(self, labels: list[Drawing], findings: list[Finding], counts: Statistics) -> tuple[Drawing, ...]:
        return tuple(labels)


def tabulate(batch: Batch, kind: Kind, work: WorkFolder) -> Receipt:
    """Writes a batch's rows to a sorted file in the work folder, and gives the receipt that names it."""
    ledger = dataclasses.replace(batch.ledger, findings=list(batch.ledger.findings), counts=Statistics())
    ledger.counts.merge(batch.ledger.counts)
    rows: list[Row] = []
    for example in batch.examples:
        rows += _rows(example, kind.images, ledger.findings)
        ledger.count("written", 1, kind.count_boxes(example.label))
    return dataclasses.replace(receipt_for(ledger, work), row_parts=write_part(work, rows))


def publish_table(totals: Totals, summary: Summary, run: Publication, path: str) -> Summary:
    """Merges all batches' rows into the CSV file at `path`, if the data passed."""
    if not summary.ok:
        return summary
    with storage.replacing(path, durable=True) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(COLUMNS)
        writer.writerows([guard(name), *cells] for name, _, *cells in merge_parts(run.work, totals.row_parts))
        text.detach()
    return dataclasses.replace(summary, output=path)


def _rows(example: Example, settings: ImageSettings, findings: list[Finding]) -> Iterator[Row]:
    rows = []
    for drawing in example.label or [Drawing(example.path, 0, None, ())]:
        size = [_number(side) for side in _size(drawing, example, settings, findings)]
        rows += [[*size, guard(box.name), *map(_number, box[1:5])] for box in drawing.boxes]
    # A row with no box keeps an image with no object in the dataset.
    return ([example.name, position, *row] for position, row in enumerate(rows or [[*size, *[""] * 5]]))


def _size(drawing: Drawing, example: Example, settings: ImageSettings, findings: list[Finding]) -> tuple[float, float]:
    if drawing.size and drawing.size[0]:
        return drawing.size
    if not example.image or not 0 < example.stamp.size <= settings.file_limit.bytes:
        return 0, 0
    try:
        with reading_images([example.image], settings) as read:
            data = read(example.path, example.image)
        picture = check_image(example.path, data, settings)
    except Rejected:  # Reported when records are made.
        return 0, 0
    if picture.stored_size != picture.upright_size:  # Stating either size would take the choice from --exif.
        return 0, 0
    seen = "states no size, and {} is {}x{}".format(example.path, *picture.stored_size)
    findings.append(Finding(Code.MISSING_SIZE, drawing.path, seen, drawing.line))
    return picture.stored_size


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")
