"""The label of the segmentation kind."""

from typing import NamedTuple

from shardsmith.storage import FileRef
from transforms.model.objects import Drawing


class Mask(NamedTuple):
    """A picture that gives each pixel of an image its class."""

    # Relative to the source.
    path: str
    file: FileRef
    # For a mask from a record: the folder of its file, whose dataset may say what its ids stand for.
    dataset: str | None = None


class Layer(NamedTuple):
    """Some of an image's shapes, from which its mask is drawn. A later layer of a file covers an earlier one."""

    # Among the annotations of its file. COCO's have no line to tell their order by.
    position: int
    drawing: Drawing
