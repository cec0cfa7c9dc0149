"""Tells which images of two datasets are the same, from their catalogues. An image's tiles count as that image."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from shardsmith.dataset.catalog import Row


class DatasetImage(NamedTuple):
    """One image of a dataset, with every split that has it. Two images may have one name."""

    name: str
    splits: tuple[str, ...]
    # The hash of the stored image, or those of its tiles.
    pixels: str
    # The hash of the source's file.
    source: str
    # The digest of its label in each of its splits, without repeats.
    labels: tuple[str, ...]
    classes: tuple[str, ...]

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]


class Pair(NamedTuple):
    """An image that both datasets have."""

    old: DatasetImage
    new: DatasetImage


class Matching(NamedTuple):
    """The images of two datasets, each list in the order of the names."""

    pairs: list[Pair]
    removed: list[DatasetImage]
    added: list[DatasetImage]


class _Rule(NamedTuple):
    """Takes two images for the same if they agree in `key`."""

    key: Callable[[DatasetImage], Hashable]
    # Only if no other image of either dataset has that key.
    must_be_unique: bool = False


# The surest first. Bytes come before names, as images are often numbered again, and `train` and `val` share names.
_RULES = (
    _Rule(lambda image: (image.name, image.pixels)),
    _Rule(lambda image: (image.name, image.source)),
    _Rule(lambda image: (image.base_name, image.source, image.splits)),
    _Rule(lambda image: (image.base_name, image.pixels, image.splits)),
    _Rule(lambda image: (image.base_name, image.source)),
    _Rule(lambda image: (image.base_name, image.pixels)),
    _Rule(lambda image: image.source, must_be_unique=True),
    _Rule(lambda image: image.pixels, must_be_unique=True),
    _Rule(lambda image: (image.name, image.splits)),
    _Rule(lambda image: image.name, must_be_unique=True),
)


def images_in(shards: Iterable[tuple[str, Sequence[Row]]]) -> list[DatasetImage]:
    """A dataset's images, from the split and the rows of each of its shards."""
    images: dict[tuple[str, str], DatasetImage] = {}
    for split, rows in shards:
        for image in _of_shard((split,), rows):
            if (known := images.setdefault(key := (image.name, image.pixels), image)) is not image:
                images[key] = known._replace(
                    splits=tuple(sorted({*known.splits, *image.splits})),
                    labels=tuple(sorted({*known.labels, *image.labels})),
                    classes=tuple(sorted({*known.classes, *image.classes})),
                )
    return list(images.values())


def _of_shard(splits: tuple[str], rows: Sequence[Row]) -> Iterator[DatasetImage]:
    """An image's tiles lie together in one shard, in an order that depends only on the image's size."""
    cut: list[list[Row]] = []
    for row in rows:
        if row.image == row.filename:
            yield DatasetImage(row.image, splits, row.sha256, row.source_sha256, (row.label_digest,), row.classes)
        elif cut and cut[-1][0].image == row.image and cut[-1][0].filename != row.filename:
            cut[-1].append(row)
        else:
            cut.append([row])
    for tiles in cut:
        pixels, label = "".join(tile.sha256 for tile in tiles), "".join(tile.label_digest for tile in tiles)
        classes = tuple(sorted({name for tile in tiles for name in tile.classes}))
        # A row that was made from a record has only its own hash, and blank tiles are alike in any two images.
        source = pixels if tiles[0].source_sha256 == tiles[0].sha256 else tiles[0].source_sha256
        yield DatasetImage(tiles[0].image, splits, pixels, source, (label,), classes)


def match(old: Sequence[DatasetImage], new: Sequence[DatasetImage]) -> Matching:
    """Pairs the images by each rule in turn. Those that no rule pairs were removed or added."""
    pairs, removed, added = [], sorted(old), sorted(new)
    for key, must_be_unique in _RULES:
        if not (removed and added):
            break
        shared = _repeated(map(key, old)) | _repeated(map(key, new)) if must_be_unique else ()
        waiting: defaultdict[Hashable, list[DatasetImage]] = defaultdict(list)
        for image in reversed(removed):
            waiting[key(image)].append(image)
        unpaired = []
        for image in added:
            if (same := waiting.get(own := key(image))) and own not in shared:
                pairs.append(Pair(same.pop(), image))
            else:
                unpaired.append(image)
        removed, added = sorted(image for same in waiting.values() for image in same), unpaired
    return Matching(sorted(pairs, key=lambda pair: pair.new.name), removed, added)


def _repeated(keys: Iterable[Hashable]) -> set[Hashable]:
    return {key for key, count in Counter(keys).items() if count > 1}
