"""The steps of `verify`: read each file, compare the source ids by partition, and judge the reports."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam

from shardsmith.errors import DataError, TransientError
from shardsmith.text import counted
from shardsmith.verification.repeats import Repeats, add_repeats, find_repeats, partitioned
from shardsmith.verification.results import FileReport, Verification
from transforms.steps.primitives import PCollection, Piece, apply, shuffle, spread
from transforms.verify_job import VerifyJob
from transforms.workdir.packing import pack, unpack

_Group = tuple[int, Iterable[bytes]]
# The key under which the reports pass the shuffle of the ids.
_REPORTS = -1


class VerifyFiles(beam.PTransform):
    """Verifies the job's files, and leaves the result in its work folder. A fault fails a cluster's job."""

    def __init__(self, job: VerifyJob) -> None:
        super().__init__()
        self._job = job

    def expand(self, pipeline: Any) -> PCollection:
        job = self._job
        read = spread("Files", pipeline, job.most_tasks, job) | _apply(_check_file, job)
        compared = shuffle("Ids", read) | _apply(_compare_ids, job)
        failures = shuffle("Reports", compared) | _apply(_judge, job)
        # After a shuffle, a runner retries only the task that raises. The label tells the job from others on Flink.
        return shuffle("Failures", failures) | job.name >> _apply(_fail_job, job)


def _apply(function: Callable[[_Group, VerifyJob], Iterator[Piece]], job: VerifyJob) -> beam.PTransform:
    return apply(function, job, Piece)


def _check_file(task: _Group, job: VerifyJob) -> Iterator[Piece]:
    number = task[0]
    owner = bisect.bisect_right(job.starts, number) - 1
    report = job.work.read_file_sets()[owner].check(number - job.starts[owner])
    for partition, ids in partitioned(report.source_ids, job.partitions).items():
        yield partition, pack((number, (owner, report.split), ids))
    id_count, report.source_ids = len(report.source_ids), []
    yield _REPORTS, pack((number, id_count, report))


def _compare_ids(group: _Group, job: VerifyJob) -> Iterator[Piece]:
    key, pieces = group
    if key == _REPORTS:
        yield from ((0, piece) for piece in pieces)
        return
    compared, found = 0, {}
    by_file = sorted(map(unpack, pieces), key=lambda piece: piece[0])
    for _, of_split in itertools.groupby(by_file, key=lambda piece: piece[1]):
        seen: set[bytes] = set()
        for number, _, ids in of_split:
            compared += len(ids)
            if (repeats := find_repeats(ids, seen)).total:
                found[number] = repeats
    yield 0, pack((None, compared, found))


def _judge(group: _Group, job: VerifyJob) -> Iterator[Piece]:
    reports: dict[int, FileReport] = {}
    repeats: defaultdict[int, list[Repeats]] = defaultdict(list)
    uncompared = 0
    for number, id_count, content in map(unpack, group[1]):
        if number is None:  # It is a partition's.
            uncompared -= id_count
            for file, own in content.items():
                repeats[file].append(own)
        else:
            uncompared += id_count
            reports[number] = content
    if uncompared or len(reports) != job.most_tasks:
        raise TransientError("The runner lost or repeated part of the work. Run the same command again.")
    for number, found in repeats.items():
        add_repeats(reports[number], found)
    result = Verification()
    for files, (start, end) in zip(job.work.read_file_sets(), itertools.pairwise(job.starts), strict=True):
        files.conclude(map(reports.pop, range(start, end)), result)
    job.work.write_outcome(result.to_json())
    if not (result.ok or job.options.runs_locally):
        yield 0, pack(f"Failed: {counted(result.fault_count, 'fault')}. The first: {result.faults[0]}.")


def _fail_job(group: _Group, job: VerifyJob) -> Iterator[Piece]:
    raise DataError(unpack(next(iter(group[1]))))
