"""The VGG Image Annotator (VIA), versions 1 and 2: an export or a project file, with regions in pixels."""

import math
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from shardsmith import storage
from shardsmith.text import canonical, shortened
from transforms.config.settings import FormatSettings
from transforms.formats import drawn_shapes, json_files, values
from transforms.formats.drawn_objects import DrawnObjects, Point
from transforms.formats.drawn_shapes import Shape
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile, listed_file
from transforms.formats.values import BadBox
from transforms.listing.listing import Listing
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Drawing

_OWN_KEYS = re.compile(
    r'"(_via_settings|_via_img_metadata|shape_attributes|file_attributes)"\s*:\s*\{|"base64_img_data"'
)
_ATTRIBUTES_LISTED = 20


class _Project(NamedTuple):
    images: list[dict[str, Any]]
    # For each attribute with fixed choices, what each choice's id stands for. An export has none.
    choices: dict[str, dict[str, Any]]


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    found = Discovery(
        listing.select(("json",), lambda start: _OWN_KEYS.search(start) and not json_files.is_coco(start))
    )
    if not found.files:
        return found
    attributes: dict[str, tuple[int, str]] = {}
    try:
        for path in found.paths():
            _gather_attributes(_project(listed_file(listing, path, settings)), attributes)
    except (UnreadableFile, storage.DamagedFile):
        return found  # The reader reports it, and then nothing is written.
    chosen, fault = _class_attribute(attributes, settings.columns.get("label"))
    refusal = f"{next(found.paths())}: {fault}" if fault else ""
    return Discovery(found.files, dict.fromkeys(found.files, chosen), refusal=refusal)


def _gather_attributes(project: _Project, attributes: dict[str, tuple[int, str]]) -> None:
    """Adds each attribute that is set, with how much its values look like classes, and with one of them."""
    for region in (region for image in project.images for region in _regions(image)):
        for name, value in _attributes(region, "region_attributes").items():
            for text in _texts(value, project.choices.get(name, {})):
                likeness = 0 if isinstance(value, dict | bool) else 2 if re.search(r"[^\W\d]", text) else 1
                if name not in attributes or attributes[name][0] < likeness:
                    attributes[name] = likeness, text


def _class_attribute(attributes: dict[str, tuple[int, str]], given: str | None) -> tuple[str | None, str]:
    """The attribute that gives the class, or None where regions have none, and why there is no telling."""
    best = max((likeness for likeness, _ in attributes.values()), default=0)
    fitting = [name for name in attributes if (canonical(name) == given if given else attributes[name][0] == best)]
    if len(fitting) == 1 or not (fitting or given):
        return next(iter(fitting), None), ""
    shown = (fitting or list(attributes))[:_ATTRIBUTES_LISTED]
    listed = ", ".join(f"{shortened(name, 40)} ({shortened(attributes[name][1], 20)!r})" for name in shown)
    if not shown:
        return None, "its regions have no attributes. Leave out --column"
    seen = f"its regions have no attribute {given!r}, only" if given else "several attributes could be the class:"
    return None, f"{seen} {listed}. Choose one, as with --column {shlex.quote(f'label={shown[0]}')}"


def _project(file: AnnotationFile) -> _Project:
    document, choices = json_files.load(file), {}
    if isinstance(document, dict) and "_via_img_metadata" in document:
        declared = _attributes(document.get("_via_attributes"), "region")
        choices = {name: _attributes(entry, "options") for name, entry in declared.items()}
        document = document["_via_img_metadata"]
    if isinstance(document, dict) and isinstance(document.get("filename"), str):
        document = [document]
    images = list(document.values()) if isinstance(document, dict) else document
    if not isinstance(images, list):
        raise UnreadableFile("holds no images with regions, so it is no file of VIA's")
    for position, image in enumerate(images, 1):
        if not isinstance(image, dict) or not isinstance(image.get("filename"), str):
            raise UnreadableFile(f'has no "filename" in its entry {position}')
    return _Project(images, choices)


def _regions(image: dict[str, Any]) -> list[Any]:
    """Version 1 numbers them in an object. Version 2 has a list, in which a deleted one may leave a null."""
    regions = image.get("regions") or []
    listed = (
        list(regions.values()) if isinstance(regions, dict) else regions if isinstance(regions, list) else [regions]
    )
    return [region for region in listed if region is not None]


