"""COCO JSON, read as a stream: memory holds the table of images, but not the annotations."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from shardsmith.text import canonical
from transforms.drawings import Box, Drawing
from transforms.elements import Annotation, Ledger
from transforms.findings import Code, Finding
from transforms.formats import json_stream, values
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.options import Options
from transforms.sources import names
from transforms.sources.listing import Listing

_TOP_LIST = re.compile(r'"(images|annotations|categories)"\s*:\s*\[\s*[{\]]')
_OWN_KEY = re.compile(r'"(file_name|coco_url|image_id|category_id|supercategory|categories)"')
# The official download has these beside `instances_*`, for the same images.
_OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_", "image_info_")
_UNUSABLE_ID = -1


class _Image(NamedTuple):
    name: str
    size: tuple[float, float]
    id: int


def _discover(listing: Listing, options: Options, descriptor: str) -> Discovery:
    found = Discovery(listing.select(("json",), lambda start: _TOP_LIST.search(start) and _OWN_KEY.search(start)))
    other_tasks = [path for path in found.paths() if names.name_of(path).startswith(_OTHER_TASKS)]
    return found.without(other_tasks) if len(other_tasks) < found.count else found


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    categories = _categories(file)
    images: dict[str, list[_Image]] = {}
    for entry in json_stream.items(file, "images"):
        key = _key(entry.get("id"))
        name = str(entry.get("file_name") or entry.get("coco_url") or "").strip()
        size = values.stated_size(entry.get("width"), entry.get("height"))
        images.setdefault(key, []).append(_Image(name, size, int(key) if key.isdecimal() else _UNUSABLE_ID))
    if not images:
        raise UnreadableFile('has no list of "images", so it is no COCO dataset')

    used, annotated = set(), set()
    numbered = enumerate(json_stream.items(file, "annotations"), 1)
    for key, run in itertools.groupby(numbered, lambda pair: _key(pair[1].get("image_id"))):
        boxes, findings = [], []
        for position, entry in run:
            try:
                boxes.append(_box(entry, categories))
                used.add(_key(entry.get("category_id")))
            except BadBox as error:
                seen = f"annotation {entry.get('id', position)} of image {key}: {error.seen}"
                findings.append(Finding(error.code, file.path, seen))
        annotated.add(key)
        yield from _annotations(file, key, images.get(key, []), boxes, findings)
    if not annotated and not json_stream.has_list(file, "annotations"):
        return  # A test set's images are unlabelled, not empty.
    for key in (key for key in images if key not in annotated):
        yield from _annotations(file, key, images[key], [], [])
    # Roboflow puts the dataset's own name at id 0, and never uses it.
    ledger.declared_classes |= {
        (int(key), name) for key, name in categories.items() if key.isdecimal() and (int(key) or key in used)
    }


def _annotations(
    file: AnnotationFile, key: str, images: list[_Image], boxes: list[Box], findings: list[Finding]
) -> Iterator[Annotation]:
    boxes_found = len(boxes) + len(findings)
    if len(distinct := list(dict.fromkeys(images))) != 1:
        seen = f"{len(distinct)} images have the id {key}" if distinct else f"no image has the id {key}"
        findings = [*findings, Finding(Code.MALFORMED_ANNOTATION, file.path, seen)]
    for image in distinct or [_Image(f"image {key}", (0, 0), _UNUSABLE_ID)]:
        drawing = Drawing(file.path, 0, image.size, tuple(boxes), image=image.name)
        yield Annotation(file.path, file.place, image.name, "", drawing, boxes_found, tuple(findings), 0, image.id)
        boxes, boxes_found = [], 0


def _categories(file: AnnotationFile) -> dict[str, str]:
    categories: dict[str, str] = {}
    for entry in json_stream.items(file, "categories"):
        key, name = _key(entry.get("id")), "" if entry.get("name") is None else canonical(str(entry["name"]))
        if name and categories.setdefault(key, name) != name:
            raise UnreadableFile(f"gives the category id {key} to both {categories[key]!r} and {name!r}")
    return categories


def _box(entry: dict[str, Any], categories: dict[str, str]) -> Box:
    if (category := _key(entry.get("category_id"))) not in categories:
        raise BadBox(f"no category with a name has the id {category}")
    attributes = entry["attributes"] if isinstance(entry.get("attributes"), dict) else {}
    bbox = entry.get("bbox")
    if not isinstance(bbox, list) or len(bbox) not in (4, 5):
        raise BadBox("bbox is not [x, y, width, height]")
    values.require_upright(bbox[4] if len(bbox) == 5 else attributes.get("rotation"))
    x, y, width, height = (values.number(value, "a value of bbox") for value in bbox[:4])
    try:
        area = max(0.0, values.number(entry.get("area"), "area"))
    except BadBox:
        area = 0.0
    return Box(
        values.class_name(categories[category]),
        *(x, y, x + width, y + height),
        difficult=values.flag(attributes.get("difficult") or entry.get("difficult")),
        truncated=values.flag(attributes.get("truncated")),
        crowd=values.flag(entry.get("iscrowd")),
        area=area,
    )


def _key(value: object) -> str:
    """Tools write one id as 7, 7.0 and "7"."""
    return str(value).strip().removesuffix(".0")


FORMAT = Format("coco", "COCO JSON", ("json",), _discover, _read)
