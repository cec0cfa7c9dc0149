"""COCO JSON, read as a stream: memory holds the table of images, but not the annotations."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from shardsmith.statistics import Statistics
from shardsmith.text import LONGEST_CLASS_NAME, canonical
from transforms.formats import coco_files, coco_shapes, json_stream, shapes, unused_labels, values
from transforms.formats.format import AnnotationFile, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing, Skeleton

_UNUSABLE_ID = -1


class _Image(NamedTuple):
    """An entry of "images"."""

    name: str
    size: tuple[float, float]
    id: int


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    content = coco_files.content_of(file)
    if content in coco_files.OTHER_TASKS:
        raise UnreadableFile(f"{content.value}. Name the file that has the boxes, such as instances_train2017.json")
    (categories, skeletons), include = _categories(file), file.settings.include
    images: dict[str, list[_Image]] = {}
    for entry in json_stream.items(file, "images"):
        key = _key(entry.get("id"))
        name = str(entry.get("file_name") or entry.get("coco_url") or "").strip()
        size = values.stated_size(entry.get("width"), entry.get("height"))
        images.setdefault(key, []).append(_Image(name, size, int(key) if key.isdecimal() else _UNUSABLE_ID))
    if not images:
        raise UnreadableFile('has no list of "images", so it is no COCO dataset')
    if content is coco_files.Content.IMAGE_INFO:  # A test set's images are unlabelled, not empty.
        ledger.findings.append(Finding(Code.EMPTY_TABLE, file.path, content.value))
        return

    used, annotated = set(), set()
    numbered = enumerate(json_stream.items(file, "annotations"), 1)
    for key, run in itertools.groupby(numbered, lambda pair: _key(pair[1].get("image_id"))):
        boxes, findings, boxes_found = [], [], 0
        for position, entry in run:
            boxes_found += 1
            category = _key(entry.get("category_id"))
            try:
                if category not in categories:
                    raise BadBox(f"no category with a name has the id {category}")
                box, is_from_mask = _box(entry, categories[category], images.get(key, []), include)
                boxes.append(_with_shapes(box, entry, skeletons.get(category), include, ledger.counts))
            except BadBox as error:
                findings.append(Finding(error.code, file.path, f"{_title(entry, position, key)}: {error.seen}"))
                continue
            used.add(category)
            if is_from_mask and "masks" not in include:
                seen = f"{_title(entry, position, key)} has a segmentation and no bbox"
                findings.append(Finding(Code.POLYGON_BOX, file.path, seen))
        annotated.add(key)
        yield from _annotations(file, key, images.get(key, []), boxes, boxes_found, findings)
    for key in (key for key in images if key not in annotated):
        yield from _annotations(file, key, images[key], [], 0, [])
    # Roboflow puts the dataset's own name at id 0, and never uses it.
    ledger.declared_classes |= {
        (int(key), name) for key, name in categories.items() if key.isdecimal() and (int(key) or key in used)
    }


def _title(entry: dict[str, Any], position: int, image: str) -> str:
    return f"annotation {entry.get('id', position)} of image {image}"


def _annotations(
    file: AnnotationFile, key: str, images: list[_Image], boxes: list[Box], boxes_found: int, findings: list[Finding]
) -> Iterator[Annotation]:
    if len(distinct := list(dict.fromkeys(images))) != 1:
        seen = f"{len(distinct)} images have the id {key}" if distinct else f"no image has the id {key}"
        findings = [*findings, Finding(Code.MALFORMED_ANNOTATION, file.path, seen)]
    for image in distinct or [_Image(f"image {key}", (0, 0), _UNUSABLE_ID)]:
        drawing = Drawing(file.path, 0, image.size, tuple(boxes), image=image.name)
        yield Annotation(file.path, file.role, image.name, "", drawing, boxes_found, tuple(findings), 0, image.id)
        boxes, boxes_found = [], 0


def _categories(file: AnnotationFile) -> tuple[dict[str, str], dict[str, Skeleton]]:
    """The names by id, and the skeletons of those that have one."""
    categories: dict[str, str] = {}
    skeletons: dict[str, Skeleton] = {}
    for entry in json_stream.items(file, "categories"):
        key, name = _key(entry.get("id")), "" if entry.get("name") is None else canonical(str(entry["name"]))
        if len(name) > LONGEST_CLASS_NAME:
            raise UnreadableFile(f"{values.too_long(name)}. Shorten it")
        if name and categories.setdefault(key, name) != name:
            raise UnreadableFile(f"gives the category id {key} to both {categories[key]!r} and {name!r}")
        if skeleton := coco_shapes.skeleton(entry):
            skeletons[key] = skeleton
    return categories, skeletons


def _box(entry: dict[str, Any], name: str, images: list[_Image], include: tuple[str, ...]) -> tuple[Box, bool]:
    """The box, and whether it was taken from the segmentation."""
    attributes = entry["attributes"] if isinstance(entry.get("attributes"), dict) else {}
    bbox, corners, angle = entry.get("bbox"), None, None
    if not bbox or bbox == [0, 0, 0, 0]:
        corners = coco_shapes.mask_corners(entry.get("segmentation"), [image.size for image in images])
    is_from_mask = corners is not None
    if corners is None:
        if not isinstance(bbox, list) or len(bbox) not in (4, 5):
            raise BadBox("bbox is not [x, y, width, height], and no segmentation stands in for it")
        x, y, width, height = (values.number(value, "a value of bbox") for value in bbox[:4])
        corners = x, y, x + width, y + height
        angle = bbox[4] if len(bbox) == 5 else attributes.get("rotation")
    try:
        area = max(0.0, values.number(entry.get("area"), "area"))
    except BadBox:
        area = 0.0
    box = Box(
        values.class_name(name),
        *corners,
        difficult=values.flag(attributes.get("difficult") or entry.get("difficult")),
        truncated=values.flag(attributes.get("truncated")),
        crowd=values.flag(entry.get("iscrowd")),
        area=area,
    )
    if not angle:
        return box, is_from_mask
    if len(bbox or ()) == 5:
        return coco_shapes.with_fifth_value(box, shapes.degrees(angle), entry.get("segmentation"), include), False
    return shapes.turned(box, shapes.degrees(angle), include), False


def _with_shapes(
    box: Box, entry: dict[str, Any], skeleton: Skeleton | None, include: tuple[str, ...], counts: Statistics
) -> Box:
    """The box with the shapes that are asked for. The others, and its attributes, are counted."""
    mask, points = entry.get("segmentation"), entry.get("keypoints", [])
    if coco_shapes.has_mask(mask) and unused_labels.keeps(unused_labels.MASKS, include, counts):
        box = coco_shapes.with_mask(box, mask)
    if coco_shapes.has_keypoints(points) and unused_labels.keeps(unused_labels.KEYPOINTS, include, counts):
        box = box._replace(keypoints=coco_shapes.keypoints(points), skeleton=skeleton)
    if isinstance(attributes := entry.get("attributes"), dict):
        unused_labels.count_attributes(counts, attributes, ("difficult", "truncated", "rotation"))
    return box


def _key(value: object) -> str:
    """An id as text, in one spelling. Tools write the same id as 7, 7.0 and "7"."""
    return str(value).strip().removesuffix(".0")


FORMAT = Format("coco", "COCO JSON", ("json",), coco_files.discover, _read)
