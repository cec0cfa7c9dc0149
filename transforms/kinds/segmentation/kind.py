"""The segmentation kind, which reads its masks from pictures, or hands a source of shapes to `DrawnMasks`."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import IGNORE
from shardsmith.statistics import Statistics
from transforms.config.option_text import flag_name
from transforms.config.settings import (
    DEFAULT_CLASS_NAME,
    BoxSettings,
    MaskSettings,
    Settings,
)
from transforms.formats import OUTLINE_FORMATS, row_labels
from transforms.formats.masks import instance_folder
from transforms.formats.records.record import datasets_in
from transforms.images.checking import CheckedImage, check_image, labelled_upright, opened
from transforms.images.memory import room_for_pixels
from transforms.kinds import kept_ids
from transforms.kinds.classes import GivenClasses
from transforms.kinds.kind import Classes, Encoding, Kind
from transforms.kinds.segmentation import mask_pixels
from transforms.kinds.segmentation.drawn import DrawnMasks
from transforms.kinds.segmentation.mask_alpha import without_alpha
from transforms.kinds.segmentation.mask_evidence import Decisions, Trait, decide
from transforms.kinds.segmentation.mask_names import ClassNames, choose_names, names_files
from transforms.kinds.segmentation.mask_pixels import ClassMask
from transforms.kinds.segmentation.mask_records import MaskRecords, mask_parameters, within_a_mask
from transforms.kinds.segmentation.mask_samples import sample_masks, with_own_classes
from transforms.kinds.segmentation.mask_verdict import judge_masks
from transforms.kinds.segmentation.palettes import BUILT_IN, Palette, choose_palette
from transforms.kinds.segmentation.record_classes import RecordClasses, merge_classes
from transforms.listing.listing import Listing
from transforms.model.examples import Example
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.masks import Mask
from transforms.model.source import FileGroup

_FEWEST_SAMPLED = 8
# These leave nothing to decide.
_PLAIN_TRAITS = {
    Trait.GREY_IDS,
    Trait.GREY_IDS_AND_255,
    Trait.ONLY_0_AND_1,
    Trait.ONLY_0_AND_255,
    Trait.PAINTED_AND_OPAQUE,
}


@dataclass(frozen=True)
class Segmentation(MaskRecords):
    row_label = row_labels.MASK

    masks: MaskSettings
    # For a source of shapes: its settings, those of its flags that were passed, and whether --format was.
    boxes: BoxSettings
    flags_for_shapes: tuple[str, ...]
    is_format_named: bool
    palette: Palette | None = None
    # From a sample of the masks. `conclude` holds them against all.
    decisions: Decisions = Decisions()  # noqa: RUF009
    class_names_file: ClassNames = ClassNames({})  # noqa: RUF009
    # A folder of the masks whose name says that they number objects, unless --masks vouches for it.
    instance_folder: str = ""
    record_classes: RecordClasses = RecordClasses({}, {})  # noqa: RUF009
    # With --incremental, the classes under the earlier dataset's ids, where the source gives them others.
    kept_classes: Classes = ()

    @classmethod
    def of(cls, settings: Settings) -> Self:
        flags = _passed(
            label_map=settings.formats.label_map,
            rename=settings.classes.renames,
            drop_class=settings.classes.dropped,
            class_name=settings.formats.class_name != DEFAULT_CLASS_NAME,
            unlabelled=settings.splits.keeps_unlabelled,
            size_mismatch=settings.boxes.size_mismatch != "reject",
            inverted=settings.boxes.inverted != "reject",
        )
        is_named = bool(settings.formats.format)
        return cls(settings.images, settings.classes, settings.masks, settings.boxes, flags, is_named)

    def configured(self, listing: Listing, groups: Sequence[FileGroup]) -> Kind:
        formats = {group.format for group in groups if group.use == "annotations"}
        if of_shapes := formats & {entry.name for entry in OUTLINE_FORMATS}:
            return self._drawn(min(of_shapes), has_pictures=formats != of_shapes)
        for flag in self.flags_for_shapes:
            raise UsageError(f"{flag} is for shapes such as polygons, and the source has mask pictures. Leave it out.")
        palette = choose_palette(self.masks.palette, listing)
        datasets = with_own_classes(groups, listing)
        groups = [
            group for group in groups if group.use == "annotations" and not datasets.keys() & datasets_in([group])
        ]
        folders = (group.folder for group in groups if not group.images_inside)
        doubtful = "" if self.masks.has_mask_folder else instance_folder(folders, listing)
        kind = dataclasses.replace(
            self, palette=palette, decisions=decide((), palette, self.masks), instance_folder=doubtful
        )
        traits, ids = kind._sample(groups, listing)
        names_file = choose_names(listing, ids, self.masks.ignore_value) if groups and not palette else ClassNames({})
        kind = dataclasses.replace(kind, decisions=decide(traits, palette, self.masks), class_names_file=names_file)
        if not datasets:
            return kind
        others, taken = kind._names if groups or palette else None, palette.ids.values() if palette else ()
        merged = merge_classes(datasets.values(), others, taken, is_given=bool(self.masks.palette))
        return dataclasses.replace(kind, record_classes=merged)

    def _drawn(self, format_name: str, *, has_pictures: bool) -> DrawnMasks:
        if has_pictures:
            raise UsageError(
                "Some of the sources have mask pictures, and others have shapes. "
                "Convert them apart, and then name both datasets as sources to merge them."
            )
        for flag in _passed(
            masks=self.masks.has_mask_folder,
            palette=self.masks.palette,
            ignore_value=self.masks.ignore_value is not None,
            color_tolerance=self.masks.color_tolerance,
        ):
            raise UsageError(f"{flag} is for mask pictures, and the source has shapes. Leave it out.")
        return DrawnMasks(self.images, self.classes, self.boxes, "" if self.is_format_named else format_name)

    def files_read(self) -> Collection[str]:
        return self.palette.paths if self.palette else self.class_names_file.paths

    def merge(self, labels: list[Mask], findings: list[Finding], counts: Statistics) -> Mask | None:
        if len(labels) > 1:
            raise Rejected(
                Finding(Code.CONFLICTING_LABELS, labels[0].path, f"masks the same image as {labels[1].path}")
            )
        return labels[0] if labels else None

    def number_classes(
        self,
        used: Mapping[str, int],
        declared: Collection[tuple[int, str]],
        label_map: GivenClasses | None,
        findings: list[Finding],
    ) -> Classes:
        return ()  # Only the masks show them.

    def continuing(self, earlier: Classes) -> Kind:
        fresh = tuple(LabelClass(*pair) for pair in self._names.items())
        if all(entry.name == str(entry.id) for entry in earlier):  # Such classes are their ids.
            return self
        if self.masks.palette or not self._knows_all_names:
            # The user has stated the ids, or the masks hold them.
            given = "--palette" if self.masks.palette else "The source's list of classes"
            kept_ids.agreeing(
                tuple(entry for entry in earlier if entry.name != str(entry.id)), fresh, given, self.class_file
            )
            return self
        kept = within_a_mask(kept_ids.appended(earlier, fresh))
        return self if kept == fresh else dataclasses.replace(self, kept_classes=kept)

    def keep_ids(self, earlier: Classes, fresh: Classes, label_map: GivenClasses | None) -> Classes:
        return ()

    def label_files(self, label: Mask) -> Sequence[tuple[str, storage.FileRef]]:
        return [(label.path, label.file)]

    def classes_shown(self, label: Mask, read: Callable[[str, storage.FileRef], bytes]) -> Collection[str]:
        return self._pixels_by_class(self._class_mask(label, read(label.path, label.file), [])).keys()

    def _class_mask(self, label: Mask, data: bytes, findings: list[Finding]) -> ClassMask:
        path, _, dataset = label
        if dataset in self.record_classes.new_ids:
            mask = self.record_classes.renumbered(self._decode(path, data, None, findings, set()), dataset, path)
        else:
            mask = self._decode(path, data, self.palette, findings, set())
        if self.kept_classes:
            kept = {entry.name: entry.id for entry in self.kept_classes}
            mask = mask_pixels.with_ids(mask, {number: kept[name] for number, name in self._names.items()})
        return mask

    def _mask_of(self, example: Example, picture: CheckedImage, encoding: Encoding) -> tuple[ClassMask, bool]:
        findings, path = encoding.findings, example.label.path
        mask = self._class_mask(example.label, encoding.read(path, example.label.file), findings)
        size, whole = (mask.ids.shape[1], mask.ids.shape[0]), picture._replace(crop=None)
        if picture.crop and size == whole.size(upright := labelled_upright([size], whole, self.images)):
            mask = mask_pixels.cropped(mask, picture.crop_in_pixels(upright))
        elif size != picture.size(upright := labelled_upright([size], picture, self.images)):
            seen = "is {}x{}, but {} is {}x{}".format(*size, picture.path, *whole.size(upright))
            raise Rejected(Finding(Code.MASK_SIZE, path, seen))
        if self.masks.ignore_value != IGNORE and mask.has_255:
            if Trait.ONLY_0_AND_255 in mask.traits:
                findings.append(Finding(Code.ONLY_0_AND_255, path, "has no values but 0 and 255"))
            elif Trait.SOFT_0_AND_255 in mask.traits:
                findings.append(Finding(Code.ONLY_0_AND_255, path, "has 0 and 255, and only edges or noise between"))
        return mask, upright

    def conclude(
        self, classes: Classes, statistics: dict[str, Statistics], findings: list[Finding]
    ) -> tuple[Classes, dict[str, Any]]:
        total = Statistics()
        for split in statistics.values():
            total.merge(split)
        findings += judge_masks(total, self.decisions, self.palette, self.masks)
        findings += self.record_classes.notes()
        names_by_id = self._written_names if self._knows_all_names else self._names_by_id(total, findings)
        return tuple(LabelClass(*pair) for pair in names_by_id.items()), mask_parameters(names_by_id, statistics)

    @property
    def _names(self) -> dict[int, str]:
        """The names that are known before any mask is read, by id."""
        return self.record_classes.names or (self.palette.names if self.palette else self.class_names_file.names)

    @property
    def _knows_all_names(self) -> bool:
        return bool(self.palette or (self.record_classes.names and not self.class_names_file.names))

    @property
    def _written_names(self) -> dict[int, str]:
        return {entry.id: entry.name for entry in self.kept_classes} or self._names

    def _names_in(self, mask: ClassMask) -> Mapping[int, str]:
        return self._written_names

    def _names_by_id(self, total: Statistics, findings: list[Finding]) -> dict[int, str]:
        """The classes of masks that hold ids. An id that no file names is its own name."""
        named, (_, paths, notes, are_all) = self._names, self.class_names_file
        findings += notes
        unnamed = sorted(map(int, total["pixels_by_class"].keys() - set(named.values())))
        if named and unnamed:
            seen = f"has no name for the id {unnamed[0]}, which the masks hold. Check that its names fit the other ids"
            used = min(set(paths) - {note.path for note in notes})
            findings.append(Finding(Code.UNUSED_LABELS, used, seen))
        if self.instance_folder and not named and max(unnamed, default=0) > 1:
            seen = (
                "holds masks that number objects, by its name, or classes. For the first, export class masks. "
                "For the second, name the folder with --masks"
            )
            findings.append(Finding(Code.AMBIGUOUS_LABELS, self.instance_folder, seen))
        ids = sorted({*named, *unnamed}) if are_all else range(max([*named, *unnamed], default=-1) + 1)
        return {number: named.get(number, str(number)) for number in ids}

    def _decode(
        self, path: str, data: bytes, palette: Palette | None, findings: list[Finding], traits: set[Trait]
    ) -> ClassMask:
        check_image(path, data, self.images)
        with opened(path, data, self.images) as image:
            image.load()
        with room_for_pixels(path, image.size):
            flat = without_alpha(image, path, palette, self.decisions, self.masks, findings, traits)
            return mask_pixels.class_mask(flat, path, palette, self.decisions, self.masks, findings, traits)

    def _sample(self, groups: list[FileGroup], listing: Listing) -> tuple[set[Trait], set[int]]:
        """Reads masks from all over the source, and gives their traits and ids. A plain source needs only a few."""
        traits: set[Trait] = set()
        ids: set[int] = set()
        is_wanted = self.palette.has_white_class and not self.palette.is_grey if self.palette else names_files(listing)
        plain = _PLAIN_TRAITS
        if self.palette and self.palette.is_grey and self.masks.ignore_value != IGNORE:
            plain = plain | {Trait.TOOK_GREYS_ARE_COLOURS}
        paths, unusable = [], 0
        for count, (path, data) in enumerate(sample_masks(groups, listing, self.images.file_limit.bytes), 1):
            paths.append(path)
            try:
                ids.update(self._decode(path, data, self.palette, [], traits).counts[:IGNORE].nonzero()[0].tolist())
            except Rejected as rejection:
                unusable += rejection.findings[0].code is Code.UNUSABLE_MASK
            if count >= _FEWEST_SAMPLED and not (is_wanted or unusable == count or traits - plain):
                break
        if self.palette is None and paths and unusable == len(paths):
            # Says once, before the run, what would otherwise be said of each mask.
            raise UsageError(_no_ids(min(paths), bool(self.instance_folder)))
        return traits, ids


def _passed(**options: object) -> tuple[str, ...]:
    return tuple(flag_name(name) for name, is_passed in options.items() if is_passed)


def _no_ids(path: str, are_instances: bool) -> str:
    if are_instances:
        return (
            f"{path}: the colours of panoptic and instance masks number objects, not classes. Export class masks, "
            "or, if each colour here is a class, pass --palette with a file that has r g b name on each line."
        )
    return (
        f"{path}: the masks hold no class ids, and no palette file lies beside them. "
        f"Pass --palette {BUILT_IN}, or a file with r g b name on each line."
    )
