"""Makes the objects of one image from its drawn shapes: joins their parts, and gives points to their objects."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from shardsmith.statistics import Statistics
from shardsmith.text import shortened
from transforms.formats import drawn_shapes, shapes, unused_labels, values
from transforms.formats.drawn_shapes import Shape
from transforms.formats.format import AnnotationFile
from transforms.formats.unused_labels import CORNERS, KEYPOINTS, MASKS
from transforms.formats.values import BadBox
from transforms.model.findings import Code, Finding
from transforms.model.objects import Box, Skeleton

_WRITTEN = ("difficult", "truncated", "iscrowd")
# A rectangle that has this much of the box of its object's outlines is that object's box, and no part of its mask.
_FRAMED_SHARE = 0.8


class Point(NamedTuple):
    """A named point, which is a keypoint once its object is known."""

    title: str
    name: str
    x: float
    y: float
    # The group that the tool puts it in, or None.
    group: Hashable = None
    is_hidden: bool = False


@dataclass
class _Object:
    title: str
    name: str
    group: Hashable
    parts: list[Shape] = field(default_factory=list)
    attributes: dict[str, object] = field(default_factory=dict)
    points: list[Point] = field(default_factory=list)

    @property
    def bounds(self) -> shapes.Corners:
        # An empty mask lies nowhere.
        placed = [part.bounds for part in self.parts if any(part.bounds)]
        return drawn_shapes.enclosing(placed or [self.parts[0].bounds])


class DrawnObjects:
    """The shapes of one image, as a format reads them. Each comes with a title for messages, such as "shape 3"."""

    def __init__(self, file: AnnotationFile, counts: Statistics, image: str = "") -> None:
        """`image` names the image in messages, where the file has several."""
        self._path, self._include, self._counts = file.path, file.settings.include, counts
        self._owner = f" of {shortened(image, 200)}" if image else ""
        self._objects: dict[Hashable, _Object] = {}
        self._points: list[Point] = []
        self._in_order: list[tuple[_Object, Shape]] = []
        self.for_class_mask = file.settings.for_class_mask
        self.left_out = 0
        self.findings: list[Finding] = []

    def add(
        self, title: str, name: object, shape: Shape, attributes: Mapping[str, object], group: Hashable = None
    ) -> None:
        """Shapes with one class and one group are the parts of one object. Raises `BadBox` for a bad class name."""
        name = values.class_name(name)
        key = len(self._objects) if group is None else (name, group)
        found = self._objects.setdefault(key, _Object(title, name, group))
        found.parts.append(shape)
        self._in_order.append((found, shape))
        found.attributes |= {key: value for key, value in attributes.items() if value}

    def add_point(self, point: Point) -> None:
        self._points.append(point)

    def report(self, code: Code, title: str, seen: str) -> None:
        self.findings.append(Finding(code, self._path, f"{title}{self._owner}{seen}"))

    def ignore(self, title: str, sort: str) -> None:
        """Accounts for a shape that marks no object's extent, such as a line."""
        self.report(Code.IGNORED_SHAPE, title, f" is {sort}")

    def reject(self, title: str, error: BadBox, *, is_point: bool = False) -> None:
        """Accounts for a shape that cannot be read. A point that is not asked for costs no image."""
        if is_point and "keypoints" not in self._include:
            self.ignore(title, "a point")
        else:
            self.left_out += not is_point
            self.report(Code.UNUSABLE_SHAPE if is_point else error.code, title, f": {error.seen}")

    def finish(self) -> tuple[tuple[Box, ...], int]:
        """The boxes, and how many objects were found, with those that are left out."""
        self._give_points()
        boxes = []
        for found in self._layers() if self.for_class_mask else self._objects.values():
            try:
                boxes.append(self._box(found))
            except BadBox as error:
                self.reject(found.title, error)
        return tuple(boxes), len(boxes) + self.left_out

    def _layers(self) -> Iterator[_Object]:
        """Each part alone and in its turn, as another object's shape may lie between two."""
        drawn = {id(part) for found in self._objects.values() for part in _without_frame(found.parts)}
        return (replace(found, parts=[part]) for found, part in self._in_order if id(part) in drawn)

    def _give_points(self) -> None:
        """A point belongs to the object of its group, or else to the only one whose box it lies in."""
        placed = [(found, found.bounds) for found in self._objects.values()] if self._points else []
        for point in self._points:
            grouped = [pair for pair in placed if point.group is not None and pair[0].group == point.group]
            # Another group's object does not take it.
            free = grouped or [pair for pair in placed if point.group is None or pair[0].group is None]
            owners = grouped if len(grouped) == 1 else [pair for pair in free if _lies_in(point, pair[1])]
            if len(owners) == 1:
                owners[0][0].points.append(point)
            else:
                where = f"in {len(owners)} objects. Group it with its own" if owners else "in no object"
                self.ignore(point.title, f"the point {shortened(point.name, 40)!r}, which lies {where}")

    def _box(self, found: _Object) -> Box:
        unused_labels.count_attributes(self._counts, found.attributes, _WRITTEN)
        difficult, truncated, crowd = (values.flag(found.attributes.get(key)) for key in _WRITTEN)
        box = Box(found.name, *found.bounds, difficult=difficult, truncated=truncated, crowd=crowd)
        first, *others = found.parts
        if others or first.is_mask:
            if is_kept := self._keeps(MASKS):
                box = _with_mask(box, found.parts)
        else:
            is_kept = not first.corners or self._keeps(CORNERS)
            if first.corners and "rotated" in self._include:
                box = box._replace(corners=first.corners)
            if first.corners and "masks" in self._include:
                box = box._replace(outline=(first.polygon,))
        if not is_kept:
            drawn = f"in {len(found.parts)} parts" if others else f"as {first.title}"
            self.report(Code.POLYGON_BOX, found.title, f", {found.name!r}, is drawn {drawn}")
        return _with_keypoints(box, found.points) if found.points and self._keeps(KEYPOINTS) else box

    def _keeps(self, sort: str) -> bool:
        return unused_labels.keeps(sort, self._include, self._counts)


