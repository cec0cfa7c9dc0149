"""LabelMe: one JSON file an image, with shapes for its objects and flags for its classes."""

import dataclasses
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from shardsmith.text import counted, shortened
from transforms.config.settings import FormatSettings
from transforms.formats import drawn_shapes, json_files, labelme_images, values
from transforms.formats.drawn_objects import DrawnObjects, Point
from transforms.formats.drawn_shapes import Shape
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.listing.listing import PEEK_BYTES, Listing
from transforms.listing.name_lists import NameList
from transforms.model import names
from transforms.model.captions import Caption
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Drawing

IGNORE, BACKGROUND = "__ignore__", "_background_"

# With sorted keys, `imageData` is all that the start of a file shows.
_OWN_KEYS = re.compile(
    r'"imagePath"\s*:|"imageData"\s*:\s*"[^"]{1000}|"shapes"\s*:\s*\[\s*\{[^{}\[]*"points"\s*:\s*\[\s*\['
)
_MORE_KEYS = re.compile(r'"(shapes|imageData)"\s*:')
_SET_FLAG = re.compile(r'"flags"\s*:\s*\{[^{}]*:\s*true')
_NO_OBJECTS = {"line": "a line", "linestrip": "a line strip", "points": "a set of points"}
# X-AnyLabeling writes LabelMe's files, and calls an oriented rectangle a rotation.
_RECTANGLES = ("rectangle", "oriented_rectangle", "rotation")
_SMALL_FOLDER = 500


def _is_labelme(start: str) -> bool:
    has_keys = _OWN_KEYS.search(start) and _MORE_KEYS.search(start)
    return bool(has_keys) and not (start.lstrip().startswith("[") or json_files.is_coco(start))


def _is_damaged(start: str) -> bool:
    if len(start) >= PEEK_BYTES // 5:  # It may be only the start.
        return False
    try:
        json.loads(start)
    except (ValueError, RecursionError):
        return True
    return False


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    def is_named_as_image(name: str) -> bool:
        return names.own_key(name) in listing.image_keys

    def is_other_json(path: str) -> bool:
        """Files that are too damaged to tell must still be reported."""
        start = listing.peek(path)
        return not (_is_labelme(start) or (is_named_as_image(path) and _is_damaged(start)))

    def without_other_json(folder: str, files: NameList) -> NameList:
        doubtful = files if len(files) <= _SMALL_FOLDER else files.where(lambda name: not is_named_as_image(name))
        others = set(listing.passing(folder, doubtful, is_other_json))
        return files.where(lambda name: name not in others) if others else files

    found = {
        folder: without_other_json(folder, files)
        for folder, files in listing.in_turn(listing.with_extension("json"))
        if listing.any_passes(folder, files, lambda path: _is_labelme(listing.peek(path)))
    }
    absent = labelme_images.absent_images(listing, found) if found else {}
    return Discovery(found, absent, may_hold_images=tuple(absent))


