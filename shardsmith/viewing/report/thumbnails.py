"""A picture of the report's gallery. Its boxes and labels are laid over it by the page, so they stay sharp."""

import base64
import io
from typing import NamedTuple

from rich.cells import cell_len

from shardsmith.labels.overlay import Size
from shardsmith.text import shortened
from shardsmith.viewing.colours import Colour, Colours
from shardsmith.viewing.label_placement import LabelPlacer, Rectangle, in_pixels
from shardsmith.viewing.painting import fitting, paint
from shardsmith.viewing.scene import Scene

_PHOTO, _LINE = (420, 420), (1100, 150)
_MOST_BOXES, _MOST_REGIONS = 100, 6
# In the picture's pixels, as the page sets its labels.
_LINE_HEIGHT, _LETTER_WIDTH = 24, 11
# Of the page's markup, at most, for a picture and for a box or label on it. Users' text comes on top.
_PICTURE_MARKUP, _MARK_MARKUP = 500, 130


class Mark(NamedTuple):
    """A box or a label, in percentages of the picture."""

    left: float
    top: float
    width: float
    height: float
    colour: Colour
    text: str = ""
    is_faint: bool = False


class Thumbnail(NamedTuple):
    """A small JPEG, and what the page lays over and under it."""

    # In base 64.
    jpeg: str
    size: Size
    name: str
    split: str
    boxes: list[Mark]
    tags: list[Mark]
    # Its class or its text.
    label: str
    # What was repaired, and what could not be drawn.
    note: str

    @property
    def weight(self) -> int:
        """The most bytes that it adds to the page."""
        # Escaped or in UTF-8, a character takes up to five bytes, and one of a label may be marked too.
        text = 2 * len(self.name) + len(self.split + self.note) + 4 * len(self.label)
        text += sum(len(tag.text) for tag in self.tags)
        return len(self.jpeg) + _PICTURE_MARKUP + _MARK_MARKUP * (len(self.boxes) + len(self.tags)) + 5 * text


def make_thumbnail(scene: Scene, colours: Colours, focus: str | None, note: str) -> Thumbnail:
    """Draws a record for the gallery. With a `focus`, it stands among that class's pictures, which need no label."""
    is_line = scene.kind.is_line
    width, height = _LINE if is_line else _PHOTO
    if is_line and scene.size:
        height = min(height, max(scene.size[1], 48))
    size = fitting(scene, width, height)
    image, regions, fault = paint(scene, size, colours, focus)
    image.save(jpeg := io.BytesIO(), "JPEG", quality=70, optimize=True)

    def mark(place: Rectangle, colour: Colour, text: str = "", is_faint: bool = False) -> Mark:
        left, top, right, bottom = place
        shares = left / size[0], top / size[1], (right - left + 1) / size[0], (bottom - top + 1) / size[1]
        return Mark._make((*(100 * share for share in shares), colour, text, is_faint))

    drawn = sorted(scene.overlay.boxes, key=lambda box: box.label.name != focus)[:_MOST_BOXES]
    outlines = [(box, in_pixels(box.corners, size)) for box in reversed(drawn)]
    boxes = [
        mark(at, colours.of(box.label), is_faint=focus not in (None, box.label.name) or box.has_inner_shape)
        for box, at in outlines
        if not box.rotated
    ]
    placer, tags = LabelPlacer(size, _LINE_HEIGHT), []
    captions = [(box.caption, at) for box, at in outlines if focus is None or box.label.name == focus != box.caption]
    labels = {box.caption: box.label for box in drawn}
    for caption, place in placer.label_boxes(captions, _width_of, 1):
        tags.append(mark(place, colours.of(labels[caption]), shortened(caption, 30)))
    for of, x, y in regions[:_MOST_REGIONS]:
        if found := placer.take_around(x, y, _width_of(of.name)):
            tags.append(mark(found, colours.of(of), shortened(of.name, 30)))
    # Rotated boxes are part of the JPEG, and so have no limit.
    if len(scene.overlay.boxes) > _MOST_BOXES and boxes:
        fault = fault or f"{_MOST_BOXES} of its {len(scene.overlay.boxes):,} boxes are drawn"
    classes = [tag.caption for tag in scene.overlay.tags]
    label = ", ".join(classes) if len(classes) > bool(focus) else scene.overlay.text
    return Thumbnail(
        base64.b64encode(jpeg.getvalue()).decode(),
        size,
        shortened(scene.name, 200),
        shortened(scene.stored.split, 40),
        boxes,
        tags,
        shortened(label, 300),
        shortened(f"{note} {fault.capitalize()}." if fault else note, 300).strip(),
    )


def _width_of(text: str) -> int:
    return _LETTER_WIDTH * (cell_len(shortened(text, 30)) + 1)
