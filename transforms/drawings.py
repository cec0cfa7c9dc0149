"""The label of the detection kind: boxes as an annotation states them."""

from typing import NamedTuple


class Box(NamedTuple):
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
