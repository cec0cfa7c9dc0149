"""The `Kind` interface for writing: which formats hold a kind's labels, and how they become records.

`shardsmith.labels.kind` has the other half, which reads, checks and shows those records.
"""

import abc
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

from shardsmith import layout
from shardsmith.dataset.manifest import Manifest
from shardsmith.errors import UsageError
from shardsmith.labels.features import Features
from shardsmith.labels.keypoints import KeypointSet
from shardsmith.labels.kinds import KINDS, schema_called
from shardsmith.labels.label_map import LabelClass, format_label_map
from shardsmith.labels.schemas import Schema
from shardsmith.labels.summaries import LabelSummary
from shardsmith.statistics import Statistics
from shardsmith.storage import FileRef
from shardsmith.text import utf8
from transforms.config.settings import (
    ClassSettings,
    ImageSettings,
    Settings,
)
from transforms.discovery.label_search import LabelSearch
from transforms.formats.records.record import SourceDataset
from transforms.formats.row_labels import RowLabel
from transforms.images.checking import CheckedImage
from transforms.images.tiling import Tile
from transforms.kinds import kept_ids
from transforms.kinds.classes import GivenClasses, choose_classes
from transforms.kinds.usage import Usage
from transforms.listing.listing import Listing
from transforms.model.examples import Example
from transforms.model.findings import Finding
from transforms.model.images import StoredImage
from transforms.model.source import FileGroup

Classes = tuple[LabelClass, ...]


class Encoding(NamedTuple):
    """What `Kind.encode` needs besides its example and its image."""

    class_ids: Mapping[str, int]
    source_id: int
    # For the encoder's notes and repairs.
    findings: list[Finding]
    # Gives the bytes of one of `Kind.label_files`.
    read: Callable[[str, FileRef], bytes]
    # What `Kind.decide` gave.
    decisions: Any = None


