"""One picture of a contact sheet, with its boxes and their labels."""

import math

from PIL import Image, ImageDraw

from shardsmith.labels.overlay import Size
from shardsmith.viewing.colours import Colour, Colours, ink_on
from shardsmith.viewing.fonts import Lettering
from shardsmith.viewing.label_placement import LabelPlacer, in_pixels
from shardsmith.viewing.painting import paint
from shardsmith.viewing.scene import Scene

_FAULT, _MORE = (179, 38, 30), (60, 63, 70)


def draw_tile(scene: Scene, size: Size, colours: Colours, lettering: Lettering, focus: str | None) -> Image.Image:
    """Draws a record for the sheet. With a `focus`, only that class has labels, and the others' boxes are thin."""
    image, regions, fault = paint(scene, size, colours, focus)
    is_large = max(size) > 700
    tags = _Tags(image, lettering, 16 if is_large else 13)
    if fault:
        tags.put(fault, _FAULT, 0, 1)
    tags.stack([(tag.caption, colours.of(tag.label)) for tag in scene.overlay.tags])
    for label, x, y in regions:
        tags.put(label.name, colours.of(label), x, y)
    outlines = [(box, in_pixels(box.corners, size)) for box in scene.overlay.boxes]
    draw = ImageDraw.Draw(image, "RGBA")
    for box, (left, top, right, bottom) in sorted(outlines, key=lambda pair: pair[0].label.name == focus):
        if box.rotated:
            continue
        line = (3 if is_large else 2) if focus in (None, box.label.name) and not box.has_inner_shape else 1
        if line > 1:  # A dark rim keeps the line visible on its own colour.
            draw.rectangle((left - 1, top - 1, right + 1, bottom + 1), outline=(0, 0, 0, 90))
        draw.rectangle((left, top, right, bottom), outline=colours.of(box.label), width=line)
    captions = [(box.caption, outline) for box, outline in outlines if focus in (None, box.label.name)]
    labels = {box.caption: box.label for box in scene.overlay.boxes}
    for caption, (left, top, _, _) in tags.placer.label_boxes(captions, tags.width, math.inf if is_large else 3):
        tags.write(caption, colours.of(labels[caption]), left, top)
    return image


class _Tags:
    """Labels on a ground of their class's colour."""

    def __init__(self, image: Image.Image, lettering: Lettering, size: int) -> None:
        self._image, self._lettering, self._size = image, lettering, size
        self.placer = LabelPlacer(image.size, size + 5)

    def width(self, text: str) -> int:
        return self._lettering.width(self._fitted(text), self._size) + 8

    def put(self, text: str, colour: Colour, x: float, y: float) -> None:
        """Writes a label around a point that is given as shares of the picture, if there is room."""
        if place := self.placer.take_around(x, y, self.width(text)):
            self.write(text, colour, *place[:2])

    def stack(self, labels: list[tuple[str, Colour]]) -> None:
        """Writes labels under each other from the top left corner. The last line counts those that have no room."""
        step = self.placer.line_height + 1
        if len(labels) > (lines := max(1, self._image.height // step)):
            labels = [*labels[: lines - 1], (f"+{len(labels) - lines + 1:,}", _MORE)]
        for line, (text, colour) in enumerate(labels):
            self.write(text, colour, 0, line * step)

    def write(self, text: str, colour: Colour, left: int, top: int) -> None:
        draw, height = ImageDraw.Draw(self._image), self.placer.line_height
        draw.rectangle((left, top, left + self.width(text) - 1, top + height - 1), colour)
        self._lettering.write(draw, (left + 4, top + height / 2 - 0.6), self._fitted(text), self._size, ink_on(colour))

    def _fitted(self, text: str) -> str:
        return self._lettering.fitted(text, self._size, self._image.width - 8)
