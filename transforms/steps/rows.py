"""The start of a pipeline whose images and labels are a PCollection of the user's own."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import apache_beam as beam

from shardsmith.errors import UsageError
from transforms.formats.own_rows import BYTES, RowReader
from transforms.formats.row_labels import as_fields
from transforms.job import Job
from transforms.model.entries import Annotation
from transforms.model.examples import Batch
from transforms.model.ledger import Ledger
from transforms.pairing.examples import Pairing, examples_of
from transforms.pairing.own_rows import match_rows
from transforms.steps.primitives import PCollection, Piece, apply, partition_of
from transforms.steps.routes import Route, by_key, deliver
from transforms.workdir.packing import unpack

_BYTES_A_BATCH = 32 << 20
_ROWS_A_BATCH = 4_096


class FromRows(beam.PTransform):
    """Checks rows, which are dicts of `name`, `image`, `split` and a label, and gives each `Batch` of examples.

    It stands in place of the first two steps, for a job that was opened with no source.
    """

    def __init__(self, job: Job) -> None:
        super().__init__()
        if job.row_folder is None:
            raise UsageError("FromRows needs a job with no source. Leave the source out of open_job.")
        self._job = job

    def expand(self, rows: PCollection) -> PCollection:
        if not rows.is_bounded:
            raise UsageError("FromRows got an unbounded PCollection, and a dataset needs an end. Read a bounded one.")
        if not rows.windowing.is_default():  # Else each window would be planned as a dataset of its own.
            rows |= beam.WindowInto(beam.window.GlobalWindows())
        batches = rows | beam.BatchElements(_BYTES_A_BATCH, _BYTES_A_BATCH, element_size_fn=_weight)
        by_name = deliver("ByName", _route(self._job), self._job, batches | apply(_read_rows, self._job, Piece))
        return by_name | apply(_make_examples, self._job, Batch)


def _route(job: Job) -> Route:
    return Route(job.images, job.partitions, _ROWS_A_BATCH)


def _weight(row: Any) -> int:
    fields = as_fields(row)
    held = (
        sum(len(value) for value in fields.values() if isinstance(value, BYTES)) if isinstance(fields, Mapping) else 0
    )
    return held + _BYTES_A_BATCH // _ROWS_A_BATCH


def _read_rows(rows: list[Any], job: Job) -> Iterator[Piece]:
    assert job.kind.row_label is not None and job.row_folder is not None
    entries = RowReader(job.kind.row_label, job.row_folder, functools.partial(job.work.new_file, "scratch")).read(rows)
    entries.ledger.count("found", boxes=sum(annotation.boxes_found for annotation in entries.annotations))
    parts = by_key((partition_of(annotation.image, job), annotation) for annotation in entries.annotations)
    parts[next(iter(parts), 0)].append(entries.ledger)
    return _route(job).pieces(parts)


def _make_examples(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Batch]:
    annotations, ledger = list[Annotation](), Ledger()
    for item in (item for piece in group[1] for item in unpack(piece)):
        if isinstance(item, Ledger):
            ledger.merge(item)
        else:
            annotations.append(item)
    yield examples_of(match_rows(annotations), ledger, Pairing(job.source, job.kind, job.settings.splits))
