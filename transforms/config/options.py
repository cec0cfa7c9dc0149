"""Every option, declared once. The command line and the docs are made from these fields."""

import dataclasses
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, Literal, NamedTuple, cast, get_args, get_origin, get_type_hints

from shardsmith.containers import CONTAINERS, DEFAULT_CONTAINER
from shardsmith.errors import UsageError
from shardsmith.storage import StrPath
from shardsmith.text import canonical
from transforms.config import option_text
from transforms.config import settings as groups
from transforms.config.defaults import DefaultNumber, DefaultText, is_default
from transforms.config.option_text import flag_name

_COUNTS = (
    "workers",
    "limit",
    "tile",
    "max_side",
    "max_megapixels",
    "views",
    "max_length",
    "height",
    "max_width",
    "stride",
)
_RANGES: dict[str, Sequence[object]] = {
    "shards": range(1, 100_000),
    "ignore_value": range(256),
    "color_tolerance": range(128),
    "channels": (1, 3),
    "encode": ("jpeg", "png", "raw"),
    "box_format": ("xyxy", "xywh", "cxcywh"),
}


class Flag(NamedTuple):
    """How an option appears on the command line and in the docs."""

    group: str
    metavar: str
    help: str
    # What the command line gives, where Python may give more.
    type: Any = None
    # The kinds that it applies to. Empty for all.
    kinds: tuple[str, ...] = ()