def _discover_flags(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    def has_flag(path: str) -> bool:
        return bool(_SET_FLAG.search(listing.peek(path)))

    found = _discover(listing, settings, descriptor)
    has_flags = any(listing.any_passes(folder, files, has_flag) for folder, files in listing.in_turn(found.files))
    return found if has_flags or settings.format else Discovery({})


def _document(file: AnnotationFile) -> dict[str, Any]:
    document = json_files.load(file)
    if not isinstance(document, dict) or not {"shapes", "imagePath"} & document.keys():
        raise UnreadableFile('has neither "shapes" nor "imagePath", so it is no file of LabelMe\'s')
    document["shapes"] = document.get("shapes") or []
    if not isinstance(document["shapes"], list):
        raise UnreadableFile('has "shapes" that are no list')
    return document


def _annotation(file: AnnotationFile, document: dict[str, Any], label: object) -> Annotation:
    image = str(document.get("imagePath") or "").strip().replace("\\", "/")
    annotation = Annotation(file.path, file.role, image, file.own_name, label)
    return labelme_images.with_image(annotation, file, document.get("imageData"))


def _set_flags(owner: dict[str, Any]) -> list[str]:
    flags = owner.get("flags")
    return [name for name, value in flags.items() if values.flag(value)] if isinstance(flags, dict) else []


def _read_flags(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    document = _document(file)
    if document["shapes"]:
        seen = f"has {counted(len(document['shapes']), 'shape')}, which detection and segmentation read"
        ledger.findings.append(Finding(Code.UNUSED_LABELS, file.path, seen))
    if IGNORE in (flags := _set_flags(document)):
        ledger.findings.append(Finding(Code.SKIPPED_LABEL, file.path, f"has the flag {IGNORE}"))
    elif flags := flags or ([""] if file.settings.multi_label and document.get("flags") else []):
        yield (first := _annotation(file, document, Caption(file.path, 0, flags[0])))
        yield from (first._replace(label=Caption(file.path, 0, name), findings=(), embedded=None) for name in flags[1:])


def _read_objects(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    document = _document(file)
    objects = DrawnObjects(file, ledger.counts)
    for number, entry in enumerate(document["shapes"], 1):
        try:
            _add(f"shape {number}", entry, objects)
        except BadBox as error:
            objects.reject(f"shape {number}", error, is_point=isinstance(entry, dict) and _type(entry) == "point")
    if flags := _set_flags(document):
        seen = f"has flags such as {shortened(flags[0], 40)!r}, which classification reads"
        objects.findings.append(Finding(Code.UNUSED_LABELS, file.path, seen))
    boxes, found = objects.finish()
    size = values.stated_size(document.get("imageWidth"), document.get("imageHeight"))
    annotation = _annotation(file, document, Drawing(file.path, 0, size, boxes))
    yield annotation._replace(boxes_found=found, findings=(*annotation.findings, *objects.findings))


def _type(entry: dict[str, Any]) -> str:
    """The first versions had only polygons, and state no type."""
    return str(entry.get("shape_type") or "polygon").strip().lower()


def _add(title: str, entry: object, objects: DrawnObjects) -> None:
    if not isinstance(entry, dict):
        raise BadBox("it is no object with a label and points")
    sort, label, flags = _type(entry), entry.get("label"), _set_flags(entry)
    group = None if entry.get("group_id") in (None, "") else str(entry["group_id"])
    if sort in _NO_OBJECTS:
        objects.ignore(title, _NO_OBJECTS[sort])
    elif sort == "point":
        x, y = _points(entry, 1)
        objects.add_point(Point(title, values.class_name(label), x, y, group, "occluded" in flags))
    elif label in (IGNORE, BACKGROUND) and not objects.for_class_mask:
        objects.left_out += 1
        objects.ignore(title, f"a region of {label}, which is no class")
    else:
        attributes = entry["attributes"] if isinstance(entry.get("attributes"), dict) else {}
        stated = {key: entry.get(key) for key in ("description", "difficult")}
        objects.add(title, label, _shape(entry), {**attributes, **stated, **dict.fromkeys(flags, True)}, group)


def _shape(entry: dict[str, Any]) -> Shape:
    sort = _type(entry)
    if sort == "polygon":
        return drawn_shapes.polygon(drawn_shapes.coordinates(entry.get("points")))
    if sort in _RECTANGLES:
        if len(points := _points(entry, *((2, 4) if sort == "rectangle" else (4,)))) == 8:
            return drawn_shapes.quadrilateral(points)
        (xmin, xmax), (ymin, ymax) = sorted(points[::2]), sorted(points[1::2])
        return drawn_shapes.rectangle((xmin, ymin, xmax, ymax))
    if sort == "circle":
        x, y, rim_x, rim_y = _points(entry, 2)
        radius = math.hypot(rim_x - x, rim_y - y)
        return drawn_shapes.ellipse(x, y, radius, radius)
    if sort == "mask":
        points = _points(entry, 2)
        left, top = round(min(points[::2])), round(min(points[1::2]))
        return drawn_shapes.mask(drawn_shapes.patch(drawn_shapes.decode_png(entry.get("mask")), left, top))
    raise BadBox(f"it is a {shortened(sort, 40)!r}, which is no shape of LabelMe's")


def _points(entry: dict[str, Any], *allowed: int) -> list[float]:
    points = drawn_shapes.coordinates(entry.get("points"))
    if len(points) // 2 not in allowed:
        raise BadBox(f"the {_type(entry)} has {counted(len(points) // 2, 'point')}, not {allowed[0]}")
    return points


FORMAT = Format(
    "labelme",
    "LabelMe JSON",
    ("json",),
    _discover,
    _read_objects,
    one_file_an_image=True,
    reads_ahead=True,
    in_reserve=True,
)
CLASS_FORMAT = dataclasses.replace(FORMAT, discover=_discover_flags, read=_read_flags)
