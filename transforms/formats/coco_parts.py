"""COCO JSON in parts. Images and annotations meet in partitions by the image's id, so no process holds all of either.

A plain annotation becomes a box where it is parsed, and its polygons are skipped. Any other travels as it stands, and
`coco_entries` reads it as it does those of a small file.
"""

import decimal
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from shardsmith.statistics import Statistics
from transforms.formats import coco_entries, coco_files, coco_shapes, json_sections, json_stream, unused_labels, values
from transforms.formats.byte_ranges import Block, Indivisible, RangedText
from transforms.formats.coco_entries import Categories, ImageTable, id_text
from transforms.formats.format import AnnotationFile, Divider, UnreadableFile
from transforms.formats.json_sections import Span
from transforms.model.entries import Annotation
from transforms.model.ledger import Ledger
from transforms.model.objects import Box

_LISTS = ("images", "annotations", "categories")
_NO_MASK = (b"", b"[]", b"[[]]", b"null")
_STARTS_A_MASK = re.compile(rb'\[\s*\[\s*[-\d]|\{\s*"').match
# A box's fields after its area.
_NO_SHAPES = tuple(Box("", 0, 0, 0, 0)[Box._fields.index("area") + 1 :])
_POSE = Box._field_defaults["pose"]


class _Object(msgspec.Struct, gc=False):
    """What a box needs of an entry of "annotations"."""

    image_id: Any = None
    category_id: Any = None
    bbox: tuple[float | None, ...] | None = None
    area: float | None = None
    iscrowd: Any = None
    difficult: Any = None
    attributes: Any = None
    keypoints: Any = None
    segmentation: msgspec.Raw = msgspec.Raw()


# Numbers with a point are decimals, as the stream gives them, so that an id or a name is spelt as it is there.
_decode = msgspec.json.Decoder(float_hook=decimal.Decimal).decode
_decode_objects = msgspec.json.Decoder(list[_Object], float_hook=decimal.Decimal).decode
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_skip = msgspec.json.Decoder(msgspec.Raw).decode

# The image's id, the position in the part, and an image, a box's fields, an entry or its text.
_Row = tuple[str, int, Any]


class _Share(NamedTuple):
    """What one partition gets of a part."""

    key: str
    # Of the whole part, which tells where the next one starts.
    entries: int
    rows: list[_Row]


def _begin(file: AnnotationFile, text: RangedText, offset: int, ledger: Ledger) -> tuple[int, None]:
    if coco_files.content_of(file) not in (coco_files.Content.BOXES, coco_files.Content.NO_OBJECTS):
        raise Indivisible
    return offset, None


def _scan(context: None, data: bytes) -> json_sections.Scan:
    return json_sections.scan(data)


def _plan(file: AnnotationFile, context: None, text: RangedText, blocks: list[Block]) -> tuple[Categories, list[Span]]:
    spans = json_sections.spans(text, blocks)
    if any(span.key in _LISTS and span.brackets != b"[]" for span in spans):
        raise Indivisible
    if not any(_entries(span.read(text)) for span in spans if span.key == "images"):
        raise Indivisible
    listed = (entry for span in spans if span.key == "categories" for entry in _entries(span.read(text)))
    return coco_entries.categories_of(listed), [span for span in spans if span.key != "categories"]


def _parse(
    file: AnnotationFile, categories: Categories, text: RangedText, span: Span, number: int, count: int, ledger: Ledger
) -> dict[int, _Share]:
    data = span.read(text)
    rows: list[_Row] = []
    if span.key == "images":
        images = map(coco_entries.image_of, _entries(data))
        rows = [(key, position, tuple(image)) for position, (key, image) in enumerate(images)]
    elif span.key == "annotations":
        rows = _object_rows(data, categories, file.settings.include, ledger)
    else:
        _require_valid(data)
    shares: list[list[_Row]] = [[] for _ in range(count)]
    for row in rows:
        shares[zlib.crc32(row[0].encode()) % count].append(row)
    return {partition: _Share(span.key, len(rows), share) for partition, share in enumerate(shares)}


