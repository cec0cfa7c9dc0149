"""The last step: gathers the receipts, judges the run and publishes its result."""

import dataclasses
import functools
import uuid
from collections.abc import Iterable, Iterator

import apache_beam as beam

from shardsmith.errors import UsageError
from shardsmith.storage import settings
from transforms.job import Job
from transforms.model.examples import Batch
from transforms.model.receipts import Receipt
from transforms.publishing import box_table, bucket_swap, conclusion
from transforms.publishing.dataset import publish_dataset
from transforms.publishing.record_file import publish_record_file
from transforms.steps import outcome
from transforms.steps.primitives import PCollection, Piece, apply, shuffle
from transforms.workdir.packing import pack, unpack


class _Conclude(beam.PTransform):
    """The base of a pipeline's one leaf: judges all receipts, publishes, and saves the run's summary."""

    def __init__(self, job: Job, publish: conclusion.Publisher) -> None:
        super().__init__()
        self._job, self._publish = job, publish

    def expand(self, receipts: PCollection) -> PCollection:
        publish, work = self._publish, dataclasses.replace(self._job.work, publication=uuid.uuid4().hex)
        if work.is_shared:
            with settings.using(self._job.storage_settings):
                bucket_swap.prepare(work)

        def conclude(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[bool]:
            summary = conclusion.conclude(map(unpack, group[1]), job.publication, publish)
            outcome.count(summary)
            yield summary.ok

        # With this, a pipeline that lost all its elements still ends with a verdict.
        sentinel = receipts.pipeline | "Sentinel" >> beam.Create([(0, pack(Receipt()))]).with_output_types(Piece)
        gathered = shuffle("Receipts", receipts | apply(_gather, self._job, Piece), sentinel)
        return gathered | apply(conclude, dataclasses.replace(self._job, work=work), bool)


class PublishDataset(_Conclude):
    """Replaces the output folder's dataset with the written shards, if the data passes."""

    def __init__(self, job: Job) -> None:
        if job.output is None:
            raise UsageError("PublishDataset needs a job with an output. End this one with ReportFindings.")
        super().__init__(job, publish_dataset)


class ReportFindings(_Conclude):
    """Judges the data and publishes nothing."""

    def __init__(self, job: Job) -> None:
        super().__init__(job, lambda totals, summary, run: summary)


class PublishRecordFile(_Conclude):
    """Moves the run's one shard to `path`, if the data passes."""

    def __init__(self, job: Job, path: str) -> None:
        publish = functools.partial(
            publish_record_file, path=path, earlier=job.label_map, keeps_label_map=not job.options.label_map
        )
        super().__init__(job, publish)


class PublishBoxTable(_Conclude):
    """Writes the boxes of each `Batch` to one CSV file at `path`. No shards come before it."""

    def __init__(self, job: Job, path: str) -> None:
        super().__init__(job, functools.partial(box_table.publish_table, path=path))

    def expand(self, batches: PCollection) -> PCollection:
        return super().expand(batches | apply(_tabulate, self._job, Receipt))


def _gather(receipt: Receipt, job: Job) -> Iterator[Piece]:
    yield 0, pack(receipt)


def _tabulate(batch: Batch, job: Job) -> Iterator[Receipt]:
    yield box_table.tabulate(batch, job.kind, job.work)
