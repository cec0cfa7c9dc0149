"""Draws the masks, skeletons and rotated boxes of a record's objects on its picture."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from shardsmith.containers.errors import room_for_record
from shardsmith.labels.keypoints import Pairs
from shardsmith.labels.object_points import HIDDEN
from shardsmith.labels.overlay import Box, decoded_mask
from shardsmith.text import counted
from shardsmith.viewing.colours import Colour, Colours
from shardsmith.viewing.scene import Scene

_OPACITY = 110
_RIM, _VISIBLE, _HIDDEN = (0, 0, 0, 110), (255, 255, 255), (16, 18, 22)
# Each mask is as large as its image. These take about a second to decode.
_MOST_MASK_PIXELS = 500_000_000
# Pillow's lines have jagged edges, so they are drawn this many times as large.
_SCALE = 3
# In sizes of the image. Pillow's time for a line follows its length, on the picture or off it.
_FURTHEST = 10

_Point = tuple[float, float]


def draw_shapes(image: Image.Image, scene: Scene, colours: Colours, only: str | None) -> str:
    """Draws on the image, and says what could not be drawn. With `only`, other classes get just a thin rotated box."""
    boxes = [box for box in scene.overlay.boxes if only in (None, box.label.name)]
    with room_for_record(scene.stored.path, scene.stored.number):
        fault = _draw_masks(image, scene, boxes, colours)
    if any(box.rotated or box.keypoints for box in scene.overlay.boxes):
        pen = _Pen(image)
        for box in scene.overlay.boxes:
            pen.line(
                [*box.rotated, *box.rotated[:2]], colours.of(box.label), is_thin=only not in (None, box.label.name)
            )
        for box in boxes:
            _draw_skeleton(pen, box, scene.skeleton, colours.of(box.label))
        layer = pen.layer.reduce(_SCALE)
        image.paste(layer, mask=layer)
    return fault


def _draw_masks(image: Image.Image, scene: Scene, boxes: list[Box], colours: Colours) -> str:
    def area(box: Box) -> float:
        left, top, right, bottom = box.corners
        return (right - left) * (bottom - top)

    # The small ones last, so that none is hidden.
    masks = [(box.mask, box.label) for box in sorted(boxes, key=area, reverse=True) if box.mask is not None]
    fault, decoded = "", 0
    for number, (png, label) in enumerate(masks):
        if decoded > _MOST_MASK_PIXELS:
            return f"{number:,} of its {counted(len(masks), 'mask')} are drawn"
        if (pixels := decoded_mask(png)) is None:
            fault = "a mask cannot be decoded"
            continue
        decoded += pixels.size
        if scene.size and pixels.shape[::-1] != scene.size:
            fault = "a mask is {}x{}".format(*pixels.shape[::-1])
        resized = Image.fromarray(pixels).resize(image.size, Image.Resampling.NEAREST)
        if extent := resized.getbbox():
            around = extent[0] - 1, extent[1] - 1, extent[2] + 1, extent[3] + 1
            inside = Image.fromarray((np.asarray(resized.crop(around)) > 0) * np.uint8(255))
            # A solid outline parts neighbours of one class, and shows a mask that is a few pixels off.
            edge = ImageChops.subtract(inside, inside.filter(ImageFilter.MinFilter(3)))
            image.paste(colours.of(label), around, ImageChops.lighter(edge, inside.point([0] + [_OPACITY] * 255)))
    return fault


def _draw_skeleton(pen: "_Pen", box: Box, skeleton: Pairs, colour: Colour) -> None:
    points = {number: (x, y) for number, (x, y, visibility) in enumerate(box.keypoints) if visibility}
    for pair in skeleton:
        if points.keys() >= set(pair):
            pen.line([points[number] for number in pair], colour)
    for number, point in points.items():
        pen.dot(point, colour, _HIDDEN if box.keypoints[number][2] == HIDDEN else _VISIBLE)


class _Pen:
    """Draws smooth lines and dots on a layer for a picture. Points are shares of its size, and may be no numbers."""

    def __init__(self, image: Image.Image) -> None:
        self.layer = Image.new("RGBA", (image.width * _SCALE, image.height * _SCALE))
        self._draw = ImageDraw.Draw(self.layer)
        self._width = round(_SCALE * (2.4 if max(image.size) > 700 else 1.7))

    def line(self, points: Sequence[_Point], colour: Colour, is_thin: bool = False) -> None:
        if placed := self._placed(points):
            if not is_thin:  # A dark rim keeps the line visible on its own colour.
                self._draw.line(placed, _RIM, self._width + _SCALE, "curve")
            self._draw.line(placed, colour, _SCALE if is_thin else self._width, "curve")

    def dot(self, point: _Point, colour: Colour, fill: Colour) -> None:
        radius = 1.5 * self._width
        for x, y in self._placed([point]):
            self._draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill, colour, _SCALE)

    def _placed(self, points: Sequence[_Point]) -> list[_Point]:
        if not all(math.hypot(*point) < _FURTHEST for point in points):
            return []
        return [(x * self.layer.width, y * self.layer.height) for x, y in points]
