"""Turns the entries of COCO's three lists into an annotation for each image."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shardsmith.statistics import Statistics
from shardsmith.text import LONGEST_CLASS_NAME, canonical
from transforms.formats import coco_shapes, shapes, unused_labels, values
from transforms.formats.format import AnnotationFile, UnreadableFile
from transforms.formats.values import BadBox
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing, Skeleton

ATTRIBUTES_READ = ("difficult", "truncated", "rotation")

_UNUSABLE_ID = -1


class Image(NamedTuple):
    """An entry of "images"."""

    name: str
    size: tuple[float, float]
    id: int


class Categories(NamedTuple):
    """The names by id, and the skeletons of those that have one."""

    names: dict[str, str]
    skeletons: dict[str, Skeleton]

    def declared(self, used: Collection[str]) -> set[tuple[int, str]]:
        # Roboflow puts the dataset's own name at id 0, and never uses it.
        return {(int(key), name) for key, name in self.names.items() if key.isdecimal() and (int(key) or key in used)}


@dataclass(slots=True)
class _Objects:
    """The entries of "annotations" that name one image."""

    positions: list[int] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


class ImageTable:
    """The images of a file, or those of some ids, and their objects. Positions count a list's entries from 1."""

    def __init__(self, file: AnnotationFile, categories: Categories, ledger: Ledger) -> None:
        self._file, self._categories, self._ledger = file, categories, ledger
        self._images: dict[str, list[Image]] = {}
        # The position of each image of which no annotation was given yet.
        self._waiting: dict[str, int] = {}
        self._objects: defaultdict[str, _Objects] = defaultdict(_Objects)
        self._used: set[str] = set()

    def __len__(self) -> int:
        return len(self._images)

    def add_image(self, key: str, position: int, image: Image) -> None:
        """All images come before any object."""
        if image not in (same_id := self._images.setdefault(key, [])):
            same_id.append(image)
        self._waiting.setdefault(key, position)

    def add_box(self, key: str, position: int, box: Box) -> None:
        objects = self._objects[key]
        objects.positions.append(position)
        objects.boxes.append(box)

    def add_entry(self, key: str, position: int, entry: dict[str, Any]) -> None:
        objects, category = self._objects[key], id_text(entry.get("category_id"))
        (names, skeletons), path, include = self._categories, self._file.path, self._file.settings.include
        objects.positions.append(position)
        try:
            if category not in names:
                raise BadBox(f"no category with a name has the id {category}")
            box, is_from_mask = _box(entry, names[category], self._images.get(key, []), include)
            objects.boxes.append(_with_shapes(box, entry, skeletons.get(category), include, self._ledger.counts))
        except BadBox as error:
            objects.findings.append(Finding(error.code, path, f"{_title(entry, position, key)}: {error.seen}"))
            return
        self._used.add(category)
        if is_from_mask and "masks" not in include:
            seen = f"{_title(entry, position, key)} has a segmentation and no bbox"
            objects.findings.append(Finding(Code.POLYGON_BOX, path, seen))

    def flush(self) -> Iterator[Annotation]:
        """Gives the objects that were added, and forgets them."""
        for key, objects in self._objects.items():
            self._waiting.pop(key, None)
            yield from self._annotations(
                key, objects.positions, len(objects.positions), objects.boxes, objects.findings
            )
        self._objects.clear()

    def finish(self, object_count: int) -> Iterator[Annotation]:
        """As `flush`, and then the images with no object. They stand after the file's `object_count` objects."""
        yield from self.flush()
        for key, position in self._waiting.items():
            yield from self._annotations(key, [object_count + position], 0, [], [])
        self._ledger.declared_classes |= self._categories.declared(self._used)

    def _annotations(
        self, key: str, positions: list[int], found: int, boxes: list[Box], findings: list[Finding]
    ) -> Iterator[Annotation]:
        path, role = self._file.path, self._file.role
        if len(images := self._images.get(key, [])) != 1:
            seen = f"{len(images)} images have the id {key}" if images else f"no image has the id {key}"
            findings = [*findings, Finding(Code.MALFORMED_ANNOTATION, path, seen)]
        for name, size, number in images or [Image(f"image {key}", (0, 0), _UNUSABLE_ID)]:
            drawing = Drawing(path, 0, size, tuple(boxes), image=name)
            yield Annotation(
                path, role, name, "", drawing, found, tuple(findings), 0, number, object_order=tuple(positions)
            )
            boxes, found = [], 0


def id_text(value: object) -> str:
    """An id as text, in one spelling. Tools write the same id as 7, 7.0 and "7"."""
    return str(value) if type(value) is int else str(value).strip().removesuffix(".0")


def image_of(entry: dict[str, Any]) -> tuple[str, Image]:
    """An entry of "images", after its id."""
    key, size = id_text(entry.get("id")), values.stated_size(entry.get("width"), entry.get("height"))
    return key, Image(image_name(entry), size, int(key) if key.isdecimal() else _UNUSABLE_ID)


def image_name(entry: dict[str, Any]) -> str:
    return str(entry.get("file_name") or entry.get("coco_url") or "").strip()


def categories_of(entries: Iterable[dict[str, Any]]) -> Categories:
    """Raises `UnreadableFile`."""
    names, skeletons = categories = Categories({}, {})
    for entry in entries:
        key, name = id_text(entry.get("id")), "" if entry.get("name") is None else canonical(str(entry["name"]))
        if len(name) > LONGEST_CLASS_NAME:
            raise UnreadableFile(f"{values.too_long(name)}. Shorten it")
        if name and names.setdefault(key, name) != name:
            raise UnreadableFile(f"gives the category id {key} to both {names[key]!r} and {name!r}")
        if skeleton := coco_shapes.skeleton(entry):
            skeletons[key] = skeleton
    return categories


def _title(entry: dict[str, Any], position: int, image: str) -> str:
    return f"annotation {entry.get('id', position)} of image {image}"


def _box(entry: dict[str, Any], name: str, images: list[Image], include: tuple[str, ...]) -> tuple[Box, bool]:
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
        unused_labels.count_attributes(counts, attributes, ATTRIBUTES_READ)
    return box
