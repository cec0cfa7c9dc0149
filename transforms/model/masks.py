"""The label of the segmentation kind."""

from typing import NamedTuple

from shardsmith.storage import FileRef


class Mask(NamedTuple):
    """A picture that gives each pixel of an image its class."""

    # Relative to the source.
    path: str
    file: FileRef
    # For a mask from a record: the folder of its file, whose dataset may say what its ids stand for.
    dataset: str | None = None
