"""What an incremental run knows of the dataset that it brings up to date."""

from typing import NamedTuple


class Place(NamedTuple):
    """Where an image lies in the earlier dataset."""

    split: str
    shard: int
    # Of its first record.
    position: int
    # The image/source_id of each of its records, by what the record's name adds to the image's: "" but for tiles.
    ids: dict[str, int]
