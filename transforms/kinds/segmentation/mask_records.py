"""Segmentation records, as DeepLab and Model Garden read them, wherever their masks come from."""

import abc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shardsmith.errors import UsageError
from shardsmith.labels.class_weights import class_weights
from shardsmith.labels.features import Features
from shardsmith.labels.kinds.segmentation import MASK
from shardsmith.labels.schemas import IGNORE
from shardsmith.labels.summaries import LabelSummary, summarise_mask
from shardsmith.statistics import Statistics
from transforms.discovery.label_search import OUTLINE, LabelSearch
from transforms.formats import SEGMENTATION_FORMATS
from transforms.images import tiling
from transforms.images.checking import CheckedImage
from transforms.images.storing import store
from transforms.kinds.kind import Classes, Encoded, Encoding, Kind, image_features
from transforms.kinds.segmentation import mask_pixels
from transforms.kinds.segmentation.mask_pixels import ClassMask
from transforms.kinds.usage import Usage
from transforms.model.examples import Example
from transforms.model.findings import Finding


@dataclass(frozen=True)
class MaskRecords(Kind):
    """Resizes, cuts, encodes and measures masks. A subclass reads them from pictures, or draws them from shapes."""

    name = "segmentation"
    usage = Usage(
        "a class for each pixel",
        "images with mask pictures, or with polygons in COCO, LabelMe or the like",
        "CamVid --palette camvid11",
        ("masks", "palette", "ignore_value", "max_side"),
    )
    unit = "pixels"
    search = LabelSearch(SEGMENTATION_FORMATS, OUTLINE, in_rows=r"(?:[ \t]+[\d.]++){6}", labels_are_pictures=True)
    seconds_an_image = 1e-2

    @abc.abstractmethod
    def _mask_of(self, example: Example, picture: CheckedImage, encoding: Encoding) -> tuple[ClassMask, bool]:
        """The mask of the image or its crop, and whether it is of the upright pixels. Raises `Rejected`."""

    @abc.abstractmethod
    def _names_in(self, mask: ClassMask) -> Mapping[int, str]:
        """The names of a mask's ids. One that has none is its own name."""

    def encode(self, example: Example, picture: CheckedImage, encoding: Encoding) -> Encoded:
        return self._record(example, picture, *self._mask_of(example, picture, encoding), encoding.findings)

    def cut(self, example: Example, picture: CheckedImage, encoding: Encoding) -> tuple[list[tiling.Tile], int]:
        mask, upright = self._mask_of(example, picture, encoding)
        return [tile._replace(label=mask) for tile in tiling.cut(example, picture, upright, self.images)], 0

    def encode_tile(self, tile: tiling.Tile, encoding: Encoding) -> Encoded:
        mask = mask_pixels.cropped(tile.label, tile.window)._replace(is_repeat=tile.window[:2] != (0, 0))
        return self._record(tile.example, tile.picture, mask, tile.upright, encoding.findings)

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

    def summarise(self, encoded: Encoded) -> LabelSummary:
        mask: ClassMask = encoded.detail
        return summarise_mask(mask.ids, mask.counts, self._names_in(mask))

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

    def _pixels_by_class(self, mask: ClassMask) -> dict[str, int]:
        named = self._names_in(mask)
        return {named.get(n, str(n)): int(mask.counts[n]) for n in mask.counts[:IGNORE].nonzero()[0].tolist()}


def within_a_mask(classes: Classes) -> Classes:
    """The classes of a dataset that has grown. Raises `UsageError` if no id is left for one."""
    for entry in (entry for entry in classes if entry.id >= IGNORE):
        raise UsageError(
            f"--incremental would give {entry.name!r} the id {entry.id}, and those of a mask end at {IGNORE - 1}. "
            "Leave it out, to number all classes anew."
        )
    return classes


def mask_parameters(names_by_id: Mapping[int, str], statistics: dict[str, Statistics]) -> dict[str, Any]:
    """The manifest's parameters, from the final classes and each split's statistics."""
    class_names = [names_by_id.get(number, "") for number in range(max(names_by_id, default=-1) + 1)]
    parameters: dict[str, Any] = {"num_classes": len(class_names), "ignore_id": IGNORE}
    if "train" in statistics:
        parameters["class_weights"] = class_weights(class_names, statistics["train"])
    return parameters
