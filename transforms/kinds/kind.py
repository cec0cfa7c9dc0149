"""What a kind of dataset provides: its formats, a schema, an encoder and statistics."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from shardsmith.example import Features
from shardsmith.schemas import Schema
from shardsmith.statistics import Statistics
from shardsmith.text import utf8
from transforms.elements import Example
from transforms.findings import Finding
from transforms.formats.format import Format
from transforms.options import Options
from transforms.pictures import Picture, StoredImage


class Encoding(NamedTuple):
    """What an encoder needs besides its example."""

    options: Options
    class_ids: Mapping[str, int]
    source_id: int
    # For the encoder's notes and repairs.
    findings: list[Finding]


class Encoded(NamedTuple):
    features: Features
    image: StoredImage
    boxes: int


class Kind(Protocol):
    @property
    def schema(self) -> Schema: ...

    @property
    def formats(self) -> Sequence[Format]:
        """In order of precedence."""

    def merge(self, labels: list[Any], options: Options, findings: list[Finding], counts: Statistics) -> Any:
        """One label from those of an image's annotations, judged as far as can be without the image.

        Raises `Rejected`.
        """

    def class_names(self, label: Any) -> Sequence[str]:
        """The class of each thing that the label marks."""

    def encode(self, example: Example, picture: Picture, encoding: Encoding) -> Encoded:
        """Raises `Rejected`."""

    def measure(self, encoded: Encoded, statistics: Statistics) -> None:
        """Adds a written example to its split's statistics."""


def image_features(example: Example, image: StoredImage) -> Features:
    return {
        "image/filename": [utf8(example.name)],
        "image/format": [image.format.encode()],
        "image/width": [image.size[0]],
        "image/height": [image.size[1]],
        "image/encoded": [image.data],
    }
