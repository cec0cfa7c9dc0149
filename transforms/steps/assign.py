from collections.abc import Iterable, Iterator

import apache_beam as beam

from transforms import planning
from transforms.elements import Assignment, Batch, Example, Ledger, Plan, Shard
from transforms.job import Job
from transforms.output.packing import pack, unpack
from transforms.steps.primitives import PCollection, Piece, apply, bucket_of, shuffle

# The keys of ledgers, which travel beside the shards.
_LEDGER = -1


class AssignShards(beam.PTransform):
    """Numbers the classes and deals each `Batch` out to shards. Gives each `Assignment`."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, batches: PCollection) -> PCollection:
        job = self._job
        plan = shuffle("Surveys", batches | apply(_survey, job, Piece)) | apply(_plan, job, Assignment)
        # The examples wait in buckets for a copy of the plan, because side inputs fail on some runners.
        waiting = shuffle("WithPlan", batches | apply(_wait, job, Piece), plan | apply(_copy_to_buckets, job, Piece))
        by_shard = shuffle("ByShard", waiting | apply(_deal, job, Piece))
        return by_shard | apply(_assign, job, Assignment)


def _survey(batch: Batch, job: Job) -> Iterator[Piece]:
    yield 0, pack(planning.survey(batch, job))


def _plan(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Assignment]:
    plan, ledger = planning.make_plan(planning.merge_surveys(map(unpack, group[1])), job)
    yield Assignment(plan, ledger=ledger)


def _wait(batch: Batch, job: Job) -> Iterator[Piece]:
    yield bucket_of(batch.examples[0].path if batch.examples else "", job), pack(batch)


def _copy_to_buckets(planned: Assignment, job: Job) -> Iterator[Piece]:
    return ((bucket, pack(planned)) for bucket in range(job.buckets))


def _deal(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    bucket, parts = group[0], [unpack(piece) for piece in group[1]]
    planned = next(part for part in parts if isinstance(part, Assignment))
    plan: Plan = planned.plan  # type: ignore[assignment]
    examples: list[Example] = []
    passed_on = planned if bucket == 0 else Assignment(ledger=Ledger())
    for batch in (part for part in parts if isinstance(part, Batch)):
        examples += batch.examples
        passed_on.ledger.merge(batch.ledger)
    if plan.goes_on:
        dealt = planning.deal(examples, plan, job.options.seed)
        for key, shard in enumerate(planning.all_shards(plan)):
            if key % job.buckets == bucket:  # Each shard gets the plan once, also one with no example.
                yield key, pack(Assignment(plan, Shard(*shard, [])))
            if shard in dealt:
                yield key, pack(dealt[shard])
    else:
        boxes = sum(len(job.kind.class_names(example.label)) for example in examples)
        passed_on.ledger.count("skipped", len(examples), boxes)
    yield _LEDGER - bucket, pack(passed_on)


def _assign(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Assignment]:
    parts = [unpack(piece) for piece in group[1]]
    assignment = next(part for part in parts if isinstance(part, Assignment))
    if assignment.shard:
        drawn = [pair for part in parts if isinstance(part, list) for pair in part]
        drawn.sort(key=lambda pair: (pair[0], pair[1].path))
        assignment.shard.examples.extend(example for _, example in drawn)
    yield assignment
