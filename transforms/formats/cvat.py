"""CVAT for images: one XML file for the whole task."""

import io
import re
from collections.abc import Iterator

from lxml import etree

from transforms.drawings import Box, Drawing
from transforms.elements import Annotation, Ledger
from transforms.findings import Code, Finding
from transforms.formats import values, xml_text
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.options import Options
from transforms.sources import names
from transforms.sources.listing import Listing

# These mark something other than an object's extent.
_NOT_OBJECTS = ("tag", "points", "polyline", "skeleton")


def _is_cvat(start: str) -> bool:
    return xml_text.root_tag(start) == "annotations" and "bndbox>" not in start


def _discover(listing: Listing, options: Options, descriptor: str) -> Discovery:
    return Discovery(listing.select(("xml",), _is_cvat))


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    data, encoding = xml_text.prepared(file)
    tags = ("{*}image", "{*}track")
    try:
        for _, element in etree.iterparse(io.BytesIO(data), tag=tags, encoding=encoding, **xml_text.SAFE_SETTINGS):
            if xml_text.local_name(element.tag) == "track":
                raise UnreadableFile("is CVAT for video. Export it as CVAT for images", element.sourceline)
            xml_text.refuse_entities(element)
            yield _annotation(file, element)
            element.clear()
    except etree.XMLSyntaxError as error:
        raise xml_text.explain(error) from None


def _annotation(file: AnnotationFile, image: etree._Element) -> Annotation:
    boxes, findings, boxes_found = [], [], 0
    for shape in image:
        tag, line = xml_text.local_name(str(shape.tag)), shape.sourceline or 0
        if tag in _NOT_OBJECTS:
            findings.append(Finding(Code.IGNORED_SHAPE, file.path, f"has a <{tag}>", line))
            continue
        boxes_found += 1
        try:
            boxes.append(_box(tag, shape))
        except BadBox as error:
            findings.append(error.finding(file.path, line))
        else:
            if tag == "polygon":
                findings.append(Finding(Code.POLYGON_BOX, file.path, f"{boxes[-1].name!r} is a polygon", line))
    line = image.sourceline or 0
    drawing = Drawing(file.path, line, values.stated_size(image.get("width"), image.get("height")), tuple(boxes))
    subset = names.as_split(names.split_called(image.get("subset", "")))
    place = file.place._replace(named_split=subset) if subset else file.place
    return Annotation(file.path, place, image.get("name", "").strip(), "", drawing, boxes_found, tuple(findings), line)


def _box(tag: str, shape: etree._Element) -> Box:
    if tag == "box":
        values.require_upright(shape.get("rotation"))
        xmin, ymin, xmax, ymax = (values.number(shape.get(key), key) for key in ("xtl", "ytl", "xbr", "ybr"))
    elif tag == "polygon":
        points = re.split("[,;]", shape.get("points", ""))
        xmin, ymin, xmax, ymax = values.bounds([values.number(value, "a point") for value in points])
    else:
        raise BadBox(f"an object is a <{tag}>, not a box or a polygon")
    attributes = {child.get("name"): child.text for child in shape}
    return Box(
        values.class_name(shape.get("label")),
        *(xmin, ymin, xmax, ymax),
        shape.sourceline or 0,
        difficult=values.flag(attributes.get("difficult")),
        truncated=values.flag(attributes.get("truncated")),
        pose=(attributes.get("pose") or "").strip() or "Unspecified",
    )


FORMAT = Format("cvat", "CVAT XML", ("xml",), _discover, _read)
