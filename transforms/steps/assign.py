"""The third step: makes the plan, and brings the examples of each shard together."""

from collections.abc import Iterable, Iterator

import apache_beam as beam

from transforms.job import Job
from transforms.mapping import check_batch
from transforms.model.examples import Batch
from transforms.model.packed import PackedBatch, PackedExample
from transforms.model.plan import Assignment, Shard
from transforms.sharding import assigning, planning
from transforms.sharding.batches import pack_batch, unpack_batch
from transforms.steps.primitives import PCollection, Piece, apply, partition_of, shuffle
from transforms.steps.recall import RecallImages
from transforms.workdir import paired
from transforms.workdir.packing import pack, unpack

# The keys of ledgers, which travel beside the shards.
_LEDGER = -1


class AssignShards(beam.PTransform):
    """Numbers the classes and assigns the examples of each `Batch` to shards. Gives each `Assignment`."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, batches: PCollection) -> PCollection:
        job = self._job
        batches |= apply(_pack, job, PackedBatch)
        if job.grows:
            batches |= RecallImages(job)
        if job.settles_splits:
            from transforms.steps.split import SettleSplits  # A plain run should not pay for the import.

            batches = batches | apply(_unpack, job, Batch) | SettleSplits(job) | apply(_pack_again, job, PackedBatch)
        plan = shuffle("Surveys", batches | apply(_survey, job, Piece)) | apply(_plan, job, Assignment)
        # The examples wait in partitions for a copy of the plan, because side inputs fail on some runners.
        waiting = shuffle(
            "WithPlan", batches | apply(_key_by_partition, job, Piece), plan | apply(_copy_to_partitions, job, Piece)
        )
        by_shard = shuffle("ByShard", waiting | apply(_key_by_shard, job, Piece))
        return by_shard | apply(_assign, job, Assignment)


def _pack(batch: Batch, job: Job) -> Iterator[PackedBatch]:
    (packed,) = _pack_again(check_batch(batch, job.kind) if job.may_have_own_steps else batch, job)
    if job.saves_pairs and not job.grows:
        paired.save_batch(job.work, packed, job.source.notes)
    yield packed


def _unpack(batch: PackedBatch, job: Job) -> Iterator[Batch]:
    yield unpack_batch(batch)


def _pack_again(batch: Batch, job: Job) -> Iterator[PackedBatch]:
    yield pack_batch(batch, job.kind, job.source.roots, job.settings.shards.seed)


def _survey(batch: PackedBatch, job: Job) -> Iterator[Piece]:
    yield 0, pack(planning.survey(batch, job.settings.shards))


def _plan(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Assignment]:
    total = planning.merge_surveys(map(unpack, group[1]), job.settings.shards)
    earlier = job.work.read_earlier().manifest if job.grows else None
    plan, ledger = planning.make_plan(
        total, job.kind, job.label_map, job.settings.shards, only_checks=not job.writes_shards, earlier=earlier
    )
    yield Assignment(plan, ledger=ledger)


def _key_by_partition(batch: PackedBatch, job: Job) -> Iterator[Piece]:
    yield partition_of(batch.examples[0].path if batch.examples else "", job), pack(batch)


def _copy_to_partitions(planned: Assignment, job: Job) -> Iterator[Piece]:
    return ((partition, pack(planned)) for partition in range(job.partitions))


def _key_by_shard(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    """Sends a partition's examples to their shards, or counts them as skipped if the run has failed already."""
    partition, (planned, batches) = group[0], _assignment_and_rest(group[1])
    plan = planned.plan
    assert plan is not None
    passed_on = planned if partition == 0 else Assignment()
    packed: list[PackedExample] = []
    for batch in batches:
        packed += batch.examples
        passed_on.ledger.merge(batch.ledger)
    if plan.goes_on:
        if plan.last_ranks:
            packed = list(assigning.sampled(packed, plan, job.kind, passed_on.ledger))
        first_key = 0
        assigned = assigning.by_shard(packed, plan)
        for split, count in plan.shard_counts.items():
            # Each shard gets the plan once, also one with no example.
            for number in range((partition - first_key) % job.partitions, count, job.partitions):
                yield first_key + number, pack(Assignment(plan, Shard(split, number, [])))
            for (name, number), own in assigned.items():
                if name == split:
                    yield first_key + number, pack(PackedBatch(own))
            first_key += count
    else:
        passed_on.ledger.count("skipped", len(packed), assigning.count_boxes(packed, job.kind))
    yield _LEDGER - partition, pack(passed_on)


def _assign(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Assignment]:
    assignment, assigned = _assignment_and_rest(group[1])
    if assignment.shard and assignment.plan:
        examples = (example for batch in assigned for example in batch.examples)
        assignment.shard = assigning.filled(assignment.shard, examples, assignment.plan)
    yield assignment


def _assignment_and_rest(pieces: Iterable[bytes]) -> tuple[Assignment, list[PackedBatch]]:
    assignment, *rest = sorted(map(unpack, pieces), key=lambda part: not isinstance(part, Assignment))
    return assignment, rest
