"""The images of the earlier dataset, from the rows of its catalogue."""

from collections.abc import Iterable
from typing import NamedTuple

from shardsmith.dataset.catalog import Row
from transforms.images.tiling import FIRST_OFFSET, offset_in_name
from transforms.model.growth import Place
from transforms.sharding.batches import comparable


class Known(NamedTuple):
    """An image of the earlier dataset."""

    name: str
    # Of its file. For a dataset with no catalogue, of the image as it was stored.
    sha256: str
    # One for each of its splits.
    places: tuple[Place, ...]

    @property
    def splits(self) -> tuple[str, ...]:
        return tuple(place.split for place in self.places)


def known_in(rows: Iterable[Row], split: str, shard: int) -> list[Known]:
    """The images of one shard. The tiles of an image stand together, and make one."""
    images: list[Known] = []
    for position, row in enumerate(rows):
        offset = offset_in_name(row.filename, row.image)
        if offset in ("", FIRST_OFFSET) or not images:
            images.append(Known(comparable(row.image), row.source_sha256, (Place(split, shard, position, {}),)))
        if row.source_id is not None:
            images[-1].places[0].ids[offset] = row.source_id
    return images


def across_splits(images: Iterable[Known]) -> list[Known]:
    """Makes one image of those that were written to several splits."""
    merged: list[Known] = []
    for image in sorted(images, key=lambda image: (image.name, image.sha256, image.places[0][:3])):
        if merged and merged[-1][:2] == image[:2] and image.places[0].split not in merged[-1].splits:
            merged[-1] = image._replace(places=(*merged[-1].places, *image.places))
        else:
            merged.append(image)
    return merged
