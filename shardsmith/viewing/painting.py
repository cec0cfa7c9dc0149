"""A record's picture with its mask or its objects' shapes laid over it, and where its labels belong."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from shardsmith.labels.overlay import Label, Size
from shardsmith.labels.schemas import IGNORE
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.scene import Scene
from shardsmith.viewing.shapes import draw_shapes

IGNORE_STRIPES = (60, 63, 70), (176, 180, 188)
BLANK = (222, 225, 230)
_OPACITY = 0.45
_LEAST_NAMED_SHARE = 0.015


class Region(NamedTuple):
    """Where to write the name of one of a mask's classes."""

    label: Label
    # A point deep inside it, as shares of the image's size.
    x: float
    y: float


class Painting(NamedTuple):
    """An image with its mask laid over it."""

    image: Image.Image
    # The larger classes of a mask, largest first.
    regions: list[Region]
    # What could not be drawn, or "".
    fault: str


def aspect_of(scene: Scene) -> float:
    width, height = scene.size or (4, 3)
    return width / height


def fitting(scene: Scene, width: float, height: float) -> Size:
    """The largest size of the image's shape within these."""
    aspect = aspect_of(scene)
    return max(1, round(min(width, height * aspect))), max(1, round(min(height, width / aspect)))


def paint(scene: Scene, size: Size, colours: Colours, only: str | None = None) -> Painting:
    """Draws an image and its mask at this size. With `only`, just that class is coloured."""
    image = scene.image(size)
    fault = "" if image else "the image cannot be decoded"
    image = image or Image.new("RGB", size, BLANK)
    if scene.overlay.mask is None:
        undrawn = draw_shapes(image, scene, colours, only)
        return Painting(image, [], fault or undrawn)
    if (mask := scene.mask_ids()) is None:
        return Painting(image, [], fault or "the mask cannot be decoded")
    if scene.size and mask.shape[::-1] != scene.size:
        fault = "the mask is {}x{}".format(*mask.shape[::-1])
    ids = np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))
    labels = {label.id or 0: label for label in scene.overlay.labels if only in (None, label.name)}
    tints, opacities = np.zeros((256, 3), np.float32), np.zeros(256, np.float32)
    for number, label in labels.items():
        tints[number], opacities[number] = colours.of(label), _OPACITY
    tint, opacity = tints[ids], opacities[ids]
    # A solid outline shows a mask that is a few pixels off.
    opacity[_edges(ids) & np.isin(ids, list(labels))] = 1
    if only is None:
        rows, columns = np.nonzero(ids == IGNORE)
        tint[rows, columns] = np.array(IGNORE_STRIPES)[(rows + columns) // 4 % 2]
        opacity[rows, columns] = 0.6
    else:
        image = image.convert("L").convert("RGB")
    blended = np.asarray(image) * (1 - opacity[..., None]) + tint * opacity[..., None]
    return Painting(
        Image.fromarray(blended.round().astype(np.uint8)), regions_of(ids, labels) if only is None else [], fault
    )


def _edges(ids: NDArray[np.uint8]) -> NDArray[np.bool_]:
    padded = np.pad(ids, 1, mode="edge")
    neighbours = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    return np.asarray(np.any([side != ids for side in neighbours], axis=0))


def regions_of(ids: NDArray[np.uint8], labels: dict[int, Label]) -> list[Region]:
    """The larger classes of a mask, largest first."""
    step = max(1, max(ids.shape) // 100)
    coarse = ids[::step, ::step]
    shares = np.bincount(coarse.ravel(), minlength=256) / coarse.size
    regions = []
    for number in sorted(labels, key=lambda number: -shares[number]):
        if shares[number] >= _LEAST_NAMED_SHARE:
            inside = np.pad(coarse == number, 1)
            depth = np.asarray(Image.fromarray(inside * np.uint8(255)).filter(ImageFilter.GaussianBlur(7))) * inside
            row, column = divmod(int(depth.argmax()), inside.shape[1])
            regions.append(Region(labels[number], (column - 0.5) / coarse.shape[1], (row - 0.5) / coarse.shape[0]))
    return regions
