"""The image of a record, under the keys that tools give it, as the bytes of a picture file."""

from PIL import Image

from shardsmith.images.decoding import is_jpeg_or_png
from shardsmith.labels import record_keys
from transforms.formats.records.record import SourceRecord
from transforms.images import storing

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def stated_size(record: SourceRecord) -> tuple[int, int] | None:
    """The width and the height, or None where the record lacks either."""
    width = record.integers(*record_keys.WIDTH)
    height = record.integers(*record_keys.HEIGHT)
    return (width[0], height[0]) if width and height and min(width[0], height[0]) > 0 else None


def stated_name(record: SourceRecord) -> str:
    return next(iter(record.texts(*record_keys.NAME)), "").strip()


def images_in(record: SourceRecord) -> list[bytes]:
    record.pass_over(*record_keys.DERIVED)
    channels = record.integers(*record_keys.CHANNELS)
    return [as_file(data, record, channels[:1] or [3, 1]) for data in record.strings(*record_keys.IMAGE)]


def as_file(data: bytes, record: SourceRecord, channels: list[int]) -> bytes:
    """Bare pixels become a PNG, which the same checks then read. `channels` has the numbers that they may have."""
    if (size := stated_size(record)) is None or (is_jpeg_or_png(data) and record.dataset.layout != "raw"):
        return data
    fitting = (count for count in channels if count in _MODES and len(data) == size[0] * size[1] * count)
    if (count := next(fitting, None)) is None:
        return data
    return storing.encode(Image.frombytes(_MODES[count], size, data), "png").data
