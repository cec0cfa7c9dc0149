"""The label of the segmentation kind."""

from typing import NamedTuple

from shardsmith.storage import FileRef


class Mask(NamedTuple):
    """A picture that gives each pixel of an image its class."""

    # Relative to the source.
    path: str
    file: FileRef
