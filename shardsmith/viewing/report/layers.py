"""A picture's mask, or its objects' shapes, as a see-through PNG that the page lays over it and can hide."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from shardsmith.labels.overlay import Size
from shardsmith.labels.schemas import IGNORE
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.painting import IGNORE_STRIPES, Region, regions_of
from shardsmith.viewing.scene import Scene
from shardsmith.viewing.shapes import draw_shapes

# A mask's palette starts with these, as red, green, blue and opacity: nothing, the outlines, and two stripes.
_FIXED = [(0, 0, 0, 0), (255, 255, 255, 170), *((*stripe, 150) for stripe in IGNORE_STRIPES)]
_OUTLINE, _STRIPE = 1, 2
_OPACITY = 130


class Layer(NamedTuple):
    """What is laid over a picture. The defaults are those of a record that has only boxes or tags."""

    png: bytes = b""
    # Where each class of a mask is in the PNG's palette, so that the page can show it alone.
    entries: tuple[tuple[str, int], ...] = ()
    regions: tuple[Region, ...] = ()
    # What could not be drawn, or "".
    fault: str = ""


def draw_layer(scene: Scene, size: Size, colours: Colours) -> Layer:
    return _shapes(scene, size, colours) if scene.overlay.mask is None else _mask(scene, size, colours)


def _shapes(scene: Scene, size: Size, colours: Colours) -> Layer:
    if not any(box.has_inner_shape or box.rotated for box in scene.overlay.boxes):
        return Layer()
    fault = draw_shapes(drawn := Image.new("RGBA", size), scene, colours, None)
    # Blending with a clear image has multiplied each colour by its opacity.
    image = Image.frombytes("RGBa", size, drawn.tobytes()).convert("RGBA")
    return Layer(_png(image.quantize(method=Image.Quantize.FASTOCTREE)), fault=fault)


def _mask(scene: Scene, size: Size, colours: Colours) -> Layer:
    if (mask := scene.mask_ids()) is None:
        return Layer(fault="the mask cannot be decoded")
    fault = "the mask is {}x{}".format(*mask.shape[::-1]) if scene.size and mask.shape[::-1] != scene.size else ""
    ids = np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))
    labels = {label.id or 0: label for label in scene.overlay.labels[: 256 - len(_FIXED)]}
    if len(labels) < len(scene.overlay.labels):
        fault = f"{len(labels)} of its {len(scene.overlay.labels)} classes are drawn"
    entries = np.zeros(256, np.uint8)
    entries[list(labels)] = range(len(_FIXED), len(_FIXED) + len(labels))
    pixels = entries[ids]
    rows, columns = np.nonzero(ids == IGNORE)
    pixels[rows, columns] = _STRIPE + (rows + columns) // 6 % 2
    pixels[1:][ids[1:] != ids[:-1]] = _OUTLINE
    pixels[:, 1:][ids[:, 1:] != ids[:, :-1]] = _OUTLINE
    image = Image.fromarray(pixels)
    palette = [*_FIXED, *((*colours.of(label), _OPACITY) for label in labels.values())]
    image.putpalette([value for entry in palette for value in entry], "RGBA")
    named = tuple((label.name, int(entries[number])) for number, label in labels.items())
    return Layer(_png(image), named, tuple(regions_of(ids, labels)), fault)


def _png(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
