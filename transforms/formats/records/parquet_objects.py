"""The boxes of a row of another tool's Parquet file, with their shapes."""

from typing import Any

from transforms.formats import coco_shapes, unused_labels, values
from transforms.formats.format import UnreadableFile
from transforms.formats.records import classes
from transforms.formats.records.object_shapes import decoded_mask
from transforms.formats.records.parquet.rows import OBJECTS, picture_bytes
from transforms.formats.records.pictures import stated_size
from transforms.formats.records.record import RecordLabel, SourceRecord
from transforms.formats.tables.box_columns import corners_of
from transforms.formats.values import BadBox
from transforms.model.findings import Code
from transforms.model.objects import Box, Drawing, Skeleton


def read(record: SourceRecord) -> RecordLabel:
    """Whether the boxes are in pixels or in shares is left to the kind, as for any table."""
    objects = record.objects(OBJECTS)
    try:
        boxes = tuple(_with_shapes(record, _box(record, entry), entry) for entry in objects)
    except BadBox as error:
        record.note(error.code, error.seen)
        return RecordLabel(None, len(objects))
    return RecordLabel(Drawing(record.path, 0, stated_size(record), boxes), len(objects))


def _box(record: SourceRecord, entry: dict[str, Any]) -> Box:
    table, stated, number = record.dataset.table, entry["bbox"] or (), entry.get("category")
    assert table is not None
    if table.box_format is None:
        raise UnreadableFile("has boxes, and the rows that were sampled had none to tell their form. Pass --box-format")
    if entry["uneven"]:
        raise BadBox("has lists of boxes, classes or their like that differ in length, so they cannot be paired")
    if len(stated) != 4:
        raise BadBox(f"a box has {len(stated)} numbers, not four")
    name = classes.class_name(record, int(number) if isinstance(number, int) else None, entry["name"])
    area = entry.get("area") or 0.0
    return Box(
        values.class_name(name if entry["has_classes"] else table.class_name),
        *corners_of([values.number(value, "a number of a box") for value in stated], table.box_format),
        difficult=bool(entry.get("difficult")),
        truncated=bool(entry.get("truncated")),
        crowd=bool(entry.get("iscrowd")),
        pose=entry.get("view") or "Unspecified",
        area=float(area) if 1 < area < float("inf") else 0.0,
    )


def _with_shapes(record: SourceRecord, box: Box, entry: dict[str, Any]) -> Box:
    def keeps(sort: str, is_there: object) -> bool:
        return bool(is_there) and unused_labels.keeps(sort, record.include, record.counts)

    mask, polygons = picture_bytes(entry.get("mask")), entry.get("segmentation")
    if keeps(unused_labels.MASKS, mask or coco_shapes.has_mask(polygons)):
        box = box._replace(raster=decoded_mask(mask)) if mask else coco_shapes.with_mask(box, polygons)
    if "keypoints" in record.include and (names := entry.get("keypoint_names")):
        box = box._replace(skeleton=Skeleton(tuple(map(str, names))))
    if keeps(unused_labels.KEYPOINTS, coco_shapes.has_keypoints(entry.get("keypoints"))):
        box = box._replace(keypoints=coco_shapes.keypoints(entry["keypoints"]))
    if keeps(unused_labels.CORNERS, corners := entry.get("corners") or ()):
        if len(corners) != 8:
            raise BadBox(f"a box has {len(corners)} numbers for its corners, not eight", Code.UNUSABLE_SHAPE)
        box = box._replace(corners=values.pairs([values.number(value, "a corner") for value in corners]))
    return box
