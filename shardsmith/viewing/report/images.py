"""The images that the page can search: from the catalogue, or from the first records where there is none."""

import hashlib
import itertools
import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from shardsmith import storage
from shardsmith.dataset.catalog import Row, read_part
from shardsmith.labels.overlay import Size
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.records import FirstRecords
from shardsmith.viewing.scene import Scene
from shardsmith.viewing.survey import THOROUGH_BYTES, Survey

# Of those that nothing asks for by name. More would not fit in the page.
_MOST_EXAMPLES = 200_000
_KEPT_A_CLASS, _PARTS_AT_ONCE = 6, 16


class Position(NamedTuple):
    """Where an example lies. Its number counts through the split's files from 0."""

    split: str
    number: int


@dataclass(eq=False, slots=True)
class ListedImage:
    """An image or a tile, with each place at which the dataset has it."""

    # Empty where its record has no name.
    filename: str
    # The name of the source's image, which is `filename` but for a tile.
    source_name: str
    size: Size | None
    classes: tuple[str, ...]
    objects: int
    # The same for equal files, and None where a record has no image.
    digest: int | None
    positions: list[Position]

    @property
    def name(self) -> str:
        return self.filename or f"record {self.positions[0].number}"


@dataclass
class ImageList:
    """Some or all of a dataset's images, and the digests of all that were read."""

    # Any start of this list is a fair part: those that were asked for come first, and then the splits in turn.
    images: list[ListedImage] = field(default_factory=list)
    digests: dict[str, "array[int]"] = field(default_factory=dict)
    examples_read: int = 0


def list_images(dataset: Dataset, found: Survey, is_wanted: Callable[[str, Position], bool]) -> ImageList:
    """Lists a share of each split, a few images of each class, and those whose name or position `is_wanted`."""
    result = ImageList()
    share = min(1, _MOST_EXAMPLES / (sum(split.examples for split in found.splits.values()) or 1))
    kept: dict[object, ListedImage] = {}
    ranks: dict[ListedImage, float] = {}
    by_class: Counter[str] = Counter()
    for split, survey in found.splits.items():
        digests = result.digests[split] = array("q")
        quota = math.ceil(share * survey.examples)
        for number, row in enumerate(_rows(dataset, split)):
            result.examples_read += 1
            # Blank tiles are alike in any two images.
            sha256 = row.sha256 if row.image == row.filename else row.source_sha256
            if (digest := int(sha256[:15], 16) if sha256 else None) is not None:
                digests.append(digest)
            position = Position(split, number)
            key = (row.filename, digest, row.label_digest) if row.filename else position
            is_asked = is_wanted(row.image, position) or any(by_class[name] < _KEPT_A_CLASS for name in row.classes)
            if image := kept.get(key):
                image.positions.append(position)
            elif is_asked or number < quota:
                size = (row.width, row.height) if row.width else None
                image = kept[key] = ListedImage(
                    row.filename, row.image, size, row.classes, row.objects, digest, [position]
                )
                ranks[image] = -1 if is_asked else number / quota
                if is_asked:
                    by_class.update(row.classes)
    result.images = sorted(ranks, key=ranks.__getitem__)
    return result


def _rows(dataset: Dataset, split: str) -> Iterator[Row]:
    if dataset.folder and dataset.manifest and dataset.manifest.has_catalog:
        shards = [file.shard for file in dataset.splits[split] if file.shard]
        for start in range(0, len(shards), _PARTS_AT_ONCE):
            parts = storage.each(dataset.folder, read_part, shards[start : start + _PARTS_AT_ONCE])
            yield from itertools.chain.from_iterable(parts)
        return
    reading = FirstRecords(dataset, split, THOROUGH_BYTES / len(dataset.splits))
    for stored in reading:
        scene = Scene(stored, dataset)
        names, filename = [label.name for label in scene.overlay.labels], stored.filename
        sha256 = hashlib.sha256(scene.data).hexdigest() if scene.data else ""
        width, height = scene.size or (0, 0)
        label = repr((names, [box.corners for box in scene.overlay.boxes]))
        yield Row(filename, sha256, width, height, (*sorted({*names}),), len(names), label, None, filename, sha256)
        if scene.overlay.mask:
            reading.budget -= sum(scene.overlay.mask.pixels_by_id.values())
