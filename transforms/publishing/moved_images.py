"""Compares the images of a run with those of the dataset that it replaces, and finds those that change their split."""

import contextlib
import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from shardsmith import storage
from shardsmith.containers.container import ShardEntry
from shardsmith.dataset.catalog import Row, parse_part, read_part, rows_in_records
from shardsmith.dataset.image_matching import Matching, Pair, images_in, match
from shardsmith.dataset.manifest import Manifest
from shardsmith.dataset.shards import Shard
from shardsmith.errors import ShardsmithError
from transforms.model.receipts import WrittenShard
from transforms.writing import saved_shards
from transforms.writing.destination import Destination

# One task holds them, and only for a warning, so of more examples it takes a sample.
_MOST_EXAMPLES = 200_000
# Of earlier shards that must be read for lack of a catalogue.
_MOST_BYTES = 5_000_000_000
_SHARDS_AT_ONCE = 16

_SplitShard = tuple[str, ShardEntry]


class Moves(NamedTuple):
    """The images that left one split and entered another."""

    pairs: list[Pair]
    # False if only a part of the images could be compared.
    are_all: bool = True


def find_moves(
    earlier: Manifest, manifest: Manifest, named: dict[str, WrittenShard], destination: Destination
) -> Moves:
    """Compares the shards that differ. Those of the earlier dataset may be damaged, or gone by now."""
    gone, new = _only_in(earlier, manifest), _only_in(manifest, earlier)
    if not gone or not new or len({split for split, _ in gone + new}) == 1:
        return Moves([])
    assert destination.output is not None
    matching, is_whole = match_differing(earlier, destination.output, manifest, named, destination)
    return Moves(list(filter(is_move, matching.pairs)), is_whole)


def match_differing(
    earlier: Manifest, folder: str, manifest: Manifest, named: dict[str, WrittenShard], destination: Destination
) -> tuple[Matching, bool]:
    """Matches the images of the shards that differ, and says whether those were all. `folder` holds `earlier`."""
    gone, new = _only_in(earlier, manifest), _only_in(manifest, earlier)
    step = math.ceil(max(1, *(sum(entry.examples for _, entry in own) for own in (gone, new))) / _MOST_EXAMPLES)
    unread, budget = [], _MOST_BYTES

    def earlier_rows(entry: ShardEntry) -> list[Row]:
        nonlocal budget
        shard = Shard(folder, entry, earlier.container)
        with contextlib.suppress(ShardsmithError, OSError):
            return read_part(shard)
        with contextlib.suppress(ShardsmithError, OSError):
            if budget > 0:
                budget -= entry.bytes
                return rows_in_records(shard, earlier)
        unread.append(entry)
        return []

    def new_rows(entry: ShardEntry) -> list[Row]:
        saved = saved_shards.load(destination, named[entry.path].fingerprint)
        if saved and saved.digest == entry.digest:
            return parse_part(saved.catalog.encode(), entry)
        unread.append(entry)
        return []

    before, after = (
        images_in(_sampled(folder, shards, read, step)) for shards, read in ((gone, earlier_rows), (new, new_rows))
    )
    return match(before, after), step == 1 and not unread


def _only_in(manifest: Manifest, other: Manifest) -> list[_SplitShard]:
    """The shards whose records are not those of a shard of the same split in `other`. The splits take turns."""
    same = {(split, entry.digest) for split, own in other.splits.items() for entry in own.shards}
    own = [
        (number, split, entry)
        for split, listed in manifest.splits.items()
        for number, entry in enumerate(listed.shards)
        if entry.examples and (split, entry.digest) not in same
    ]
    return [(split, entry) for _, split, entry in sorted(own, key=lambda shard: shard[0])]


def _sampled(
    output: str, shards: Sequence[_SplitShard], read: Callable[[ShardEntry], list[Row]], step: int
) -> Iterator[tuple[str, list[Row]]]:
    """The split of each shard, and the rows of one in `step` of its images, whatever their folders."""
    for start in range(0, len(shards), _SHARDS_AT_ONCE):
        splits, entries = zip(*shards[start : start + _SHARDS_AT_ONCE], strict=True)
        for split, rows in zip(splits, storage.each(output, read, entries), strict=True):
            yield (
                split,
                [row for row in rows if step == 1 or not zlib.crc32(row.image.rpartition("/")[2].encode()) % step],
            )


def is_move(pair: Pair) -> bool:
    old, new = pair.old.splits, pair.new.splits
    return old != new and bool(set(old) - set(new) and set(new) - set(old))
