"""Segmentation: a PNG with a class id for each pixel, under DeepLab's keys."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from shardsmith import images
from shardsmith.images.decoding import MOST_DECODED, decode_pixels, open_image
from shardsmith.labels.checks import Expectations, Problem
from shardsmith.labels.features import Features, TypedFeatures
from shardsmith.labels.kind import Decoded, Kind, LabelForm, Parameters
from shardsmith.labels.overlay import ClassesById, Mask, Overlay, Size, decoded_mask, label_of
from shardsmith.labels.schemas import CHANNELS, IGNORE, IMAGE, Field, Schema
from shardsmith.labels.summaries import LabelSummary, summarise_mask
from shardsmith.statistics import Statistics

MASK = "image/segmentation/class/encoded"
_FIELDS = (
    *IMAGE,
    CHANNELS,
    Field(MASK, "bytes", essential=True, is_picture=True, channels=1),
    Field("image/segmentation/class/format", "bytes"),
)


class Segmentation(Kind):
    name = "segmentation"
    label_form = LabelForm.MASK
    hub_task = "image-segmentation"
    schemas = (Schema(name, "encoded", _FIELDS),)
    has_class_weights = True
    standard_keys = (MASK,)
    unit = "pixels"

    def check(self, features: Features, expected: Expectations) -> Iterator[Problem]:
        data = features[MASK][0]
        try:
            if (header := images.inspect(data)) is None or header.format != "png":
                raise images.DamagedImage
            if header.width * header.height > MOST_DECODED:
                yield Problem(f"the mask is {header.width}x{header.height}, which is more than TensorFlow decodes")
                return
            mask = open_image(data)
            size = features.get("image/width", [mask.width])[0], features.get("image/height", [mask.height])[0]
            counts = mask.histogram() if mask.size == size else []
        except (ValueError, OSError, SyntaxError):
            yield Problem("the mask is no sound PNG")
            return
        if mask.size != size:
            yield Problem("the mask is {}x{}, and the image {}x{}".format(*mask.size, *size))
        elif mask.mode != "L":
            yield Problem(
                "the mask is not 8-bit greyscale, so TensorFlow would decode it to brightness, not to class ids"
            )
        elif expected.classes_are_known:
            present = {value for value, count in enumerate(counts) if count}
            if unknown := sorted(present - expected.classes.keys() - {IGNORE}):
                yield Problem(f"the mask has the ids {unknown[:10]}, which are not in the label map")

    def summarise(self, features: Features, names: Mapping[int, str]) -> LabelSummary:
        if (ids := decoded_mask(features[MASK][0])) is None:
            raise ValueError("the mask is no sound PNG")
        return summarise_mask(ids, np.array(Image.fromarray(ids).histogram()), names)

    def to_numpy(self, features: Features, schema: Schema, parameters: Parameters) -> Decoded:
        return {"mask": decode_pixels(features[MASK][0], "L")}

    def to_tensorflow(self, features: Decoded, schema: Schema, parameters: Parameters) -> Decoded:
        import tensorflow as tf

        return {"mask": tf.ensure_shape(tf.io.decode_png(features[MASK], 1)[..., 0], (None, None))}

    def to_torch(self, example: Decoded) -> Any:
        import torch
        from torchvision import tv_tensors

        return tv_tensors.Mask(example["mask"], dtype=torch.int64)

    def collate_torch(self, images: list[Any], targets: list[Any], parameters: Parameters) -> tuple[Any, Any]:
        from shardsmith.labels.torch_batches import stack_padded

        return stack_padded(images, 0), stack_padded(targets, IGNORE)

    def overlay(self, record: TypedFeatures, classes: ClassesById) -> Overlay:
        mask = Mask(next(iter(record.values("bytes", MASK)), b""))
        return Overlay([label_of(number, classes) for number in mask.pixels_by_id if number != IGNORE], mask=mask)

    def count(self, overlay: Overlay, size: Size | None, statistics: Statistics) -> None:
        pixels = overlay.mask.pixels_by_id if overlay.mask else {}
        statistics["pixels_by_class"].update({label.name: pixels[label.id or 0] for label in overlay.labels})
        statistics["pixels"].update(ignored=pixels.get(IGNORE, 0), all=sum(pixels.values()))

    def ignored_share(self, splits: Sequence[Statistics]) -> float:
        ignored, total = (sum(split["pixels"][part] for split in splits) for part in ("ignored", "all"))
        return ignored / (total or 1)
