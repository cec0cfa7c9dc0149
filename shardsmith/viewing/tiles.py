"""One picture of a contact sheet, with its boxes and their labels."""

from collections import Counter

from PIL import Image, ImageDraw

from shardsmith.viewing.colours import Colour, Colours, ink_on
from shardsmith.viewing.fonts import Lettering
from shardsmith.viewing.painting import paint
from shardsmith.viewing.scene import Box, Scene, Size

_Rectangle = tuple[int, int, int, int]
_FAULT = (179, 38, 30)
_LABELS_A_CLASS = 3


def draw_tile(scene: Scene, size: Size, colours: Colours, lettering: Lettering, focus: str | None) -> Image.Image:
    """With a `focus`, only that class has labels, and the others' boxes are thin."""
    image, regions, fault = paint(scene, size, colours, focus)
    is_large = max(size) > 700
    tags = _Tags(image, lettering, 16 if is_large else 13)
    if fault:
        tags.put(fault, _FAULT, [(0, size[1])])
    if scene.kind == "classification":
        label, caption = scene.image_class
        tags.put(caption, colours.of(label), [(0, 0)])
    for label, x, y in regions:
        corner = round(x * size[0] - tags.width(label.name) / 2), round(y * size[1] - tags.height / 2)
        tags.put(label.name, colours.of(label), [corner])
    outlines = [(box, _in_pixels(box, size)) for box in scene.boxes]
    draw = ImageDraw.Draw(image)
    for box, (left, top, right, bottom) in outlines:
        line = (3 if is_large else 2) if focus in (None, box.label.name) else 1
        if line > 1:  # A dark rim keeps the line visible on its own colour.
            draw.rectangle((left - 1, top - 1, right + 1, bottom + 1), outline=(20, 22, 26))
        draw.rectangle((left, top, right, bottom), outline=colours.of(box.label), width=line)
    counts = Counter(box.caption for box in scene.boxes)
    written: Counter[str] = Counter()
    # Rarer classes choose first. In a crowd, a few labels say as much as all and hide less.
    for box, (left, top, right, bottom) in sorted(
        outlines, key=lambda pair: (counts[pair[0].caption], -_area(pair[1]))
    ):
        if focus in (None, box.label.name) and (is_large or written[box.caption] < _LABELS_A_CLASS):
            corners = [(left - 1, top - tags.height), (left - 1, bottom + 1), (right - tags.width(box.caption), top)]
            written[box.caption] += tags.put(box.caption, colours.of(box.label), corners)
    return image


class _Tags:
    """Labels that stay within the picture and off each other."""

    def __init__(self, image: Image.Image, lettering: Lettering, size: int) -> None:
        self._image, self._lettering, self._size = image, lettering, size
        self._taken: list[_Rectangle] = []
        self.height = size + 5

    def width(self, text: str) -> int:
        return self._lettering.width(self._fitted(text), self._size) + 8

    def put(self, text: str, colour: Colour, corners: list[tuple[int, int]]) -> bool:
        """At the first of these top left corners that is free."""
        width, draw = self.width(text), ImageDraw.Draw(self._image)
        for x, y in corners:
            left, top = max(0, min(x, self._image.width - width)), max(0, min(y, self._image.height - self.height))
            place = left, top, left + width - 1, top + self.height - 1
            if not any(_overlap(place, other) for other in self._taken):
                self._taken.append(place)
                draw.rectangle(place, colour)
                at = left + 4, top + self.height / 2 - 0.6
                self._lettering.write(draw, at, self._fitted(text), self._size, ink_on(colour))
                return True
        return False

    def _fitted(self, text: str) -> str:
        return self._lettering.fitted(text, self._size, self._image.width - 8)


def _in_pixels(box: Box, size: Size) -> _Rectangle:
    """The first and last pixels inside it. Another tool's box may be inverted or outside."""
    spans = []
    for side, ends in zip(size, (box.corners[::2], box.corners[1::2]), strict=True):
        first, last = (round(min(1, max(0, end)) * side) for end in sorted(ends))
        spans.append((min(first, side - 1), max(min(first, side - 1), last - 1)))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]


def _area(rectangle: _Rectangle) -> int:
    return (rectangle[2] - rectangle[0]) * (rectangle[3] - rectangle[1])


def _overlap(one: _Rectangle, other: _Rectangle) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]
