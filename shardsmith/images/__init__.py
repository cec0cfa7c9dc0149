"""Judging JPEG and PNG bytes by their structure, at a tenth of the cost of decoding them."""

from shardsmith.images.header import DamagedImage, Header
from shardsmith.images.jpeg import JPEG_SIGNATURE, inspect_jpeg
from shardsmith.images.png import PNG_SIGNATURE, inspect_png

__all__ = ["DamagedImage", "Header", "inspect"]


def inspect(data: bytes) -> Header | None:
    """The header of a sound JPEG or PNG, or None for other bytes. Raises `DamagedImage`."""
    if data.startswith(JPEG_SIGNATURE):
        return inspect_jpeg(data)
    if data.startswith(PNG_SIGNATURE):
        return inspect_png(data)
    return None
