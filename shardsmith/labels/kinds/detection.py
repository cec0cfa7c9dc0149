"""Detection: boxes with classes, and any masks, keypoints and corners, under the Object Detection API's keys."""

import dataclasses
import hashlib
import math
import operator
import struct
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from shardsmith.labels.checks import Expectations, Problem, check_classes
from shardsmith.labels.features import Features, TypedFeatures
from shardsmith.labels.histograms import ASPECTS, BOX_SIZES, COUNTS, Histogram, count_boxes
from shardsmith.labels.kind import Decoded, Kind, LabelForm, Parameters
from shardsmith.labels.object_arrays import shapes_to_numpy, shapes_to_tensorflow, shapes_to_torch, with_visibility
from shardsmith.labels.object_checks import check_shapes
from shardsmith.labels.object_keys import CORNER_X, INCLUDED_FIELDS, KEYPOINT_X, MASK
from shardsmith.labels.object_points import by_box, corners_in, keypoints_in, packed_shapes
from shardsmith.labels.overlay import Box, ClassesById, Overlay, Size, tag_of
from shardsmith.labels.schemas import IMAGE, Field, Schema
from shardsmith.labels.summaries import LabelSummary, digest_of
from shardsmith.statistics import Statistics

_CORNERS = tuple(f"image/object/bbox/{corner}" for corner in ("xmin", "ymin", "xmax", "ymax"))
_IDS, _NAMES = "image/object/class/label", "image/object/class/text"
# The readers' and the viewers' word for each flag, and its key.
_FLAGS = {"crowd": "image/object/is_crowd", "difficult": "image/object/difficult"}
_SOURCE_ID, _AREA = "image/source_id", "image/object/area"
_FIELDS = (
    *IMAGE,
    Field(_SOURCE_ID, "bytes"),
    Field("image/key/sha256", "bytes"),
    *(Field(key, "float", per="box", essential=True) for key in _CORNERS),
    Field(_NAMES, "bytes", per="box"),
    Field(_IDS, "int64", per="box"),
    Field(_FLAGS["difficult"], "int64", per="box"),
    Field("image/object/truncated", "int64", per="box"),
    Field(_FLAGS["crowd"], "int64", per="box"),
    Field("image/object/view", "bytes", per="box"),
    Field(_AREA, "float", per="box"),
)
# A box's numbers, at the record's precision. Its area is left out, as that follows the size of the stored image.
_NUMBER_KEYS: tuple[str, ...] = *_CORNERS, *_FLAGS.values(), "image/object/truncated"
_BOX_NUMBERS = operator.itemgetter(*_NUMBER_KEYS)
_PACK_BOX = struct.Struct("<4f3?").pack


