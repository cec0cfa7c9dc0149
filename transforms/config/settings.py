"""The options, parsed and cut into groups, so that each rule takes only what it needs."""

import math
import re
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

from shardsmith.storage import StrPath

BoxFormat = Literal["xyxy", "xywh", "cxcywh"]
DEFAULT_CLASS_NAME = "object"
# What --include takes.
SHAPES = ("masks", "keypoints", "rotated")


class SizeLimit(NamedTuple):
    """The most bytes that a file may have."""

    bytes: int
    # For messages.
    as_given: str


class RejectBudget(NamedTuple):
    """How many images may be rejected before the run fails."""

    as_given: str
    images: int = 0
    share: Fraction = Fraction(0)

    def allowance(self, annotated: int) -> int:
        """The most rejects that are allowed among this many annotated images."""
        return self.images + math.floor(self.share * annotated)


@dataclass(frozen=True)
class ListingSettings:
    """Which files are listed, besides the sources."""

    image_folders: tuple[StrPath, ...]
    mask_folder: StrPath | None
    ignored: tuple[str, ...]
    # The label map, the charset and the palette, which are read wherever they lie.
    named_files: tuple[StrPath, ...]


@dataclass(frozen=True)
class FormatSettings:
    """How annotations are found and read."""

    format: str | None
    # As --encoding names it, and the codec that follows.
    encoding: str | None
    text_encoding: str
    file_limit: SizeLimit
    columns: dict[str, str]
    box_format: BoxFormat | None
    class_name: str
    label_map: StrPath | None
    charset: StrPath | None
    label_pattern: re.Pattern[str] | None
    spaced: bool
    has_image_folders: bool
    replaces_splits: bool
    # Those of `SHAPES` that objects keep besides their box.
    include: tuple[str, ...] = ()
    multi_label: bool = False
    # The shapes are drawn into a class mask. So each is a box of its own, the topmost last, and a region such as
    # `__ignore__` or `_background_` is one too, under that name.
    for_class_mask: bool = False


@dataclass(frozen=True)
class SplitSettings:
    """Which images are taken, and into which splits."""

    # Empty where the source's own splits hold.
    shares: dict[str, float]
    group_pattern: re.Pattern[str] | None
    seed: int
    keeps_unlabelled: bool
    stratifies: bool = False
    finds_near_duplicates: bool = False


@dataclass(frozen=True)
class ClassSettings:
    """Which classes are renamed, and which are left out."""

    renames: dict[str, str]
    dropped: frozenset[str]


class TileSettings(NamedTuple):
    """The side of each tile, and how far the next one starts from it, in pixels."""

    side: int
    step: int


@dataclass(frozen=True)
class ImageSettings:
    """How images are checked and stored."""

    check: Literal["structure", "decode"]
    exif: Literal["upright", "stored"]
    file_limit: SizeLimit
    max_megapixels: int
    max_side: int | None
    resize: tuple[int, int] | None
    encode: Literal["jpeg", "png", "raw"] | None
    is_raw: bool
    tiles: TileSettings | None = None
    # As the first release did: with Pillow, from a JPEG decoded at twice the size. Its datasets keep that as they grow.
    shrinks_as_at_first: bool = False


@dataclass(frozen=True)
class BoxSettings:
    """What is done with doubtful boxes, and which shapes are written with them."""

    inverted: Literal["reject", "swap"]
    size_mismatch: Literal["reject", "annotation", "image"]
    skip_difficult: bool
    # Those of `SHAPES` that the records hold, in that order.
    include: tuple[str, ...] = ()


@dataclass(frozen=True)
class MaskSettings:
    """How the values of masks become class ids."""

    ignore_value: int | None
    color_tolerance: int
    # Not in the `repr`, which a shard's fingerprint has: what the files hold counts, and not where they lie.
    palette: StrPath | None = field(repr=False)
    has_mask_folder: bool = field(repr=False)


@dataclass(frozen=True)
class TextSettings:
    """How the labels of the text kinds are read."""

    spaced: bool
    lowercase: bool
    charset: StrPath | None = field(repr=False)


@dataclass(frozen=True)
class FsnsSettings:
    """The fixed shape of FSNS records."""

    size: tuple[int, int]
    views: int
    max_length: int


@dataclass(frozen=True)
class CtcSettings:
    """The size of the lines in CTC records."""

    height: int
    channels: int
    max_width: int | None
    too_wide: Literal["squeeze", "reject"]
    stride: int | None


@dataclass(frozen=True)
class ShardSettings:
    """How many shards there are, and how they are written."""

    # In each split. With neither this nor `size`, the amount of data decides.
    count: int | None
    size: int | None
    seed: int
    container: str
    compression: Literal["none", "gzip"]
    force: bool
    # The most examples that a split takes.
    limit: int | None = None
    incremental: bool = False


@dataclass(frozen=True)
class Settings:
    """All the groups together. Only a job and `Kind.of` see them so."""

    listing: ListingSettings
    formats: FormatSettings
    splits: SplitSettings
    classes: ClassSettings
    images: ImageSettings
    boxes: BoxSettings
    masks: MaskSettings
    text: TextSettings
    fsns: FsnsSettings
    ctc: CtcSettings
    shards: ShardSettings
    reject_budget: RejectBudget
