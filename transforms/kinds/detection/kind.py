"""Detection records, as the Object Detection API, Model Garden and EfficientDet read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from shardsmith.labels import histograms, object_keys
from shardsmith.labels.features import Features
from shardsmith.statistics import Statistics
from transforms.config.settings import (
    BoxSettings,
    Settings,
)
from transforms.discovery.label_search import FOUR_NUMBERS, LABEL_MAP, OUTLINE, LabelSearch
from transforms.formats import DETECTION_FORMATS, row_labels
from transforms.formats.records.record import SourceDataset
from transforms.images import tiling
from transforms.images.checking import CheckedImage, labelled_upright
from transforms.images.storing import store
from transforms.kinds.detection import box_units, shape_survey, skeletons, tile_boxes
from transforms.kinds.detection.box_placement import place_boxes, shrunk_below_a_pixel
from transforms.kinds.detection.box_rules import check_drawings, clean_drawings
from transforms.kinds.detection.shape_features import shape_features
from transforms.kinds.detection.shape_placement import ShapePlacer
from transforms.kinds.kind import Encoded, Encoding, Kind, image_features
from transforms.kinds.mask_drawing import View
from transforms.kinds.usage import Usage
from transforms.model.examples import Example
from transforms.model.findings import Finding
from transforms.model.images import StoredImage
from transforms.model.objects import Box, Drawing

_BOX = rf"\b(?:bboxe?s?|bndbox|box(?:es|2d)?|bounding_?box|x_?min|xtl|shape_attributes)\b{FOUR_NUMBERS}"


class Decisions(NamedTuple):
    """What only the whole source shows."""

    units: dict[str, box_units.Unit] = {}  # noqa: RUF012
    keypoints: skeletons.Keypoints = skeletons.Keypoints()


@dataclass(frozen=True)
class Detection(Kind):
    name = "detection"
    usage = Usage(
        "boxes, with masks, keypoints or rotation if asked",
        "images with Pascal VOC, COCO, YOLO, CVAT, LabelMe, Label Studio, VIA, CSV or the like",
        "photos --split train=0.8,val=0.2",
        ("label_map", "rename", "include", "max_side"),
    )
    has_negatives = True
    unit = "boxes"
    first_id = 1
    labelled_noun = "box"
    row_label = row_labels.BOXES
    search = LabelSearch(
        DETECTION_FORMATS,
        in_any_text=rf'{_BOX}|{OUTLINE}|rectanglelabels|"coordinates"\s*:\s*{{',
        in_rows=r"(?:(?:^|[ \t,;]+)-?[\d.]++){4}",
        class_file=LABEL_MAP,
        rows_are_telling=True,
        other_task='"segments_info"',
    )

    boxes: BoxSettings

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.images, settings.classes, settings.boxes)

    @staticmethod
    def options_of(dataset: SourceDataset) -> dict[str, Any]:
        return {"include": tuple(dataset.parameters.get("include", ()))}

    @property
    def parameters(self) -> dict[str, Any]:
        return {"include": list(self.boxes.include)} if self.boxes.include else {}

    def merge(self, labels: list[Drawing], findings: list[Finding], counts: Statistics) -> tuple[Drawing, ...]:
        return box_units.guess(labels, clean_drawings(labels, self.classes, self.boxes, findings, counts), counts)

    def check_label(self, label: tuple[Drawing, ...], findings: list[Finding]) -> tuple[Drawing, ...]:
        return check_drawings(label, self.boxes, findings)

    def class_names(self, label: tuple[Drawing, ...]) -> list[str]:
        return [box.name for drawing in label for box in drawing.boxes]

    def count_boxes(self, label: tuple[Drawing, ...]) -> int:
        return len(label[0].boxes) if len(label) == 1 else len(self.class_names(label))

    def survey(self, label: tuple[Drawing, ...], counts: Statistics) -> None:
        shape_survey.count_shapes(label, self.boxes.include, counts)

    def decide(self, counts: Statistics, findings: list[Finding]) -> Decisions:
        findings += shape_survey.notes(self.boxes.include, counts)
        return Decisions(box_units.decide(counts, findings), skeletons.decide(counts, findings))

    def decided_parameters(self, decisions: Decisions) -> dict[str, Any]:
        return {"keypoints": decisions.keypoints.written.to_json()} if "keypoints" in self.boxes.include else {}

    def encode(self, example: Example, picture: CheckedImage, encoding: Encoding) -> Encoded:
        upright, boxes = self._placed(example, picture, encoding)
        real, image = picture.size(upright), store(picture, upright, self.images, encoding.findings)
        if image.size != real:
            encoding.findings.extend(shrunk_below_a_pixel(boxes, picture.path, real, image.size))
        return self._encoded(example, image, boxes, View.whole(real, image.size), encoding)

    def cut(self, example: Example, picture: CheckedImage, encoding: Encoding) -> tuple[list[tiling.Tile], int]:
        upright, boxes = self._placed(example, picture, encoding)
        tiles = tiling.cut(example, picture, upright, self.images)
        windows = [tile.window for tile in tiles]
        labels, reached = tile_boxes.divide(boxes, picture.size(upright), windows, picture.path, encoding.findings)
        return [tile._replace(label=label) for tile, label in zip(tiles, labels, strict=True)], reached

    def encode_tile(self, tile: tiling.Tile, encoding: Encoding) -> Encoded:
        (boxes, view), image = tile.label, store(tile.picture, tile.upright, self.images, encoding.findings)
        if image.size != view.size:
            encoding.findings.extend(shrunk_below_a_pixel(boxes, tile.picture.path, view.size, image.size))
        return self._encoded(tile.example, image, boxes, view._replace(size=image.size), encoding)

    def _placed(self, example: Example, picture: CheckedImage, encoding: Encoding) -> tuple[bool, list[Box]]:
        """Whether the upright image was labelled, and its objects as `place_boxes` gives them. Raises `Rejected`."""
        findings, (units, keypoints) = encoding.findings, encoding.decisions or Decisions()
        upright = labelled_upright((d.size for d in example.label if d.size and d.size[0]), picture, self.images)
        drawings, real = box_units.correct(example.label, units, findings), picture.size(upright)
        include = self.boxes.include
        shapes = ShapePlacer(include, keypoints.by_class, real, bool(picture.crop)) if include else None
        return upright, place_boxes(drawings, picture.path, real, self.boxes, findings, shapes)

    def _encoded(
        self, example: Example, image: StoredImage, boxes: list[Box], view: View, encoding: Encoding
    ) -> Encoded:
        """The record of a view of the image. The upright boxes are in shares of that view."""
        pixels = image.size[0] * image.size[1]
        features: Features = {
            **image_features(example, image),
            "image/source_id": [b"%d" % encoding.source_id],
            "image/key/sha256": [image.sha256.encode()],
            "image/object/bbox/xmin": [box.xmin for box in boxes],
            "image/object/bbox/ymin": [box.ymin for box in boxes],
            "image/object/bbox/xmax": [box.xmax for box in boxes],
            "image/object/bbox/ymax": [box.ymax for box in boxes],
            "image/object/class/text": [box.name.encode() for box in boxes],
            "image/object/class/label": [encoding.class_ids[box.name] for box in boxes],
            "image/object/difficult": [int(box.difficult) for box in boxes],
            "image/object/truncated": [int(box.truncated) for box in boxes],
            "image/object/is_crowd": [int(box.crowd) for box in boxes],
            "image/object/view": [box.pose.encode() for box in boxes],
            "image/object/area": [box.area * pixels for box in boxes],
        }
        if self.boxes.include:
            names = (encoding.decisions or Decisions()).keypoints.written.names
            features |= shape_features(boxes, view, self.boxes.include, names, example.path)
        mask_bytes = sum(map(len, features.get(object_keys.MASK, ())))
        return Encoded(features, image, len(boxes), boxes, encoding.findings, mask_bytes)

    def classes_in(self, encoded: Encoded) -> set[str]:
        return {box.name for box in encoded.detail}

    def measure(self, records: Sequence[Encoded], statistics: Statistics) -> None:
        statistics["boxes_by_class"].update([box.name for encoded in records for box in encoded.detail])
        sides = [
            ((box.xmax - box.xmin) * width, (box.ymax - box.ymin) * height)
            for encoded in records
            for width, height in [encoded.image.size]
            for box in encoded.detail
        ]
        histograms.count_boxes([encoded.boxes for encoded in records], sides, statistics)
