"""Segmentation whose masks are drawn from the shapes of a detection format."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from shardsmith.errors import UsageError
from shardsmith.statistics import Statistics
from transforms.config.settings import BoxSettings
from transforms.formats import unused_labels
from transforms.images.checking import CheckedImage, labelled_upright
from transforms.kinds.classes import GivenClasses
from transforms.kinds.detection import box_units
from transforms.kinds.detection.box_rules import check_drawings, clean_drawings
from transforms.kinds.kind import Classes, Encoding
from transforms.kinds.mask_drawing import View
from transforms.kinds.segmentation import drawn_classes, painting
from transforms.kinds.segmentation.mask_pixels import ClassMask
from transforms.kinds.segmentation.mask_records import MaskRecords, mask_parameters, within_a_mask
from transforms.model.examples import Example
from transforms.model.findings import Finding
from transforms.model.masks import Layer
from transforms.model.objects import Drawing

_OBJECTS = "objects by whether they have a shape"


@dataclass(frozen=True)
class DrawnMasks(MaskRecords):
    """An example's label is a tuple of `Drawing`, as in detection, with the topmost shape last."""

    has_negatives = True

    boxes: BoxSettings
    # The format, unless --format named it. Naming it is how a user asks for masks of bare boxes.
    found_format: str

    def merge(self, labels: list[Layer], findings: list[Finding], counts: Statistics) -> tuple[Drawing, ...]:
        layers = sorted(labels, key=lambda layer: (layer.drawing.path, layer.position))
        stated = [drawing._replace(boxes=tuple(map(painting.around_shape, drawing.boxes))) for _, drawing in layers]
        counts[_OBJECTS].update(str(painting.has_shape(box)) for drawing in stated for box in drawing.boxes)
        return box_units.guess(stated, clean_drawings(stated, self.classes, self.boxes, findings, counts), counts)

    def check_label(self, label: tuple[Drawing, ...], findings: list[Finding]) -> tuple[Drawing, ...]:
        return check_drawings(label, self.boxes, findings)

    def class_names(self, label: tuple[Drawing, ...]) -> list[str]:
        return [box.name for drawing in label for box in drawing.boxes if not box.crowd]

    def decide(self, counts: Statistics, findings: list[Finding]) -> dict[str, box_units.Unit]:
        if self.found_format and counts[_OBJECTS][str(False)] and not counts[_OBJECTS][str(True)]:
            raise UsageError(
                "The source has no masks, and its objects have only boxes. Name the annotations that have outlines, "
                f"convert it as detection, or pass --format {self.found_format} to draw each box as a rectangle."
            )
        findings += unused_labels.notes(counts, " in detection")
        return box_units.decide(counts, findings)

    def number_classes(
        self,
        used: Mapping[str, int],
        declared: Collection[tuple[int, str]],
        label_map: GivenClasses | None,
        findings: list[Finding],
    ) -> Classes:
        return drawn_classes.number_classes(used, declared, label_map, self.classes, findings)

    def keep_ids(self, earlier: Classes, fresh: Classes, label_map: GivenClasses | None) -> Classes:
        return within_a_mask(super().keep_ids(earlier, fresh, label_map))

    def conclude(
        self, classes: Classes, statistics: dict[str, Statistics], findings: list[Finding]
    ) -> tuple[Classes, dict[str, Any]]:
        return classes, mask_parameters({entry.id: entry.name for entry in classes}, statistics)

    def _mask_of(self, example: Example, picture: CheckedImage, encoding: Encoding) -> tuple[ClassMask, bool]:
        drawings = box_units.correct(example.label, encoding.decisions or {}, encoding.findings)
        sizes = [drawing.size for drawing in drawings if drawing.size and drawing.size[0]]
        whole = picture._replace(crop=None)
        # Like a mask's picture, shapes are of the whole image unless they have the crop's own size.
        is_crop = bool(picture.crop) and _are_of(sizes, picture) and not _are_of(sizes, whole)
        labelled = picture if is_crop else whole
        upright = labelled_upright(sizes, labelled, self.images)
        view = View.whole(labelled.size(upright))
        if picture.crop and not is_crop:
            view = View(view.real, picture.crop_in_pixels(upright), picture.size(upright))
        ids = painting.paint(
            drawings, encoding.class_ids, picture.path, view, self.boxes, encoding.findings, is_crop=is_crop
        )
        names = {number: name for name, number in encoding.class_ids.items()}
        return ClassMask(ids, np.array(Image.fromarray(ids).histogram()), set(), False, [], names=names), upright

    def _names_in(self, mask: ClassMask) -> Mapping[int, str]:
        return mask.names


def _are_of(sizes: Sequence[tuple[float, float]], picture: CheckedImage) -> bool:
    return any(picture.size(upright) in sizes for upright in (True, False))
