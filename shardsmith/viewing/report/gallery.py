"""Chooses and draws the report's pictures: a sample, the images of findings, and each class."""

import bisect
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from shardsmith.labels.kinds import NO_IMAGE
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.records import FirstRecords, StoredExample, fetch, has_index, shard_starts
from shardsmith.viewing.report import boxes, codes
from shardsmith.viewing.report.balance import both_ends
from shardsmith.viewing.report.facts import Facts
from shardsmith.viewing.report.images import ListedImage
from shardsmith.viewing.report.links import LinkedFinding
from shardsmith.viewing.report.pictures import Picture, draw_picture
from shardsmith.viewing.scene import Scene

_SAMPLED, _A_CLASS, _A_GROUP = 12, 6, 4
_A_CODE, _A_REPAIR = 12, 60
_MOST_CLASSES, _MOST_RAREST = 96, 24
_MOST_PICTURES = 400
# While the pictures have fewer pixels than this together, further images get one.
_ENOUGH_PIXELS = 40_000_000
# The longest side of a picture, by the most pictures that leave room for it.
_SIDES = {70: 1024, 140: 800, _MOST_PICTURES: 640}
# These keep a report to seconds: the records that are decoded, and what is unpacked of gzip shards to reach them.
_DECODED_BYTES, _UNPACKED_BYTES = 200_000_000, 600_000_000

_Entry = TypeVar("_Entry")


class Figure(NamedTuple):
    """An image's picture, and where on it the boxes lie that its findings name."""

    image: ListedImage
    picture: Picture
    # By the finding's number among all that were linked.
    marked: dict[int, boxes.Corners]


def draw_gallery(facts: Facts, images: list[ListedImage]) -> list[Figure]:
    """The pictures of some of `images`, the most needed first."""
    if facts.survey.kind is NO_IMAGE:
        return []
    fair = _fair_order(facts, images)
    needed = _needed(facts, fair)
    side = next(side for most, side in _SIDES.items() if len(needed) <= most)
    chosen = _within_reach(facts.dataset, _filled_up(facts, needed, fair, side))
    about: dict[ListedImage, dict[int, LinkedFinding]] = {image: {} for image in chosen}
    for number, linked in enumerate(facts.linked):
        for image in filter(about.__contains__, linked.images):
            about[image][number] = linked
    colours, figures = Colours(facts.dataset), {}
    for image, stored in _records(facts.dataset, chosen):
        scene = Scene(stored, facts.dataset)
        figures[image] = Figure(image, draw_picture(scene, colours, side), _marked(facts, image, scene, about[image]))
    return [figures[image] for image in chosen]


def _in_turn(lists: Iterable[Iterable[_Entry]]) -> list[_Entry]:
    return [entry for turn in itertools.zip_longest(*lists) for entry in turn if entry is not None]


def _needed(facts: Facts, images: list[ListedImage]) -> list[ListedImage]:
    """Each purpose gets its first picture before any gets a second, so that a budget cuts them evenly."""
    wishes = _in_turn([[[image] for image in images[:_SAMPLED]], *_of_findings(facts), *_of_classes(facts, images)])
    listed = set(images)
    return list(dict.fromkeys(image for wish in wishes for image in wish if image in listed))[:_MOST_PICTURES]


def _filled_up(facts: Facts, needed: list[ListedImage], images: list[ListedImage], side: int) -> list[ListedImage]:
    """Those that are needed, and while there is room, the other images of findings and then any."""
    listed = set(images)
    of_findings = (image for linked in facts.linked if linked.code not in codes.ROUTINE for image in linked.images)
    chosen: dict[ListedImage, None] = {}
    pixels = 0.0
    for number, image in enumerate(itertools.chain(needed, filter(listed.__contains__, of_findings), images)):
        if len(chosen) == _MOST_PICTURES or (number >= len(needed) and pixels > _ENOUGH_PIXELS):
            break
        if image not in chosen:
            chosen[image] = None
            width, height = image.size or (side, side)
            pixels += width * height * min(1, side / max(width, height)) ** 2
    return list(chosen)


