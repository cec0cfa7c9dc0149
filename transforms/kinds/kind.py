"""What a kind of dataset provides: its formats, an encoder for its schema, and statistics."""

import abc
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from shardsmith import layout
from shardsmith.containers.example import Features
from shardsmith.dataset.manifest import Manifest
from shardsmith.labels.label_map import LabelClass, format_label_map
from shardsmith.statistics import Statistics
from shardsmith.storage import FileRef
from shardsmith.text import utf8
from transforms.config.options import Options
from transforms.formats.format import Format
from transforms.images.checking import CheckedImage
from transforms.images.storing import StoredImage
from transforms.kinds.classes import GivenClasses, choose_classes
from transforms.listing.listing import Listing
from transforms.model.examples import Example
from transforms.model.findings import Finding
from transforms.model.source import FileGroup

Classes = tuple[LabelClass, ...]


class Encoding(NamedTuple):
    """What an encoder needs besides its example."""

    options: Options
    class_ids: Mapping[str, int]
    source_id: int
    # For the encoder's notes and repairs.
    findings: list[Finding]
    # Gives the bytes of one of `Kind.label_files`.
    read: Callable[[str, FileRef], bytes]
    # What `Kind.decide` gave.
    decisions: Any = None


class Encoded(NamedTuple):
    features: Features
    image: StoredImage
    boxes: int = 0
    # For `measure`, where the features do not show it.
    detail: Any = None
    # Those about this example, so that the report can show what was repaired.
    findings: Sequence[Finding] = ()
    # Of the label, where it is large enough to count towards a record's limit.
    label_bytes: int = 0


@dataclass(frozen=True)
class Kind(abc.ABC):
    """Its fields are part of each shard's fingerprint."""

    name: ClassVar[str]
    # What its statistics count a class by.
    unit: ClassVar[str]
    # In order of precedence.
    formats: ClassVar[Sequence[Format]]
    first_id: ClassVar[int] = 0
    class_file: ClassVar[str] = layout.LABEL_MAP
    # Roughly, on one core. It only decides whether workers are worth starting.
    seconds_an_image: ClassVar[float] = 4e-4

    def configured(self, options: Options, listing: Listing, groups: Sequence[FileGroup]) -> "Kind":
        """With what the launcher reads for it, such as a palette. Raises `UsageError`."""
        return self

    def files_read(self) -> Collection[str]:
        """The paths in the listing that `configured` read."""
        return ()

    @abc.abstractmethod
    def merge(self, labels: list[Any], options: Options, findings: list[Finding], counts: Statistics) -> Any:
        """One label from those of an image's annotations, judged as far as can be without the image.

        None skips the image. Raises `Rejected`.
        """

    def class_names(self, label: Any) -> Sequence[str]:
        """The class of each thing that the label marks, where that is known before its image is read."""
        return ()

    def count_boxes(self, label: Any) -> int:
        return 0

    def label_files(self, label: Any) -> Sequence[tuple[str, FileRef]]:
        """The path and the reference of each file that `encode` reads besides the image, in that order."""
        return ()

    def decide(self, counts: Statistics, options: Options, findings: list[Finding]) -> Any:
        """Settles what one image cannot, from what the formats and `merge` counted in the whole source.

        The result is small and has a stable `repr`, as each writer gets it and each shard's fingerprint has it.
        """
        return None

    def number_classes(
        self,
        used: Mapping[str, int],
        declared: Collection[tuple[int, str]],
        label_map: GivenClasses | None,
        options: Options,
        findings: list[Finding],
    ) -> Classes:
        unit = "box" if self.unit == "boxes" else "image"
        return choose_classes(used, declared, label_map, options, findings, first_id=self.first_id, unit=unit)

    @abc.abstractmethod
    def encode(self, example: Example, picture: CheckedImage, encoding: Encoding) -> Encoded:
        """Raises `Rejected`."""

    @abc.abstractmethod
    def classes_in(self, encoded: Encoded) -> Collection[str]:
        """Each class that a written example shows, once."""

    def measure(self, records: Sequence[Encoded], statistics: Statistics) -> None:
        """Adds a few written examples to their split's statistics. Sizes and images by class are counted already."""
        return

    def conclude(
        self, classes: Classes, statistics: dict[str, Statistics], options: Options, findings: list[Finding]
    ) -> tuple[Classes, dict[str, Any]]:
        """Given each split's statistics, the final classes and the manifest's parameters."""
        return classes, {"num_classes": max((entry.id + 1 - self.first_id for entry in classes), default=0)}

    def side_files(self, manifest: Manifest) -> dict[str, bytes]:
        return {self.class_file: format_label_map(manifest.classes).encode()}


def image_features(example: Example, image: StoredImage) -> Features:
    """Each schema takes those of these that it declares."""
    return {
        "image/filename": [utf8(example.name)],
        "image/format": [image.format.encode()],
        "image/width": [image.size[0]],
        "image/height": [image.size[1]],
        "image/channels": [image.channels],
        "image/encoded": [image.data],
    }
