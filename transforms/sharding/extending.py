"""Plans how the shards of an earlier dataset take in new images, and which ids those get."""

import dataclasses
from collections.abc import Iterator

from shardsmith.containers.container import named_count
from shardsmith.dataset.manifest import TILED, Manifest, SplitEntry
from shardsmith.errors import UsageError
from shardsmith.statistics import Statistics
from shardsmith.text import counted
from transforms.config.settings import ShardSettings
from transforms.model import growth
from transforms.model.findings import Code, Finding
from transforms.model.growth import NO_SHARD, Extension, Growth, Place
from transforms.model.packed import PackedExample
from transforms.sharding.sizes import shard_count

# Among a survey's counts, by split: the images that need a shard and their bytes, and known ones with another id.
_NEW, _NEW_BYTES, _OTHER_IDS = "new examples", "new bytes", "other ids"
_SPARE_SHARDS = 4


def survey(example: PackedExample, counts: Statistics) -> None:
    """Counts what `plan_growth` and `keeps_source_ids` must know of an example."""
    for place in example.places or [Place(split, NO_SHARD, 0, {}) for split in example.splits]:
        if place.shard == NO_SHARD:
            counts[_NEW][place.split] += 1
            counts[_NEW_BYTES][place.split] += example.size
        if place.ids and example.image_id is not None and place.ids.get("") != example.image_id:
            counts[_OTHER_IDS][place.split] += 1


def keeps_source_ids(split: str, counts: Statistics) -> bool:
    """Whether the source's own image ids are the dataset's, so that new images can have theirs too."""
    return not counts[_OTHER_IDS][split] and not counts[growth.REUSED_IDS].total()


def refuse_lost_splits(earlier: Manifest, counts: Statistics) -> None:
    """Raises `UsageError` if splits that --split may have drawn would all become one, as it was left out."""
    were_drawn = earlier.options is None or "split" in earlier.options
    if were_drawn and counts[growth.MOVED].total() and len(counts["examples"]) == 1:
        raise UsageError(
            f"The dataset has the splits {', '.join(earlier.splits)}, and the source puts every image in "
            f"{min(counts['examples'])}. Pass --split for the new images, or leave out --incremental to start anew."
        )


def plan_growth(
    earlier: Manifest, counts: Statistics, shard_counts: dict[str, int], shards: ShardSettings, *, has_tiles: bool
) -> tuple[Growth, dict[str, int]]:
    """Chooses the shards that new images go to. Also gives `shard_counts` with those of the splits that stay."""
    highest_id = max([earlier.highest_source_id, *map(int, counts[growth.HIGHEST_IDS])])
    extensions, grown = {}, dict(shard_counts)
    for split in () if shards.force else (split for split in shard_counts if split in earlier.splits):
        entry = earlier.splits[split]
        opened = _open_shards(entry, counts[_NEW][split], counts[_NEW_BYTES][split], shards)
        extensions[split] = Extension(named_count(entry.shards), opened)
        grown[split] = max(len(entry.shards), max(opened, default=0) + 1)
    return Growth(highest_id, extensions, has_tiles), grown


def many_small_shards(split: str, count: int, examples: int, size: int, shards: ShardSettings) -> Iterator[Finding]:
    if count >= 2 * (needed := shard_count(examples, size, shards)) + _SPARE_SHARDS:
        seen = f"{split} has {counted(count, 'shard')}, where {needed:,} would hold its {counted(examples, 'example')}"
        yield Finding(Code.MANY_SMALL_SHARDS, "", seen)


def _open_shards(split: SplitEntry, examples: int, size: int, shards: ShardSettings) -> tuple[int, ...]:
    """The last shard if it is under half full and can take all new images, or else empty and new ones."""
    if not examples:
        return ()
    # --shards is the count of a whole writing. Those shards are of one size, and additions leave them so.
    by_size = dataclasses.replace(shards, count=None)
    last, count = split.shards[-1], len(split.shards)
    images = last.examples * split.statistics.get(TILED, {}).get("images", split.examples) // split.examples
    is_small = shard_count(max(2, 2 * images), 2 * last.bytes, by_size) == 1 and count > (shards.count or 0)
    if is_small and shard_count(images + examples, last.bytes + size, by_size) == 1:
        return (count - 1,)
    needed = shard_count(examples, size, by_size)
    empty = [number for number, shard in enumerate(split.shards) if not shard.examples]
    return (*empty, *range(count, count + needed))[:needed]
