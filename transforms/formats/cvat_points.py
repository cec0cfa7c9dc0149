"""CVAT's <skeleton> and <points> as keypoints, and the skeletons that its <meta> declares."""

import re
from collections import defaultdict
from typing import NamedTuple

from lxml import etree

from shardsmith.text import canonical, counted
from transforms.formats import values
from transforms.formats.values import BadBox
from transforms.formats.xml_text import local_name
from transforms.model.findings import Code
from transforms.model.objects import Box, Skeleton

_Keypoint = tuple[float, float, int]
_ABSENT: _Keypoint = (0.0, 0.0, 0)
# A skeleton's picture is SVG inside a text, and often not well formed.
_SVG_ELEMENT = re.compile(r"<(?:line|circle)\b([^<>]*)")
_SVG_DATA = re.compile(r"""\bdata-([a-z-]{1,20})=(["'])([^"]*?)\2""")


class Points(NamedTuple):
    """One <skeleton> or <points>."""

    label: str
    keypoints: tuple[_Keypoint, ...]
    # None for several points with no names.
    skeleton: Skeleton | None
    line: int

    @property
    def places(self) -> list[tuple[float, float]]:
        return [(x, y) for x, y, visibility in self.keypoints if visibility]

    def lie_in(self, box: Box) -> bool:
        return all(box.xmin <= x <= box.xmax and box.ymin <= y <= box.ymax for x, y in self.places)

    def as_object(self) -> Box:
        """An object of their own, in the box around them."""
        xs, ys = zip(*self.places or [(0, 0)], strict=True)
        box = Box(self.label, min(xs), min(ys), max(xs), max(ys), self.line)
        return box._replace(keypoints=self.keypoints, skeleton=self.skeleton)

    def added_to(self, box: Box) -> Box:
        """The object with these points after those that it has."""
        if not box.keypoints and (self.skeleton or self.label == box.name):
            return box._replace(keypoints=self.keypoints, skeleton=self.skeleton)
        first = box.skeleton or _numbered(box.name, len(box.keypoints))
        second, start = self.skeleton or _numbered(self.label, len(self.keypoints)), len(box.keypoints)
        # Two hands of one person have the same names.
        is_repeat = not set(first.names).isdisjoint(second.names)
        names = [f"{self.label} {name}" if is_repeat and name != self.label else name for name in second.names]
        edges = [(start + one, start + other) for one, other in second.edges]
        skeleton = Skeleton((*first.names, *names), (*first.edges, *edges))
        return box._replace(keypoints=box.keypoints + self.keypoints, skeleton=skeleton)


def declared_skeletons(meta: etree._Element) -> dict[str, Skeleton]:
    """The skeleton of each label that has one. Its points are labels too, with it as their <parent>."""
    names: defaultdict[str, dict[str, None]] = defaultdict(dict)
    pictures = {}
    for label in meta.iter("{*}label"):
        name = canonical(label.findtext("{*}name") or "")
        if parent := canonical(label.findtext("{*}parent") or ""):
            names[parent][name] = None
        else:
            pictures[name] = label.findtext("{*}svg") or ""
    return {label: _skeleton(tuple(own), pictures.get(label, "")) for label, own in names.items()}


def read_points(shape: etree._Element, skeletons: dict[str, Skeleton]) -> Points:
    """Raises `BadBox`."""
    label, line = values.class_name(shape.get("label")), shape.sourceline or 0
    if local_name(str(shape.tag)) == "points":
        keypoints = _keypoints(shape)
        return Points(label, keypoints, Skeleton((label,)) if len(keypoints) == 1 else None, line)
    declared = skeletons.get(label, Skeleton(()))
    stated: dict[str, _Keypoint] = {}
    for element in shape.iterchildren("{*}points"):
        name, own = canonical(element.get("label", "")), _keypoints(element)
        if name in stated or len(own) != 1:
            seen = f"the {label!r} skeleton has {counted(len(own) + (name in stated), 'point')} called {name[:40]!r}"
            raise BadBox(seen, Code.UNUSABLE_SHAPE)
        stated[name] = own[0]
    names = tuple(dict.fromkeys([*declared.names, *stated]))
    return Points(label, tuple(stated.get(name, _ABSENT) for name in names), declared._replace(names=names), line)


def _keypoints(element: etree._Element) -> tuple[_Keypoint, ...]:
    if values.flag(element.get("outside")):  # CVAT keeps a place for such a point, which means nothing.
        return (_ABSENT,) * (element.get("points", "").count(";") + 1)
    numbers = [values.number(value, "a value of points") for value in re.split("[,;]", element.get("points", ""))]
    if len(numbers) % 2:
        raise BadBox(f"points has {counted(len(numbers), 'coordinate')}, which are no pairs", Code.UNUSABLE_SHAPE)
    return tuple((x, y, 1 if values.flag(element.get("occluded")) else 2) for x, y in values.pairs(numbers))


def _skeleton(names: tuple[str, ...], picture: str) -> Skeleton:
    parts = [{key: value for key, _, value in _SVG_DATA.findall(part)} for part in _SVG_ELEMENT.findall(picture)]
    by_name = {name: position for position, name in enumerate(names)}
    by_number = {str(position + 1): position for position in range(len(names))}
    # A node need not state its label, and is then numbered as the labels are.
    nodes = by_number | {
        part["node-id"]: by_name[name]
        for part in parts
        if "node-id" in part and (name := canonical(part.get("label-name", ""))) in by_name
    }
    lines = ((part["node-from"], part["node-to"]) for part in parts if {"node-from", "node-to"} <= part.keys())
    return Skeleton(names, tuple((nodes.get(start, -1), nodes.get(end, -1)) for start, end in lines))


def _numbered(label: str, count: int) -> Skeleton:
    return Skeleton(tuple(f"{label} {position}" for position in range(count)))
