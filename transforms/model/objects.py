"""The label of the detection kind: objects, as an annotation states them."""

import functools
from typing import Any, NamedTuple


class Box(NamedTuple):
    """One object, from any format: its class and its upright box. Its other shapes are in the same coordinates."""

    name: str
    xmin: float
    ymin: float
    xmax: float
    ymax: float
    line: int = 0
    difficult: bool = False
    truncated: bool = False
    crowd: bool = False
    pose: str = "Unspecified"
    # COCO's area of the mask, which its evaluation sorts objects by. 0 where the box's own area serves.
    area: float = 0.0
    # No format fills these three, and no record holds them.
    # Polygons, each as x, y, x, y, ...
    outline: tuple[tuple[float, ...], ...] = ()
    # Each as x, y and COCO's visibility.
    keypoints: tuple[tuple[float, float, int], ...] = ()
    # Of a rotated box, clockwise.
    corners: tuple[tuple[float, float], ...] = ()

    def __str__(self) -> str:
        return f"the {self.name!r} box ({self.xmin:g}, {self.ymin:g}, {self.xmax:g}, {self.ymax:g})"


class Drawing(NamedTuple):
    """The boxes that one annotation draws on one image."""

    path: str
    line: int
    # As stated. (0, 0) where it is missing, and None where the format states none.
    size: tuple[float, float] | None
    boxes: tuple[Box, ...]
    # The coordinates are shares of the size, not pixels.
    is_normalised: bool = False
    # The image's name, where neither the path nor a line tells it.
    image: str = ""
    # The coordinates lie in 0..1 in a format that states no unit, so the whole source may correct `is_normalised`.
    unit_is_guessed: bool = False
    # The shares were made by dividing by `size`, so they are wrong if that is. `area` is still in pixels.
    is_divided_by_size: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle calls into Python twice for each named tuple, and boxes are most of what is shuffled.
        return _restore, (*self[:3], tuple(map(tuple, self.boxes)), *self[4:])


_as_box = functools.partial(tuple.__new__, Box)


def _restore(*fields: Any) -> Drawing:
    return tuple.__new__(Drawing, (*fields[:3], tuple(map(_as_box, fields[3])), *fields[4:]))