class Encoded(NamedTuple):
    """An example as the features of its record, with what the statistics need of it."""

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
    """The writing side of a kind, with its settings. Its `repr` is part of each shard's fingerprint."""

    name: ClassVar[str]
    usage: ClassVar[Usage]
    # What its statistics count a class by.
    unit: ClassVar[str]
    # For messages: what it calls a class, and one thing of a class.
    class_noun: ClassVar[str] = "class"
    labelled_noun: ClassVar[str] = "image"
    search: ClassVar[LabelSearch]
    # How its label stands in a row of the user's own. None for a kind that takes no rows.
    row_label: ClassVar[RowLabel | None] = None
    # --unlabelled keep can write an image that has no annotation.
    has_negatives: ClassVar[bool] = False
    first_id: ClassVar[int] = 0
    class_file: ClassVar[str] = layout.LABEL_MAP
    # Roughly, on one core. It only decides whether workers are worth starting.
    seconds_an_image: ClassVar[float] = 4e-4

    images: ImageSettings
    # They change a shard only through its examples.
    classes: ClassSettings = field(repr=False)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Makes the kind from the groups of settings that it needs."""
        return cls(settings.images, settings.classes)

    @staticmethod
    def options_of(dataset: SourceDataset) -> dict[str, Any]:
        """The options that gave a dataset of this kind its shape, so that converting it again keeps that."""
        return {}

    @property
    def parameters(self) -> dict[str, Any]:
        """The manifest's parameters that are known before writing, such as those that choose the optional fields."""
        return {}

    @property
    def resizes(self) -> bool:
        """Whether a record's image may be of another size than its source."""
        return bool(self.images.max_side or self.images.resize)

    @property
    def tile_parameters(self) -> dict[str, Any]:
        return {"tile": tiles.side, "tile_step": tiles.step} if (tiles := self.images.tiles) else {}

    @property
    def schema(self) -> Schema:
        return schema_called(self.name, "raw" if self.images.is_raw else "encoded", self.parameters)

    def configured(self, listing: Listing, groups: Sequence[FileGroup]) -> "Kind":
        """A copy of the kind with what the launcher reads for it, such as a palette. Raises `UsageError`."""
        return self

    def files_read(self) -> Collection[str]:
        """The paths in the listing that `configured` read."""
        return ()

    @abc.abstractmethod
    def merge(self, labels: list[Any], findings: list[Finding], counts: Statistics) -> Any:
        """Joins the labels of an image's annotations into one, and checks what can be checked without the image.

        None skips the image. Raises `Rejected`.
        """

    def check_label(self, label: Any, findings: list[Finding]) -> Any:
        """Repeats the checks of `merge` on a label from a step of the user's own. Raises `Rejected`.

        No option renames or drops anything again. The label changes only by a repair, which is in `findings`.
        """
        return label

    def class_names(self, label: Any) -> Sequence[str]:
        """The class of each thing that the label marks, where that is known before its image is read."""
        return ()

    def classes_shown(self, label: Any, read: Callable[[str, FileRef], bytes]) -> Collection[str]:
        """For --stratify: each class in the label, once. It may read `label_files`, and raise `Rejected`."""
        return set(self.class_names(label))

    def text_shown(self, label: Any) -> str:
        """For --near-duplicates: the text in the image, if the label is that. Other texts make other pictures."""
        return ""

    def count_boxes(self, label: Any) -> int:
        """The boxes in a label, for the manifest's count of boxes found, written, rejected and skipped."""
        return 0

    def survey(self, label: Any, counts: Statistics) -> None:
        """Counts what `decide` must know of a label as the writers get it, after any step of the user's own."""
        return

    def label_files(self, label: Any) -> Sequence[tuple[str, FileRef]]:
        """The path and the reference of each file that `encode` reads besides the image, in that order."""
        return ()

    def decide(self, counts: Statistics, findings: list[Finding]) -> Any:
        """Decides what no single image shows, such as the unit of a table's boxes, from the whole source's counts.

        The formats and `merge` gather those counts. The result is small and has a stable `repr`, as each writer gets it
        and each shard's fingerprint has it.
        """
        return None

    def decided_parameters(self, decisions: Any) -> dict[str, Any]:
        """The manifest's parameters that follow from what `decide` gave."""
        return {}

    def number_classes(
        self,
        used: Mapping[str, int],
        declared: Collection[tuple[int, str]],
        label_map: GivenClasses | None,
        findings: list[Finding],
    ) -> Classes:
        """The classes with their ids, from how often each name is used, and the ids that the source gives."""
        return choose_classes(
            used, declared, label_map, self.classes, findings, first_id=self.first_id, unit=self.labelled_noun
        )

    def continuing(self, earlier: Classes) -> "Kind":
        """For --incremental, in the launcher: a copy that keeps these ids, for a kind that plans no classes."""
        return self

    def keep_ids(self, earlier: Classes, fresh: Classes, label_map: GivenClasses | None) -> Classes:
        """For --incremental: what `number_classes` gave, under the ids of the earlier dataset. Raises `UsageError`."""
        earlier = kept_ids.renamed(earlier, self.classes.renames)
        if label_map and not label_map.may_grow:
            return kept_ids.agreeing(earlier, fresh, "--label-map", self.class_file)
        return kept_ids.appended(earlier, fresh)

    @abc.abstractmethod
    def encode(self, example: Example, picture: CheckedImage, encoding: Encoding) -> Encoded:
        """The features of the example's record. Raises `Rejected`."""

    def cut(self, example: Example, picture: CheckedImage, encoding: Encoding) -> tuple[list[Tile], int]:
        """For --tile: checks the label against the whole image, and gives its tiles and how many boxes reach one.

        Raises `Rejected`. Once a tile is written, the image can no longer be left out, so every check belongs here.
        """
        raise UsageError(f"--tile is not for {self.name}. Leave it out.")

    def encode_tile(self, tile: Tile, encoding: Encoding) -> Encoded:
        """The features of the record of a tile that `cut` gave."""
        raise NotImplementedError

    @abc.abstractmethod
    def classes_in(self, encoded: Encoded) -> Collection[str]:
        """Each class that a written example shows, once."""

    def summarise(self, encoded: Encoded) -> LabelSummary:
        """A written example's label, for the catalogue. It must be what the reading side makes of the record."""
        return KINDS[self.name].summarise(encoded.features, {})

    def measure(self, records: Sequence[Encoded], statistics: Statistics) -> None:
        """Adds a few written examples to their split's statistics. Sizes and images by class are counted already."""
        return

    def conclude(
        self, classes: Classes, statistics: dict[str, Statistics], findings: list[Finding]
    ) -> tuple[Classes, dict[str, Any]]:
        """The final classes and the manifest's parameters, from each split's statistics once all is written."""
        count = max((entry.id + 1 - self.first_id for entry in classes), default=0)
        return classes, {"num_classes": count, **self.parameters}

    def side_files(self, manifest: Manifest) -> dict[str, bytes]:
        """The kind's files beside the shards, such as the label map, by name."""
        return {self.class_file: format_label_map(manifest.classes, KeypointSet.of(manifest.parameters).names).encode()}


def image_features(example: Example, image: StoredImage) -> Features:
    """The features that describe the image. Each schema takes those that it declares."""
    return {
        "image/filename": [utf8(example.name)],
        "image/format": [image.format.encode()],
        "image/width": [image.size[0]],
        "image/height": [image.size[1]],
        "image/channels": [image.channels],
        "image/encoded": [image.data],
    }
