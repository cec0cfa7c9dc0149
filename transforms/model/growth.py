"""What an incremental run knows of the dataset that it brings up to date, and how it plans to add to it."""

from dataclasses import dataclass
from typing import NamedTuple

from shardsmith.dataset.manifest import Manifest

# Among a run's counts. Under the first, an image's name stands for the first few that have left the source.
REMOVED_NAMES = "removed names"
REMOVED = "removed"
# Images that the source has put into other splits.
MOVED = "moved"
# New images whose id in the source belonged to an image that is gone.
REUSED_IDS = "reused ids"
# Each task's highest image/source_id in the earlier dataset, as text.
HIGHEST_IDS = "highest ids"

# The shard of a known image that the source has put into another split.
NO_SHARD = -1


class Place(NamedTuple):
    """Where an image lies in the earlier dataset."""

    split: str
    shard: int
    # Of its first record.
    position: int
    # The image/source_id of each of its records, by the tile's offset, or by "" for a whole image.
    ids: dict[str, int]


@dataclass(frozen=True)
class Earlier:
    """The dataset that an incremental run starts from."""

    manifest: Manifest
    # Those of all shards that the work folder had a receipt for, when the run began.
    fingerprints: tuple[str, ...]
    # By split, as its sample index has it.
    seeds: dict[str, int | None]
    # The last run's batches in the work folder, where they stand in for all files of the source but the new ones.
    paired: tuple[str, ...] = ()


class Extension(NamedTuple):
    """How a split that keeps its shards takes in new images."""

    # The count in the shards' names. It stays, as an object cannot be renamed without copying it.
    named_count: int
    # The numbers of the shards that new images go to.
    open_shards: tuple[int, ...]


@dataclass(frozen=True)
class Growth:
    """The part of a plan that only an incremental run has."""

    # No image of this dataset has had a higher image/source_id.
    highest_id: int
    # A split that is not here is shuffled into shards anew.
    extensions: dict[str, Extension]
    # Then any shard may need new ids, as an image that has changed may have more tiles.
    has_tiles: bool = False
