"""Pascal VOC: one XML file an image.

Other tools add shapes to an <object>. `--include masks` keeps its polygons, circles and ellipses. `--include rotated`
keeps roLabelImg's <robndbox>, a centre, a size and a clockwise angle in radians, and CVAT's `rotation` in degrees.
"""

import functools
import math
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from shardsmith.statistics import Statistics
from transforms.config.settings import FormatSettings
from transforms.formats import shapes, unused_labels, values, voc_outlines, xml_text
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.formats.xml_text import local_name
from transforms.listing.listing import SAMPLE, Listing
from transforms.listing.name_lists import NameList
from transforms.model import names
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing

# What a file has whose objects are more than upright boxes.
SHAPE_TAG = rf"[<:](robndbox|{'|'.join(voc_outlines.TAGS)})[\s>]"

_OBJECT_TAGS = ("{*}object", "{*}Object", "{*}OBJECT")
# The children of an <object> that its record holds.
_OF_AN_UPRIGHT_BOX = frozenset(("name", "difficult", "truncated", "pose"))
_WRITTEN = _OF_AN_UPRIGHT_BOX | {"rotation", "angle"}
_UNUSED_SHAPES = {
    "mask": unused_labels.MASKS,
    **dict.fromkeys(("point", "keypoints", "landmarks"), unused_labels.KEYPOINTS),
    "part": unused_labels.PARTS,
}
# These say how the tool stores an object, and nothing about the object.
_BOOKKEEPING = ("id", "type", "date", "verified", "robndbox", *voc_outlines.TAGS)
_SMALL_FOLDER = 2_000
_DIGIT = re.compile(r"\d")

_class_name = functools.lru_cache(maxsize=1 << 14)(values.class_name)


def _is_voc(start: str) -> bool:
    return xml_text.root_tag(start) == "annotation" or "bndbox>" in start


def _is_other_xml(start: str) -> bool:
    """Whether a file is XML of another sort. A cut file and a failed download's web page count as damaged VOC."""
    tag = xml_text.root_tag(start)
    return len(start) < 60_000 and not (_is_voc(start) or "annotation".startswith(tag) or tag == "html")


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    def start_of(path: str) -> str:
        return xml_text.telling_start(listing, path, settings)

    def holds_annotations(folder: str, files: NameList) -> bool:
        if listing.any_passes(folder, files, lambda path: _is_voc(start_of(path))):
            return True
        # Files too damaged to tell must still be reported.
        is_named_as_image = names.own_key(files[0]) in listing.image_keys
        return is_named_as_image and not listing.any_passes(
            folder, files, lambda path: xml_text.root_tag(start_of(path))
        )

    def without_other_xml(folder: str, files: NameList) -> NameList:
        """Leaves out the XML of other sorts among the few files named after no image. The reader reports the rest."""
        # The images' names in a large folder are numbered, which spares a look-up for each.
        odd = files if len(files) <= _SMALL_FOLDER else files.where(lambda name: not _DIGIT.search(name))
        odd = odd.where(lambda name: names.own_key(name) not in listing.image_keys)
        if len(odd) > SAMPLE:
            return files
        others = set(listing.passing(folder, odd, lambda path: _is_other_xml(start_of(path))))
        return files.where(lambda name: name not in others) if others else files

    files = {
        folder: without_other_xml(folder, found)
        for folder, found in listing.in_turn(listing.with_extension("xml"))
        if holds_annotations(folder, found)
    }
    return Discovery({folder: found for folder, found in files.items() if found})


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    data, encoding = xml_text.prepared(file)
    try:
        root = xml_text.parse(data, encoding)
    except UnreadableFile:
        start = data[:4096].replace(b"\0", b"").decode("ascii", "ignore")
        tag = xml_text.root_tag(start)
        if _is_voc(start) or "annotations".startswith(tag) or tag == "html":
            raise
        _report_other_xml(file, tag, ledger)
        return
    objects = list(root.iter(*_OBJECT_TAGS))
    if local_name(str(root.tag)) != "annotation" and next(root.iter("{*}bndbox"), None) is None:
        _report_other_xml(file, local_name(str(root.tag)), ledger)
        return
    boxes: list[Box] = []
    findings: list[Finding] = []
    unreadable = 0
    for element in objects:
        try:
            boxes += _boxes(element, file, findings, ledger.counts)
        except BadBox as error:
            findings.append(error.finding(file.path, element.sourceline or 0))
            unreadable += 1
    boxes_found = len(boxes) + unreadable
    parts = _children(root)
    image = _text(parts.get("filename")) or _text(parts.get("path"))
    if not image:
        findings.append(Finding(Code.UNMATCHED_FILENAME, file.path, "has no <filename>"))
    size = _texts(parts["size"]) if "size" in parts else {}
    drawing = Drawing(file.path, 0, values.stated_size(size.get("width"), size.get("height")), tuple(boxes))
    yield Annotation(file.path, file.role, image, file.own_name, drawing, boxes_found, tuple(findings))


