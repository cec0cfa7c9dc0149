"""The first step: parses the source's files, a chunk at a time."""

from collections.abc import Iterable, Iterator

import apache_beam as beam

from shardsmith.errors import UsageError
from transforms.job import Job
from transforms.model.entries import Entries
from transforms.model.ledger import Ledger
from transforms.steps.primitives import PCollection, apply, spread
from transforms.steps.tables import ReadLargeTables
from transforms.workdir.progress import ProgressMeter


class ReadAnnotations(beam.PTransform):
    """The start of a pipeline: gives the source's images, annotations and split lists, as `Entries`."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        if job.row_folder is not None:
            raise UsageError(
                "Name a source in open_job: the dataset's folder, or its annotation file. Or use FromRows."
            )
        self._job = job

    def expand(self, pipeline: PCollection) -> PCollection:
        job = self._job
        entries = spread("Chunks", pipeline, job.chunks, job) | apply(_read, job, Entries)
        if not job.large_tables:
            return entries
        return (entries, pipeline | ReadLargeTables(job)) | "MergeEntries" >> beam.Flatten()


def _read(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Entries]:
    number = group[0]
    with ProgressMeter(job.work, "read", job.annotation_files) as meter:
        ledger = Ledger(list(job.source.notes) if number == 0 else [])
        yield from job.reader.read(job.work.read_chunk(number), ledger, meter.advance)
