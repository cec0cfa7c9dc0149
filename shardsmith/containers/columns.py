"""The columns that Parquet and WebDataset shards give an example, under the names that Hugging Face's users know."""

import functools
from collections.abc import Mapping
from typing import Any, TypeAlias

from shardsmith.labels import object_keys as keys
from shardsmith.labels import record_keys
from shardsmith.labels.kinds import KINDS
from shardsmith.labels.schemas import Field, Schema

# "int64", "float64", "string", "binary", `PICTURE` or `CLASS`; a list of one type; or a struct's types by name.
Type: TypeAlias = "str | list[Type] | dict[str, Type]"
# An example's values by column. A picture is a dict of `bytes` and `path`.
Row = dict[str, Any]

PICTURE = "image"
# A position in the dataset's list of classes.
CLASS = "class"

CORNER_KEYS = record_keys.CORNERS
CLASS_MASK_KEY, MASK_FORMAT_KEY = record_keys.MASK[0], record_keys.MASK_FORMAT

# The keys that are each one column, with the same values.
_NAMES = {
    "image/filename": "filename",
    "image/format": "format",
    "image/height": "height",
    "h": "height",
    "image/width": "width",
    "w": "width",
    "image/channels": "channels",
    "c": "channels",
    "image/key/sha256": "sha256",
    "image/class/label": "class_id",
    "label": "class_id",
    "image/class/text": "label_name",
    "image/text": "text",
    "image/unpadded_class": "character_ids",
    "image/class": "padded_ids",
    "image/orig_width": "orig_width",
}
# Those that are each one list of `objects`.
_OBJECT_NAMES = {
    "image/object/class/text": "category_name",
    "image/object/class/label": "class_id",
    "image/object/area": "area",
    "image/object/is_crowd": "iscrowd",
    "image/object/difficult": "difficult",
    "image/object/truncated": "truncated",
    "image/object/view": "view",
    keys.KEYPOINT_COUNT: "num_keypoints",
}
_TYPES = {"bytes": "string", "int64": "int64", "float": "float64"}
# The column of `objects` that shows each value of `--include`.
_INCLUDED = {"masks": "mask", "keypoints": "keypoints", "rotated": "corners"}


def plain_columns(schema: Schema) -> dict[str, Field]:
    """The columns that hold the values of one key as they are."""
    named = (field for field in schema.fields if field.key in _NAMES)
    return {"character_ids" if field.per == "character" else _NAMES[field.key]: field for field in named}


def plain_object_columns(schema: Schema) -> dict[str, Field]:
    return {_OBJECT_NAMES[field.key]: field for field in schema.fields if field.key in _OBJECT_NAMES}


def column_types(schema: Schema) -> dict[str, Type]:
    """All columns of a schema's rows, in order. The image comes first."""
    present, plain = {field.key for field in schema.fields}, plain_columns(schema)
    types: dict[str, Type] = {"pixels": "binary"} if schema.layout == "raw" else {"image": PICTURE}
    if CLASS_MASK_KEY in present:
        types["mask"] = PICTURE
    if "class_id" in plain:
        types["label"] = [CLASS] if plain["class_id"].per else CLASS
    if CORNER_KEYS[0] in present:
        types |= {"objects": _object_types(schema, present), "image_id": "int64"}
    if keys.KEYPOINT_NAME in present:
        types["keypoint_names"] = ["string"]
    return types | {name: [_TYPES[field.type]] if field.per else _TYPES[field.type] for name, field in plain.items()}


def _object_types(schema: Schema, present: set[str]) -> dict[str, Type]:
    types: dict[str, Type] = {"id": "int64", "bbox": ["float64"], "category": CLASS}
    types |= {name: _TYPES[field.type] for name, field in plain_object_columns(schema).items()}
    for shape, name in _INCLUDED.items():
        if keys.INCLUDED_FIELDS[shape][0].key in present:
            types[name] = PICTURE if shape == "masks" else ["float64"]
    return {name: [of_one] for name, of_one in types.items()}


def has_class_positions(schema: Schema) -> bool:
    """Whether a column is of the type `CLASS`. Masks and texts have only ids."""
    return not {"label", "objects"}.isdisjoint(column_types(schema))


def schema_of_row(row: Mapping[str, Any]) -> Schema:
    """The schema whose columns a row has, so that a shard can be read without its manifest. Raises ValueError."""
    include = tuple(shape for shape, name in _INCLUDED.items() if name in row.get("objects", ()))
    return _schema_with(frozenset(row), include, isinstance(row.get("label"), list))


@functools.lru_cache(maxsize=64)
def _schema_with(names: frozenset[str], include: tuple[str, ...], multi_label: bool) -> Schema:
    parameters = {"include": include, "multi_label": multi_label}
    schemas = (kind.adapted(schema, parameters) for kind in KINDS.values() for schema in kind.schemas)
    # A later release may add columns.
    if fitting := [schema for schema in schemas if column_types(schema).keys() <= names]:
        return fitting[0]
    raise ValueError("its columns are not those of any kind of dataset")
