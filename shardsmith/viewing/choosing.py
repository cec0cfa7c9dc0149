"""Chooses the records to show: a seeded sample of all, or of those of a class."""

import difflib
import heapq
import itertools
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from shardsmith.errors import UsageError
from shardsmith.labels.kinds import KINDS
from shardsmith.text import counted
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.records import FirstRecords, StoredExample, fetch
from shardsmith.viewing.scene import Scene

# Loose files are sampled among this many of their first bytes.
_POOL_BYTES = 100_000_000
# A class that takes longer to come by is taken from the sample index.
_RECORDS_WORTH_READING = 500


def sample(
    dataset: Dataset, splits: list[str], count: int, seed: int, class_name: str | None, notes: list[str]
) -> list[StoredExample]:
    """A seeded sample of the splits, or of their examples of one class. Its shortcomings are added to `notes`."""
    chance = random.Random(seed)
    if dataset.manifest is None:
        return _sample_loose(dataset, splits, count, chance, class_name, notes)
    entries = dataset.manifest.splits
    if class_name is None:
        available = [entries[split].examples for split in splits]
    else:
        # Text datasets of the first release count only characters, which gives an upper limit.
        by_unit = f"{KINDS[dataset.manifest.kind].unit}_by_class"
        counters = [entries[split].statistics for split in splits]
        available = [c.get("images_by_class", c.get(by_unit, {})).get(class_name, 0) for c in counters]
    quotas = Counter(chance.sample(splits, min(count, sum(available)), counts=available)) if any(available) else {}
    chosen: list[StoredExample] = []
    for split, matches in zip(splits, available, strict=True):
        if not (quota := quotas.get(split, 0)):
            continue
        examples = entries[split].examples
        if class_name is not None and quota * examples / matches > _RECORDS_WORTH_READING:
            known = dataset.sample_index[split].classes.get(class_name, []) if dataset.sample_index else []
            if len(known) >= quota:
                chosen += fetch(dataset, split, sorted(chance.sample(known, quota)))
                continue
        if class_name is None and "tile" in dataset.manifest.parameters:  # A run of tiles would show one image.
            chosen += fetch(dataset, split, sorted(chance.sample(range(examples), quota)))
            continue
        # The records are shuffled, so a run of them is a fair sample.
        start = chance.randrange(examples)
        run = itertools.chain(fetch(dataset, split, range(start, examples)), fetch(dataset, split, range(start)))
        chosen += itertools.islice((stored for stored in run if _shows(stored, dataset, class_name)), quota)
    return chosen


def class_called(dataset: Dataset, given: str) -> str:
    """The name of the class that has this name, or else this id."""
    names, name = [entry.name for entry in dataset.classes], unicodedata.normalize("NFC", given)
    if not names or name in names:
        return name
    if re.fullmatch(r"[0-9]{1,18}", name) and int(name) in dataset.by_id:
        return dataset.by_id[int(name)].name
    alike = [other for other in names if other.lower() == name.lower()] or difflib.get_close_matches(name, names)
    cure = f"Did you mean {' or '.join(map(repr, alike))}?" if alike else "`shardsmith inspect` lists the classes."
    raise UsageError(f"{dataset.title}: has no class {given!r}. {cure}")


def _sample_loose(
    dataset: Dataset, splits: list[str], count: int, chance: random.Random, class_name: str | None, notes: list[str]
) -> list[StoredExample]:
    readings = [FirstRecords(dataset, split, _POOL_BYTES / len(splits)) for split in splits]

    def candidates() -> Iterator[tuple[float, int, StoredExample]]:
        found = 0
        for reading in readings:
            for stored in reading:
                if _shows(stored, dataset, class_name):
                    found += 1
                    yield chance.random(), found, stored
                if found < count:  # Read on, as other tools' files may be sorted by class.
                    reading.budget = max(reading.budget, 1)

    chosen = heapq.nsmallest(count, candidates())
    if any(reading.share_read < 1 for reading in readings):
        notes.append(f"The sample is from the first {counted(sum(reading.records for reading in readings), 'record')}.")
    return [stored for _, _, stored in sorted(chosen, key=lambda entry: entry[1])]


def _shows(stored: StoredExample, dataset: Dataset, class_name: str | None) -> bool:
    if class_name is None:
        return True
    labels = Scene(stored, dataset).overlay.labels
    return any(label.name == class_name or (not dataset.classes and str(label.id) == class_name) for label in labels)
