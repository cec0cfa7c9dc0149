"""CVAT for images: one XML file for the whole task. CVAT for video is refused, with how to export the other.

A box, polygon, ellipse, mask or cuboid is an object, and `subset` gives its image's split.

- `--include masks` keeps polygons, ellipses and masks. Those with one label and `group_id` are then one object,
  together with a box of that label and group.
- `--include rotated` keeps a box's `rotation`, which is clockwise about its centre.
- `--include keypoints` keeps skeletons and points. They belong to the object of their group, or else to the only one
  of their label that holds them. A single point may lie in an object of any label. Others are objects of their own.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from shardsmith.statistics import Statistics
from transforms.config.settings import FormatSettings
from transforms.formats import cvat_points, drawn_shapes, rasters, shapes, unused_labels, values, xml_stream, xml_text
from transforms.formats.cvat_points import Points
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing, Raster, Skeleton

_POINTS, _OUTLINES = ("points", "skeleton"), ("polygon", "ellipse", "mask")
# These mark something other than an object's extent.
_NOT_OBJECTS = ("tag", "polyline", *_POINTS)
_CUBOID_KEYS = tuple(f"{axis}{corner}{face}" for face in "12" for corner in ("tl", "bl", "tr", "br") for axis in "xy")


class _Object(NamedTuple):
    box: Box
    # Empty for none.
    group: str


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    def is_cvat(path: str) -> bool:
        start = xml_text.telling_start(listing, path, settings)
        return xml_text.root_tag(start) == "annotations" and "bndbox>" not in start

    return Discovery(listing.select_paths(("xml",), is_cvat))


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    skeletons: dict[str, Skeleton] = {}
    for element in xml_stream.elements(file, ("{*}meta", "{*}image", "{*}track")):
        if (tag := xml_text.local_name(str(element.tag))) == "track":
            raise UnreadableFile("is CVAT for video. Export it as CVAT for images", element.sourceline or 0)
        if tag == "meta":
            skeletons |= cvat_points.declared_skeletons(element)
            continue
        xml_text.refuse_entities(element)
        yield _annotation(file, element, skeletons, ledger.counts)


def _annotation(
    file: AnnotationFile, image: etree._Element, skeletons: dict[str, Skeleton], counts: Statistics
) -> Annotation:
    include, for_class_mask = file.settings.include, file.settings.for_class_mask
    objects, points, findings, unreadable = [], [], [], 0
    for shape in sorted(image, key=_z_order) if for_class_mask else image:
        tag, line = xml_text.local_name(str(shape.tag)), shape.sourceline or 0
        group = shape.get("group_id", "").strip().lstrip("0")  # 0 is no group.
        try:
            if tag in _POINTS and unused_labels.keeps(unused_labels.KEYPOINTS, include, counts):
                points.append((cvat_points.read_points(shape, skeletons), shape, group))
            elif tag in _NOT_OBJECTS:
                findings.append(Finding(Code.IGNORED_SHAPE, file.path, f"has a <{tag}>", line))
            else:
                objects.append(_Object(box := _described(_box(tag, shape, include, counts), shape, counts), group))
                if tag != "box" and not _has_mask(box):
                    findings.append(Finding(Code.POLYGON_BOX, file.path, f"{box.name!r} is drawn as <{tag}>", line))
        except BadBox as error:
            findings.append(error.finding(file.path, line))
            unreadable += 1
    try:
        if "masks" in include:
            objects = _without_frames(objects) if for_class_mask else _joined(objects)
    except BadBox as error:
        findings.append(error.finding(file.path, image.sourceline or 0))
    # Skeletons come first, as one may be the object that single points belong to.
    for own, shape, group in sorted(points, key=lambda entry: len(entry[0].keypoints) == 1):
        tag = xml_text.local_name(str(shape.tag))
        if (owner := _owner(own, group, objects)) is not None:
            box = _described(own.added_to(objects[owner].box), shape, counts)
            objects[owner] = objects[owner]._replace(box=box)
        elif len(own.keypoints) > 1:
            objects.append(_Object(_described(own.as_object(), shape, counts), group))
            findings.append(Finding(Code.POLYGON_BOX, file.path, f"{own.label!r} is drawn as <{tag}>", own.line))
        else:
            seen = f"has the point {own.label!r}, which belongs to no one object. Group it with its own"
            findings.append(Finding(Code.IGNORED_SHAPE, file.path, seen, own.line))
    line, boxes = image.sourceline or 0, tuple(entry.box for entry in objects)
    name, size = image.get("name", "").strip(), values.stated_size(image.get("width"), image.get("height"))
    drawing = Drawing(file.path, line, size, boxes, image=name)
    subset = names.as_split(names.split_called(image.get("subset", "")))
    role = file.role._replace(named_split=subset) if subset else file.role
    return Annotation(file.path, role, name, "", drawing, len(boxes) + unreadable, tuple(findings), line)


def _z_order(shape: etree._Element) -> int:
    """The layer that a shape is on. A higher one covers a lower one."""
    stated = shape.get("z_order", "").strip()
    return int(stated) if re.fullmatch(r"-?\d{1,18}", stated) else 0


def _described(box: Box, shape: etree._Element, counts: Statistics) -> Box:
    """The object with those of a shape's attributes that a record holds. The others are counted."""
    attributes = {child.get("name", ""): child.text for child in shape if "points" not in child.attrib}
    is_visibility = xml_text.local_name(str(shape.tag)) == "points"
    written = ("difficult", "truncated", "pose", *["occluded"] * is_visibility)
    unused_labels.count_attributes(counts, {"occluded": shape.get("occluded"), **attributes}, written)
    return box._replace(
        difficult=box.difficult or values.flag(attributes.get("difficult")),
        truncated=box.truncated or values.flag(attributes.get("truncated")),
        pose=(attributes.get("pose") or "").strip() or box.pose,
    )


