"""Examples: paired images, on their way to a shard."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shardsmith.storage import FileRef, FileVersion
from transforms.model.findings import Finding
from transforms.model.growth import Place
from transforms.model.ledger import Ledger

# Left, top, right and bottom, as shares of the image's size, which is known only once the writer has read it.
Crop = tuple[float, float, float, float]


class Example(NamedTuple):
    """One image with its label. A writer needs nothing else."""

    # image/filename
    name: str
    # Relative to the source.
    path: str
    stamp: FileVersion
    splits: tuple[str, ...]
    # The kind's own type, which also says where it was read. For detection, a tuple of `Drawing`.
    label: Any
    image_id: int | None = None
    # Where the image's bytes lie. A step of the user's own may leave it out, and then `path` says so.
    image: FileRef | None = None
    # The first finding of each repair to the label, for the writer, which knows the record's place.
    repairs: tuple[Finding, ...] = ()
    # The file and the line that labelled it. Empty for an image with no annotation.
    origin: tuple[str, int] = ("", 0)
    # The part of the image that the record holds, where that is not all of it. The label is of that part.
    crop: Crop | None = None


@dataclass
class Batch:
    """Examples on their way to a shard."""

    examples: list[Example] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    # With --incremental: where each image that the earlier dataset has lies there, by its path and its name.
    places: dict[tuple[str, str], tuple[Place, ...]] = field(default_factory=dict)

    def places_of(self, example: Example) -> tuple[Place, ...]:
        """Empty for a new image. One that has a place keeps its splits."""
        return self.places.get((example.path, example.name), ())
