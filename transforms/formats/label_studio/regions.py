"""Gathers the results of an annotation into regions, and reads their shapes, which are in percentages."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from transforms.formats import drawn_shapes, shapes, values
from transforms.formats.drawn_shapes import Shape
from transforms.formats.label_studio import brush
from transforms.formats.label_studio.tasks import Entry
from transforms.formats.values import BadBox
from transforms.model.objects import Box

Size = tuple[float, float]

_GEOMETRY = ("x", "y", "width", "height", "radiusX", "radiusY", "rotation")
_SHAPE_KEYS = ("x", "points", "rle", "imageDataURL", "vertices", "sequence")


@dataclass
class Region:
    """One shape. Each control that says something about it has a result of its own, with the same id."""

    id: str
    # The id of the region that it is nested under, or empty.
    parent: str
    value: Entry
    # The labels, and the choices and other values, by the control's name.
    labels: dict[str, list[Any]] = field(default_factory=dict)
    choices: dict[str, list[Any]] = field(default_factory=dict)
    others: dict[str, object] = field(default_factory=dict)

    @property
    def is_point(self) -> bool:
        """A point has a width, which is only how large it is shown."""
        return "x" in self.value and not {"height", "radiusX"} & self.value.keys()


def gather(results: list[Entry]) -> tuple[list[Region], list[Entry]]:
    """The regions, and the results that are about the whole image."""
    regions: dict[tuple[str, str], Region] = {}
    by_id: dict[str, Region] = {}
    whole = []
    # Those with a shape first, as the others find it by its id.
    for result in sorted(results, key=lambda result: not _has_shape(result)):
        own_id, value = str(result.get("id") or ""), _value(result)
        if _has_shape(result):
            key = own_id, repr([value.get(name) for name in (*_GEOMETRY, *_SHAPE_KEYS)])
            region = regions.setdefault(key, Region(own_id, str(result.get("parentID") or ""), value))
            by_id[own_id] = region
        elif own_id and own_id in by_id:
            region = by_id[own_id]
        else:
            whole.append(result)
            continue
        control = str(result.get("from_name"))
        if labels := next((value[name] for name in value if name.endswith("labels")), None):
            region.labels[control] = labels if isinstance(labels, list) else [labels]
        elif choices := list(choices_in(result)):
            region.choices[control] = choices
        elif value.keys() & {"text", "rating", "number", "datetime"}:
            region.others[control] = True
        if isinstance(meta := result.get("meta"), dict) and meta.get("text"):
            region.others["meta"] = True
    return list(regions.values()), whole


def choices_in(result: Entry) -> Iterator[Any]:
    """What was chosen. Of a path in a taxonomy, that is its last step."""
    stated = _value(result).get("choices") or _value(result).get("taxonomy") or []
    for choice in stated if isinstance(stated, list) else [stated]:
        yield choice[-1] if choice and isinstance(choice, list) else choice


def stated_size(results: list[Entry]) -> Size:
    sizes = (values.stated_size(result.get("original_width"), result.get("original_height")) for result in results)
    return next((size for size in sizes if size[0]), (0, 0))


def scale_of(size: Size) -> Size:
    """The size in which shapes are read: pixels, or where none are stated, percentages."""
    return size if size[0] else (100, 100)


def in_pixels(value: Entry, size: Size, *keys: str) -> list[float]:
    """Some percentages of a value, which are across and down in turn."""
    return [values.number(value.get(key), key) * (scale_of(size)[at % 2] / 100) for at, key in enumerate(keys)]


def shape_of(value: Entry, size: Size, include: Collection[str]) -> Shape:
    """Raises `BadBox`."""
    angle = shapes.degrees(value.get("rotation"))
    if not size[0] and (angle % 360 or value.keys() & {"rle", "imageDataURL"}):
        raise BadBox("it is rotated or painted, which cannot be read without original_width and original_height")
    if "rle" in value:
        return drawn_shapes.mask(brush.decode(value["rle"], size))
    if "imageDataURL" in value:
        pixels = drawn_shapes.decode_png(value["imageDataURL"])
        return drawn_shapes.mask(drawn_shapes.patch(pixels, 0, 0)._replace(region=(0, 0, *size)))
    if "points" in value:
        points = drawn_shapes.coordinates(value["points"])
        return drawn_shapes.polygon([point * (scale_of(size)[at % 2] / 100) for at, point in enumerate(points)])
    if "radiusX" in value:  # Here x and y are the centre.
        x, y, x_radius, y_radius = in_pixels(value, size, "x", "y", "radiusX", "radiusY")
        return drawn_shapes.ellipse(x, y, x_radius, y_radius, angle)
    if "x" not in value:
        raise BadBox(f"it is {'a track in a video' if 'sequence' in value else 'a vector'}, which is not read")
    x, y, width, height = in_pixels(value, size, "x", "y", "width", "height")
    box = shapes.turned(Box("", x, y, x + width, y + height), angle, include, about=(x, y))
    return drawn_shapes.rectangle(box[1:5], box.corners)


def as_shares(box: Box, size: Size) -> Box:
    """An object that was read in `scale_of(size)`, in shares of the image. Percentages hold for a resized one too."""
    scale = scale_of(size)

    def shares(coordinates: Collection[float]) -> Any:
        return tuple(value / scale[at % 2] for at, value in enumerate(coordinates))

    return box._replace(
        **dict(zip(values.CORNERS, shares(box[1:5]), strict=True)),
        outline=tuple(map(shares, box.outline)),
        keypoints=tuple((x / scale[0], y / scale[1], visibility) for x, y, visibility in box.keypoints),
        corners=tuple(map(shares, box.corners)),
        raster=box.raster and box.raster._replace(region=shares(box.raster.region)),
    )


def _value(result: Entry) -> Entry:
    return value if isinstance(value := result.get("value"), dict) else {}


def _has_shape(result: Entry) -> bool:
    return not _value(result).keys().isdisjoint((*_GEOMETRY, *_SHAPE_KEYS))
