"""Cuts an image into tiles: crops of one decoded picture, each an example of its own.

The writer does this, and no step before it, as only the image tells its size and the way that it is turned.
"""

import re
from typing import Any, NamedTuple

from shardsmith.text import counted
from transforms.config.settings import ImageSettings, TileSettings
from transforms.images.checking import CheckedImage, Size, Window
from transforms.images.storing import decode
from transforms.model import names
from transforms.model.examples import Example
from transforms.model.findings import Code, Finding, Rejected

MOST_TILES = 100_000
FIRST_OFFSET = "_x0_y0"
_OFFSET = re.compile(r"_x\d+_y\d+")
# Tiles are stored at quality 95 with full colour resolution, and most cameras use less.
_JPEG_GROWTH = 2


class Tile(NamedTuple):
    """A part of an image, ready to be stored."""

    # With the tile's name and crop.
    example: Example
    # With the same crop, and the pixels that all tiles of the image share.
    picture: CheckedImage
    # Whether the image is turned as its EXIF tag asks. The window is in those pixels.
    upright: bool
    window: Window
    # What the kind made of the image's label, for this tile.
    label: Any = None


def offsets(length: int, tiles: TileSettings) -> list[int]:
    """Where the tiles of one side start. The last is moved back to end with the image."""
    last = max(0, length - tiles.side)
    return [*range(0, last, tiles.step), last]


def cut(example: Example, picture: CheckedImage, upright: bool, settings: ImageSettings) -> list[Tile]:
    """Decodes an image, and gives its tiles row by row. Raises `Rejected`."""
    assert settings.tiles is not None
    size, whole = picture.size(upright), picture._replace(crop=None).size(upright)
    windows = _windows(picture.path, size, settings.tiles)
    if len(windows) == 1:  # It needs no decoding, and keeps its bytes.
        return [Tile(example._replace(name=tile_name(example.name, 0, 0)), picture, upright, windows[0])]
    decoded = decode(picture, settings)
    # A step of the user's own may have cropped it already.
    origin = picture.crop_in_pixels(upright)[:2] if picture.crop else (0, 0)
    tiles = []
    for window in windows:
        left, top, right, bottom = ((edge + origin[at % 2]) / whole[at % 2] for at, edge in enumerate(window))
        part = example._replace(name=tile_name(example.name, *window[:2]), crop=(left, top, right, bottom))
        tiles.append(Tile(part, picture._replace(crop=part.crop, decoded=decoded), upright, window))
    return tiles


def tile_name(name: str, left: int, top: int) -> str:
    """The image's name with the tile's offset before its extension. No two images give one name."""
    start = names.without_extension(name) if names.extension(name) in names.IMAGE_EXTENSIONS else name
    return f"{start}_x{left}_y{top}{name.removeprefix(start)}"


def offset_in_name(tile: str, image: str) -> str:
    """What a tile's name adds to its image's, such as `_x0_y512`. Empty for the image's own name."""
    return "" if tile == image else _OFFSET.findall(tile)[-1]


def estimated_bytes(example: Example, settings: ImageSettings) -> int:
    """About what an image takes in a shard, from its file's name and size."""
    if not (tiles := settings.tiles):
        return example.stamp.size
    side = min(tiles.side, settings.max_side or tiles.side)
    width, height = settings.resize or (side, side)
    growth = _JPEG_GROWTH if names.extension(example.name) in ("jpg", "jpeg") else 1
    return max(1, example.stamp.size * growth * width * height // tiles.step**2)


def _windows(path: str, size: Size, tiles: TileSettings) -> list[Window]:
    lefts, tops = (offsets(length, tiles) for length in size)
    if (count := len(lefts) * len(tops)) > MOST_TILES:
        seen = f"would give {counted(count, 'tile')}, and the limit is {MOST_TILES:,} (a larger --tile gives fewer)"
        raise Rejected(Finding(Code.IMAGE_TOO_LARGE, path, seen))
    width, height = (min(length, tiles.side) for length in size)
    return [(left, top, left + width, top + height) for top in tops for left in lefts]
