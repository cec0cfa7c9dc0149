"""Assigns each example to its shard, and to its position there."""

import hashlib
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator

from shardsmith.hashing import seeded_hash
from shardsmith.storage import FileRef
from transforms.kinds.kind import Kind
from transforms.model.examples import Example
from transforms.model.growth import NO_SHARD, Place
from transforms.model.ledger import Ledger
from transforms.model.plan import Plan, Shard
from transforms.model.roots import Roots
from transforms.sharding import sampling
from transforms.workdir.packing import pickle_by_value

# The hash that gives an example its shard and its position, its path, its splits, the example itself and its places.
# The example is pickled once, here, as unpacking it for each shuffle would cost more than the shuffle.
PackedExample = tuple[int, str, tuple[str, ...], bytes, tuple[Place, ...]]


def name_hash(example: Example, seed: int) -> int:
    return seeded_hash(b"shard", seed, example.name)


def located(example: Example, roots: Roots) -> FileRef:
    """Where an example's image lies. One that a step of the user's own built may have only its path."""
    if example.image is None or example.image.version != example.stamp:
        return FileRef(roots.locate(example.path), example.stamp)
    return example.image


def pack_example(example: Example, roots: Roots, seed: int, places: tuple[Place, ...] = ()) -> PackedExample:
    """Pickles an example for the shuffles, beside what decides its shard and its position."""
    if (image := located(example, roots)) is not example.image:
        example = example._replace(image=image)
    return name_hash(example, seed), example.path, example.splits, pickle_by_value(example), places


def sampled(packed: Iterable[PackedExample], plan: Plan, kind: Kind, ledger: Ledger) -> Iterator[PackedExample]:
    """The examples that --limit takes, each with only the splits that take it. The rest are counted as skipped."""
    for entry in packed:
        rank, path, splits, pickled, places = entry
        if (taking := sampling.splits_that_take((rank, path), splits, plan.last_ranks)) == splits:
            yield entry
        elif taking:
            yield rank, path, taking, pickle_by_value(pickle.loads(pickled)._replace(splits=taking)), places
        else:
            ledger.count("skipped", 1, kind.count_boxes(pickle.loads(pickled).label))
            ledger.counts[sampling.LEFT_OUT]["images"] += 1


def by_shard(packed: Iterable[PackedExample], plan: Plan) -> dict[tuple[str, int], list[PackedExample]]:
    """Groups examples by split and shard number. One that is in several splits goes to a shard of each."""
    shards = defaultdict(list)
    open_shards = {split: plan.open_shards(split) for split in plan.shard_counts}
    for entry in packed:
        for split in entry[2]:
            if entry[4] and plan.extension(split) and (place := _place_in(split, entry)).shard != NO_SHARD:
                shards[split, place.shard].append(entry)
            else:
                shards[split, open_shards[split][entry[0] % len(open_shards[split])]].append(entry)
    return shards


def filled(shard: Shard, packed: Iterable[PackedExample], plan: Plan) -> Shard:
    """The shard with its examples. Those that it has already keep their order, and the others follow, shuffled."""
    entries, known_ids = sorted(packed), []
    if plan.growth:
        placed = [(_place_in(shard.split, entry), entry) for entry in entries]
        if plan.extension(shard.split):
            placed.sort(key=lambda pair: (pair[0].shard == NO_SHARD, pair[0].position))
        entries, known_ids = [entry for _, entry in placed], [place.ids for place, _ in placed]
    pickles = [entry[3] for entry in entries]
    digest = hashlib.sha256(b"".join(pickles)).hexdigest()
    return shard._replace(examples=list(map(pickle.loads, pickles)), digest=digest, known_ids=known_ids)


def count_boxes(packed: Iterable[PackedExample], kind: Kind) -> int:
    return sum(kind.count_boxes(pickle.loads(entry[3]).label) for entry in packed)


def _place_in(split: str, entry: PackedExample) -> Place:
    for place in entry[4]:
        if place.split == split:
            return place
    return Place(split, NO_SHARD, 0, {})
