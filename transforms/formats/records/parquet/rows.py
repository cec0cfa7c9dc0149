"""A Parquet file's rows under the keys that the readers of labels know."""

import itertools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from shardsmith.containers.columns import CLASS_MASK_KEY, Row
from shardsmith.containers.foreign_rows import Column, plain_values
from shardsmith.labels.features import TypedFeatures
from transforms.config.settings import BoxFormat
from transforms.formats.records.parquet.roles import Roles, beside_boxes, box_depth, roles_of, titled
from transforms.formats.tables.headers import plain

# The key of a row's objects, each as a dict under COCO's names, and the type that its features give them.
OBJECTS = "objects"

# What an object may have besides its box and its class: the titles, the types and the lists around one value.
_OF_AN_OBJECT = {
    "area": ("area areas", ("float64", "int64"), (0,)),
    "iscrowd": ("iscrowd crowd", ("int64",), (0,)),
    "difficult": ("difficult isdifficult", ("int64",), (0,)),
    "truncated": ("truncated istruncated", ("int64",), (0,)),
    "view": ("view", ("string",), (0,)),
    "mask": ("mask masks", ("image",), (0,)),
    "segmentation": ("segmentation segmentations polygon polygons", ("float64", "int64"), (1, 2, 3)),
    "keypoints": ("keypoints", ("float64", "int64"), (1, 2)),
    "corners": ("corners", ("float64", "int64"), (1,)),
}
# They say nothing that the image and the label do not.
_DERIVED = (
    "id imageid format channels sha256 classid categoryname labelname numkeypoints characterids paddedids indexlevel0"
)
_NOT_RELATIVE = re.compile(r"^[/\\]|:|(^|[/\\])\.\.[/\\]")


class TableReading(NamedTuple):
    """How the Parquet files of a folder are read."""

    # A `LabelReader`'s.
    noun: str
    # What --column and --class-name say.
    given: Mapping[str, str]
    class_name: str
    # None where no box has shown it yet.
    box_format: BoxFormat | None = None


class RowReader:
    """Translates the rows of one file. Raises `UnclearColumns`."""

    def __init__(self, columns: tuple[Column, ...], reading: TableReading) -> None:
        self._noun, self.roles = reading.noun, roles_of(columns, reading.noun, reading.given)
        self._of_objects = _object_columns(columns, self.roles) if self.roles.box else {}
        self._point_names = titled(columns, "keypointnames", ("string",)) if "keypoints" in self._of_objects else None
        used = (*self.roles, *self.roles.box, *self._of_objects.values(), self._point_names)
        self._unused = [c for c in columns if c not in used and plain(c.path[-1]) not in _DERIVED.split()]
        self.class_names = self.roles.label.class_names if self.roles.label else ()

    def unused(self, row: Row) -> list[str]:
        """The titles of the columns that are not read, and have a value in this row."""
        return [column.title for column in self._unused if any(plain_values(column.of(row)))]

    def features(self, row: Row) -> TypedFeatures:
        image, name, width, height, image_id, label = (column and column.of(row) for column in self.roles[:6])
        stated = TypedFeatures({}, {})
        _put(stated, "image/encoded", [picture_bytes(image)])
        _put(stated, "image/filename", [name or _file_name(image)])
        for key, number in (("image/width", width), ("image/height", height), ("image/id", image_id)):
            _put(stated, key, [int(number)] if number is not None and 0 <= number < 1 << 62 else [])
        if self.roles.box:
            if (objects := self.objects(row)) is not None:
                stated.features[OBJECTS], stated.types[OBJECTS] = objects, OBJECTS
        elif self._noun == "masks":
            _put(stated, CLASS_MASK_KEY, [picture_bytes(label)])
        elif self._noun == "texts":
            _put(stated, "image/text", [label])
        elif label is not None:
            self._put_classes(stated, row, label)
        return stated

    def objects(self, row: Row) -> list[dict[str, Any]] | None:
        """None for a row that is not labelled. Where its lists differ in length, an object has `uneven`."""
        listed = box_depth(self.roles)
        sides = [column.of(row) for column in self.roles.box]
        if all(side is None for side in sides):
            return None
        others = {"category": self.roles.label, "name": self.roles.label_name, **self._of_objects}
        lists = {f"side {at}": side for at, side in enumerate(sides)}
        lists |= {key: value for key, column in others.items() if column and (value := column.of(row)) is not None}
        lists = {key: (own or []) if listed else [own] for key, own in lists.items() if own != [] or key == "side 0"}
        objects = [dict(zip(lists, values, strict=True)) for values in itertools.zip_longest(*lists.values())]
        is_uneven = len(set(map(len, lists.values()))) > 1
        for entry in objects:
            numbers = [entry.pop(f"side {at}", None) for at in range(len(sides))]
            entry["bbox"] = numbers if len(sides) > 1 else numbers[0]
            entry["name"] = entry.get("name") or self._name_of(entry.get("category"))
            entry |= {"uneven": is_uneven, "has_classes": bool(self.roles.label)}
            if self._point_names:
                entry["keypoint_names"] = self._point_names.of(row)
        return objects

    def _put_classes(self, stated: TypedFeatures, row: Row, label: Any) -> None:
        labels = [value for value in _as_list(label) if value is not None]
        names = _as_list(self.roles.label_name.of(row) or []) if self.roles.label_name else map(self._name_of, labels)
        stated.features["image/class/label"], stated.types["image/class/label"] = [], "int64"
        _put(stated, "image/class/label", [int(value) for value in labels if isinstance(value, int)])
        if any(texts := [name or "" for name in names]):
            _put(stated, "image/class/text", texts)

    def _name_of(self, label: Any) -> str:
        if isinstance(label, int):
            return self.class_names[label] if 0 <= label < len(self.class_names) else ""
        return label or ""


def picture_bytes(picture: Any) -> bytes | None:
    data: bytes | None = picture["bytes"] if isinstance(picture, dict) else picture
    return data


def _object_columns(columns: tuple[Column, ...], roles: Roles) -> dict[str, Column]:
    beside, found = beside_boxes(columns, roles), {}
    for key, (titles, types, depths) in _OF_AN_OBJECT.items():
        if column := titled([c for c in beside if c.depth - box_depth(roles) in depths], titles, types):
            found[key] = column
    return found


def _file_name(picture: Any) -> str | None:
    """A picture's own name. Where that is the place on its author's machine, only the last part."""
    path = picture.get("path") if isinstance(picture, dict) else None
    return re.split(r"[/\\]", path.partition("::")[0])[-1] if path and _NOT_RELATIVE.search(path) else path


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _put(stated: TypedFeatures, key: str, values: list[Any]) -> None:
    if values and values[0] is not None:
        stated.types[key] = "int64" if isinstance(values[0], int) else "bytes"
        stated.features[key] = [value.encode() if isinstance(value, str) else value for value in values]
