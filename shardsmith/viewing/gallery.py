"""The report's pictures: a sample, the repaired examples and each class, within a budget of bytes."""

import base64
import bisect
import io
import itertools
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from shardsmith.text import shortened
from shardsmith.viewing.balance import ClassRow, both_ends
from shardsmith.viewing.colours import Colour, Colours
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.painting import aspect_of, fitting, paint
from shardsmith.viewing.records import Skim, Stored, fetch, has_index, shard_starts
from shardsmith.viewing.scene import TEXT_KINDS, Label, Scene, Size
from shardsmith.viewing.survey import Survey

_SAMPLED, _REPAIRS_A_CODE = 12, 6
_MOST_CLASSES, _MOST_CHARACTERS = 96, 24
_MOST_BOXES = 100
_PHOTO, _LINE = (420, 420), (1100, 150)
# What may be unpacked of gzip shards, which must be read from their start.
_UNPACKED_BYTES = 600_000_000
# Of the page's markup, at most, for a picture and for a box or label on it. Users' text comes on top.
_TILE_MARKUP, _MARK_MARKUP = 500, 190


class Mark(NamedTuple):
    """A box, or a label at a point. Percentages of the picture."""

    left: float
    top: float
    width: float
    height: float
    colour: Colour
    text: str
    is_faint: bool = False


class Tile(NamedTuple):
    jpeg: str
    size: Size
    name: str
    split: str
    boxes: list[Mark]
    regions: list[Mark]
    # Its class or text, what was repaired, and what could not be drawn.
    label: str
    note: str

    @property
    def weight(self) -> int:
        marks = [*self.boxes, *self.regions]
        # Escaped or in UTF-8, a character takes up to five bytes. The name stands twice.
        text = 2 * len(self.name) + len(self.split + self.label + self.note) + sum(len(mark.text) for mark in marks)
        return len(self.jpeg) + _TILE_MARKUP + _MARK_MARKUP * len(marks) + 5 * text


class _Wish(NamedTuple):
    """A record that is at hand, or the split and number of one."""

    source: Stored | tuple[str, int]
    note: str = ""


@dataclass
class Group:
    role: str
    title: str
    wishes: list[_Wish]
    row: ClassRow | None = None
    tiles: list[Tile] = field(default_factory=list)

    @property
    def aspect(self) -> float:
        return min(2, max(0.8, statistics.median(tile.size[0] / tile.size[1] for tile in self.tiles)))


def make_gallery(dataset: Dataset, found: Survey, rows: list[ClassRow], budget: int) -> list[Group]:
    if found.kind == "other":
        return []
    sample = [Group("sample", "", _sample(dataset))]
    repairs, classes = _repairs(dataset), _classes(dataset, found, rows)
    # Each group gets its first picture before any gets a second, so that a budget cuts them evenly.
    by_need = [*sample, *repairs, *reversed(classes)]
    turns = itertools.zip_longest(*([(group, wish) for wish in group.wishes] for group in by_need))
    queue = [entry for turn in turns for entry in turn if entry]
    tiles = _draw(dataset, _within_reach(dataset, queue))
    for group, wish in queue:
        if (tile := tiles.get((id(group), id(wish)))) and tile.weight <= budget:
            budget -= tile.weight
            group.tiles.append(tile)
    return [group for group in (*sample, *repairs, *classes) if group.tiles]


def _sample(dataset: Dataset) -> list[_Wish]:
    """A dataset's records are shuffled, so its first are a fair sample."""
    firsts = [list(itertools.islice(Skim(dataset, split, 1e8), _SAMPLED)) for split in list(dataset.splits)[:_SAMPLED]]
    in_turn = (stored for turn in itertools.zip_longest(*firsts) for stored in turn if stored)
    return [_Wish(stored) for stored in itertools.islice(in_turn, _SAMPLED)]


def _repairs(dataset: Dataset) -> list[Group]:
    # By message, as an image in two splits was repaired once.
    by_code: defaultdict[str, dict[str, _Wish]] = defaultdict(dict)
    for split, places in dataset.places.items():
        for number, code, message in places.repairs:
            by_code[code].setdefault(message, _Wish((split, number), message))
    return [Group("repair", code, list(by_code[code].values())[:_REPAIRS_A_CODE]) for code in sorted(by_code)]


