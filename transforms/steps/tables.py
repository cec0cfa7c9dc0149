"""The branch of the first step that reads each large table in parts. `formats/large_tables.py` has its rounds."""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from transforms.formats.large_tables import LargeTable
from transforms.job import Job
from transforms.model.entries import Entries
from transforms.steps.primitives import PCollection, Piece, apply, shuffle, spread
from transforms.workdir.packing import pack, unpack
from transforms.workdir.progress import ProgressMeter

_Group = tuple[int, Iterable[bytes]]


class ReadLargeTables(beam.PTransform):
    """Gives the `Entries` of the large tables. A key numbers a table, and its block, part or partition."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, pipeline: PCollection) -> PCollection:
        job = self._job
        groups = spread("Tables", pipeline, job.large_tables, job)
        for label, step in (("Blocks", _begin), ("Scans", _scan), ("Parts", _plan), ("Partitions", _parse)):
            groups = shuffle(label, groups | apply(step, job, Piece))
        return groups | apply(_join, job, Entries)


def _begin(group: _Group, job: Job) -> Iterator[Piece]:
    return _keyed(group, job, enumerate(_table(group, job).begin()))


def _scan(group: _Group, job: Job) -> Iterator[Piece]:
    (start,), number = map(unpack, group[1]), group[0] // job.large_tables
    return _keyed(group, job, [(0, (number, None if number else start, _table(group, job).scan(start, number)))])


def _plan(group: _Group, job: Job) -> Iterator[Piece]:
    _, starts, blocks = zip(*sorted(map(unpack, group[1]), key=lambda scanned: scanned[0]), strict=True)
    return _keyed(group, job, enumerate(_table(group, job).plan(starts[0], blocks)))


def _parse(group: _Group, job: Job) -> Iterator[Piece]:
    (part,) = map(unpack, group[1])
    return _keyed(group, job, _table(group, job).parse(part).items())


def _join(group: _Group, job: Job) -> Iterator[Entries]:
    partition, table = divmod(group[0], job.large_tables)
    with ProgressMeter(job.work, "read", job.annotation_files) as meter:
        yield from job.reader.read_partition(job.work.read_table(table), partition, list(map(unpack, group[1])))
        meter.advance(partition == 0)


def _table(group: _Group, job: Job) -> LargeTable:
    return job.reader.large_table(job.work.read_table(group[0] % job.large_tables))


def _keyed(group: _Group, job: Job, numbered: Iterable[tuple[int, Any]]) -> Iterator[Piece]:
    return ((number * job.large_tables + group[0] % job.large_tables, pack(value)) for number, value in numbered)
