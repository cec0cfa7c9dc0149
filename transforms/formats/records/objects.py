"""The boxes of a record, under the Object Detection API's keys or TFDS's."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from shardsmith.labels import record_keys
from transforms.formats import values
from transforms.formats.records import classes, object_shapes, parquet_objects
from transforms.formats.records.parquet.rows import OBJECTS
from transforms.formats.records.pictures import stated_size
from transforms.formats.records.record import LabelReader, RecordLabel, SourceRecord
from transforms.formats.values import BadBox
from transforms.model.findings import Code
from transforms.model.objects import Box, Drawing

# A share this far out comes from no wrong size or slip of the mouse.
_SURELY_PIXELS = 4


def _read(record: SourceRecord) -> RecordLabel:
    if not record.has_any(READER.keys):
        return RecordLabel()
    if record.dataset.table and record.has_any((OBJECTS,)):
        return parquet_objects.read(record)
    flat = record.numbers(record_keys.TFDS_BOXES)
    corners = [record.numbers(key) or flat[at::4] for key, at in zip(record_keys.CORNERS, (1, 0, 3, 2), strict=True)]
    others = _other_lists(record)
    count = max(map(len, [*corners, others["class names"], others["class ids"]]))
    lists = dict(zip(values.CORNERS, corners, strict=True)) | {name: own for name, own in others.items() if own}
    try:
        if uneven := next((name for name, own in lists.items() if len(own) != count), None):
            raise BadBox(f"has {count:,} boxes, and {len(lists[uneven]):,} {uneven} values, so they cannot be paired")
        boxes = tuple(_box(record, *row) for row in itertools.zip_longest(*corners, *others.values()))
        boxes = tuple(object_shapes.with_shapes(record, boxes))
    except BadBox as error:
        record.note(error.code, error.seen)
        return RecordLabel(None, count)
    if in_pixels := _are_pixels(boxes):
        record.note(Code.PIXEL_BOXES, "its boxes are not in 0..1")
    size = stated_size(record)
    return RecordLabel(Drawing(record.path, 0, size, boxes, not in_pixels, is_divided_by_size=not in_pixels), count)


def _other_lists(record: SourceRecord) -> dict[str, Sequence[Any]]:
    """In the order of `_box`'s arguments. A record may leave any of them out."""
    return {
        "class ids": record.integers("image/object/class/label", "objects/label"),
        "class names": record.texts("image/object/class/text"),
        "difficult": record.integers("image/object/difficult", "objects/is_difficult"),
        "truncated": record.integers("image/object/truncated", "objects/is_truncated"),
        "is_crowd": record.integers("image/object/is_crowd", "objects/is_crowd"),
        "view": record.texts("image/object/view"),
        "area": record.numbers("image/object/area", "objects/area"),
    }


def _box(record: SourceRecord, *row: Any) -> Box:
    xmin, ymin, xmax, ymax = map(values.number, row[:4], values.CORNERS)
    number, text, difficult, truncated, crowd, view, area = row[4:]
    return Box(
        values.class_name(classes.class_name(record, number, text or "")),
        xmin,
        ymin,
        xmax,
        ymax,
        difficult=bool(difficult),
        truncated=bool(truncated),
        crowd=bool(crowd),
        pose=(view or "Unspecified").encode(errors="replace").decode(),
        # Some scripts write the box's share of the image, which the box itself gives.
        area=area if area and 1 < area < math.inf else 0.0,
    )


def _are_pixels(boxes: Sequence[Box]) -> bool:
    """Whether the script that wrote them forgot to divide by the size."""
    sides = [side for box in boxes for side in (abs(box.xmax - box.xmin), abs(box.ymax - box.ymin)) if side]
    return bool(sides) and min(sides) >= 1 and max(max(box[1:5]) for box in boxes) > _SURELY_PIXELS


READER = LabelReader(
    ("detection",),
    "boxes",
    (*record_keys.CORNERS, record_keys.TFDS_BOXES, OBJECTS),
    _read,
    classes.OF_OBJECTS,
    has_negatives=True,
)
