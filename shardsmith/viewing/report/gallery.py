"""Chooses the report's pictures: a sample, the repaired examples and each class, within a budget of bytes."""

import bisect
import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from shardsmith.labels.kinds import NO_IMAGE
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.records import FirstRecords, StoredExample, fetch, has_index, shard_starts
from shardsmith.viewing.report.balance import ClassRow, both_ends
from shardsmith.viewing.report.thumbnails import Thumbnail, make_thumbnail
from shardsmith.viewing.scene import Scene
from shardsmith.viewing.survey import Survey

_SAMPLED, _REPAIRS_A_CODE = 12, 4
_MOST_CLASSES, _MOST_RAREST = 96, 24
# These keep a report to seconds: the records that are decoded, and what is unpacked of gzip shards to reach them.
_DECODED_BYTES, _UNPACKED_BYTES = 200_000_000, 600_000_000

_Entry = TypeVar("_Entry")


@dataclass
class _Slot:
    """A picture that the gallery asks for, and its thumbnail once that is drawn."""

    # A record that is at hand, or the split and number of one.
    source: StoredExample | tuple[str, int]
    focus: str | None = None
    note: str = ""
    thumbnail: Thumbnail | None = field(default=None, init=False)


@dataclass
class Group:
    """The pictures under one heading. `role` is "sample", "repair" or "class"."""

    role: str
    title: str
    slots: list[_Slot]
    row: ClassRow | None = None

    @property
    def thumbnails(self) -> list[Thumbnail]:
        return [slot.thumbnail for slot in self.slots if slot.thumbnail]


def make_gallery(dataset: Dataset, found: Survey, rows: list[ClassRow], budget: int) -> list[Group]:
    if found.kind is NO_IMAGE:
        return []
    sample, repairs, classes = _sample(dataset), _repairs(dataset), _classes(dataset, found, rows)
    # Each group gets its first picture before any gets a second, so that a budget cuts them evenly.
    queue = _in_turn(group.slots for group in (sample, *repairs, *reversed(classes)))
    _draw(dataset, _within_reach(dataset, queue))
    for slot in queue:
        if slot.thumbnail and slot.thumbnail.weight <= budget:
            budget -= slot.thumbnail.weight
        else:
            slot.thumbnail = None
    return [group for group in (sample, *repairs, *classes) if group.thumbnails]


def usual_aspect(gallery: list[Group]) -> float:
    """The shape of the grid's cells."""
    sizes = [thumbnail.size for group in gallery for thumbnail in group.thumbnails]
    return min(2, max(0.8, statistics.median(width / height for width, height in sizes)))


def _in_turn(lists: Iterable[Iterable[_Entry]]) -> list[_Entry]:
    return [entry for turn in itertools.zip_longest(*lists) for entry in turn if entry is not None]


def _sample(dataset: Dataset) -> Group:
    """The first records of each split. They are shuffled, so those are a fair sample."""
    splits = list(dataset.splits)[:_SAMPLED]
    firsts = (itertools.islice(FirstRecords(dataset, split, _DECODED_BYTES / 4), _SAMPLED) for split in splits)
    return Group("sample", "", [_Slot(stored) for stored in _in_turn(firsts)[:_SAMPLED]])


def _repairs(dataset: Dataset) -> list[Group]:
    # By message, as an image in two splits was repaired once.
    by_code: defaultdict[str, dict[str, _Slot]] = defaultdict(dict)
    for split, index in dataset.sample_index.items():
        for number, code, message in index.repairs:
            by_code[code].setdefault(message, _Slot((split, number), note=message))
    each = 3 * _REPAIRS_A_CODE if len(by_code) <= 2 else _REPAIRS_A_CODE
    return [Group("repair", code, list(by_code[code].values())[:each]) for code in sorted(by_code)]


def _classes(dataset: Dataset, found: Survey, rows: list[ClassRow]) -> list[Group]:
    used = [row for row in rows if row.amount]
    if found.kind.vocabulary.shows_only_rarest:
        chosen, each = used[::-1][:_MOST_RAREST], 1
    else:
        chosen, each = both_ends(used, _MOST_CLASSES), 6 if len(used) <= _MOST_CLASSES // 3 else 3
    groups = []
    for row in chosen:
        # The last that are known, as the sample has the first.
        known = (
            [(split, n) for n in entry.classes.get(row.name, [])[::-1]] for split, entry in dataset.sample_index.items()
        )
        sources = _in_turn(known) or found.records.get(row.name, [])
        groups.append(Group("class", row.name, [_Slot(source, row.name) for source in sources[:each]], row))
    return groups


def _within_reach(dataset: Dataset, queue: list[_Slot]) -> list[_Slot]:
    """The slots whose records can be read within the budgets of bytes."""
    starts = {split: shard_starts(files) for split, files in dataset.splits.items()}
    depths: Counter[str] = Counter()
    sizes: dict[tuple[str, int], int] = {}
    reachable = []
    for slot in queue:
        if not isinstance(slot.source, StoredExample) and slot.source not in sizes:
            split, number = slot.source
            shard = bisect.bisect_right(starts[split], number) - 1
            file = dataset.splits[split][shard]
            size = file.bytes // (file.examples or 1)
            # A gzip shard must be read from its start.
            further = 0 if has_index(dataset) else max(0, size * (number - starts[split][shard]) - depths[file.path])
            if depths.total() + further > _UNPACKED_BYTES or sum(sizes.values()) > _DECODED_BYTES:
                continue
            depths[file.path] += further
            sizes[slot.source] = size
        reachable.append(slot)
    return reachable


def _draw(dataset: Dataset, queue: list[_Slot]) -> None:
    """Gives each slot its thumbnail. It reads each shard once, and keeps no record after drawing it."""
    colours = Colours(dataset)

    def draw(stored: StoredExample, slots: list[_Slot]) -> None:
        scene = Scene(stored, dataset)
        for slot in slots:
            slot.thumbnail = make_thumbnail(scene, colours, slot.focus, slot.note)

    wanted: defaultdict[str, defaultdict[int, list[_Slot]]] = defaultdict(lambda: defaultdict(list))
    for slot in queue:
        if isinstance(slot.source, StoredExample):
            draw(slot.source, [slot])
        else:
            wanted[slot.source[0]][slot.source[1]].append(slot)
    for split, by_number in wanted.items():
        for number, stored in zip(sorted(by_number), fetch(dataset, split, sorted(by_number)), strict=True):
            draw(stored, by_number[number])
