"""Every option, declared once. The command line and the docs are made from these fields."""

import codecs
import dataclasses
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from shardsmith.errors import UsageError
from shardsmith.storage import StrPath
from shardsmith.text import canonical

SPLIT_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}
_MOST_SHARDS = 99_999


class Flag(NamedTuple):
    group: str
    metavar: str
    help: str
    # What the command line gives, where Python may give more.
    type: Any = None


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is the flag of the same name: `max_rejects="5%"` is `--max-rejects 5%`."""

    format: Annotated[str | None, Flag("Source", "NAME", "The annotations' format: voc, cvat, coco, yolo or csv.")] = (
        None
    )
    images: Annotated[
        StrPath | Sequence[StrPath],
        Flag("Source", "DIR", "Take the images from here. Repeatable.", list[str]),
    ] = ()
    encoding: Annotated[
        str | None, Flag("Source", "NAME", "The annotations' encoding, where not UTF-8: gbk, cp1252, utf-16.")
    ] = None
    unlabelled: Annotated[
        Literal["skip", "keep"],
        Flag("Source", "", "Skip images with no annotation, or keep them as negatives."),
    ] = "skip"

    label_map: Annotated[
        StrPath | None,
        Flag("Classes", "FILE", "Take class ids from this .pbtxt or list of names.", str | None),
    ] = None
    rename: Annotated[
        Mapping[str, str] | Sequence[str],
        Flag("Classes", "OLD=NEW", "Rename a class. Repeatable.", list[str]),
    ] = ()
    drop_class: Annotated[
        Sequence[str], Flag("Classes", "NAME", "Leave out the boxes of a class. Repeatable.", list[str])
    ] = ()
    skip_difficult: Annotated[bool, Flag("Classes", "", "Leave out boxes that are marked difficult.")] = False

    split: Annotated[
        str | Mapping[str, float] | None,
        Flag("Splits", "SHARES", "Replace the source's splits: train=0.8,val=0.2.", str | None),
    ] = None
    group_by: Annotated[
        str | None, Flag("Splits", "REGEX", "With --split: images whose names match alike stay together.")
    ] = None
    seed: Annotated[int, Flag("Splits", "N", "Seeds the splits and the shuffle.")] = 0

    check: Annotated[
        Literal["structure", "decode"], Flag("Checks", "", "Walk each image's structure, or also decode it.")
    ] = "structure"
    max_rejects: Annotated[
        int | float | str, Flag("Checks", "N|N%", "Fail when more images than this are rejected.", str)
    ] = "1%"
    size_mismatch: Annotated[
        Literal["reject", "annotation", "image"],
        Flag("Checks", "", "Which size the boxes were drawn at, where the two differ in shape."),
    ] = "reject"
    exif: Annotated[
        Literal["upright", "stored"],
        Flag("Checks", "", "Which pixels the boxes of an EXIF-rotated image were drawn on."),
    ] = "upright"
    inverted: Annotated[
        Literal["reject", "swap"],
        Flag("Checks", "", "What to do with a box whose minimum passes its maximum."),
    ] = "reject"
    max_annotation_size: Annotated[int | str, Flag("Checks", "SIZE", "Reject larger XML and YOLO files.", str)] = (
        "64MiB"
    )
    max_image_size: Annotated[int | str, Flag("Checks", "SIZE", "Reject larger image files.", str)] = "1GiB"
    max_megapixels: Annotated[int, Flag("Checks", "N", "Reject images with more pixels.")] = 500

    max_side: Annotated[int | None, Flag("Images", "PIXELS", "Shrink images with a longer side. Boxes follow.")] = None

    shards: Annotated[int | None, Flag("Shards", "N", "The number of shards in each split.")] = None
    shard_size: Annotated[
        int | str | None, Flag("Shards", "SIZE", "Aim at shards of this size, such as 200MB.", str | None)
    ] = None
    compression: Annotated[Literal["none", "gzip"], Flag("Shards", "", "Compress each shard.")] = "none"
    force: Annotated[bool, Flag("Shards", "", "Keep no shard of an earlier run.")] = False

    workers: Annotated[
        int | None, Flag("Running", "N", "Local processes. Large jobs use all cores, and small ones one.")
    ] = None
    runner: Annotated[str, Flag("Running", "NAME", "The Beam runner.")] = "DirectRunner"

    def __post_init__(self) -> None:
        for name, (annotation, _) in declared_flags().items():
            if get_origin(annotation) is Literal and getattr(self, name) not in get_args(annotation):
                raise _wrong(name, getattr(self, name), f"Choose from {', '.join(get_args(annotation))}.")
        for name in ("shards", "workers", "max_side", "max_megapixels"):
            if (value := getattr(self, name)) is not None and (not isinstance(value, int) or value < 1):
                raise _wrong(name, value, "Give a whole number from 1.")
        if self.shards and self.shards > _MOST_SHARDS:
            raise _wrong("shards", self.shards, f"Shard names allow at most {_MOST_SHARDS:,}.")
        if self.shards and self.shard_size:
            raise UsageError("--shards and --shard-size both set the number of shards. Give only one.")
        if self.group_by and not self.split:
            raise UsageError("--group-by steers --split. Add one, such as --split train=0.8,val=0.2.")
        self.parsed  # noqa: B018 - Parsing now makes a wrong value fail before any work.

    @property
    def runs_locally(self) -> bool:
        return self.runner.lower() in ("direct", "directrunner")

    @cached_property
    def parsed(self) -> "ParsedOptions":
        """The options that users write as text, as values. For the pipeline's own use."""
        return ParsedOptions(
            image_folders=_listed(self.images),
            text_encoding=_text_encoding(self.encoding),
            renames=_renames(self.rename),
            dropped=frozenset(map(canonical, _listed(self.drop_class))),
            shares=_shares(self.split) if self.split is not None else {},
            group_pattern=_pattern(self.group_by) if self.group_by else None,
            reject_budget=_budget(self.max_rejects),
            annotation_bytes=_size("max_annotation_size", self.max_annotation_size),
            image_bytes=_size("max_image_size", self.max_image_size),
            shard_bytes=_size("shard_size", self.shard_size) if self.shard_size is not None else None,
        )