_BOXES, _MASKS, _TEXT = ("detection",), ("segmentation",), ("fsns", "ctc")
_CLASSED = ("detection", "classification")
_TILED = _SHAPED = (*_BOXES, *_MASKS)
_NAMED = (*_CLASSED, *_MASKS)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is the flag of the same name: `max_rejects="5%"` is `--max-rejects 5%`."""

    format: Annotated[
        str | None, Flag("Source", "NAME", "The annotations' format, where looking finds the wrong one.")
    ] = None
    images: Annotated[
        StrPath | Sequence[StrPath],
        Flag("Source", "DIR", "Take the images from here. Repeatable.", list[str]),
    ] = ()
    ignore: Annotated[
        Sequence[str], Flag("Source", "GLOB", "Pass over the files and folders that match. Repeatable.", list[str])
    ] = ()
    encoding: Annotated[
        str | None, Flag("Source", "NAME", "The encoding of annotations that are not UTF-8: gbk, cp1252, utf-16.")
    ] = None
    unlabelled: Annotated[
        Literal["skip", "keep"],
        Flag("Source", "", "Skip images with no annotation, or keep them as negatives.", kinds=_SHAPED),
    ] = "skip"
    include: Annotated[
        Sequence[str],
        Flag("Source", "masks|keypoints|rotated", "Write these shapes too. Repeatable.", list[str], _BOXES),
    ] = ()

    column: Annotated[
        Mapping[str, str | int] | Sequence[str],
        Flag("Tables", "ROLE=NAME", "A table's column, by name or position from 1. Repeatable.", list[str]),
    ] = ()
    box_format: Annotated[
        Literal["xyxy", "xywh", "cxcywh"] | None,
        Flag("Tables", "xyxy|xywh|cxcywh", "What the four numbers of a table's box are.", str | None, _BOXES),
    ] = None
    class_name: Annotated[
        str, Flag("Tables", "NAME", "The class of the boxes in a table that gives none.", kinds=_SHAPED)
    ] = groups.DEFAULT_CLASS_NAME

    label_map: Annotated[
        StrPath | None,
        Flag("Classes", "FILE", "Take class ids from this .pbtxt or list of names.", str | None, _NAMED),
    ] = None
    rename: Annotated[
        Mapping[str, str] | Sequence[str],
        Flag("Classes", "OLD=NEW", "Rename a class. Repeatable.", list[str], _NAMED),
    ] = ()
    drop_class: Annotated[
        Sequence[str], Flag("Classes", "NAME", "Leave out a class. Repeatable.", list[str], _NAMED)
    ] = ()
    multi_label: Annotated[
        bool, Flag("Classes", "", "Give each image any number of classes.", kinds=("classification",))
    ] = False
    skip_difficult: Annotated[bool, Flag("Classes", "", "Leave out boxes that are marked difficult.", kinds=_BOXES)] = (
        False
    )

    split: Annotated[
        str | Mapping[str, float] | None,
        Flag("Splits", "SHARES", "Replace the source's splits: train=0.8,val=0.2.", str | None),
    ] = None
    group_by: Annotated[
        str | None, Flag("Splits", "REGEX", "With --split: images whose names match alike stay together.")
    ] = None
    stratify: Annotated[bool, Flag("Splits", "", "With --split: give each class its shares, the rarest first.")] = False
    limit: Annotated[int | None, Flag("Splits", "N", "Take a sample of N images a split, for a first try.")] = None
    seed: Annotated[int, Flag("Splits", "N", "Seeds the splits, the sample and the shuffle.")] = 0

    check: Annotated[
        Literal["structure", "decode"], Flag("Checks", "", "Walk each image's structure, or also decode it.")
    ] = "structure"
    near_duplicates: Annotated[
        bool, Flag("Checks", "", "Find images that are the same picture. With --split, they stay together.")
    ] = False
    max_rejects: Annotated[
        int | float | str, Flag("Checks", "N|N%", "Fail when more images than this are rejected.", str)
    ] = "1%"
    size_mismatch: Annotated[
        Literal["reject", "annotation", "image"],
        Flag("Checks", "", "Which size the boxes were drawn at, where the two differ in shape.", kinds=_SHAPED),
    ] = "reject"
    exif: Annotated[
        Literal["upright", "stored"],
        Flag("Checks", "", "Which pixels of an EXIF-rotated image were labelled."),
    ] = "upright"
    inverted: Annotated[
        Literal["reject", "swap"],
        Flag("Checks", "", "What to do with a box whose minimum passes its maximum.", kinds=_SHAPED),
    ] = "reject"
    max_annotation_size: Annotated[
        int | str, Flag("Checks", "SIZE", "Reject larger annotation files. Tables have no limit.", str)
    ] = "64MiB"
    max_image_size: Annotated[int | str, Flag("Checks", "SIZE", "Reject larger image files.", str)] = "1GiB"
    max_megapixels: Annotated[int, Flag("Checks", "N", "Reject images with more pixels.")] = 500

    max_side: Annotated[
        int | None,
        Flag("Images", "PIXELS", "Shrink images with a longer side. Labels follow.", kinds=(*_CLASSED, *_MASKS)),
    ] = None
    tile: Annotated[
        int | None, Flag("Images", "PIXELS", "Cut each image into square tiles. Labels follow.", kinds=_TILED)
    ] = None
    tile_overlap: Annotated[
        float | str | None,
        Flag("Images", "SHARE", "How much of a tile the next one repeats, such as 0.2.", str | None, _TILED),
    ] = None

    resize: Annotated[
        str | None, Flag("Images", "WxH", "Stretch each image to this size.", kinds=("classification", *_MASKS))
    ] = None
    encode: Annotated[
        Literal["jpeg", "png", "raw"] | None,
        Flag("Images", "jpeg|png|raw", "Store each image so.", str | None, ("classification", "fsns")),
    ] = None
    layout: Annotated[
        Literal["encoded", "raw"],
        Flag("Images", "", "raw stores bare pixels, under older tutorials' keys.", kinds=("classification", "ctc")),
    ] = cast(Literal["encoded"], DefaultText("encoded"))

    masks: Annotated[StrPath | None, Flag("Masks", "DIR", "Take the masks from here.", str | None, _MASKS)] = None
    palette: Annotated[
        StrPath | None,
        Flag("Masks", "NAME|FILE", "camvid11, camvid32, cityscapes, voc, binary, or a file.", str | None, _MASKS),
    ] = None
    ignore_value: Annotated[int | None, Flag("Masks", "ID", "A void id, which becomes 255.", kinds=_MASKS)] = None
    color_tolerance: Annotated[
        int, Flag("Masks", "N", "Take the nearest colour if no channel is further off.", kinds=_MASKS)
    ] = 0

    charset: Annotated[
        StrPath | None, Flag("Text", "FILE", "Take the characters' ids from this file.", str | None, _TEXT)
    ] = None
    label_pattern: Annotated[
        str | None, Flag("Text", "REGEX", "The label is what this captures in the file's name.", kinds=_TEXT)
    ] = None
    spaced: Annotated[
        bool, Flag("Text", "", "Spaces separate the characters, and <space> is a real one.", kinds=_TEXT)
    ] = False
    lowercase: Annotated[bool, Flag("Text", "", "Turn the labels to lower case.", kinds=_TEXT)] = False
    size: Annotated[str, Flag("Text", "WxH", "The size of each image, with all views.", kinds=("fsns",))] = DefaultText(
        "600x150"
    )
    views: Annotated[int, Flag("Text", "N", "The views side by side in an image.", kinds=("fsns",))] = DefaultNumber(4)
    max_length: Annotated[int, Flag("Text", "N", "Pad the ids to this length.", kinds=("fsns",))] = DefaultNumber(37)
    height: Annotated[int, Flag("Text", "PIXELS", "The height of each line.", kinds=("ctc",))] = DefaultNumber(32)
    channels: Annotated[int, Flag("Text", "1|3", "Grey or colour.", kinds=("ctc",))] = DefaultNumber(1)
    max_width: Annotated[int | None, Flag("Text", "PIXELS", "The widest that a line may be.", kinds=("ctc",))] = None
    too_wide: Annotated[
        Literal["squeeze", "reject"], Flag("Text", "", "What to do with a wider line.", kinds=("ctc",))
    ] = "squeeze"
    stride: Annotated[
        int | None, Flag("Text", "N", "Your model's pixels a step. Rejects lines with too few steps.", kinds=("ctc",))
    ] = None

    shards: Annotated[int | None, Flag("Shards", "N", "The number of shards in each split.")] = None
    shard_size: Annotated[
        int | str | None, Flag("Shards", "SIZE", "Aim at shards of this size, such as 200MB.", str | None)
    ] = None
    container: Annotated[str, Flag("Shards", "|".join(CONTAINERS), "The file format of the shards.")] = (
        DEFAULT_CONTAINER
    )
    compression: Annotated[Literal["none", "gzip"], Flag("Shards", "", "Compress each shard.")] = "none"
    incremental: Annotated[
        bool, Flag("Shards", "", "Bring the output's dataset up to date, and keep its ids, splits and shards.")
    ] = False
    force: Annotated[bool, Flag("Shards", "", "Keep no shard of an earlier run.")] = False

    workers: Annotated[
        int | None, Flag("Running", "N", "Processes, or a cluster's parallelism. By default, all that the job can use.")
    ] = None
    runner: Annotated[
        str, Flag("Running", "NAME", "DirectRunner, or a cluster's: FlinkRunner, DaskRunner and others.")
    ] = "DirectRunner"

    def __post_init__(self) -> None:
        for name, (annotation, _) in declared_flags().items():
            if get_origin(annotation) is Literal and getattr(self, name) not in get_args(annotation):
                raise option_text.bad_value(
                    name, getattr(self, name), f"Choose from {', '.join(get_args(annotation))}."
                )
        for name, allowed in (*_RANGES.items(), ("container", tuple(CONTAINERS))):
            if getattr(self, name) is not None and getattr(self, name) not in allowed:
                raise option_text.bad_value(name, getattr(self, name), f"Choose from {option_text.choices(allowed)}.")
        for name in _COUNTS:
            if (value := getattr(self, name)) is not None and (not isinstance(value, int) or value < 1):
                raise option_text.bad_value(name, value, "Give a whole number from 1.")
        if self.compression not in CONTAINERS[self.container].compressions:
            raise UsageError(f"--compression {self.compression} is not for --container {self.container}. Leave it out.")
        if self.resize and self.max_side:
            raise UsageError("--resize and --max-side both set the size of the images. Give only one.")
        if self.layout == "raw" and self.encode not in (None, "raw"):
            raise UsageError("--encode and --layout raw both say how images are stored. Give only one.")
        if self.shards and self.shard_size:
            raise UsageError("--shards and --shard-size both set the number of shards. Give only one.")
        if self.group_by and not self.split:
            raise UsageError("--group-by steers --split. Add one, such as --split train=0.8,val=0.2.")
        if self.stratify and not self.split:
            raise UsageError("--stratify steers --split. Add one, such as --split train=0.8,val=0.2.")
        self.settings  # noqa: B018 - Parsing now makes a wrong value fail before any work.

    def require_kind(self, kind: str) -> None:
        """Raises `UsageError` if an option is set that does not apply to this kind."""
        for name, (_, flag) in declared_flags().items():
            value, default = getattr(self, name), getattr(Options, name)
            if flag.kinds and kind not in flag.kinds and value != default and value not in ([], {}):
                raise UsageError(f"{flag_name(name)} is for {' and '.join(flag.kinds)}, not for {kind}. Leave it out.")
        if kind not in _BOXES and (roles := sorted(self.settings.formats.columns.keys() & option_text.BOX_ROLES)):
            raise UsageError(f"--column {roles[0]}= is for detection, not for {kind}. Leave it out.")

    def inheriting(self, by_dataset: Mapping[str, Mapping[str, Any]]) -> "Options":
        """These options, with the values that the source's datasets were written with wherever none was given.

        Raises `UsageError` where the datasets differ.
        """
        inherited: dict[str, Any] = {}
        for name in sorted({name for values in by_dataset.values() for name in values}):
            if name == "include" and not self.include:  # Datasets with different shapes are merged with all of them.
                inherited[name] = tuple(sorted({shape for values in by_dataset.values() for shape in values[name]}))
            given = getattr(self, name)
            if not (is_default(given) or given is None or given is False) or (name == "layout" and self.encode):
                continue
            folders = {values[name]: folder for folder, values in by_dataset.items()}
            if len(folders) > 1:
                seen = " and ".join(f"{value or 'its default'} for {folder}" for value, folder in folders.items())
                raise UsageError(f"{flag_name(name)} was {seen}. Pass the one that the new dataset is to have.")
            (inherited[name],) = folders
        return dataclasses.replace(self, **inherited) if inherited else self

    @property
    def is_raw(self) -> bool:
        return "raw" in (self.layout, self.encode)

    @property
    def runs_locally(self) -> bool:
        return self.runner.lower() in ("direct", "directrunner")

    @cached_property
    def settings(self) -> groups.Settings:
        """The options as the pipeline's own rules take them."""
        image_folders = option_text.listed(self.images)
        shares = option_text.parse_shares(self.split) if self.split is not None else {}
        shard_size = option_text.parse_size("shard_size", self.shard_size) if self.shard_size is not None else None
        include = option_text.parse_shapes(self.include)
        return groups.Settings(
            listing=groups.ListingSettings(
                image_folders=image_folders,
                mask_folder=self.masks,
                ignored=tuple(map(os.fspath, option_text.listed(self.ignore))),
                named_files=tuple(path for path in (self.label_map, self.charset, self.palette) if path),
            ),
            formats=groups.FormatSettings(
                format=self.format,
                encoding=self.encoding,
                text_encoding=option_text.text_encoding(self.encoding),
                file_limit=option_text.parse_limit("max_annotation_size", self.max_annotation_size),
                columns=option_text.parse_columns(self.column),
                box_format=self.box_format,
                class_name=self.class_name,
                label_map=self.label_map,
                charset=self.charset,
                label_pattern=option_text.parse_pattern("label_pattern", self.label_pattern),
                spaced=self.spaced,
                multi_label=self.multi_label,
                has_image_folders=bool(image_folders),
                replaces_splits=bool(shares),
                include=include,
            ),
            splits=groups.SplitSettings(
                shares,
                option_text.parse_pattern("group_by", self.group_by),
                self.seed,
                self.unlabelled == "keep",
                self.stratify,
                self.near_duplicates,
            ),
            classes=groups.ClassSettings(
                option_text.parse_renames(self.rename), frozenset(map(canonical, option_text.listed(self.drop_class)))
            ),
            images=groups.ImageSettings(
                check=self.check,
                exif=self.exif,
                file_limit=option_text.parse_limit("max_image_size", self.max_image_size),
                max_megapixels=self.max_megapixels,
                max_side=self.max_side,
                resize=option_text.parse_dimensions("resize", self.resize) if self.resize else None,
                encode=self.encode,
                is_raw=self.is_raw,
                tiles=option_text.parse_tiles(self.tile, self.tile_overlap or 0),
            ),
            boxes=groups.BoxSettings(self.inverted, self.size_mismatch, self.skip_difficult, include),
            masks=groups.MaskSettings(self.ignore_value, self.color_tolerance, self.palette, bool(self.masks)),
            text=groups.TextSettings(self.spaced, self.lowercase, self.charset),
            fsns=groups.FsnsSettings(option_text.parse_dimensions("size", self.size), self.views, self.max_length),
            ctc=groups.CtcSettings(self.height, self.channels, self.max_width, self.too_wide, self.stride),
            shards=groups.ShardSettings(
                self.shards,
                shard_size,
                self.seed,
                self.container,
                self.compression,
                self.force,
                self.limit,
                self.incremental,
            ),
            reject_budget=option_text.parse_budget(self.max_rejects),
        )


@cache
def declared_flags() -> dict[str, tuple[Any, Flag]]:
    """The type and the flag of each option."""
    hints = get_type_hints(Options, include_extras=True)
    return {field.name: get_args(hints[field.name]) for field in dataclasses.fields(Options)}


def option_names(kind: str | None = None, *, without: Collection[str] = ()) -> list[str]:
    """The fields of `Options` that apply to a kind, or to any."""
    fitting = (name for name, (_, flag) in declared_flags().items() if not kind or not flag.kinds or kind in flag.kinds)
    return [name for name in fitting if name not in without]
