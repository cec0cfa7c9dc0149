"""CVAT for images: one XML file for the whole task."""

import io
import re
from collections.abc import Iterator

from lxml import etree

from shardsmith.statistics import Statistics
from transforms.config.settings import FormatSettings
from transforms.formats import shapes, unused_labels, values, xml_text
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing

# These mark something other than an object's extent.
_NOT_OBJECTS = ("tag", "points", "polyline", "skeleton")
_CUBOID_KEYS = tuple(f"{axis}{corner}{face}" for face in "12" for corner in ("tl", "bl", "tr", "br") for axis in "xy")


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    def is_cvat(path: str) -> bool:
        start = xml_text.telling_start(listing, path, settings)
        return xml_text.root_tag(start) == "annotations" and "bndbox>" not in start

    return Discovery(listing.select_paths(("xml",), is_cvat))


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    data, encoding = xml_text.prepared(file)
    tags = ("{*}image", "{*}track")
    try:
        for _, element in etree.iterparse(io.BytesIO(data), tag=tags, encoding=encoding, **xml_text.SAFE_SETTINGS):
            if xml_text.local_name(element.tag) == "track":
                raise UnreadableFile("is CVAT for video. Export it as CVAT for images", element.sourceline)
            xml_text.refuse_entities(element)
            yield _annotation(file, element, ledger.counts)
            element.clear()
    except etree.XMLSyntaxError as error:
        raise xml_text.explain(error) from None


def _annotation(file: AnnotationFile, image: etree._Element, counts: Statistics) -> Annotation:
    boxes, findings, boxes_found = [], [], 0
    for shape in image:
        tag, line = xml_text.local_name(str(shape.tag)), shape.sourceline or 0
        if tag in _NOT_OBJECTS:
            findings.append(Finding(Code.IGNORED_SHAPE, file.path, f"has a <{tag}>", line))
            if tag in ("points", "skeleton"):
                unused_labels.count_shape(counts, unused_labels.KEYPOINTS)
            continue
        boxes_found += 1
        try:
            boxes.append(_box(tag, shape, counts))
        except BadBox as error:
            findings.append(error.finding(file.path, line))
        else:
            if tag != "box":
                findings.append(Finding(Code.POLYGON_BOX, file.path, f"{boxes[-1].name!r} is drawn as <{tag}>", line))
                unused_labels.count_shape(counts, unused_labels.CORNERS if tag == "cuboid" else unused_labels.MASKS)
    line = image.sourceline or 0
    drawing = Drawing(file.path, line, values.stated_size(image.get("width"), image.get("height")), tuple(boxes))
    subset = names.as_split(names.split_called(image.get("subset", "")))
    role = file.role._replace(named_split=subset) if subset else file.role
    return Annotation(file.path, role, image.get("name", "").strip(), "", drawing, boxes_found, tuple(findings), line)


def _box(tag: str, shape: etree._Element, counts: Statistics) -> Box:
    corners = _corners(tag, shape)
    attributes = {child.get("name", ""): child.text for child in shape}
    written = ("difficult", "truncated", "pose")
    unused_labels.count_attributes(counts, {"occluded": shape.get("occluded"), **attributes}, written)
    return Box(
        values.class_name(shape.get("label")),
        *corners,
        shape.sourceline or 0,
        difficult=values.flag(attributes.get("difficult")),
        truncated=values.flag(attributes.get("truncated")),
        pose=(attributes.get("pose") or "").strip() or "Unspecified",
    )


def _corners(tag: str, shape: etree._Element) -> shapes.Corners:
    def numbers(*keys: str) -> list[float]:
        return [values.number(shape.get(key), key) for key in keys]

    def listed(key: str) -> list[float]:
        return [values.number(value, f"a value of {key}") for value in re.split("[,;]", shape.get(key, ""))]

    if tag == "box":
        xmin, ymin, xmax, ymax = numbers("xtl", "ytl", "xbr", "ybr")
        return shapes.upright((xmin, ymin, xmax, ymax), shapes.degrees(shape.get("rotation")))
    if tag == "polygon":
        return values.bounds(listed("points"))
    if tag == "cuboid":
        return values.bounds(numbers(*_CUBOID_KEYS))
    if tag == "ellipse":
        x, y, x_radius, y_radius = numbers("cx", "cy", "rx", "ry")
        return shapes.ellipse_bounds(x, y, x_radius, y_radius, shapes.degrees(shape.get("rotation")))
    if tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        runs = listed("rle")
        if sum(runs) == (width + 1) * (height + 1):  # The size was written as last pixel less first.
            width, height = width + 1, height + 1
        xmin, ymin, xmax, ymax = shapes.mask_bounds(runs, width, height)
        return left + xmin, top + ymin, left + xmax, top + ymax
    raise BadBox(f"an object is a <{tag[:40]}>, which is no shape of CVAT's")


FORMAT = Format("cvat", "CVAT XML", ("xml",), _discover, _read)
