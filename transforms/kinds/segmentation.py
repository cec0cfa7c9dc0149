"""Segmentation records, as DeepLab and Model Garden read them."""

import dataclasses
import statistics as maths
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.example import Features
from shardsmith.label_map import LabelClass
from shardsmith.schemas import IGNORE, MASK
from shardsmith.statistics import Statistics
from transforms.elements import Example
from transforms.findings import Code, Finding, Rejected
from transforms.formats import SEGMENTATION_FORMATS
from transforms.formats.masks import Mask
from transforms.kinds import mask_pixels
from transforms.kinds.kind import Classes, Encoded, Encoding, Kind, image_features
from transforms.kinds.mask_pixels import ClassMask
from transforms.kinds.palettes import Palette, choose_palette
from transforms.options import Options
from transforms.pictures.judging import Picture, examine, labelled_upright, opened
from transforms.pictures.storing import store
from transforms.sources import names
from transforms.sources.listing import Listing
from transforms.sources.source import FileGroup

_MASKS_SAMPLED = 3


@dataclass(frozen=True)
class Segmentation(Kind):
    name = "segmentation"
    unit = "pixels"
    formats = SEGMENTATION_FORMATS
    seconds_an_image = 1e-2

    palette: Palette | None = None

    def configured(self, options: Options, listing: Listing, groups: Sequence[FileGroup]) -> Kind:
        kind = dataclasses.replace(self, palette=choose_palette(options.palette, listing))
        if kind.palette is None:
            first = next(group for group in groups if group.role == "annotations")
            kind._require_ids(
                [names.join(first.folder, name) for name in first.files[:_MASKS_SAMPLED]], listing, options
            )
        return kind

    def merge(self, labels: list[Mask], options: Options, findings: list[Finding], counts: Statistics) -> Mask | None:
        if len(labels) > 1:
            raise Rejected(
                Finding(Code.CONFLICTING_LABELS, labels[0].path, f"masks the same image as {labels[1].path}")
            )
        return labels[0] if labels else None

    def encode(self, example: Example, picture: Picture, encoding: Encoding) -> Encoded:
        options, findings, path = encoding.options, encoding.findings, example.label.path
        mask = self._decode(path, encoding.read(*example.label), options, findings)
        size = mask.ids.shape[1], mask.ids.shape[0]
        upright = labelled_upright([size], picture, options)
        if size != picture.size(upright):
            seen = "is {}x{}, but {} is {}x{}".format(*size, picture.path, *picture.size(upright))
            raise Rejected(Finding(Code.MASK_SIZE, path, seen))
        if mask.may_be_binary and mask.counts[IGNORE] and options.ignore_value != IGNORE:
            findings.append(Finding(Code.ONLY_0_AND_255, path, "has no values but 0 and 255"))
        image = store(picture, upright, options, findings)
        if image.size != size:
            mask = mask_pixels.resized(mask, image.size)
        features: Features = {
            **image_features(example, image),
            MASK: [mask_pixels.encode_png(mask.ids)],
            "image/segmentation/class/format": [b"png"],
        }
        return Encoded(features, image, detail=mask, findings=findings)

    def classes_in(self, encoded: Encoded) -> list[str]:
        return list(self._pixels_by_class(encoded.detail))

    def measure(self, records: Sequence[Encoded], statistics: Statistics) -> None:
        for encoded in records:
            mask: ClassMask = encoded.detail
            pixels = self._pixels_by_class(mask)
            statistics["pixels_by_class"].update(pixels)
            statistics["pixels_of_images_by_class"].update(dict.fromkeys(pixels, mask.ids.size))
            statistics["pixels"].update(ignored=int(mask.counts[IGNORE]), all=mask.ids.size)
            statistics["masks"].update(all=1, only_0_and_255=int(mask.may_be_binary))
            statistics["masks_by_index_colour"].update(mask.index_colours)

    def conclude(
        self, classes: Classes, statistics: dict[str, Statistics], options: Options, findings: list[Finding]
    ) -> tuple[Classes, dict[str, Any]]:
        total = Statistics()
        for split in statistics.values():
            total.merge(split)
        if (
            total["masks"]["only_0_and_255"] == total["masks"]["all"]
            and total["pixels"]["ignored"]
            and options.ignore_value != IGNORE
        ):
            findings.append(Finding(Code.BINARY_MASKS, "", "The masks have no values but 0 and 255"))
        indexes = Counter(entry.partition(" ")[0] for entry in total["masks_by_index_colour"])
        if shifting := sorted(
            entry for entry in total["masks_by_index_colour"] if indexes[entry.partition(" ")[0]] > 1
        ):
            seen = f"The masks give one index different colours: {' and '.join(shifting[:2])}"
            findings.append(Finding(Code.SHIFTING_PALETTE, "", seen))
        if self.palette:
            names_by_id = self.palette.names
        else:
            names_by_id = {
                number: str(number) for number in range(max(map(int, total["pixels_by_class"]), default=-1) + 1)
            }
        class_names = [names_by_id.get(number, "") for number in range(max(names_by_id, default=-1) + 1)]
        parameters: dict[str, Any] = {"num_classes": len(class_names), "ignore_id": IGNORE}
        if "train" in statistics:
            parameters["class_weights"] = class_weights(class_names, statistics["train"])
        return tuple(LabelClass(*pair) for pair in names_by_id.items()), parameters

    def _pixels_by_class(self, mask: ClassMask) -> dict[str, int]:
        numbers = mask.counts[:IGNORE].nonzero()[0].tolist()
        return {self.palette.names[n] if self.palette else str(n): int(mask.counts[n]) for n in numbers}

    def _decode(self, path: str, data: bytes, options: Options, findings: list[Finding]) -> ClassMask:
        examine(path, data, options)
        with opened(path, data, options) as image:
            image.load()
        return mask_pixels.class_mask(image, path, self.palette, options, findings)

    def _require_ids(self, paths: list[str], listing: Listing, options: Options) -> None:
        """Says once, before the run, what would otherwise be said of each mask."""
        for path in paths:
            data = storage.read_start(listing.roots.locate(path), options.parsed.image_bytes)
            try:
                self._decode(path, data, options, [])
                return
            except Rejected as rejection:
                if rejection.findings[0].code is not Code.UNUSABLE_MASK:
                    return
        raise UsageError(
            f"{paths[0]}: the masks hold no class ids, and no palette file lies beside them. "
            "Pass --palette camvid11, camvid32, voc or binary, or a file with r g b name on each line."
        )


def class_weights(class_names: Sequence[str], train: Statistics) -> dict[str, list[float]]:
    """A class with no pixel in the training split weighs 0."""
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
