"""What other tools' records are taken for when they are of none of our kinds."""

from shardsmith.labels.features import TypedFeatures
from shardsmith.labels.kind import Kind
from shardsmith.labels.kinds.detection import boxes_in
from shardsmith.labels.overlay import ClassesById, Overlay
from shardsmith.labels.schemas import IMAGE, Schema


class Unlabelled(Kind):
    """An image with no label that we know."""

    name = "image"
    schemas = (Schema(name, "encoded", IMAGE),)


class NoImage(Kind):
    """A record with no image that we know."""

    name = "other"
    schemas = ()

    @property
    def title(self) -> str:
        return "records with no image"

    def overlay(self, record: TypedFeatures, classes: ClassesById) -> Overlay:
        # Among sound records, one that has lost its image still shows where its boxes were.
        return Overlay(boxes=boxes_in(record, classes))
