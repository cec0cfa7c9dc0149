"""Turns an example's features into a row of `columns`, and back into just what a TFRecord would give."""

import functools
import itertools
import json
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import google_crc32c

from shardsmith.containers import columns
from shardsmith.containers.columns import CLASS_MASK_KEY, CORNER_KEYS, MASK_FORMAT_KEY, Row
from shardsmith.containers.container import CHECKSUM_BYTES
from shardsmith.labels import object_keys as keys
from shardsmith.labels.features import Features
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import Field, Schema

_SOURCE_ID = "image/source_id"
_TO_JSON = json.JSONEncoder(check_circular=False, default=google_crc32c.value).encode
_Size = tuple[int, int]


class RowRecord(NamedTuple):
    """A row with its checksum. Its size is that of its pictures."""

    row: Row
    checksum: bytes
    size: int

    def parse(self) -> tuple[Features, dict[str, str]]:
        return features_of(self.row)


class RowMaker:
    """Makes the rows of one schema. Their keys are in the order of `column_types`."""

    def __init__(self, schema: Schema, classes: Sequence[LabelClass]) -> None:
        self._schema, self._types = schema, columns.column_types(schema)
        self._plain, self._of_objects = columns.plain_columns(schema), columns.plain_object_columns(schema)
        self._positions = {entry.name: position for position, entry in enumerate(classes)}

    def row(self, features: Features) -> Row:
        row: Row = dict.fromkeys(self._types)
        for name, field in self._plain.items():
            values = _as_column(field, features[field.key])
            row[name] = values if field.per else values[0]
        image = features[self._schema.image_keys[0]][0]
        if "pixels" in row:
            row["pixels"] = image
        else:
            row["image"] = {"bytes": image, "path": row["filename"]}
        if "mask" in row:
            row["mask"] = picture(features[CLASS_MASK_KEY][0])
        if "label" in row:
            names = row["label_name"]
            row["label"] = self._positions[names] if isinstance(names, str) else [self._positions[n] for n in names]
        if "objects" in row:
            row["objects"] = self._objects(features, (row["width"], row["height"]))
            row["image_id"] = int(features[_SOURCE_ID][0])
        if "keypoint_names" in row:
            names = features[keys.KEYPOINT_NAME]
            row["keypoint_names"] = [name.decode() for name in names[: len(names) // max(1, len(row["objects"]["id"]))]]
        return row

    def _objects(self, features: Features, size: _Size) -> Row:
        objects: Row = dict.fromkeys(cast(Row, self._types["objects"]))
        for name, field in self._of_objects.items():
            objects[name] = _as_column(field, features[field.key])
        xmin, ymin, xmax, ymax = (features[key] for key in CORNER_KEYS)
        xs, ys, count = _in_pixels(xmin, size[0]), _in_pixels(ymin, size[1]), len(xmin)
        widths, heights = _in_pixels(xmax, size[0], xs), _in_pixels(ymax, size[1], ys)
        objects["id"] = list(range(count))
        objects["bbox"] = list(map(list, zip(xs, ys, widths, heights, strict=True)))
        objects["category"] = [self._positions[name] for name in objects["category_name"]]
        if "mask" in objects:
            objects["mask"] = list(map(picture, features[keys.MASK]))
        if "keypoints" in objects:
            points = map(_in_pixels, (features[keys.KEYPOINT_X], features[keys.KEYPOINT_Y]), size)
            objects["keypoints"] = _by_object(count, *points, list(map(float, features[keys.KEYPOINT_VISIBILITY])))
        if "corners" in objects:
            corners = map(_in_pixels, (features[keys.CORNER_X], features[keys.CORNER_Y]), size)
            objects["corners"] = _by_object(count, *corners)
        return objects


def picture(data: bytes) -> Row:
    return {"bytes": data, "path": None}


def image_of(row: Row) -> bytes:
    data: bytes = row["pixels"] if "pixels" in row else row["image"]["bytes"]
    return data


def checksum_of(row: Row) -> bytes:
    """A CRC-32C of every value of a row. Each picture stands in it as its own CRC."""
    crc: int = google_crc32c.value(_TO_JSON(row).encode())
    return crc.to_bytes(CHECKSUM_BYTES)


def rough_size(schema: Schema, features: Features) -> int:
    """No fewer bytes than an example takes as a row, also with its masks in Base64."""
    image_key = schema.image_keys[0]
    others = [value for field in schema.fields if field.key != image_key for value in features[field.key]]
    return len(features[image_key][0]) + 64 * len(others) + 2 * sum(len(v) for v in others if isinstance(v, bytes))


def features_of(row: Row) -> tuple[Features, dict[str, str]]:
    """The values of each key of a row's schema, and their types. Raises ValueError."""
    try:
        schema = columns.schema_of_row(row)
        plain, of_objects, types = _fields_of(schema)
        features = {f.key: _as_feature(f, row[name] if f.per else [row[name]]) for name, f in plain.items()}
        features[schema.image_keys[0]] = [image_of(row)]
        if CLASS_MASK_KEY in types:
            features |= {CLASS_MASK_KEY: [row["mask"]["bytes"]], MASK_FORMAT_KEY: [b"png"]}
        if of_objects:
            features |= {field.key: _as_feature(field, row["objects"][name]) for name, field in of_objects.items()}
            features |= _shapes(row) | {_SOURCE_ID: [b"%d" % row["image_id"]]}
        return {key: features[key] for key in types}, dict(types)
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"its columns do not hold an example ({error!r})") from None


@functools.lru_cache(maxsize=64)
def _fields_of(schema: Schema) -> tuple[dict[str, Field], dict[str, Field], dict[str, str]]:
    types: dict[str, str] = {field.key: field.type for field in schema.fields}
    return columns.plain_columns(schema), columns.plain_object_columns(schema), types


def _shapes(row: Row) -> Features:
    objects, size = row["objects"], (row["width"], row["height"])
    xs, ys, widths, heights = _apart(objects["bbox"], 4)
    right, bottom = list(map(float.__add__, xs, widths)), list(map(float.__add__, ys, heights))
    features = dict(zip(CORNER_KEYS, map(_in_shares, (xs, ys, right, bottom), size * 2), strict=True))
    if "mask" in objects:
        features[keys.MASK] = [mask["bytes"] for mask in objects["mask"]]
    if "keypoints" in objects:
        *points, visibilities = _apart(objects["keypoints"], 3)
        features[keys.KEYPOINT_X], features[keys.KEYPOINT_Y] = map(_in_shares, points, size)
        features[keys.KEYPOINT_VISIBILITY] = list(map(int, visibilities))
        features[keys.KEYPOINT_NAME] = [name.encode() for name in row["keypoint_names"]] * len(xs)
    if "corners" in objects:
        features[keys.CORNER_X], features[keys.CORNER_Y] = map(_in_shares, _apart(objects["corners"], 2), size)
    return features


def _as_column(field: Field, values: list[Any]) -> list[Any]:
    if field.type == "bytes":
        return list(map(bytes.decode, values))
    return _as_float32(values) if field.type == "float" else list(map(int, values))


def _as_feature(field: Field, values: list[Any]) -> list[Any]:
    return list(map(str.encode, values)) if field.type == "bytes" else list(values)


def _as_float32(values: list[float]) -> list[float]:
    return array("f", values).tolist()


def _in_pixels(shares: list[float], side: int, origins: Sequence[float] = ()) -> list[float]:
    """Shares of a side as pixels from their origins, from which `_in_shares` gives the same 32 bits again.

    It rounds where that holds too, so that a box which was drawn at 34 is not stored at 33.9999998.
    """
    stored, again, pixels = array("f", shares), array("f", (0,)), []
    for share, origin in zip(stored, origins or itertools.repeat(0.0), strict=False):
        exact = share * side - origin
        rounded = (exact * 100 + 0.5) // 1 / 100
        again[0] = (origin + rounded) / side
        pixels.append(rounded if again[0] == share else exact)
    return pixels


def _in_shares(pixels: list[float], side: int) -> list[float]:
    return _as_float32([value / side for value in pixels])


def _by_object(count: int, *lists: list[float]) -> list[list[float]]:
    """Interleaves some lists, and gives each of `count` objects an equal part."""
    flat = [value for values in zip(*lists, strict=True) for value in values]
    each = len(flat) // max(1, count)
    return [flat[number * each : (number + 1) * each] for number in range(count)]


def _apart(by_object: list[list[float]], lists: int) -> list[list[float]]:
    flat = [value for values in by_object for value in values]
    return [flat[start::lists] for start in range(lists)]