def _lies_in(point: Point, bounds: shapes.Corners) -> bool:
    return bounds[0] <= point.x <= bounds[2] and bounds[1] <= point.y <= bounds[3]


def _without_frame(parts: Collection[Shape]) -> Collection[Shape]:
    if masks := [part.bounds for part in parts if part.is_mask]:
        inner = drawn_shapes.enclosing(masks)
        return [part for part in parts if part.is_mask or not _frames(part.bounds, inner)]
    return parts


def _with_mask(box: Box, parts: Collection[Shape]) -> Box:
    parts = _without_frame(parts)
    painted = [part.raster for part in parts if part.raster]
    return box._replace(
        outline=tuple(part.polygon for part in parts if not part.raster),
        raster=drawn_shapes.joined(painted) if painted else None,
    )


def _frames(outer: shapes.Corners, inner: shapes.Corners) -> bool:
    width, height = (max(0.0, min(outer[at + 2], inner[at + 2]) - max(outer[at], inner[at])) for at in (0, 1))
    return width * height >= _FRAMED_SHARE * (inner[2] - inner[0]) * (inner[3] - inner[1])


def _with_keypoints(box: Box, points: list[Point]) -> Box:
    """Points of one name, such as four called `corner`, are numbered in the order in which they were drawn."""
    seen: Counter[str] = Counter()
    named: dict[str, tuple[float, float, int]] = {}
    for point in points:
        name = point.name
        while name in named:
            seen[point.name] += 1
            name = f"{point.name}_{seen[point.name] + 1}"
        named[name] = point.x, point.y, 1 if point.is_hidden else 2
    names = tuple(sorted(named, key=_natural_order))
    return box._replace(keypoints=tuple(named[name] for name in names), skeleton=Skeleton(names))


def _natural_order(name: str) -> tuple[str, str]:
    """Puts `p2` before `p10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(10), name), name
