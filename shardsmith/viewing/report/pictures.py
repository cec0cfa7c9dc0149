"""A picture of the report. Its boxes and labels are laid over it by the page, so they stay sharp and can be hidden."""

import io
from collections import Counter
from typing import NamedTuple

from PIL import Image
from rich.cells import cell_len

from shardsmith.labels.overlay import Label, Size
from shardsmith.text import shortened
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.label_placement import LabelPlacer, in_pixels
from shardsmith.viewing.painting import BLANK, fitting
from shardsmith.viewing.report.boxes import Corners
from shardsmith.viewing.report.layers import Layer, draw_layer
from shardsmith.viewing.scene import Scene

_LINE, _COARSE_SIDE = (1400, 150), 96
_MOST_BOXES, _MOST_REGIONS = 150, 6
# Labels are placed for a picture of this side, in whose pixels the next two are. No layer is drawn smaller.
_SMALL_SIDE, _LINE_HEIGHT, _LETTER_WIDTH = 420, 24, 11


class Mark(NamedTuple):
    """A box or a label on a picture."""

    corners: Corners
    label: Label
    text: str
    # Its object's mask or keypoints should stand out from it.
    is_thin: bool = False


class Picture(NamedTuple):
    """A WebP, and what the page lays over and under it."""

    webp: bytes
    # Its pixels are so few that they should stay square, as they are what the model sees.
    is_coarse: bool
    # That for which `tags` were placed.
    size: Size
    layer: Layer
    boxes: list[Mark]
    tags: list[Mark]
    # Its classes or its text, where those are of the whole image.
    label: str
    # How much it has of each class: boxes, or a mask's pixels. None stands for the pixels that are ignored.
    amounts: dict[str | None, int]
    # What could not be drawn, or "".
    fault: str


def draw_picture(scene: Scene, colours: Colours, most_side: int) -> Picture:
    own = scene.size or (0, 0)
    if scene.kind.is_line:
        size = small = fitting(scene, _LINE[0], min(_LINE[1], max(own[1], 48)))
    else:
        side = min(most_side, max(*own, _SMALL_SIDE))
        size, small = fitting(scene, side, side), fitting(scene, _SMALL_SIDE, _SMALL_SIDE)
    stored = min(size, scene.real_size or size)
    image, layer, is_coarse = scene.image(stored), draw_layer(scene, size, colours), max(stored) <= _COARSE_SIDE
    webp = io.BytesIO()
    (image or Image.new("RGB", stored, BLANK)).save(webp, "WEBP", quality=62, method=1, lossless=is_coarse)
    drawn = scene.overlay.boxes[:_MOST_BOXES]
    # A rotated box is part of the layer.
    boxes = [Mark(box.corners, box.label, box.caption, box.has_inner_shape) for box in drawn if not box.rotated]
    fault = layer.fault if image else "the image cannot be decoded"
    if len(drawn) < len(scene.overlay.boxes) and boxes:
        fault = fault or f"{len(drawn)} of its {len(scene.overlay.boxes):,} boxes are drawn"
    label = ", ".join(tag.caption for tag in scene.overlay.tags) or scene.overlay.text
    tags = _tags(scene, layer, small)
    return Picture(webp.getvalue(), is_coarse, small, layer, boxes, tags, label, _amounts(scene), fault)


def _tags(scene: Scene, layer: Layer, size: Size) -> list[Mark]:
    """A label for one box of each class, or for the larger classes of a mask."""
    boxes, placer = scene.overlay.boxes[:_MOST_BOXES], LabelPlacer(size, _LINE_HEIGHT)
    labels = {box.caption: box.label for box in boxes}
    captions = [(box.caption, in_pixels(box.corners, size)) for box in boxes]
    placed = [(place, labels[caption], caption) for caption, place in placer.label_boxes(captions, _width_of, 1)]
    for label, x, y in layer.regions[:_MOST_REGIONS]:
        if place := placer.take_around(x, y, _width_of(label.name)):
            placed.append((place, label, label.name))
    return [
        Mark(tuple(value / side for value, side in zip(place, size * 2, strict=True)), label, text)
        for place, label, text in placed
    ]


def _amounts(scene: Scene) -> dict[str | None, int]:
    if mask := scene.overlay.mask:
        names = {label.id: label.name for label in scene.overlay.labels}
        return {names.get(number): pixels for number, pixels in mask.pixels_by_id.items()}
    return dict(Counter(box.label.name for box in scene.overlay.boxes))


def _width_of(text: str) -> int:
    return _LETTER_WIDTH * (cell_len(shortened(text, 30)) + 1)
