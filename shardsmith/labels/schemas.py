"""A schema declares a record's keys once, for the writer, the readers, `verify` and TFDS. Each kind has its own."""

from dataclasses import dataclass
from typing import Literal

ValueType = Literal["bytes", "int64", "float"]

# In a mask: a pixel that is of no class.
IGNORE = 255


@dataclass(frozen=True)
class Field:
    """One key of a record."""

    key: str
    type: ValueType
    # Fields that name the same thing here are lists of equal length. The others hold one value.
    per: str = ""
    # Training needs it, so files of other tools must have it too.
    essential: bool = False
    # Its bytes are a JPEG or a PNG.
    is_picture: bool = False
    # Of a picture whose channels are not those of the dataset's images.
    channels: int | None = None


@dataclass(frozen=True)
class Schema:
    """The keys of one kind's records in one layout."""

    kind: str
    # "encoded", or "raw" for bare pixels.
    layout: str
    fields: tuple[Field, ...]
    # The keys of the image's bytes, its height and its width.
    image_keys: tuple[str, str, str] = ("image/encoded", "image/height", "image/width")
    # The key that says how many channels bare pixels have. Without one, they have three.
    channels_key: str | None = None
    # For the manifest. Releases that would misread these records refuse their datasets by this.
    format_version: int = 1


FILENAME = Field("image/filename", "bytes")
SIZE = Field("image/height", "int64"), Field("image/width", "int64")
DESCRIPTION = FILENAME, Field("image/format", "bytes"), *SIZE
IMAGE = *DESCRIPTION, Field("image/encoded", "bytes", essential=True, is_picture=True)
CHANNELS = Field("image/channels", "int64")