def _fair_order(facts: Facts, images: list[ListedImage]) -> list[ListedImage]:
    """The splits in turn, each from its start. Records are shuffled, but for the tiles of one image."""
    by_split = defaultdict(list)
    for image in sorted(images, key=lambda image: image.positions[0].number):
        by_split[image.positions[0].split].append(image)
    if not facts.is_tiled:
        return _in_turn(by_split.values())
    by_source = defaultdict(list)
    for image in _in_turn(by_split.values()):
        by_source[image.source_name].append(image)
    return _in_turn(sorted(tiles, key=lambda tile: not tile.objects) for tiles in by_source.values())


def _of_findings(facts: Facts) -> list[list[list[ListedImage]]]:
    """For each code, the images of its first findings. A group's are drawn together, to be compared."""
    by_code = defaultdict(list)
    for code, _, images in facts.linked:
        if images:
            by_code[code].append(images[: _A_GROUP if code in codes.OF_GROUPS else 1])
    repairs = {group.code for group in facts.findings if group.level == "repair"} - codes.ROUTINE
    return [own[: _A_REPAIR if code in repairs else _A_CODE] for code, own in by_code.items()]


def _of_classes(facts: Facts, images: list[ListedImage]) -> list[list[list[ListedImage]]]:
    """For each class that has room, the rarest first, some of its images."""
    used = [row for row in facts.rows if row.amount]
    if facts.survey.kind.vocabulary.shows_only_rarest:
        rows, each = used[-_MOST_RAREST:], 1
    else:
        rows, each = both_ends(used, _MOST_CLASSES), _A_CLASS
    by_class: dict[str, list[list[ListedImage]]] = {row.name: [] for row in reversed(rows)}
    for image in images:
        for name in image.classes:
            if name in by_class and len(by_class[name]) < each:
                by_class[name].append([image])
    return list(by_class.values())


def _within_reach(dataset: Dataset, images: list[ListedImage]) -> list[ListedImage]:
    """Those whose records can be read within the budgets of bytes."""
    if dataset.manifest is None:  # Only the first records of loose files are listed.
        return images
    starts = {split: shard_starts(files) for split, files in dataset.splits.items()}
    depths: Counter[str] = Counter()
    decoded, reachable = 0, []
    for image in images:
        split, number = image.positions[0]
        shard = bisect.bisect_right(starts[split], number) - 1
        file = dataset.splits[split][shard]
        size = file.bytes // (file.examples or 1)
        # A gzip shard must be read from its start.
        further = 0 if has_index(dataset) else max(0, size * (number - starts[split][shard]) - depths[file.path])
        if depths.total() + further <= _UNPACKED_BYTES and decoded <= _DECODED_BYTES:
            depths[file.path] += further
            decoded += size
            reachable.append(image)
    return reachable


def _records(dataset: Dataset, images: list[ListedImage]) -> Iterator[tuple[ListedImage, StoredExample]]:
    """Each image with its record. Each file is read once."""
    wanted: defaultdict[str, dict[int, ListedImage]] = defaultdict(dict)
    for image in images:
        wanted[image.positions[0].split][image.positions[0].number] = image
    for split, by_number in wanted.items():
        numbers = sorted(by_number)
        if dataset.manifest:
            records = fetch(dataset, split, numbers)
        else:
            first = itertools.islice(FirstRecords(dataset, split, math.inf), numbers[-1] + 1)
            records = (stored for number, stored in enumerate(first) if number in by_number)
        yield from zip(map(by_number.__getitem__, numbers), records, strict=True)


def _marked(
    facts: Facts, image: ListedImage, scene: Scene, findings: dict[int, LinkedFinding]
) -> dict[int, boxes.Corners]:
    about_size = [linked.finding.message for linked in findings.values() if linked.code in codes.OF_OTHER_PIXELS]
    has_source_pixels = not about_size and facts.knows_all_resized
    places = {}
    for number, (code, finding, _) in itertools.islice(findings.items(), _A_REPAIR):
        written = () if code in codes.OF_DROPPED_BOXES else scene.overlay.boxes
        stated = None if facts.is_cropped else boxes.stated_box(finding.message, image, has_source_pixels)
        if corners := boxes.written_box(finding.message, image, written, about_size) or stated:
            places[number] = corners
    return places
