"""Pascal VOC: one XML file an image."""

import functools
import math
from collections.abc import Iterator
from typing import Any

from lxml import etree

from transforms.drawings import Box, Drawing
from transforms.elements import Annotation, Ledger
from transforms.findings import Code, Finding
from transforms.formats import values, xml_text
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.formats.xml_text import local_name
from transforms.options import Options
from transforms.sources import names
from transforms.sources.listing import Listing
from transforms.sources.name_lists import NameList

_OBJECT_TAGS = ("{*}object", "{*}Object", "{*}OBJECT")

_class_name = functools.lru_cache(maxsize=1 << 14)(values.class_name)


def _is_voc(start: str) -> bool:
    return xml_text.root_tag(start) == "annotation" or "bndbox>" in start


def _discover(listing: Listing, options: Options, descriptor: str) -> Discovery:
    def holds_annotations(folder: str, files: NameList) -> bool:
        if listing.any_of(folder, files, _is_voc):
            return True
        # Files too damaged to tell must still be reported.
        is_named_as_image = names.pairing_key(names.without_extension(files[0])) in listing.image_keys
        return is_named_as_image and not listing.any_of(folder, files, xml_text.root_tag)

    files = listing.with_extension("xml")
    return Discovery({folder: found for folder, found in files.items() if holds_annotations(folder, found)})


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    data, encoding = xml_text.prepared(file)
    try:
        root = xml_text.parse(data, encoding)
    except UnreadableFile:
        start = data[:4096].replace(b"\0", b"").decode("ascii", "ignore")
        tag = xml_text.root_tag(start)
        if _is_voc(start) or "annotations".startswith(tag) or tag == "html":
            raise
        return
    objects = list(root.iter(*_OBJECT_TAGS))
    if local_name(str(root.tag)) != "annotation" and next(root.iter("{*}bndbox"), None) is None:
        return
    boxes: list[Box] = []
    findings = []
    for element in objects:
        try:
            boxes += _boxes(element)
        except BadBox as error:
            findings.append(error.finding(file.path, element.sourceline or 0))
    boxes_found = len(boxes) + len(findings)
    parts = _children(root)
    image = _text(parts.get("filename")) or _text(parts.get("path"))
    if not image:
        findings.append(Finding(Code.UNMATCHED_FILENAME, file.path, "has no <filename>"))
    size = _texts(parts["size"]) if "size" in parts else {}
    drawing = Drawing(file.path, 0, values.stated_size(size.get("width"), size.get("height")), tuple(boxes))
    yield Annotation(file.path, file.place, image, file.own_name, drawing, boxes_found, tuple(findings))


def _boxes(element: etree._Element) -> list[Box]:
    """Only the object's own children count: a <part> has a name and a box too."""
    fields: dict[str, str | None] = {}
    outlines = []
    for child in element:
        tag = local_name(child.tag)  # type: ignore[arg-type]
        if tag == "bndbox":
            outlines.append(_texts(child))
        elif tag == "attributes":  # CVAT's export.
            fields.update({str(pair.get("name")): pair.get("value") for pair in map(_texts, child)} | fields)
        else:
            fields[tag] = child.text
    if "robndbox" in fields:
        raise BadBox("a box is rotated (<robndbox>)", Code.ROTATED_BOX)
    name = _class_name(fields.get("name"))
    if not outlines:
        raise BadBox(f"the {name!r} object has no <bndbox>")
    for source in (fields, *outlines):
        if angle := source.get("rotation") or source.get("angle"):
            values.require_upright(angle)
    line = element.sourceline or 0
    traits = _traits(fields.get("difficult"), fields.get("truncated"), fields.get("pose"))
    return [Box(name, *_corners(outline), line, *traits) for outline in outlines]


def _corners(outline: dict[str, Any]) -> tuple[float, float, float, float]:
    try:
        corners = float(outline["xmin"]), float(outline["ymin"]), float(outline["xmax"]), float(outline["ymax"])
        if math.isfinite(sum(corners)):
            return corners
    except (KeyError, TypeError, ValueError):
        pass
    # The slower way reads a decimal comma, or says what is wrong.
    xmin, ymin, xmax, ymax = (values.number(outline.get(corner), corner) for corner in values.CORNERS)
    return xmin, ymin, xmax, ymax


@functools.lru_cache(maxsize=1024)
def _traits(difficult: str | None, truncated: str | None, pose: str | None) -> tuple[bool, bool, bool, str]:
    return values.flag(difficult), values.flag(truncated), False, (pose or "").strip() or "Unspecified"


def _children(element: etree._Element) -> dict[str, etree._Element]:
    return {local_name(child.tag): child for child in element}  # type: ignore[arg-type]


def _texts(element: etree._Element) -> dict[str, str | None]:
    return {local_name(child.tag): child.text for child in element}  # type: ignore[arg-type]


def _text(element: etree._Element | None) -> str:
    return "" if element is None else (element.text or "").strip()


FORMAT = Format("voc", "VOC XML", ("xml",), _discover, _read, one_file_an_image=True, reads_ahead=True)