class Detection(Kind):
    name = "detection"
    label_form = LabelForm.OBJECTS
    hub_task = "object-detection"
    schemas = (Schema(name, "encoded", _FIELDS),)
    first_id = 1
    unit = "boxes"
    accounts_for_boxes = True
    empty_warning = "No image has a box"
    histograms = (
        Histogram(
            "boxes_per_image",
            "images_by_boxes",
            COUNTS,
            "Boxes per image",
            "Images, by their number of boxes",
            is_discrete=True,
        ),
        Histogram("box_sizes", "boxes_by_size", BOX_SIZES, "Box sizes", "Boxes, by √area in pixels", is_whole=False),
        Histogram(
            "box_aspects",
            "boxes_by_aspect",
            ASPECTS,
            "Box aspect ratios",
            "Boxes, by width ÷ height: tall to wide",
            is_whole=False,
        ),
    )

    def adapted(self, schema: Schema, parameters: Parameters) -> Schema:
        chosen = {name: INCLUDED_FIELDS[name] for name in parameters.get("include", ())}
        added = (field for name in INCLUDED_FIELDS for field in chosen.get(name, ()))
        return dataclasses.replace(schema, fields=(*schema.fields, *added)) if chosen else schema

    def has_standard_keys(self, keys: Collection[str]) -> bool:
        return any(key.startswith("image/object/") for key in keys)

    def foreign_schema(self, features: Features) -> Schema:
        # The API has one layout, so a record with boxes and no encoded image is at fault.
        present = [name for name, fields in INCLUDED_FIELDS.items() if any(field.key in features for field in fields)]
        if any(isinstance(value, float) for value in features.get(MASK, ())[:1]):  # Numbers, and no PNGs.
            present.remove("masks")
        return self.adapted(self.schemas[0], {"include": present})

    def check(self, features: Features, expected: Expectations) -> Iterator[Problem]:
        corners = [features.get(key, []) for key in _CORNERS]
        boxes, are_sound = list(zip(*corners, strict=True)), True
        for number, (xmin, ymin, xmax, ymax) in enumerate(boxes):
            if not (0 <= xmin <= xmax <= 1 and 0 <= ymin <= ymax <= 1):
                box = f"box {number} ({xmin:.4g}, {ymin:.4g}, {xmax:.4g}, {ymax:.4g})"
                yield Problem(f"{box} is inverted or outside 0..1")
                are_sound = False
        if are_sound:
            yield from check_shapes(features, boxes, expected)
        ids, names = features.get(_IDS, []), self.box_classes(features)
        if corners[0] and not ids and not names:
            yield Problem("its boxes have neither class ids nor class text")
        yield from check_classes(ids, names, expected, self.first_id)
        for stated in features.get("image/key/sha256", ()):
            is_stated = stated or expected.ours
            if is_stated and stated != hashlib.sha256(features["image/encoded"][0]).hexdigest().encode():
                yield Problem("image/key/sha256 is not the digest of the image", is_minor=True)
        if not all(source_id.isdigit() for source_id in features.get(_SOURCE_ID, ())):
            yield Problem("image/source_id is no number, which Model Garden and EfficientDet need", is_minor=True)

    def box_classes(self, features: Features) -> list[str]:
        return [name.decode(errors="replace") for name in features.get(_NAMES, ()) if isinstance(name, bytes)]

    def summarise(self, features: Features, names: Mapping[int, str]) -> LabelSummary:
        texts = features[_NAMES]
        columns = [texts, features["image/object/view"], map(_PACK_BOX, *_BOX_NUMBERS(features))]
        if MASK in features or KEYPOINT_X in features or CORNER_X in features:
            columns += packed_shapes(features, len(texts))
        # Sorted, as a tool that saves the same boxes in another order has not labelled them again.
        boxes = sorted(map(b"\0".join, zip(*columns, strict=True)))
        return LabelSummary(tuple(map(bytes.decode, sorted(set(texts)))), len(texts), digest_of(b"".join(boxes)))

    def to_numpy(self, features: Features, schema: Schema, parameters: Parameters) -> Decoded:
        height, width = (features[key][0] for key in schema.image_keys[1:])
        corners = np.array([features[key] for key in _CORNERS]).T
        return {
            "boxes": (corners * (width, height, width, height)).astype(np.float32),
            "labels": np.array(features[_IDS], np.int64),
            **{flag: np.array(features[key], bool) for flag, key in _FLAGS.items()},
            **shapes_to_numpy(features, len(corners), (width, height), parameters),
        }

    def for_evaluation(self, features: Features) -> Decoded:
        return {"image_id": int(features[_SOURCE_ID][0]), "area": np.array(features[_AREA], np.float32)}

    def to_tensorflow(self, features: Decoded, schema: Schema, parameters: Parameters) -> Decoded:
        import tensorflow as tf

        height, width = (features[key] for key in schema.image_keys[1:])
        corners = tf.stack([features[key] for key in _CORNERS], axis=1)
        return {
            # In pixels, so that they stay on their objects when a batch pads the image.
            "boxes": corners * tf.cast(tf.stack([width, height, width, height]), tf.float32),
            "labels": features[_IDS],
            **{flag: features[key] > 0 for flag, key in _FLAGS.items()},
            **shapes_to_tensorflow(features, tf.shape(corners)[0], (width, height), parameters),
        }

    def to_torch(self, example: Decoded) -> Any:
        import torch
        from torchvision import tv_tensors

        from shardsmith.labels.torch_targets import ImageId, Target

        # NumPy's conversions cost a fraction of PyTorch's, which shows beside a small JPEG.
        corners, crowds = torch.from_numpy(example["boxes"]), torch.from_numpy(example["crowd"].astype(np.int64))
        boxes = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=example["image"].shape[:2])
        plain = {key: torch.from_numpy(example[key]) for key in ("labels", "area", *_FLAGS)}
        as_in_coco = {"iscrowd": crowds, "image_id": ImageId(example["image_id"])}
        return Target(boxes=boxes, **plain, **as_in_coco, **shapes_to_torch(example))

    def collate_torch(self, images: list[Any], targets: list[Any], parameters: Parameters) -> tuple[Any, Any]:
        from shardsmith.labels.torch_targets import warn_if_out_of_step

        targets = list(map(with_visibility, images, targets))
        for target in targets:
            warn_if_out_of_step(target)
        return images, targets  # Torchvision's models take two lists.

    def overlay(self, record: TypedFeatures, classes: ClassesById) -> Overlay:
        boxes = boxes_in(record, classes)
        return Overlay([box.label for box in boxes], boxes, remark="" if boxes else "no box")

    def count(self, overlay: Overlay, size: Size | None, statistics: Statistics) -> None:
        super().count(overlay, size, statistics)
        width, height = size or (0, 0)
        corners = (box.corners for box in overlay.boxes)
        sides = [((right - left) * width, (bottom - top) * height) for left, top, right, bottom in corners]
        count_boxes([len(overlay.boxes)], [pair for pair in sides if min(pair) > 0], statistics)


def boxes_in(record: TypedFeatures, classes: ClassesById) -> list[Box]:
    """The boxes of any tool's record, without those whose corners are no numbers."""
    sides = [record.values("float", key) for key in _CORNERS]
    ids, names = record.values("int64", _IDS), record.texts(_NAMES)
    flags = {flag: record.values("int64", key) for flag, key in _FLAGS.items()}
    masks, count = record.values("bytes", MASK), len(sides[0])
    keypoints, rotated = by_box(keypoints_in(record), count), by_box(corners_in(record), count)
    boxes = []
    for number, corners in enumerate(zip(*sides, strict=False)):
        if all(map(math.isfinite, corners)):
            own = slice(number, number + 1)
            raised = [flag for flag, values in flags.items() if any(values[own])]
            tag = tag_of(ids[own], names[own], classes, raised)
            boxes.append(Box(*tag, corners, next(iter(masks[own]), None), keypoints[number], rotated[number]))
    return boxes
