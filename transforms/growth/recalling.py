"""Gives each image of the source its places in the earlier dataset, and says what has moved or gone."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from shardsmith.errors import UsageError
from transforms.config.settings import ImageSettings
from transforms.growth import recognising
from transforms.growth.known import Arrival, Known
from transforms.model import growth
from transforms.model.examples import Batch
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.growth import NO_SHARD, Place
from transforms.model.ledger import Ledger
from transforms.writing.image_reads import reading_images

_NAMES_SHOWN = 5

# For each partition of waiting examples, a part of their `Batch.places`.
Answers = defaultdict[int, dict[tuple[str, str], tuple[Place, ...]]]


@dataclass
class Changes:
    """What one partition cannot settle alone: all but the images that are where they were."""

    new: list[Arrival] = field(default_factory=list)
    gone: list[Known] = field(default_factory=list)
    moved: list[tuple[Arrival, Known]] = field(default_factory=list)
    # By split, every image/source_id of the earlier dataset.
    ids: dict[str, NDArray[np.int64]] = field(default_factory=dict)


@dataclass(frozen=True)
class Recall:
    """The rules of recalling, with their settings."""

    images: ImageSettings
    # With --split, a known image keeps the splits that it has. Otherwise the source says.
    draws_splits: bool

    def by_name(self, arrivals: list[Arrival], earlier: list[Known]) -> tuple[Answers, Changes]:
        """Settles the images of some names that are where they were."""
        _require_distinct(arrivals)
        found = recognising.by_file_name(arrivals, earlier, self._hashes)
        ids: defaultdict[str, list[int]] = defaultdict(list)
        for place in (place for known in earlier for place in known.places):
            ids[place.split] += place.ids.values()
        changes = Changes(found.new, found.gone, [], {split: np.array(ids[split], np.int64) for split in ids})
        answers: Answers = defaultdict(dict)
        for arrival, known in found.pairs:
            if self.draws_splits or arrival.splits == known.splits:
                answers[arrival.waits_in][arrival.key] = known.places
            else:
                changes.moved.append((arrival, known))
        return answers, changes

    def settle(self, parts: Sequence[Changes]) -> tuple[Answers, Ledger]:
        """Settles the changes of all partitions: finds renamed files, and lets moved images take their ids along."""
        new = sorted((arrival for part in parts for arrival in part.new), key=lambda arrival: arrival.key)
        renamed = recognising.by_bytes(new, [known for part in parts for known in part.gone], self._hashes)
        taken = _TakenIds([part.ids for part in parts])
        ledger = _account(renamed, taken.highest)
        answers: Answers = defaultdict(dict)
        pairs = [*renamed.pairs, *(pair for part in parts for pair in part.moved)]
        for arrival, known in sorted(pairs, key=lambda pair: pair[0].key):
            stays = self.draws_splits or arrival.splits == known.splits
            answers[arrival.waits_in][arrival.key] = known.places if stays else _moved(arrival, known, taken, ledger)
        return answers, ledger

    def keep_places(self, batch: Batch, answers: dict[tuple[str, str], tuple[Place, ...]]) -> Batch:
        """The batch with the places of its known images, and each of those in the splits that it is to keep."""
        for at, example in enumerate(batch.examples):
            if places := answers.get(key := (example.path, example.name)):
                batch.places[key] = places
                if self.draws_splits and (splits := tuple(place.split for place in places)) != example.splits:
                    batch.examples[at] = example._replace(splits=splits)
        return batch

    def _hashes(self, arrivals: Sequence[Arrival]) -> list[str]:
        hashes = []
        with reading_images((arrival.file for arrival in arrivals), self.images) as read:
            for arrival in arrivals:
                try:
                    hashes.append(hashlib.sha256(read(arrival.path, arrival.file)).hexdigest())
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


def _moved(arrival: Arrival, known: Known, taken: _TakenIds, ledger: Ledger) -> tuple[Place, ...]:
    """The places of an image that the source has put into other splits."""
    places, ids = {place.split: place for place in known.places}, known.places[0].ids
    seen = f"was in {' and '.join(known.splits)}, and the source now has it in {' and '.join(arrival.splits)}"
    for split in (split for split in arrival.splits if split not in places):
        kept = {offset: number for offset, number in ids.items() if taken.take(split, number)}
        places[split] = Place(split, NO_SHARD, 0, kept)
        if lost := sorted(set(ids.values()) - set(kept.values())):
            seen += f". It gets a new image/source_id, as {split} has given out {lost[0]}"
    ledger.findings.append(Finding(Code.MOVED_IMAGE, arrival.path, seen))
    return tuple(places[split] for split in arrival.splits)


def _account(left: recognising.Recognition, highest_id: int) -> Ledger:
    ledger = Ledger()
    ledger.counts[growth.HIGHEST_IDS][str(highest_id)] = 1
    ledger.counts[growth.REMOVED]["images"] = len(left.gone)
    ledger.counts[growth.REMOVED_NAMES].update(heapq.nsmallest(_NAMES_SHOWN, (known.name for known in left.gone)))
    retired = {number for known in left.gone for place in known.places for number in place.ids.values()}
    ledger.counts[growth.REUSED_IDS]["images"] = sum(arrival.image_id in retired for arrival in left.new)
    return ledger


def _require_distinct(arrivals: Iterable[Arrival]) -> None:
    seen = set()
    for arrival in arrivals:
        if arrival.key in seen:
            raise UsageError(
                f"{arrival.path}: a step made two examples of it that are both called {arrival.name!r}, and "
                "--incremental tells examples by their names. Give each its own."
            )
        seen.add(arrival.key)
