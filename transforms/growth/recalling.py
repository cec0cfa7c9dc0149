"""Gives each image of the source its places in the earlier dataset, and says what has moved or gone."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np
from numpy.typing import NDArray

from shardsmith.errors import UsageError
from shardsmith.storage import FileRef
from transforms.config.settings import ImageSettings
from transforms.growth import recognising
from transforms.growth.known import Known
from transforms.growth.recognising import Pair
from transforms.model import growth
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.growth import NO_SHARD, Place
from transforms.model.ledger import Ledger
from transforms.model.packed import PackedBatch, PackedExample
from transforms.sharding.batches import in_splits
from transforms.writing.image_reads import reading_images

_NAMES_SHOWN = 5


@dataclass
class Changes:
    """What one partition cannot settle alone: all but the images that are where they were."""

    new: list[PackedExample] = field(default_factory=list)
    gone: list[Known] = field(default_factory=list)
    moved: list[Pair] = field(default_factory=list)
    # By split, every image/source_id of the earlier dataset.
    ids: dict[str, NDArray[np.int64]] = field(default_factory=dict)


@dataclass(frozen=True)
class Recall:
    """The rules of recalling, with their settings."""

    images: ImageSettings
    # With --split, a known image keeps the splits that it has. Otherwise the source says.
    draws_splits: bool

    def by_name(self, examples: list[PackedExample], earlier: list[Known]) -> tuple[list[PackedExample], Changes]:
        """Of the images of some names, those that are where they were, with their places, and the changes."""
        _require_distinct(examples)
        found = recognising.by_file_name(examples, earlier, self._hashes)
        ids: defaultdict[str, list[int]] = defaultdict(list)
        for place in (place for known in earlier for place in known.places):
            ids[place.split] += place.ids.values()
        changes = Changes(found.new, found.gone, [], {split: np.array(ids[split], np.int64) for split in ids})
        return self._staying(found.pairs, changes.moved), changes

    def settle(self, parts: Sequence[Changes]) -> PackedBatch:
        """The images of all partitions' changes. Renamed files get their places, and moved ones keep their ids."""
        new = sorted((example for part in parts for example in part.new), key=lambda example: example.key)
        renamed = recognising.by_bytes(new, [known for part in parts for known in part.gone], self._hashes)
        taken = _TakenIds([part.ids for part in parts])
        moved = [pair for part in parts for pair in part.moved]
        batch = PackedBatch(renamed.new + self._staying(renamed.pairs, moved), _account(renamed, taken.highest))
        for example, known in sorted(moved, key=lambda pair: pair[0].key):
            batch.examples.append(example._replace(places=_moved(example, known, taken, batch.ledger)))
        return batch

    def _staying(self, pairs: list[Pair], moved: list[Pair]) -> list[PackedExample]:
        """The images that keep their splits, with their places. The others are added to `moved`."""
        staying = []
        for example, known in pairs:
            if (splits := known.splits) == example.splits or self.draws_splits:
                staying.append(PackedExample(*in_splits(example, splits)[:-1], known.places))
            else:
                moved.append((example, known))
        return staying

    def _hashes(self, examples: Sequence[PackedExample]) -> list[str]:
        files, hashes = [cast(FileRef, example.unpacked().image) for example in examples], []
        with reading_images(files, self.images) as read:
            for example, file in zip(examples, files, strict=True):
                try:
                    hashes.append(hashlib.sha256(read(example.path, file)).hexdigest())
                except Rejected:  # Its writer reports it.
                    hashes.append("")
        return hashes


class _TakenIds:
    """The ids that each split has given out, also to images that are gone."""

    def __init__(self, parts: list[dict[str, NDArray[np.int64]]]) -> None:
        self._earlier = {
            split: np.sort(np.concatenate([part[split] for part in parts if split in part]))
            for split in {split for part in parts for split in part}
        }
        self._brought: defaultdict[str, set[int]] = defaultdict(set)
        self.highest = max((int(ids[-1]) for ids in self._earlier.values() if len(ids)), default=0)

    def take(self, split: str, number: int) -> bool:
        """Takes an id in a split. False if it was taken."""
        earlier = self._earlier.get(split, np.array([], np.int64))
        if number in self._brought[split] or number in earlier[earlier.searchsorted(number) :][:1]:
            return False
        self._brought[split].add(number)
        return True


def _moved(example: PackedExample, known: Known, taken: _TakenIds, ledger: Ledger) -> tuple[Place, ...]:
    """The places of an image that the source has put into other splits."""
    places, ids = {place.split: place for place in known.places}, known.places[0].ids
    seen = f"was in {' and '.join(known.splits)}, and the source now has it in {' and '.join(example.splits)}"
    for split in (split for split in example.splits if split not in places):
        kept = {offset: number for offset, number in ids.items() if taken.take(split, number)}
        places[split] = Place(split, NO_SHARD, 0, kept)
        if lost := sorted(set(ids.values()) - set(kept.values())):
            seen += f". It gets a new image/source_id, as {split} has given out {lost[0]}"
    ledger.counts[growth.MOVED]["images"] += 1
    ledger.findings.append(Finding(Code.MOVED_IMAGE, example.path, seen))
    return tuple(places[split] for split in example.splits)


def _account(left: recognising.Recognition, highest_id: int) -> Ledger:
    ledger = Ledger()
    ledger.counts[growth.HIGHEST_IDS][str(highest_id)] = 1
    ledger.counts[growth.REMOVED]["images"] = len(left.gone)
    ledger.counts[growth.REMOVED_NAMES].update(heapq.nsmallest(_NAMES_SHOWN, (known.name for known in left.gone)))
    retired = {number for known in left.gone for place in known.places for number in place.ids.values()}
    ledger.counts[growth.REUSED_IDS]["images"] = sum(example.image_id in retired for example in left.new)
    return ledger


def _require_distinct(examples: Iterable[PackedExample]) -> None:
    seen = set()
    for example in examples:
        if example.key in seen:
            raise UsageError(
                f"{example.path}: a step made two examples of it that are both called {example.name!r}, and "
                "--incremental tells examples by their names. Give each its own."
            )
        seen.add(example.key)
