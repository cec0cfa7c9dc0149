"""Assigns each example to its shard, and to its position there."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

from transforms.kinds.kind import Kind
from transforms.model.growth import NO_SHARD, Place
from transforms.model.ledger import Ledger
from transforms.model.packed import PackedExample, PickledExamples
from transforms.model.plan import Plan, Shard
from transforms.sharding import sampling
from transforms.sharding.batches import in_splits


def sampled(packed: Iterable[PackedExample], plan: Plan, kind: Kind, ledger: Ledger) -> Iterator[PackedExample]:
    """The examples that --limit takes, each with only the splits that take it. The rest are counted as skipped."""
    for entry in packed:
        if taking := sampling.splits_that_take((entry.name_hash, entry.path), entry.splits, plan.last_ranks):
            yield in_splits(entry, taking)
        else:
            ledger.count("skipped", 1, count_boxes([entry], kind))
            ledger.counts[sampling.LEFT_OUT]["images"] += 1


def by_shard(packed: Iterable[PackedExample], plan: Plan) -> dict[tuple[str, int], list[PackedExample]]:
    """Groups examples by split and shard number. One that is in several splits goes to a shard of each."""
    shards = defaultdict(list)
    open_shards = {split: plan.open_shards(split) for split in plan.shard_counts}
    kept = {split for split in plan.shard_counts if plan.extension(split)}
    for entry in packed:
        for split in entry.splits:
            if split not in kept or (number := _place_in(split, entry).shard) == NO_SHARD:
                number = open_shards[split][entry.name_hash % len(open_shards[split])]
            shards[split, number].append(entry)
    return shards


def filled(shard: Shard, packed: Iterable[PackedExample], plan: Plan) -> Shard:
    """The shard with its examples. Those that it has already keep their order, and the others follow, shuffled."""
    entries, known_ids = sorted(packed), []
    if plan.growth:
        placed = [(_place_in(shard.split, entry), entry) for entry in entries]
        if plan.extension(shard.split):
            placed.sort(key=lambda pair: (pair[0].shard == NO_SHARD, pair[0].position))
        entries, known_ids = [entry for _, entry in placed], [place.ids for place, _ in placed]
    pickles = [entry.pickled for entry in entries]
    digest = hashlib.sha256(b"".join(pickles)).hexdigest()
    return shard._replace(examples=PickledExamples(pickles), digest=digest, known_ids=known_ids)


def count_boxes(packed: Iterable[PackedExample], kind: Kind) -> int:
    return sum(kind.count_boxes(entry.unpacked().label) for entry in packed)


def _place_in(split: str, entry: PackedExample) -> Place:
    for place in entry.places:
        if place.split == split:
            return place
    return Place(split, NO_SHARD, 0, {})
