"""The label of the detection kind: objects, as an annotation states them."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

# The four corners of a rotated box, each as x and y.
Quadrilateral = tuple[tuple[float, float], ...]


class Raster(NamedTuple):
    """A mask that is given pixel by pixel, as run lengths. `transforms.formats.rasters` makes and checks one."""

    # Left, top, right and bottom of what its pixels cover, in the coordinates of its box.
    region: tuple[float, float, float, float]
    # Its own width and height in pixels.
    size: tuple[int, int]
    # Little-endian 32-bit lengths of background and object in turn, which add up to the size.
    runs: bytes
    # The runs go row by row, and not column by column as COCO's do.
    by_rows: bool = False
    # It is stated as a mask of the whole image, so it is rejected unless it has the image's stated or real size.
    is_whole: bool = False


class Skeleton(NamedTuple):
    """What an object's keypoints are called, and how they belong together. Pairs are positions in `names`, from 0.

    Objects may have different skeletons. Each record then has the points of all, matched by name.
    """

    names: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()
    # The points that change places in a mirror. Where none are given, names such as left_eye and right_eye tell them.
    flip_pairs: tuple[tuple[int, int], ...] = ()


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
    # The shapes below are filled only where --include asks for them. A format passes them on as they are stated,
    # and the detection kind checks them.
    # Polygons, each as x, y, x, y, ... The mask is all of them and `raster` together.
    outline: tuple[tuple[float, ...], ...] = ()
    # Each as x, y and COCO's visibility: 0 absent, 1 hidden, 2 visible. One for each name of `skeleton`, or none.
    keypoints: tuple[tuple[float, float, int], ...] = ()
    # Of a rotated box, in their order around it. The upright box is their bounding box.
    corners: Quadrilateral = ()
    raster: Raster | None = None
    # Without one, the keypoints are named by their positions. An object with no keypoints may have its class's too.
    skeleton: Skeleton | None = None

    def with_edges(self, xmin: float, ymin: float, xmax: float, ymax: float) -> "Box":
        """The object with another upright box, and its other shapes as they are."""
        return _as_box((self.name, xmin, ymin, xmax, ymax, *self[5:]))

    def moved(self, right: float, down: float) -> "Box":
        """The object with all its shapes moved, as into the coordinates of a crop."""
        box = self._mapped((1, 1), (right, down))
        return box._replace(raster=box.raster._replace(is_whole=False)) if box.raster else box

    def scaled(self, across: float, down: float) -> "Box":
        """The object with the coordinates of all its shapes multiplied. `area` stays."""
        return self._mapped((across, down), (0, 0))

    def _mapped(self, factors: tuple[float, float], steps: tuple[float, float]) -> "Box":
        def mapped(values: Sequence[float]) -> Any:
            return tuple(value * factors[at % 2] + steps[at % 2] for at, value in enumerate(values))

        return self.with_edges(*mapped(self[1:5]))._replace(
            outline=tuple(map(mapped, self.outline)),
            keypoints=tuple(mapped(point[:2]) + tuple(point[2:]) for point in self.keypoints),
            corners=tuple(map(mapped, self.corners)),
            raster=self.raster and self.raster._replace(region=mapped(self.raster.region)),
        )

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
    # The image's name, where the path does not tell it.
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
