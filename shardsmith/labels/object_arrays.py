"""A detection record's masks, keypoints and rotated boxes as each reader gives them. Coordinates are in pixels."""

from typing import Any

import numpy as np

from shardsmith.errors import UsageError
from shardsmith.images.decoding import decode_pixels
from shardsmith.labels import object_keys as keys
from shardsmith.labels.features import Features
from shardsmith.labels.keypoints import KeypointSet
from shardsmith.labels.kind import Decoded, Parameters
from shardsmith.labels.overlay import Size


def shapes_to_numpy(features: Features, boxes: int, size: Size, parameters: Parameters) -> Decoded:
    def points(x: str, y: str, each: int) -> Any:
        return (np.array([features[x], features[y]]).T * size).astype(np.float32).reshape(boxes, each, 2)

    included = parameters.get("include", ())
    decoded: Decoded = {}
    if "masks" in included:
        decoded["masks"] = np.empty((boxes, *size[::-1]), np.uint8)
        for mask, png in zip(decoded["masks"], features[keys.MASK], strict=True):
            mask[:] = decode_pixels(png, "L")
    if "keypoints" in included:
        each = len(KeypointSet.of(parameters).names)
        decoded["keypoints"] = points(keys.KEYPOINT_X, keys.KEYPOINT_Y, each)
        decoded["visibility"] = np.array(features[keys.KEYPOINT_VISIBILITY], np.int64).reshape(boxes, each)
    if "rotated" in included:
        decoded["rotated_boxes"] = points(keys.CORNER_X, keys.CORNER_Y, 4)
    return decoded


def shapes_to_tensorflow(features: Decoded, boxes: Any, size: tuple[Any, Any], parameters: Parameters) -> Decoded:
    import tensorflow as tf

    def points(x: str, y: str, each: int) -> Any:
        shares = tf.stack([features[x], features[y]], axis=1)
        return tf.reshape(shares * tf.cast(tf.stack(size), tf.float32), (boxes, each, 2))

    def masks() -> Any:
        return tf.map_fn(
            lambda png: tf.io.decode_png(png, 1)[..., 0], features[keys.MASK], fn_output_signature=tf.uint8
        )

    included = parameters.get("include", ())
    decoded: Decoded = {}
    if "masks" in included:
        # `map_fn` cannot tell the size of no masks.
        stacked = tf.cond(boxes > 0, masks, lambda: tf.zeros((0, *size[::-1]), tf.uint8))
        decoded["masks"] = tf.ensure_shape(stacked, (None, None, None))
    if "keypoints" in included:
        each = len(KeypointSet.of(parameters).names)
        decoded["keypoints"] = points(keys.KEYPOINT_X, keys.KEYPOINT_Y, each)
        decoded["visibility"] = tf.reshape(features[keys.KEYPOINT_VISIBILITY], (boxes, each))
    if "rotated" in included:
        decoded["rotated_boxes"] = points(keys.CORNER_X, keys.CORNER_Y, 4)
    return decoded


def shapes_to_torch(example: Decoded) -> Decoded:
    import torch
    import torchvision
    from torchvision import tv_tensors

    if example.keys() & {"keypoints", "rotated_boxes"} and not hasattr(tv_tensors, "KeyPoints"):
        raise UsageError(
            f"torchvision {torchvision.__version__} has no keypoints or rotated boxes. Upgrade it to 0.23 or later."
        )
    canvas = example["image"].shape[:2]
    target: Decoded = {}
    if "masks" in example:
        target["masks"] = tv_tensors.Mask(example["masks"])
    if "keypoints" in example:
        target["keypoints"] = tv_tensors.KeyPoints(example["keypoints"], canvas_size=canvas)
        target["visibility"] = torch.from_numpy(example["visibility"])
    if "rotated_boxes" in example:
        # Clamping would shrink a box that passes the image's edge, and so move it off its object.
        target["rotated_boxes"] = tv_tensors.BoundingBoxes(
            example["rotated_boxes"].reshape(-1, 8), format="XYXYXYXY", canvas_size=canvas, clamping_mode=None
        )
    return target


def with_visibility(image: Any, target: Any) -> Any:
    """A PyTorch target with its keypoints as Keypoint R-CNN takes them: x, y and visibility.

    Transforms take only x and y, and leave a point that they moved off the image as visible as it was.
    """
    import torch

    if not isinstance(target, dict) or not target.keys() >= {"boxes", "keypoints", "visibility"}:
        return target
    if target["keypoints"].shape[-1] != 2:  # A transform has joined them already.
        return target
    points, visibility = target["keypoints"].as_subclass(torch.Tensor), target["visibility"]
    if not len(target["boxes"]) == len(points) == len(visibility):
        raise UsageError(
            "A transform has dropped boxes and kept their keypoints. "
            "Give SanitizeBoundingBoxes labels_getter=shardsmith.readers.pytorch.box_fields."
        )
    # Torchvision mirrors x to width - 1 - x, which takes a point in the last pixel to just below 0.
    size = torch.tensor(image.shape[:-3:-1])
    is_labelled = (visibility > 0) & ((points >= -1) & (points <= size)).all(-1)
    joined = torch.cat([points.clamp(min=0), visibility[..., None].to(points.dtype)], -1) * is_labelled[..., None]
    return target | {"keypoints": joined, "visibility": visibility * is_labelled}
