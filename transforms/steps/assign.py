"""The third step: makes the plan, and brings the examples of each shard together."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from transforms.job import Job
from transforms.mapping import check_batch
from transforms.model.examples import Batch
from transforms.model.ledger import Ledger
from transforms.model.packed import PackedBatch, PackedExample, as_packed_example
from transforms.model.plan import Assignment, Shard
from transforms.sharding import assigning, planning
from transforms.sharding.batches import pack_batch, unpack_batch
from transforms.sharding.sizes import shard_count
from transforms.steps.primitives import PCollection, Piece, apply, partition_of, shuffle
from transforms.steps.recall import RecallImages
from transforms.steps.routes import Route, deliver
from transforms.workdir import paired
from transforms.workdir.packing import pack, unpack

# The keys of ledgers, which travel beside the shards.
_LEDGER = -1
# More surveys than this are added up in two rounds.
_MOST_SURVEYS = 256


@dataclasses.dataclass
class _Planned:
    """An `Assignment` on its way. It names the plan's file, as the plan may hold many thousand classes."""

    plan_file: str = ""
    shard: Shard | None = None
    ledger: Ledger = dataclasses.field(default_factory=Ledger)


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
        surveys = batches | apply(_survey, job, Piece)
        if _survey_groups(job) > 1:
            surveys = shuffle("SomeSurveys", surveys) | apply(_add_surveys, job, Piece)
        plans = shuffle("Surveys", surveys) | apply(_plan, job, Piece)
        # The examples wait in partitions for word of the plan, because side inputs fail on some runners.
        waiting = shuffle("WithPlan", batches | apply(_key_by_partition, job, Piece), plans)
        by_shard = deliver("ByShard", _route(job), job, waiting | apply(_key_by_shard, job, Piece))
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


def _survey_groups(job: Job) -> int:
    return 1 if job.partitions <= _MOST_SURVEYS else math.isqrt(job.partitions)


def _partition_of_batch(batch: PackedBatch, job: Job) -> int:
    return partition_of(batch.examples[0].path if batch.examples else "", job)


def _survey(batch: PackedBatch, job: Job) -> Iterator[Piece]:
    yield _partition_of_batch(batch, job) % _survey_groups(job), pack(planning.survey(batch, job.settings.shards))


def _add_surveys(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    yield 0, pack(planning.merge_surveys(map(unpack, group[1]), job.settings.shards))


def _plan(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    """Makes the plan, and tells each partition. Its findings go to the first."""
    total = planning.merge_surveys(map(unpack, group[1]), job.settings.shards)
    earlier = job.work.read_earlier().manifest if job.grows else None
    plan, ledger = planning.make_plan(
        total, job.kind, job.label_map, job.settings.shards, only_checks=not job.writes_shards, earlier=earlier
    )
    plan_file = job.work.write_plan(plan)
    yield 0, pack(_Planned(plan_file, ledger=ledger))
    word = pack(_Planned(plan_file))
    yield from ((partition, word) for partition in range(1, job.partitions))


def _key_by_partition(batch: PackedBatch, job: Job) -> Iterator[Piece]:
    yield _partition_of_batch(batch, job), pack(batch)


def _route(job: Job) -> Route:
    shards = shard_count(job.images, job.estimated_bytes, job.settings.shards)
    return Route(job.images, shards, job.images // job.partitions)


def _key_by_shard(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    """Sends a partition's examples to their shards, or counts them as skipped if the run has failed already."""
    partition, (planned, batches) = group[0], _planned_and_rest(group[1])
    plan = job.work.read_plan(planned.plan_file)
    passed_on = planned if partition == 0 else _Planned()
    packed: list[PackedExample] = []
    for batch in batches:
        packed += batch.examples
        passed_on.ledger.merge(batch.ledger)
    if plan.goes_on:
        if plan.last_ranks:
            packed = list(assigning.sampled(packed, plan, job.kind, passed_on.ledger))
        first_keys, first_key = {}, 0
        for split, count in plan.shard_counts.items():
            # Each shard hears of the plan once, also one with no example.
            for number in range((partition - first_key) % job.partitions, count, job.partitions):
                yield first_key + number, pack(_Planned(planned.plan_file, Shard(split, number, [])))
            first_keys[split], first_key = first_key, first_key + count
        assigned = assigning.by_shard(packed, plan).items()
        # Plain tuples are pickled without a call to Python.
        yield from _route(job).pieces({first_keys[split] + at: list(map(tuple, own)) for (split, at), own in assigned})
    else:
        passed_on.ledger.count("skipped", len(packed), assigning.count_boxes(packed, job.kind))
    yield _LEDGER - partition, pack(passed_on)


def _assign(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Assignment]:
    planned, assigned = _planned_and_rest(group[1])
    plan, shard = job.work.read_plan(planned.plan_file) if planned.plan_file else None, planned.shard
    if shard and plan:
        shard = assigning.filled(shard, map(as_packed_example, itertools.chain.from_iterable(assigned)), plan)
    yield Assignment(plan, shard, planned.ledger)


def _planned_and_rest(pieces: Iterable[bytes]) -> tuple[_Planned, list[Any]]:
    planned, *rest = sorted(map(unpack, pieces), key=lambda part: not isinstance(part, _Planned))
    return planned, rest
