"""Segmentation records, as DeepLab and Model Garden read them."""

import dataclasses
import statistics as maths
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.labels.features import Features
from shardsmith.labels.kinds.segmentation import MASK
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import IGNORE
from shardsmith.statistics import Statistics
from transforms.config.settings import (
    MaskSettings,
    Settings,
)
from transforms.discovery.label_search import OUTLINE, LabelSearch
from transforms.formats import SEGMENTATION_FORMATS
from transforms.formats.masks import instance_folder
from transforms.formats.records.record import datasets_in
from transforms.images import tiling
from transforms.images.checking import CheckedImage, check_image, labelled_upright, opened
from transforms.images.memory import room_for_pixels
from transforms.images.storing import store
from transforms.kinds.classes import GivenClasses
from transforms.kinds.kind import Classes, Encoded, Encoding, Kind, image_features
from transforms.kinds.segmentation import mask_pixels
from transforms.kinds.segmentation.mask_alpha import without_alpha
from transforms.kinds.segmentation.mask_evidence import Decisions, Trait, decide
from transforms.kinds.segmentation.mask_names import ClassNames, choose_names, names_files
from transforms.kinds.segmentation.mask_pixels import ClassMask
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
class Segmentation(Kind):
    name = "segmentation"
    unit = "pixels"
    search = LabelSearch(SEGMENTATION_FORMATS, OUTLINE, in_rows=r"(?:[ \t]+[\d.]++){6}", labels_are_pictures=True)
    seconds_an_image = 1e-2

    masks: MaskSettings
    palette: Palette | None = None
    # From a sample of the masks. `conclude` holds them against all.
    decisions: Decisions = Decisions()  # noqa: RUF009
    class_names_file: ClassNames = ClassNames({})  # noqa: RUF009
    # A folder of the masks whose name says that they number objects, unless --masks vouches for it.
    instance_folder: str = ""
    record_classes: RecordClasses = RecordClasses({}, {})  # noqa: RUF009

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.images, settings.classes, settings.masks)

    def configured(self, listing: Listing, groups: Sequence[FileGroup]) -> Kind:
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

    def label_files(self, label: Mask) -> Sequence[tuple[str, storage.FileRef]]:
        return [(label.path, label.file)]

    def encode(self, example: Example, picture: CheckedImage, encoding: Encoding) -> Encoded:
        return self._record(example, picture, *self._mask_of(example, picture, encoding), encoding.findings)

    def cut(self, example: Example, picture: CheckedImage, encoding: Encoding) -> tuple[list[tiling.Tile], int]:
        mask, upright = self._mask_of(example, picture, encoding)
        return [tile._replace(label=mask) for tile in tiling.cut(example, picture, upright, self.images)], 0

    def encode_tile(self, tile: tiling.Tile, encoding: Encoding) -> Encoded:
        mask = mask_pixels.cropped(tile.label, tile.window)._replace(is_repeat=tile.window[:2] != (0, 0))
        return self._record(tile.example, tile.picture, mask, tile.upright, encoding.findings)

    def _mask_of(self, example: Example, picture: CheckedImage, encoding: Encoding) -> tuple[ClassMask, bool]:
        """The mask of the image or its crop, and whether it is of the upright pixels. Raises `Rejected`."""
        findings, path = encoding.findings, example.label.path
        data, dataset = encoding.read(path, example.label.file), example.label.dataset
        if dataset in self.record_classes.new_ids:
            mask = self.record_classes.renumbered(self._decode(path, data, None, findings, set()), dataset, path)
        else:
            mask = self._decode(path, data, self.palette, findings, set())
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

    def _record(
        self, example: Example, picture: CheckedImage, mask: ClassMask, upright: bool, findings: list[Finding]
    ) -> Encoded:
        image = store(picture, upright, self.images, findings)
        if image.size != mask.ids.shape[::-1]:
            mask = mask_pixels.resized(mask, image.size)
        stored = mask_pixels.encode_png(mask.ids)
        features: Features = {
            **image_features(example, image),
            MASK: [stored],
            "image/segmentation/class/format": [b"png"],
        }
        return Encoded(features, image, detail=mask, findings=findings, label_bytes=len(stored))

    def classes_in(self, encoded: Encoded) -> list[str]:
        return list(self._pixels_by_class(encoded.detail))

    def measure(self, records: Sequence[Encoded], statistics: Statistics) -> None:
        for encoded in records:
            mask: ClassMask = encoded.detail
            pixels = self._pixels_by_class(mask)
            statistics["pixels_by_class"].update(pixels)
            statistics["pixels_of_images_by_class"].update(dict.fromkeys(pixels, mask.ids.size))
            statistics["pixels"].update(ignored=int(mask.counts[IGNORE]), all=mask.ids.size)
            if not mask.is_repeat:
                statistics["masks"].update(["all", *map(str, mask.traits), *["with_255"] * mask.has_255])
                statistics["masks_by_index_colour"].update(mask.index_colours)

    def conclude(
        self, classes: Classes, statistics: dict[str, Statistics], findings: list[Finding]
    ) -> tuple[Classes, dict[str, Any]]:
        total = Statistics()
        for split in statistics.values():
            total.merge(split)
        findings += judge_masks(total, self.decisions, self.palette, self.masks)
        findings += self.record_classes.notes()
        is_complete = self.palette or (self.record_classes.names and not self.class_names_file.names)
        names_by_id = self._names if is_complete else self._names_by_id(total, findings)
        class_names = [names_by_id.get(number, "") for number in range(max(names_by_id, default=-1) + 1)]
        parameters: dict[str, Any] = {"num_classes": len(class_names), "ignore_id": IGNORE}
        if "train" in statistics:
            parameters["class_weights"] = class_weights(class_names, statistics["train"])
        return tuple(LabelClass(*pair) for pair in names_by_id.items()), parameters

    @property
    def _names(self) -> dict[int, str]:
        """The names that are known before any mask is read, by id."""
        return self.record_classes.names or (self.palette.names if self.palette else self.class_names_file.names)

    def _names_by_id(self, total: Statistics, findings: list[Finding]) -> dict[int, str]:
        """The classes of masks that hold ids. An id that no file names is its own name."""
        named, (_, paths, notes) = self._names, self.class_names_file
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
        return {number: named.get(number, str(number)) for number in range(max([*named, *unnamed], default=-1) + 1)}

    def _pixels_by_class(self, mask: ClassMask) -> dict[str, int]:
        named = self._names
        return {named.get(n, str(n)): int(mask.counts[n]) for n in mask.counts[:IGNORE].nonzero()[0].tolist()}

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


def class_weights(class_names: Sequence[str], train: Statistics) -> dict[str, list[float]]:
    """Each class's weight for the loss, by two schemes. A class with no pixel in the training split weighs 0."""
    pixels, around = train["pixels_by_class"], train["pixels_of_images_by_class"]
    # Median-frequency balancing takes a class's share of the images that show it, not of all images.
    shares = {name: count / around[name] for name, count in pixels.items()}
    median = maths.median(shares.values()) if shares else 0
    return {
        "inverse_frequency": [
            pixels.total() / (len(shares) * pixels[name]) if name in shares else 0.0 for name in class_names
        ],
        "median_frequency": [median / shares[name] if name in shares else 0.0 for name in class_names],
    }
