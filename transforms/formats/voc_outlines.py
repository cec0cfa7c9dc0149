"""The polygons, circles and ellipses that tools such as Roboflow and LabelMe's web tool add to VOC's <object>."""

import re
from collections.abc import Iterator

from lxml import etree

from transforms.formats import shapes, values
from transforms.formats.values import BadBox
from transforms.formats.xml_text import local_name

_ROUND = ("circle", "ellipse")
TAGS = ("polygon", "poly", "points", "segm", "segmentation", "quad", *_ROUND)

_COORDINATE = re.compile(r"([xy])_?\d*")


def has_outline(element: etree._Element) -> bool:
    return any(len(child) or (child.text or "").strip() for child in _outlines(element))


def bounds(element: etree._Element, name: str) -> shapes.Corners:
    """The one box around all of an object's outlines. Raises `BadBox`."""
    points: list[float] = []
    for child in _outlines(element):
        if local_name(str(child.tag)) in _ROUND:
            points += shapes.ellipse_bounds(*_ellipse(child))
        elif polygon := _points(child):
            points += values.bounds(polygon)
    if not points:
        raise BadBox(f"the {name!r} object has no <bndbox>, and no outline that gives one")
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def polygons(element: etree._Element) -> tuple[tuple[float, ...], ...]:
    """Each outline of an object as x, y, x, y, ... Raises `BadBox`."""
    found: list[tuple[float, ...]] = []
    for child in _outlines(element):
        if local_name(str(child.tag)) in _ROUND:
            found.append(shapes.ellipse_outline(*_ellipse(child)))
        # A <segmentation> may hold several <polygon>, and a <polygon> may hold a <points> for each point.
        elif (parts := polygons(child)) and all(len(part) >= 6 for part in parts):
            found += parts
        elif points := _points(child):
            found.append(tuple(points))
    return tuple(found)


def _outlines(element: etree._Element) -> Iterator[etree._Element]:
    return (child for child in element if local_name(str(child.tag)) in TAGS)


def _ellipse(element: etree._Element) -> tuple[float, float, float, float, float]:
    """The centre, the two radii and the angle of a circle or an ellipse."""
    shape = {local_name(str(child.tag)): child.text for child in element}
    radius = shape.get("r") or shape.get("radius")
    x, y, x_radius, y_radius = (
        values.number(shape.get(key, radius if key[0] == "r" else None), key) for key in ("cx", "cy", "rx", "ry")
    )
    return x, y, x_radius, y_radius, shapes.degrees(shape.get("rotation"))


def _points(outline: etree._Element) -> list[float]:
    """An outline's x, y, x, y, ... from <x1> and <y1>, from <pt><x> and <y>, or from a text such as `1,2;3,4`."""
    axes: dict[str, list[float]] = {"x": [], "y": []}
    for child in outline.iter():
        if match := _COORDINATE.fullmatch(local_name(str(child.tag))):
            axes[match[1]].append(values.number(child.text, match[0]))
    if len(axes["x"]) != len(axes["y"]):
        raise BadBox(f"a polygon has {len(axes['x'])} values of x and {len(axes['y'])} of y")
    if axes["x"]:
        return [value for point in zip(axes["x"], axes["y"], strict=True) for value in point]
    text = " ".join(child.text or "" for child in outline.iter())
    return [values.number(value, "a point") for value in values.numbers_in(text)]
