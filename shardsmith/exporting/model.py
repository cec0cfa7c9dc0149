"""What is exported, apart from the keys of any record and the files of any format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shardsmith.labels.keypoints import KeypointSet
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.overlay import Size


class Picture(NamedTuple):
    """The bytes of an image file."""

    data: bytes
    # As Pillow names it, in lower case.
    format: str
    size: Size
    channels: int


class Instance(NamedTuple):
    """One object of a detection example. Its coordinates are shares of the image's size."""

    label: LabelClass
    # Left, top, right and bottom.
    box: tuple[float, ...]
    difficult: bool = False
    truncated: bool = False
    crowd: bool = False
    # VOC's pose. Empty where it is unspecified.
    view: str = ""
    # In square pixels. 0 where it is just the box's.
    area: float = 0
    # A PNG of the whole image, which is not 0 on the object.
    mask: bytes = b""
    # Each as x, y and COCO's visibility.
    keypoints: tuple[tuple[float, float, int], ...] = ()
    corners: tuple[tuple[float, float], ...] = ()

    @property
    def has_keypoints(self) -> bool:
        return any(visibility for _, _, visibility in self.keypoints)


class Labels(NamedTuple):
    """What a record says of its image. Each kind fills one field."""

    objects: tuple[Instance, ...] = ()
    # A picture of class ids.
    mask: bytes = b""
    classes: tuple[LabelClass, ...] = ()
    text: str = ""


class Example(NamedTuple):
    """An image with its labels."""

    split: str
    # As the record has it, so it may be empty or hold anything.
    name: str
    image: Picture
    labels: Labels
    # Empty where the record has none but its name.
    source_id: str
    # The file of its record, and the record's number there.
    path: str
    number: int


@dataclass(frozen=True)
class Description:
    """What a format must know of all examples before it writes the first."""

    kind: str
    # For text, the characters.
    classes: tuple[LabelClass, ...]
    # The number of examples in each.
    splits: Mapping[str, int]
    # Among masks, keypoints and rotated: those that the records have, and are to be written.
    shapes: tuple[str, ...] = ()
    keypoints: KeypointSet = field(default_factory=KeypointSet)
    # As in a manifest.
    parameters: Mapping[str, Any] = field(default_factory=dict)


class BadRecord(ValueError):
    """A record that cannot be exported. The message is the rest of a sentence about it."""
