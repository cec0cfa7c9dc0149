"""Tells the runner what a run came to: its counts as metrics, and failed data as a failed job."""

import dataclasses
from collections.abc import Iterable, Iterator

import apache_beam as beam

from shardsmith.errors import TransientError
from transforms.job import Job
from transforms.model.summary import RunFailed, Summary
from transforms.steps.primitives import PCollection, Piece, apply, shuffle

_NAMESPACE = "shardsmith"


class RequirePassed(beam.PTransform):
    """Fails the runner's job, with the reason, if the data failed. It follows a pipeline's last step."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, verdicts: PCollection) -> PCollection:
        # After a shuffle, a runner retries only the task that raises, and keeps the metrics of the one before.
        failures = shuffle("Failures", verdicts | apply(_keep_failure, self._job, Piece))
        return failures | apply(_fail_job, self._job, bool)


def count(summary: Summary) -> None:
    """Adds a run's counts to Beam's counters. A runner without metrics ignores them."""
    counts = {
        "examples": sum(split.examples for split in summary.splits.values()),
        "shards": sum(split.shards for split in summary.splits.values()),
        **{f"images_{fate}": number for fate, number in dataclasses.asdict(summary.images).items()},
        **{f"boxes_{fate}": number for fate, number in dataclasses.asdict(summary.boxes).items()},
        **{f"{group.level}_{group.code.replace('-', '_')}": group.count for group in summary.findings},
    }
    for name, number in counts.items():
        beam.metrics.Metrics.counter(_NAMESPACE, name).inc(number)


def _keep_failure(has_passed: bool, job: Job) -> Iterator[Piece]:
    if not has_passed:
        yield 0, b""


def _fail_job(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[bool]:
    if outcome := job.work.read_outcome():
        raise RunFailed(Summary.from_json(outcome))
    raise TransientError(f"{job.work.path}: the data failed, and the run's summary is gone. Run it again.")