def _join(
    file: AnnotationFile, categories: Categories, partition: int, shares: Sequence[_Share], ledger: Ledger
) -> Iterator[Annotation]:
    def numbered(key: str) -> Iterator[_Row]:
        before = 1
        for share in (share for share in shares if share.key == key):
            yield from ((image, before + position, value) for image, position, value in share.rows)
            before += share.entries

    table = ImageTable(file, categories, ledger)
    for key, position, image in numbered("images"):
        table.add_image(key, position, coco_entries.Image._make(image))
    for key, position, value in numbered("annotations"):
        if type(value) is tuple:
            table.add_box(key, position, tuple.__new__(Box, value))
        else:
            table.add_entry(key, position, _entries(b"[%b]" % value)[0] if type(value) is bytes else value)
    yield from table.finish(sum(share.entries for share in shares if share.key == "annotations"))


def _entries(data: bytes) -> list[dict[str, Any]]:
    """The objects of a list, as the stream gives them. Raises `UnreadableFile`."""
    try:
        entries: list[Any] = _decode(data := json_stream.without_nan(data))
    except (msgspec.DecodeError, ArithmeticError):
        entries = json_stream.parse(data)
    if not all(type(entry) is dict for entry in entries):
        raise UnreadableFile("has an entry that is no object")
    return entries


def _require_valid(data: bytes) -> None:
    try:
        _skip(data := json_stream.without_nan(data))
    except msgspec.DecodeError:
        json_stream.parse(data)


def _object_rows(data: bytes, categories: Categories, include: tuple[str, ...], ledger: Ledger) -> list[_Row]:
    try:
        objects = _decode_objects(data := json_stream.without_nan(data))
    except (msgspec.DecodeError, ArithmeticError):  # Such as for a coordinate in quotes.
        return [(id_text(entry.get("image_id")), position, entry) for position, entry in enumerate(_entries(data))]
    used: set[str] = set()
    boxes = list(map(_plain_boxes(categories, include, ledger.counts, used), objects))
    ledger.declared_classes |= categories.declared(used)
    texts = _split(data) if None in boxes else ()
    return [
        (id_text(entry.image_id), position, box or bytes(texts[position]))
        for position, (entry, box) in enumerate(zip(objects, boxes, strict=True))
    ]


def _plain_boxes(
    categories: Categories, include: tuple[str, ...], counts: Statistics, used: set[str]
) -> Callable[[_Object], tuple[Any, ...] | None]:
    """Makes a function that gives the fields of an object's box, or None unless that is all and needs no finding."""
    names = {key: name for key, name in categories.names.items() if name.isprintable()}
    wants_masks, wants_keypoints = "masks" in include, "keypoints" in include

    def box_of(entry: _Object) -> tuple[Any, ...] | None:
        bbox, category, crowd = entry.bbox, id_text(entry.category_id), entry.iscrowd
        if not bbox or len(bbox) != 4 or None in bbox or not any(bbox) or category not in names:
            return None
        has_mask = _STARTS_A_MASK(mask := memoryview(entry.segmentation))
        if wants_masks if has_mask else mask not in _NO_MASK:
            return None
        has_keypoints = entry.keypoints and coco_shapes.has_keypoints(entry.keypoints)
        if has_keypoints and wants_keypoints:
            return None
        difficult, truncated = entry.difficult, False
        if type(attributes := entry.attributes) is dict:
            if attributes.get("rotation"):
                return None
            difficult, truncated = attributes.get("difficult") or difficult, values.flag(attributes.get("truncated"))
            unused_labels.count_attributes(counts, attributes, coco_entries.ATTRIBUTES_READ)
        if has_mask:
            unused_labels.keeps(unused_labels.MASKS, include, counts)
        if has_keypoints:
            unused_labels.keeps(unused_labels.KEYPOINTS, include, counts)
        used.add(category)
        x, y, width, height = bbox
        assert x is not None and y is not None and width is not None and height is not None
        flags = bool(difficult) and values.flag(difficult), truncated, bool(crowd) and values.flag(crowd)
        return names[category], x, y, x + width, y + height, 0, *flags, _POSE, max(0.0, entry.area or 0), *_NO_SHAPES

    return box_of


DIVIDER = Divider(json_sections.SEPARATOR, _begin, _scan, _plan, _parse, _join)
