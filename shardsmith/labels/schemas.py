"""The keys of each kind of record, declared once for the writer, the readers, `verify` and TFDS."""

from dataclasses import dataclass
from typing import Literal

ValueType = Literal["bytes", "int64", "float"]

# In a mask: a pixel that is of no class.
IGNORE = 255
MASK = "image/segmentation/class/encoded"


@dataclass(frozen=True)
class Field:
    key: str
    type: ValueType
    # Fields that name the same thing here are lists of equal length. The others hold one value.
    per: str = ""
    # Training needs it, so files of other tools must have it too.
    essential: bool = False
    # Its bytes are a JPEG or a PNG.
    is_picture: bool = False


@dataclass(frozen=True)
class Schema:
    kind: str
    # "encoded", or "raw" for bare pixels.
    layout: str
    fields: tuple[Field, ...]
    # The keys of the image's bytes, its height and its width.
    image_keys: tuple[str, str, str] = ("image/encoded", "image/height", "image/width")


_FILENAME = Field("image/filename", "bytes")
_SIZE = Field("image/height", "int64"), Field("image/width", "int64")
_DESCRIPTION = _FILENAME, Field("image/format", "bytes"), *_SIZE
_IMAGE = *_DESCRIPTION, Field("image/encoded", "bytes", essential=True, is_picture=True)
_CHANNELS = Field("image/channels", "int64")
_CLASS_TEXT = Field("image/class/text", "bytes")
_TEXT = Field("image/text", "bytes"), Field("image/unpadded_class", "int64", per="character")
_FSNS = Field("image/orig_width", "int64"), Field("image/class", "int64", per="position", essential=True), *_TEXT

# For another tool's records that hold an image, and no label that we know.
IMAGE_ONLY = Schema("image", "encoded", _IMAGE)

_ALL = (
    Schema(
        "detection",
        "encoded",
        (
            *_IMAGE,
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
    ),
    Schema(
        "segmentation",
        "encoded",
        (
            *_IMAGE,
            _CHANNELS,
            Field(MASK, "bytes", essential=True, is_picture=True),
            Field("image/segmentation/class/format", "bytes"),
        ),
    ),
    Schema("classification", "encoded", (*_IMAGE, Field("image/class/label", "int64", essential=True), _CLASS_TEXT)),
    Schema(
        "classification",
        "raw",
        (Field("label", "int64"), Field("image_raw", "bytes"), _FILENAME, *_SIZE, _CLASS_TEXT),
        ("image_raw", "image/height", "image/width"),
    ),
    Schema("fsns", "encoded", (*_IMAGE, *_FSNS)),
    Schema("fsns", "raw", (*_DESCRIPTION, Field("image/encoded", "bytes", essential=True), *_FSNS)),
    Schema("ctc", "encoded", (*_IMAGE, _CHANNELS, *_TEXT)),
    Schema(
        "ctc",
        "raw",
        (
            Field("label", "int64", per="character"),
            Field("image", "bytes"),
            *(Field(key, "int64") for key in "hwc"),
            _FILENAME,
            _TEXT[0],
        ),
        ("image", "h", "w"),
    ),
)

SCHEMAS = {(schema.kind, schema.layout): schema for schema in _ALL}


def label_key(schema: Schema) -> str:
    """The key of the class id, or of the characters' ids."""
    if any(field.key == "label" for field in schema.fields):
        return "label"
    return "image/class/label" if schema.kind == "classification" else "image/unpadded_class"