def _report_other_xml(file: AnnotationFile, root: str, ledger: Ledger) -> None:
    ledger.findings.append(Finding(Code.UNREAD_FILE, file.path, f"lies among VOC files, but its root is <{root[:40]}>"))
    ledger.counts["files"]["unread"] += 1


def _boxes(element: etree._Element, file: AnnotationFile, findings: list[Finding], counts: Statistics) -> list[Box]:
    """The boxes of one <object>. Only its own children count, as a <part> has a name and a box too."""
    fields: dict[str, str | None] = {}
    frames = []
    for child in element:
        tag = local_name(child.tag)  # type: ignore[arg-type]
        if tag == "bndbox":
            frames.append(_texts(child))
        elif tag == "attributes":  # CVAT's export.
            fields.update({str(pair.get("name")): pair.get("value") for pair in map(_texts, child)} | fields)
        else:
            fields[tag] = child.text
    name, line = _class_name(fields.get("name")), element.sourceline or 0
    traits = _traits(fields.get("difficult"), fields.get("truncated"), fields.get("pose"))
    if len(frames) == 1 and len(frames[0]) == 4 and _OF_AN_UPRIGHT_BOX.issuperset(fields):  # Nearly every object.
        return [Box(name, *_corners(frames[0]), line, *traits)]
    include = file.settings.include
    if "robndbox" in fields:
        corners, angle = _rotated_box(_texts(_children(element)["robndbox"]), include)
        boxes = [shapes.turned(Box(name, *corners, line, *traits), angle, include)]
    elif frames:
        boxes = [Box(name, *_corners(frame), line, *traits) for frame in frames]
        for index, frame in enumerate(frames):
            if frame.get("rotation") or frame.get("angle") or fields.get("rotation") or fields.get("angle"):
                boxes[index] = shapes.turned(boxes[index], _angle(frame, fields, include), include)
    elif values.flag(fields.get("deleted")):  # LabelMe's web tool keeps what was deleted.
        findings.append(Finding(Code.IGNORED_SHAPE, file.path, f"the {name!r} object is marked deleted", line))
        return []
    else:
        boxes = [Box(name, *voc_outlines.bounds(element, name), line, *traits)]
        if "masks" not in include:
            findings.append(Finding(Code.POLYGON_BOX, file.path, f"{name!r} has an outline and no <bndbox>", line))
    if not _WRITTEN.issuperset(fields):
        _count_unused(element, fields, counts)
        if voc_outlines.has_outline(element) and unused_labels.keeps(unused_labels.MASKS, include, counts):
            if len(boxes) > 1:
                raise BadBox(f"the {name!r} object has one outline and {len(boxes)} boxes", Code.UNUSABLE_SHAPE)
            boxes = [boxes[0]._replace(outline=voc_outlines.polygons(element))]
    return boxes


def _rotated_box(box: dict[str, str | None], include: tuple[str, ...]) -> tuple[shapes.Corners, float]:
    """roLabelImg's <robndbox> before it is turned, and its angle in degrees."""
    if not box.get("angle"):
        raise BadBox("a box is rotated (<robndbox>), and has no <angle>")
    x, y, width, height, angle = (values.number(box.get(key), key) for key in ("cx", "cy", "w", "h", "angle"))
    if "rotated" in include and abs(angle) > 6.3:
        raise BadBox(f"a <robndbox> has the angle {angle:g}, which is more than a full turn in radians")
    return shapes.around(x, y, width, height), math.degrees(angle % math.tau)


def _angle(frame: dict[str, str | None], fields: dict[str, str | None], include: tuple[str, ...]) -> float:
    """The turn of a <bndbox> in degrees. No tool settles the unit of an <angle>, so a small one is not guessed."""
    tag, stated = next((tag, own[tag]) for own in (frame, fields) for tag in ("rotation", "angle") if own.get(tag))
    angle = shapes.degrees(stated)
    if "rotated" in include and tag == "angle" and 0.01 < abs(angle) < 6.3 and angle % 1:
        raise BadBox(f"<angle> is {angle:g}, in degrees or in radians. Write clockwise degrees as <rotation>")
    return angle


def _count_unused(element: etree._Element, fields: dict[str, str | None], counts: Statistics) -> None:
    for sort in {_UNUSED_SHAPES[tag] for tag in fields if tag in _UNUSED_SHAPES}:
        unused_labels.count_shape(counts, sort)
    attributes = {tag: value for tag, value in fields.items() if tag not in _WRITTEN and tag not in _UNUSED_SHAPES}
    if "actions" in attributes and (actions := _children(element).get("actions")) is not None:
        attributes |= _texts(actions)
    unused_labels.count_attributes(counts, attributes, _BOOKKEEPING)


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
