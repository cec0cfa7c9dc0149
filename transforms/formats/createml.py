"""Apple's Create ML: a JSON list of images, each with boxes as a centre and a size in pixels."""

import re
from collections.abc import Iterator
from typing import Any

from transforms.config.settings import FormatSettings
from transforms.formats import drawn_shapes, json_files, json_stream, shapes, values
from transforms.formats.drawn_objects import DrawnObjects
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.entries import Annotation
from transforms.model.ledger import Ledger
from transforms.model.objects import Drawing

# Apple's own examples differ.
_IMAGE_KEYS = ("image", "imagefilename", "imageFilename", "imageURL", "filename", "path")
_LIST_KEYS = ("annotations", "annotation")
_LIST = re.compile(r'"annotations?"\s*:\s*\[')
_COORDINATES = re.compile(r'"coordinates"\s*:\s*\{\s*"(x|y|width|height)"')
# Until an image has a box, the entries have nothing else. labelImg adds "verified".
_EMPTY_START = re.compile(
    r'\s*\[\s*\{\s*"image\w*"\s*:\s*"[^"]*",\s*("verified"\s*:\s*\w+,\s*)?"annotations?"\s*:\s*\[\s*\]\s*\}'
)


def _is_createml(start: str) -> bool:
    if start.lstrip().startswith("{") or not _LIST.search(start):
        return False
    return bool(_COORDINATES.search(start) or (_EMPTY_START.match(start) and not re.search(r'"label"', start)))


def _is_entry(entry: dict[str, Any]) -> bool:
    boxes = _first(entry, _LIST_KEYS)
    return isinstance(boxes, list) and any(map(_has_coordinates, boxes))


def _has_coordinates(box: object) -> bool:
    return isinstance(box, dict) and isinstance(box.get("coordinates"), dict)


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    files = json_files.find_lists(listing, settings, _is_createml, _is_entry)
    # labelImg writes a file for each image.
    named = sum(names.own_key(name) in listing.image_keys for own in files.values() for name in own)
    one_file_an_image = 2 * named > sum(map(len, files.values())) > 1
    return Discovery(files, dict.fromkeys(files, one_file_an_image), one_file_an_image=one_file_an_image)


def _first(entry: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((entry[key] for key in keys if entry.get(key) is not None), None)


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    for position, entry in enumerate(json_stream.entries(file), 1):
        written, entries = _first(entry, _IMAGE_KEYS), _first(entry, _LIST_KEYS) or []
        if not isinstance(written, str) or not written.strip() or not isinstance(entries, list):
            raise UnreadableFile(f'has no "image" with a list of "annotations" in its entry {position}')
        objects = DrawnObjects(file, ledger.counts, image := json_files.image_path(written))
        for number, box in enumerate(entries, 1):
            try:
                _add(f"annotation {number}", box, objects)
            except BadBox as error:
                objects.reject(f"annotation {number}", error)
        boxes, found = objects.finish()
        own_name = file.own_name if file.details and names.pairing_key(image) == names.own_key(file.path) else ""
        drawing = Drawing(file.path, 0, None, boxes, image=image)
        yield Annotation(file.path, file.role, image, own_name, drawing, found, tuple(objects.findings))


def _add(title: str, box: Any, objects: DrawnObjects) -> None:
    if not _has_coordinates(box):
        raise BadBox('it has no "coordinates"')
    x, y, width, height = (values.number(box["coordinates"].get(key), key) for key in ("x", "y", "width", "height"))
    attributes = {key: value for key, value in box.items() if key not in ("label", "coordinates", "type")}
    objects.add(title, box.get("label"), drawn_shapes.rectangle(shapes.around(x, y, width, height)), attributes)


FORMAT = Format("createml", "Create ML JSON", ("json",), _discover, _read, in_reserve=True)
