"""COCO JSON, read as a stream: memory holds the table of images, but not the annotations."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from shardsmith.statistics import Statistics
from shardsmith.text import LONGEST_CLASS_NAME, canonical
from transforms.formats import coco_files, json_stream, shapes, unused_labels, values
from transforms.formats.format import AnnotationFile, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing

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
    categories = _categories(file)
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
            try:
                box, is_from_mask = _box(entry, categories, images.get(key, []))
            except BadBox as error:
                findings.append(Finding(error.code, file.path, f"{_title(entry, position, key)}: {error.seen}"))
                continue
            boxes.append(box)
            used.add(_key(entry.get("category_id")))
            _count_unused(entry, ledger.counts)
            if is_from_mask:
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


def _categories(file: AnnotationFile) -> dict[str, str]:
    categories: dict[str, str] = {}
    for entry in json_stream.items(file, "categories"):
        key, name = _key(entry.get("id")), "" if entry.get("name") is None else canonical(str(entry["name"]))
        if len(name) > LONGEST_CLASS_NAME:
            raise UnreadableFile(f"{values.too_long(name)}. Shorten it")
        if name and categories.setdefault(key, name) != name:
            raise UnreadableFile(f"gives the category id {key} to both {categories[key]!r} and {name!r}")
    return categories


def _box(entry: dict[str, Any], categories: dict[str, str], images: list[_Image]) -> tuple[Box, bool]:
    """The box, and whether it was taken from the segmentation."""
    if (category := _key(entry.get("category_id"))) not in categories:
        raise BadBox(f"no category with a name has the id {category}")
    attributes = entry["attributes"] if isinstance(entry.get("attributes"), dict) else {}
    bbox = entry.get("bbox")
    corners = None if bbox and bbox != [0, 0, 0, 0] else _mask_corners(entry.get("segmentation"), images)
    is_from_mask = corners is not None
    if corners is None:
        if not isinstance(bbox, list) or len(bbox) not in (4, 5):
            raise BadBox("bbox is not [x, y, width, height], and no segmentation stands in for it")
        x, y, width, height = (values.number(value, "a value of bbox") for value in bbox[:4])
        corners = x, y, x + width, y + height
        if angle := bbox[4] if len(bbox) == 5 else attributes.get("rotation"):
            corners = shapes.upright(corners, shapes.degrees(angle))
    try:
        area = max(0.0, values.number(entry.get("area"), "area"))
    except BadBox:
        area = 0.0
    box = Box(
        values.class_name(categories[category]),
        *corners,
        difficult=values.flag(attributes.get("difficult") or entry.get("difficult")),
        truncated=values.flag(attributes.get("truncated")),
        crowd=values.flag(entry.get("iscrowd")),
        area=area,
    )
    return box, is_from_mask


def _mask_corners(segmentation: object, images: list[_Image]) -> shapes.Corners | None:
    """The box around all polygons or a run-length encoding. None where there is neither."""
    if isinstance(segmentation, list):
        points = [values.number(value, "a point") for value in _coordinates(segmentation)]
        return values.bounds(points) if any(points) else None
    if not isinstance(segmentation, dict) or not segmentation.get("counts"):
        return None
    size, counts = segmentation.get("size"), segmentation["counts"]
    if not isinstance(size, list) or len(size) != 2 or not isinstance(counts, list | str):
        raise BadBox("a mask is not a size [height, width] and its counts")
    height, width = (values.number(side, "a mask's size") for side in size)
    for stated in (image.size for image in images if image.size[0] and image.size != (width, height)):
        raise BadBox(f"a mask is {width:g}x{height:g}, but its image is {stated[0]:g}x{stated[1]:g}")
    runs = shapes.decompress_runs(counts) if isinstance(counts, str) else [values.number(n, "a run") for n in counts]
    ymin, xmin, ymax, xmax = shapes.mask_bounds(runs, height, width)  # COCO's runs go column by column.
    return xmin, ymin, xmax, ymax


def _coordinates(polygons: list[Any]) -> list[Any]:
    """Flattens a segmentation to x, y, x, y, ... Tools write a list of polygons, one polygon, or a list a point."""
    if polygons and all(isinstance(part, list) for part in polygons):
        return [value for part in polygons for value in _coordinates(part)]
    if len(polygons) % 2:
        raise BadBox(f"a polygon has {len(polygons)} coordinates, which are no pairs")
    return polygons


def _count_unused(entry: dict[str, Any], counts: Statistics) -> None:
    if (mask := entry.get("segmentation")) and mask != [[]]:
        unused_labels.count_shape(counts, unused_labels.MASKS)
    if isinstance(keypoints := entry.get("keypoints"), list) and any(keypoints):
        unused_labels.count_shape(counts, unused_labels.KEYPOINTS)
    if isinstance(attributes := entry.get("attributes"), dict):
        unused_labels.count_attributes(counts, attributes, ("difficult", "truncated", "rotation"))


def _key(value: object) -> str:
    """An id as text, in one spelling. Tools write the same id as 7, 7.0 and "7"."""
    return str(value).strip().removesuffix(".0")


FORMAT = Format("coco", "COCO JSON", ("json",), coco_files.discover, _read)
