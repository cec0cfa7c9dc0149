"""The `Kind` interface: how one kind of label is stored, recognised, checked, decoded and shown.

`transforms.kinds` has the other half, which makes records of annotations. A kind imports TensorFlow and PyTorch only
inside the methods that are named for them.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum, IntEnum, auto
from typing import Any, ClassVar, NamedTuple

import numpy as np

from shardsmith.labels.checks import Expectations, Problem
from shardsmith.labels.features import Features, TypedFeatures
from shardsmith.labels.histograms import Histogram
from shardsmith.labels.overlay import ClassesById, Overlay, Size
from shardsmith.labels.schemas import IGNORE, Schema
from shardsmith.labels.summaries import LabelSummary, digest_of
from shardsmith.statistics import Statistics

# The manifest's `parameters`, such as the number of classes.
Parameters = Mapping[str, Any]
# An example as a reader gives it: arrays, tensors and plain values by name.
Decoded = dict[str, Any]


class Resemblance(IntEnum):
    """How strongly a record's keys point to a kind."""

    NONE = 0
    WEAK = 1
    STRONG = 2


class LabelForm(Enum):
    """What a label is, whatever its keys. Other tools' formats are chosen by this."""

    OBJECTS = auto()
    MASK = auto()
    CLASSES = auto()
    TEXT = auto()


class Vocabulary(NamedTuple):
    """What a kind's ids stand for, and how the viewers treat those things."""

    noun: str
    plural: str
    # Each has a colour, and so a place in the legend.
    has_colours: bool
    may_share_ids: bool
    # The gallery has one picture for each of the rarest, and none for the others.
    shows_only_rarest: bool
    # The option of `convert` that fixes their ids.
    option: str


CLASSES = Vocabulary(
    "class", "classes", has_colours=True, may_share_ids=False, shows_only_rarest=False, option="--label-map"
)
CHARACTERS = Vocabulary(
    "character", "characters", has_colours=False, may_share_ids=True, shows_only_rarest=True, option="--charset"
)


