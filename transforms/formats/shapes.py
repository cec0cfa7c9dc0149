"""The geometry of shapes: the box, the corners or the outline of a turned box, an ellipse or a mask."""

import math
from collections.abc import Collection, Sequence

from transforms.formats.values import BadBox, number
from transforms.model.findings import Code
from transforms.model.objects import Box, Quadrilateral

Corners = tuple[float, float, float, float]

# A right angle in radians is written to a few decimals, and so is never exact.
_ROUNDING_DEGREES = 0.01


def degrees(angle: object) -> float:
    """The angle that a file states, and 0 where it states none."""
    return number(angle, "the rotation") if angle and str(angle).strip() else 0.0


def around(x: float, y: float, width: float, height: float) -> Corners:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def upright(corners: Corners, angle: float) -> Corners:
    """A box after a turn about its centre by `angle` degrees. Raises `BadBox` unless that is a multiple of 90."""
    quarters = round(angle / 90)
    if abs(angle - 90 * quarters) > _ROUNDING_DEGREES:
        raise BadBox(f"a box is rotated by {angle:g} degrees", Code.ROTATED_BOX)
    if quarters % 2 == 0:
        return corners
    xmin, ymin, xmax, ymax = corners
    return around((xmin + xmax) / 2, (ymin + ymax) / 2, ymax - ymin, xmax - xmin)


def turned(box: Box, angle: float, include: Collection[str], about: tuple[float, float] | None = None) -> Box:
    """A box in pixels after a clockwise turn by `angle` degrees about a point, by default its centre.

    Under --include rotated it has `corners`. Without that, it raises `BadBox` unless the result is upright.
    """
    centre = (box.xmin + box.xmax) / 2, (box.ymin + box.ymax) / 2
    quarters = round(angle / 90)
    is_upright = abs(angle - 90 * quarters) <= _ROUNDING_DEGREES
    if is_upright and quarters % 4 == 0:
        return box
    if "rotated" not in include:
        stated = upright(box[1:5], angle)
        if about is None:
            return box.with_edges(*stated)
    points = _turn(corners_of(box), 90 * quarters if is_upright else angle, about or centre)
    result = with_corners(box, points)
    return result if "rotated" in include else result._replace(corners=())


def corners_of(box: Box) -> Quadrilateral:
    """The corners of the upright box, clockwise from the top left one."""
    return (box.xmin, box.ymin), (box.xmax, box.ymin), (box.xmax, box.ymax), (box.xmin, box.ymax)


def with_corners(box: Box, corners: Sequence[tuple[float, float]]) -> Box:
    """The object with these corners, and with their bounding box as its upright one."""
    xs, ys = zip(*corners, strict=True)
    return box.with_edges(min(xs), min(ys), max(xs), max(ys))._replace(corners=tuple(corners))


def _turn(points: Sequence[tuple[float, float]], angle: float, about: tuple[float, float]) -> Quadrilateral:
    # Rounded, so that a right angle moves whole pixels to whole pixels.
    cosine, sine = (round(function(math.radians(angle)), 15) for function in (math.cos, math.sin))
    offsets = ((x - about[0], y - about[1]) for x, y in points)
    return tuple((about[0] + x * cosine - y * sine, about[1] + x * sine + y * cosine) for x, y in offsets)


def ellipse_outline(x: float, y: float, x_radius: float, y_radius: float, angle: float = 0.0) -> tuple[float, ...]:
    """An ellipse or a circle in pixels, turned clockwise by `angle` degrees, as one polygon of `Box.outline`."""
    # With this many points, no side is further than a twentieth of a pixel from the curve.
    count = 4 * min(256, max(4, math.ceil(2.5 * math.sqrt(max(abs(x_radius), abs(y_radius))))))
    steps = (2 * math.pi * step / count for step in range(count))
    points = [(x + x_radius * math.cos(step), y + y_radius * math.sin(step)) for step in steps]
    return tuple(value for point in _turn(points, angle, (x, y)) for value in point)


def ellipse_bounds(x: float, y: float, x_radius: float, y_radius: float, angle: float) -> Corners:
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    width, height = math.hypot(x_radius * cosine, y_radius * sine), math.hypot(x_radius * sine, y_radius * cosine)
    return around(x, y, round(2 * width, 9), round(2 * height, 9))
