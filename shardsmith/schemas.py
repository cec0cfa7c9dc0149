"""The keys of each kind of record, declared once for the writer, the readers and `verify`."""

from dataclasses import dataclass
from typing import Literal

ValueType = Literal["bytes", "int64", "float"]


@dataclass(frozen=True)
class Field:
    key: str
    type: ValueType
    # Fields that name the same thing here are lists of equal length. The others hold one value.
    per: str = ""
    # Training needs it, so files of other tools must have it too.
    essential: bool = False


@dataclass(frozen=True)
class Schema:
    kind: str
    fields: tuple[Field, ...]


IMAGE_FIELDS = (
    Field("image/filename", "bytes"),
    Field("image/format", "bytes"),
    Field("image/height", "int64"),
    Field("image/width", "int64"),
    Field("image/encoded", "bytes", essential=True),
)

DETECTION = Schema(
    "detection",
    (
        *IMAGE_FIELDS,
        Field("image/source_id", "bytes"),
        Field("image/key/sha256", "bytes"),
        Field("image/object/bbox/xmin", "float", per="box", essential=True),
        Field("image/object/bbox/ymin", "float", per="box", essential=True),
        Field("image/object/bbox/xmax", "float", per="box", essential=True),
        Field("image/object/bbox/ymax", "float", per="box", essential=True),
        Field("image/object/class/text", "bytes", per="box"),
        Field("image/object/class/label", "int64", per="box"),
        Field("image/object/difficult", "int64", per="box"),
        Field("image/object/truncated", "int64", per="box"),
        Field("image/object/is_crowd", "int64", per="box"),
        Field("image/object/view", "bytes", per="box"),
        Field("image/object/area", "float", per="box"),
    ),
)

SCHEMAS = {schema.kind: schema for schema in (DETECTION,)}