def _box(tag: str, shape: etree._Element, include: tuple[str, ...], counts: Statistics) -> Box:
    """One shape as an object. Raises `BadBox`."""

    def numbers(*keys: str) -> list[float]:
        return [values.number(shape.get(key), key) for key in keys]

    def listed(key: str) -> list[float]:
        return [values.number(value, f"a value of {key}") for value in re.split("[,;]", shape.get(key, ""))]

    def within(xmin: float, ymin: float, xmax: float, ymax: float) -> Box:
        return Box(values.class_name(shape.get("label")), xmin, ymin, xmax, ymax, shape.sourceline or 0)

    is_kept = tag in _OUTLINES and unused_labels.keeps(unused_labels.MASKS, include, counts)
    if tag == "box":
        box = within(*numbers("xtl", "ytl", "xbr", "ybr"))
        return shapes.turned(box, shapes.degrees(shape.get("rotation")), include)
    if tag == "polygon":
        box = within(*values.bounds(polygon := listed("points")))
        return box._replace(outline=(tuple(polygon),)) if is_kept else box
    if tag == "cuboid":
        unused_labels.count_shape(counts, unused_labels.CORNERS)
        return within(*values.bounds(numbers(*_CUBOID_KEYS)))
    if tag == "ellipse":
        ellipse = (*numbers("cx", "cy", "rx", "ry"), shapes.degrees(shape.get("rotation")))
        box = within(*shapes.ellipse_bounds(*ellipse))
        return box._replace(outline=(shapes.ellipse_outline(*ellipse),)) if is_kept else box
    if tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        if is_kept:  # Masks are joined pixel by pixel.
            left, top = round(left), round(top)
        raster = _raster(listed("rle"), left, top, width, height)
        box = within(*rasters.bounds(raster))
        return box._replace(raster=raster) if is_kept else box
    raise BadBox(f"an object is a <{tag[:40]}>, which is no shape of CVAT's")


def _raster(runs: list[float], left: float, top: float, width: float, height: float) -> Raster:
    """A mask whose runs go row by row through its own frame, the first of them background."""
    if sum(runs) == (width + 1) * (height + 1):  # The size was written as last pixel less first.
        width, height = width + 1, height + 1
    try:
        return rasters.from_runs(runs, (width, height), (left, top, left + width, top + height), by_rows=True)
    except BadBox as error:  # The mask stands in for the box.
        raise BadBox(error.seen) from None


def _has_mask(box: Box) -> bool:
    return bool(box.outline or box.raster)


def _joined(objects: list[_Object]) -> list[_Object]:
    """Makes one object of the outlines with one label and group, and of their box. Several boxes stay apart."""
    groups: defaultdict[object, list[_Object]] = defaultdict(list)
    for position, entry in enumerate(objects):
        groups[(entry.box.name, entry.group) if entry.group else position].append(entry)
    joined = []
    for members in groups.values():
        parts = [entry.box for entry in members if _has_mask(entry.box)]
        frames = [entry.box for entry in members if not _has_mask(entry.box)]
        if len(members) == 1 or len(frames) > 1:
            joined += members
            continue
        painted = [part.raster for part in parts if part.raster]
        xmin, ymin, xmax, ymax = drawn_shapes.enclosing([box[1:5] for box in frames or parts])
        box = (frames or parts)[0]._replace(xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax)
        box = box._replace(
            outline=tuple(polygon for part in parts for polygon in part.outline),
            raster=drawn_shapes.joined(painted) if painted else None,
        )
        joined.append(_Object(box, members[0].group))
    return joined


def _without_frames(objects: list[_Object]) -> list[_Object]:
    """Leaves out each box that is grouped with its object's outline, as it would cover that."""
    outlined = {(box.name, group) for box, group in objects if group and _has_mask(box)}
    return [entry for entry in objects if _has_mask(entry.box) or (entry.box.name, entry.group) not in outlined]


def _owner(points: Points, group: str, objects: list[_Object]) -> int | None:
    """The position of the one object that some points belong to."""
    owners = [at for at, entry in enumerate(objects) if group and entry.group == group]
    if len(owners) != 1:
        is_single = len(points.keypoints) == 1
        free = owners or [at for at, entry in enumerate(objects) if not (group and entry.group)]
        owners = [
            at
            for at in free
            if (is_single or (objects[at].box.name == points.label and not objects[at].box.keypoints))
            and points.places
            and points.lie_in(objects[at].box)
        ]
    elif objects[owners[0]].box.name == points.label and objects[owners[0]].box.keypoints and len(points.keypoints) > 1:
        return None  # Two people of one group are two objects.
    return owners[0] if len(owners) == 1 else None


FORMAT = Format("cvat", "CVAT XML", ("xml",), _discover, _read)
