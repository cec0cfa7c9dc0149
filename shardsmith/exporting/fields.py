"""A record's values under any tool's keys, and its image."""

import io
from collections.abc import Callable, Iterable
from typing import Any

from PIL import Image

from shardsmith import images
from shardsmith.exporting.model import BadRecord, Picture
from shardsmith.exporting.notes import Change, Notes
from shardsmith.images.decoding import DECODING_FAULTS, is_jpeg_or_png
from shardsmith.labels import record_keys as keys
from shardsmith.labels.features import Features
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.overlay import Size

# Gives the class of an id and a text, either of which may be lacking.
ClassLookup = Callable[[int | None, str], LabelClass]

_OTHER_FORMATS = ("GIF", "BMP", "WEBP", "TIFF")
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_ORIENTATION = 0x0112


class Fields:
    """A record's features. It remembers the keys that were read, so that the rest can be reported."""

    def __init__(self, features: Features, types: dict[str, str], notes: Notes) -> None:
        self.features, self._types, self.notes = features, types, notes
        self._read = {*keys.DERIVED, *keys.CHANNELS}
        self.name = next(iter(self.texts(*keys.NAME)), "")

    def values(self, value_type: str, *candidates: str) -> list[Any]:
        """The values of the first of these keys that holds any of this type."""
        for key in candidates:
            if self._types.get(key) == value_type and (values := self.features[key]):
                self._read.add(key)
                return values
        return []

    def numbers(self, *candidates: str) -> list[float]:
        return self.values("float", *candidates) or self.values("int64", *candidates)

    def texts(self, *candidates: str) -> list[str]:
        """Bytes that are not UTF-8 become surrogates."""
        return [value.decode(errors="surrogateescape") for value in self.values("bytes", *candidates)]

    def labels(self, *candidates: str) -> list[str]:
        """As `texts`, for what must be UTF-8."""
        try:
            return [value.decode() for value in self.values("bytes", *candidates)]
        except UnicodeError as error:
            raise BadRecord("has a label that is not UTF-8") from error

    def pass_over(self, *read: str) -> None:
        self._read.update(read)

    def unread_keys(self) -> Iterable[str]:
        return (key for key, values in self.features.items() if key not in self._read and any(values))

    @property
    def stated_size(self) -> Size | None:
        width, height = self.values("int64", *keys.WIDTH), self.values("int64", *keys.HEIGHT)
        return (width[0], height[0]) if width and height and min(width[0], height[0]) > 0 else None


def picture_in(record: Fields, is_raw: bool) -> Picture:
    """A record's image, whose own bytes give its format and its size. Raises `BadRecord`."""
    stored, size = record.values("bytes", *keys.IMAGE), record.stated_size
    if len(stored) != 1:
        raise BadRecord(f"has {len(stored)} images")
    if (is_raw or not is_jpeg_or_png(stored[0])) and (encoded := from_pixels(stored[0], size)):
        record.notes.add(Change.ENCODED_PIXELS)
        return encoded
    try:
        if header := images.inspect(stored[0]):
            if header.exif and _is_turned(header.exif):
                record.notes.add(Change.EXIF_ORIENTATION, record.name)
            return Picture(stored[0], header.format, (header.width, header.height), header.channels)
        with Image.open(io.BytesIO(stored[0]), formats=_OTHER_FORMATS) as image:
            return Picture(stored[0], str(image.format).lower(), image.size, 1 if image.mode == "L" else 3)
    except images.DamagedImage as error:
        raise BadRecord(f"has a damaged image ({error})") from None
    except DECODING_FAULTS:
        raise BadRecord("has an image that is neither a picture file nor 8-bit pixels of its stated size") from None


def from_pixels(data: bytes, size: Size | None) -> Picture | None:
    """Bare pixels as a PNG. None where the bytes are not as many as such pixels."""
    channels, rest = divmod(len(data), size[0] * size[1]) if size else (0, 0)
    if size is None or rest or channels not in _MODES:
        return None
    return Picture(as_png(Image.frombytes(_MODES[channels], size, data)), "png", size, channels)


def as_png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _is_turned(data: bytes) -> bool:
    exif = Image.Exif()
    try:
        exif.load(data)
        return exif.get(_ORIENTATION) in range(2, 9)
    except Exception:  # Pillow raises all kinds on damaged metadata, which loaders then ignore too.
        return False