def _classes(dataset: Dataset, found: Survey, rows: list[ClassRow]) -> list[Group]:
    used = [row for row in rows if row.amount]
    if found.kind in TEXT_KINDS:
        chosen, each = used[-_MOST_CHARACTERS:], 1
    else:
        chosen, each = both_ends(used, _MOST_CLASSES), 6 if len(used) <= _MOST_CLASSES // 3 else 3
    groups = []
    for row in chosen:
        listed = ([(split, n) for n in places.classes.get(row.name, ())] for split, places in dataset.places.items())
        wishes = [_Wish(place) for turn in itertools.zip_longest(*listed) for place in turn if place]
        wishes = wishes or [_Wish(stored) for stored in found.records.get(row.name, ())]
        groups.append(Group("class", row.name, wishes[:each], row))
    return groups


def _within_reach(dataset: Dataset, queue: list[tuple[Group, _Wish]]) -> list[tuple[Group, _Wish]]:
    if has_index(dataset):
        return queue
    starts = {split: shard_starts(files) for split, files in dataset.splits.items()}
    depths: Counter[str] = Counter()
    reachable = []
    for group, wish in queue:
        if not isinstance(wish.source, Stored):
            split, number = wish.source
            shard = bisect.bisect_right(starts[split], number) - 1
            file = dataset.splits[split][shard]
            depth = max(depths[file.path], file.bytes * (number - starts[split][shard] + 1) // (file.examples or 1))
            if depths.total() - depths[file.path] + depth > _UNPACKED_BYTES:
                continue
            depths[file.path] = depth
        reachable.append((group, wish))
    return reachable


def _draw(dataset: Dataset, queue: list[tuple[Group, _Wish]]) -> dict[tuple[int, int], Tile]:
    """Reads each shard once, and keeps no record longer than it takes to draw."""
    colours, tiles = Colours(dataset), {}

    def draw(stored: Stored, wanted_by: list[tuple[Group, _Wish]]) -> None:
        scene = Scene(stored, dataset)
        for group, wish in wanted_by:
            tiles[id(group), id(wish)] = _tile(scene, colours, group.row.name if group.row else None, wish.note)

    wanted: defaultdict[str, defaultdict[int, list[tuple[Group, _Wish]]]] = defaultdict(lambda: defaultdict(list))
    for group, wish in queue:
        if isinstance(wish.source, Stored):
            draw(wish.source, [(group, wish)])
        else:
            wanted[wish.source[0]][wish.source[1]].append((group, wish))
    for split, by_number in wanted.items():
        for number, stored in zip(sorted(by_number), fetch(dataset, split, sorted(by_number)), strict=True):
            draw(stored, by_number[number])
    return tiles


def _tile(scene: Scene, colours: Colours, focus: str | None, note: str) -> Tile:
    is_text = scene.kind in TEXT_KINDS
    width, height = _LINE if is_text else _PHOTO
    if is_text and scene.size:
        height = min(height, max(scene.size[1], 64))
    image, regions, fault = paint(scene, fitting(scene, width, height), colours, focus)
    image.save(jpeg := io.BytesIO(), "JPEG", quality=70, optimize=True)
    boxes, labelled = [], Counter[str]()
    for box in sorted(scene.boxes, key=lambda box: box.label.name != focus)[:_MOST_BOXES]:
        left, right, top, bottom = (100 * min(1, max(0, end)) for n in (0, 1) for end in sorted(box.corners[n::2]))
        labelled[box.caption] += 1
        # A class's own group names it already.
        is_named = box.caption != focus and focus in (None, box.label.name) and labelled[box.caption] == 1
        text, is_faint = shortened(box.caption, 40) if is_named else "", focus not in (None, box.label.name)
        boxes.append(Mark(left, top, right - left, bottom - top, colours.of(box.label), text, is_faint))
    if len(scene.boxes) > _MOST_BOXES:
        fault = fault or f"{_MOST_BOXES} of its {len(scene.boxes):,} boxes are drawn"
    label = scene.spelling if is_text else scene.image_class[1] if scene.kind == "classification" and not focus else ""
    named = [] if focus else regions[:6]
    return Tile(
        base64.b64encode(jpeg.getvalue()).decode(),
        image.size,
        shortened(scene.name, 200),
        shortened(scene.stored.split, 40),
        boxes[::-1],
        [Mark(100 * x, 100 * y, 0, 0, colours.of(of), shortened(of.name, 40)) for of, x, y in named],
        shortened(label, 300),
        shortened(" ".join(filter(None, (note, fault and f"{fault.capitalize()}."))), 300),
    )