def _attributes(owner: object, key: str) -> dict[str, Any]:
    return found if isinstance(owner, dict) and isinstance(found := owner.get(key), dict) else {}


def _texts(value: object, choices: dict[str, Any]) -> list[str]:
    """What an attribute is set to. A checkbox has any number of values, and a numbered choice has its description."""
    ids = [key for key, is_set in value.items() if is_set] if isinstance(value, dict) else [value]
    texts = (str(entry).strip() for entry in ids if entry is not None)
    return [str((text.isdecimal() and choices.get(text)) or text) for text in texts if text]


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    project = _project(file)
    for entry in project.images:
        objects = DrawnObjects(file, ledger.counts, image := json_files.image_path(entry["filename"]))
        for number, region in enumerate(_regions(entry), 1):
            shape, attributes = _attributes(region, "shape_attributes"), _attributes(region, "region_attributes")
            stated = _texts(attributes.pop(file.details, None), project.choices.get(file.details, {}))
            others = {name: _texts(value, {}) and value for name, value in attributes.items()}
            try:
                _add(f"region {number}", shape, stated, others, file, objects)
            except BadBox as error:
                objects.reject(f"region {number}", error, is_point=_type(shape) == "point")
        boxes, found = objects.finish()
        drawing = Drawing(file.path, 0, None, boxes, image=image)
        yield Annotation(file.path, file.role, image, "", drawing, found, tuple(objects.findings))
    stated_of_images = (_attributes(entry, "file_attributes").items() for entry in project.images)
    if unused := next((name for pairs in stated_of_images for name, value in pairs if _texts(value, {})), None):
        seen = f"has attributes of whole images, such as {shortened(unused, 40)!r}"
        ledger.findings.append(Finding(Code.UNUSED_LABELS, file.path, seen))


def _add(
    title: str,
    shape: dict[str, Any],
    classes: list[str],
    attributes: dict[str, Any],
    file: AnnotationFile,
    objects: DrawnObjects,
) -> None:
    if _type(shape) == "polyline":
        objects.ignore(title, "a polyline")
    elif _type(shape) == "point":
        x, y = _numbers(shape, "cx", "cy")
        objects.add_point(Point(title, values.class_name(next(iter(classes), "point")), x, y))
    elif classes or file.details is None:
        drawn = _shape(shape)
        for name in classes or [file.settings.class_name]:
            objects.add(title, name, drawn, attributes)
    else:
        raise BadBox(f"it has no class, as its attribute {shortened(file.details, 40)!r} is not set")


def _type(shape: dict[str, Any]) -> str:
    return str(shape.get("name") or "").strip().lower()


def _numbers(shape: dict[str, Any], *keys: str) -> list[float]:
    return [values.number(shape.get(key), key) for key in keys]


def _shape(shape: dict[str, Any]) -> Shape:
    sort = _type(shape)
    if sort == "rect":
        x, y, width, height = _numbers(shape, "x", "y", "width", "height")
        return drawn_shapes.rectangle((x, y, x + width, y + height))
    if sort == "circle":
        return drawn_shapes.ellipse(*_numbers(shape, "cx", "cy", "r", "r"))
    if sort == "ellipse":
        x, y, x_radius, y_radius = _numbers(shape, "cx", "cy", "rx", "ry")
        radians = values.number(shape.get("theta") or 0, "theta")
        return drawn_shapes.ellipse(x, y, x_radius, y_radius, math.degrees(radians))
    if sort != "polygon":
        raise BadBox(f"it is a {shortened(sort, 40)!r}, which is no shape of VIA's" if sort else "it has no shape")
    xs, ys = shape.get("all_points_x"), shape.get("all_points_y")
    if not (isinstance(xs, list) and isinstance(ys, list) and len(xs) == len(ys)):
        raise BadBox("all_points_x and all_points_y are no lists of one length")
    return drawn_shapes.polygon(
        [values.number(value, "a point") for pair in zip(xs, ys, strict=True) for value in pair]
    )


FORMAT = Format("via", "VIA JSON", ("json",), _discover, _read, in_reserve=True, column_roles=frozenset({"label"}))