class Kind:
    """The reading side of a kind of dataset. The defaults are those of an image with no label."""

    name: ClassVar[str]
    # A schema for each layout, with "encoded" first.
    schemas: ClassVar[tuple[Schema, ...]]
    # The least id of a class.
    first_id: ClassVar[int] = 0
    # The files that its datasets have besides those of every dataset, a label map and a charset.
    side_files: ClassVar[tuple[str, ...]] = ()
    # Its manifests have `class_weights` among their parameters.
    has_class_weights: ClassVar[bool] = False

    # Any of these marks another tool's record as one in this kind's usual layout, which `verify` holds it to.
    standard_keys: ClassVar[tuple[str, ...]] = ()
    # Any of these suggests this kind, and promises no layout.
    suggestive_keys: ClassVar[tuple[str, ...]] = ()

    # None for a label that no other tool's format holds.
    label_form: ClassVar[LabelForm | None] = None
    # The Hugging Face Hub's name for its task.
    hub_task: ClassVar[str] = "other"

    # What a class is counted by. The statistics have it as "<unit>_by_class".
    unit: ClassVar[str] = "images"
    vocabulary: ClassVar[Vocabulary] = CLASSES
    # The manifest accounts for its boxes as it does for images: found, written, rejected and skipped.
    accounts_for_boxes: ClassVar[bool] = False
    # Its images are wide strips, which are shown in columns with `Overlay.text` under each.
    is_line: ClassVar[bool] = False
    # The charts of the counters that `count` fills.
    histograms: ClassVar[tuple[Histogram, ...]] = ()
    # The report's warning for a dataset in which nothing is marked.
    empty_warning: ClassVar[str] = ""

    @property
    def title(self) -> str:
        """What a heading calls such a dataset."""
        return self.name

    @property
    def counts_images(self) -> bool:
        """Whether a class's count is just its number of images."""
        return self.unit == Kind.unit

    def schema(self, layout: str) -> Schema | None:
        return next((schema for schema in self.schemas if schema.layout == layout), None)

    def adapted(self, schema: Schema, parameters: Parameters) -> Schema:
        """One of `schemas`, with the optional fields that a dataset's parameters choose. Raises `KeyError`."""
        return schema

    # Recognising another tool's record

    def has_standard_keys(self, keys: Collection[str]) -> bool:
        return any(key in keys for key in self.standard_keys)

    def resemblance(self, keys: Collection[str]) -> Resemblance:
        is_alike = self.has_standard_keys(keys) or any(key in keys for key in self.suggestive_keys)
        return Resemblance.STRONG if is_alike else Resemblance.NONE

    def foreign_schema(self, features: Features) -> Schema | None:
        """The schema that a record with the standard keys must meet, or None if its image is stored in another way."""
        schema = self.schemas[0]
        return schema if schema.image_keys[0] in features and not says_raw(features) else None

    # Verifying

    def check(self, features: Features, expected: Expectations) -> Iterator[Problem]:
        """Yields what is wrong with the label of a record whose keys, types and lengths have met the schema."""
        return iter(())

    def box_classes(self, features: Features) -> Iterable[str]:
        """The class of each box that the manifest accounts for. The record may have failed its checks."""
        return ()

    # Cataloguing

    def summarise(self, features: Features, names: Mapping[int, str]) -> LabelSummary:
        """The label of one of our own records, in brief. `names` has the classes, for records that hold only ids."""
        return LabelSummary((), 0, digest_of(b""))

    # Decoding and batching

    def image_size(self, parameters: Parameters) -> tuple[int | None, int | None]:
        """The width and the height that all of a dataset's images have. Each is None where they differ."""
        return None, None

    def to_numpy(self, features: Features, schema: Schema, parameters: Parameters) -> Decoded:
        """The label as arrays and plain values. The reader adds `filename` and `image`."""
        return {}

    def for_evaluation(self, features: Features) -> Decoded:
        """What `to_torch` needs beside the keys of `to_numpy`. Users' signatures list those, so they gain none."""
        return {}

    def to_tensorflow(self, features: Decoded, schema: Schema, parameters: Parameters) -> Decoded:
        """The label as tensors, under the keys that `to_numpy` gives. It runs inside a graph."""
        return {}

    def tensorflow_padding(self, parameters: Parameters) -> dict[str, int]:
        """What a batch pads each key with, where that is not 0."""
        return {"mask": IGNORE}  # A user's transform may give any kind a mask.

    def finish_tensorflow_batches(self, batches: Any) -> Any:
        """Adds to a `tf.data.Dataset` of padded batches what only a whole batch can have."""
        return batches

    def to_torch(self, example: Decoded) -> Any:
        """The target of an example that the NumPy reader gave."""
        import torch

        label = example["label"]
        return torch.from_numpy(label) if isinstance(label, np.ndarray) else label

    def collate_torch(self, images: list[Any], targets: list[Any], parameters: Parameters) -> tuple[Any, Any]:
        """A batch of images, and one of their targets."""
        import torch

        from shardsmith.labels.torch_batches import stack_padded

        return stack_padded(images, 0), torch.utils.data.default_collate(targets)

    # Viewing

    def overlay(self, record: TypedFeatures, classes: ClassesById) -> Overlay:
        """What to draw of a record, which may be another tool's and hold anything. `classes` may be empty."""
        return Overlay()

    def count(self, overlay: Overlay, size: Size | None, statistics: Statistics) -> None:
        """Adds a record to statistics that no manifest has. Its size and `images_by_class` are counted already."""
        if not self.counts_images:
            statistics[f"{self.unit}_by_class"].update(label.name for label in overlay.labels)

    def ignored_share(self, splits: Sequence[Statistics]) -> float | None:
        """The share of the units, such as pixels, that are of no class. None for a kind that has no such units."""
        return None


def says_raw(features: Features) -> bool:
    """Whether a record says that its image is bare pixels."""
    return features.get("image/format") in ([b"raw"], [b"RAW"])