class RejectBudget(NamedTuple):
    images: int = 0
    share: Fraction = Fraction(0)

    def allowance(self, annotated: int) -> int:
        return self.images + math.floor(self.share * annotated)


@dataclass(frozen=True)
class ParsedOptions:
    image_folders: tuple[StrPath, ...]
    text_encoding: str
    renames: dict[str, str]
    dropped: frozenset[str]
    shares: dict[str, float]
    group_pattern: re.Pattern[str] | None
    reject_budget: RejectBudget
    annotation_bytes: int
    image_bytes: int
    shard_bytes: int | None


def declared_flags() -> dict[str, tuple[Any, Flag]]:
    """The type and the flag of each option."""
    hints = get_type_hints(Options, include_extras=True)
    return {field.name: get_args(hints[field.name]) for field in dataclasses.fields(Options)}


def flag_name(option: str) -> str:
    return "--" + option.replace("_", "-")


def _wrong(option: str, value: object, cure: str) -> UsageError:
    return UsageError(f"{flag_name(option)} {value}: not understood. {cure}")


def _listed(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str) or hasattr(value, "__fspath__") else tuple(value)


def _text_encoding(name: str | None) -> str:
    try:
        b"".decode(name or "utf-8") or "a".encode(name or "utf-8")
    except LookupError:
        raise _wrong("encoding", name, "Name an encoding, such as gbk, cp1252 or utf-16.") from None
    canonical = codecs.lookup(name or "utf-8").name
    return "utf-8-sig" if canonical == "utf-8" else canonical


def _renames(value: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    pairs = value.items() if isinstance(value, Mapping) else [text.partition("=")[::2] for text in _listed(value)]
    renames: dict[str, str] = {}
    for old, new in pairs:
        old, new = canonical(old), canonical(new)
        if not old or not new or renames.setdefault(old, new) != new:
            raise _wrong("rename", f"{old}={new}", "Write OLD=NEW, once for each old name.")
    return renames


def _shares(value: str | Mapping[str, float]) -> dict[str, float]:
    cure = "Give each split once, with shares that add up to 1 or 100: train=0.8,val=0.2."
    pairs = value.items() if isinstance(value, Mapping) else [part.split("=") for part in value.split(",")]
    try:
        shares = {name.strip(): float(str(share).strip().removesuffix("%")) for name, share in pairs}
    except ValueError:
        raise _wrong("split", value, cure) from None
    total = sum(shares.values())
    adds_up = any(math.isclose(total, whole, rel_tol=0.0101) for whole in (1, 100))
    if len(shares) != len(pairs) or not adds_up or min(shares.values()) < 0:
        raise _wrong("split", value, cure)
    if not all(map(SPLIT_NAME.fullmatch, shares)):
        raise _wrong("split", value, "A split's name has only letters, digits and _, and starts with a letter.")
    # Sorted, so that the order of the words moves no image.
    return {name: share / total for name, share in sorted(shares.items()) if share}


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise _wrong("group_by", text, f"It must be a regular expression: {error}.") from None


def _budget(value: float | str) -> RejectBudget:
    text = str(value).strip()
    if text.isdecimal():
        return RejectBudget(images=int(text))
    try:
        share = Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)
    except (ValueError, ZeroDivisionError):
        share = Fraction(-1)
    if not 0 <= share <= 1:
        raise _wrong("max_rejects", value, "Give a count such as 10, or a share such as 5%.")
    return RejectBudget(share=share)


def _size(option: str, value: int | str) -> int:
    # A bare number could be bytes, megabytes or examples.
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmg]i?)b?|b)", str(value).strip().lower())
    size = value if isinstance(value, int) else int(float(match[1]) * _UNITS[match[2] or ""]) if match else 0
    if size < 1:
        raise _wrong(option, value, "Give a size with its unit, such as 200MB or 1GiB.")
    return size
