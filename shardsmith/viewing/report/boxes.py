"""Finds on a picture the box that a finding's message names."""

import re
from collections.abc import Sequence

from shardsmith.labels.overlay import Box, Size
from shardsmith.viewing.report.images import ListedImage

# Left, top, right and bottom.
Corners = tuple[float, ...]

_NUMBER = r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)"
_BOX = re.compile(rf"['\"] box \({_NUMBER}, {_NUMBER}, {_NUMBER}, {_NUMBER}\)")
_SIZE = re.compile(r"(?:\(|is |says )(\d{1,9})x(\d{1,9})")
_TILE_OFFSET = re.compile(r"_x(\d+)_y(\d+)(\.[^./]*)?$")
# As a share of the picture. A message gives six digits, and a record a 32-bit float.
_SAME = 0.002


def names_box(message: str) -> bool:
    return _BOX.search(message) is not None


def is_in_tile(message: str, image: ListedImage) -> bool:
    """Whether the box in a message touches a tile. It is true of a whole image, and of a message that has no box."""
    corners = _stated(message)
    if corners is None or image.size is None or image.filename == image.source_name:
        return True
    left, top, right, bottom = _as_shares(corners, image.size, _offset(image))
    return left < 1 and top < 1 and right >= 0 and bottom >= 0


def written_box(message: str, image: ListedImage, boxes: Sequence[Box], others: Sequence[str]) -> Corners | None:
    """The corners of the record's box that a message names. `others` are messages that may give the source's size."""
    if (corners := _stated(message)) is None:
        return None
    sizes = [(int(width), int(height)) for text in (message, *others) for width, height in _SIZE.findall(text)]
    for size in filter(all, [*sizes, image.size or (1, 1), (1, 1)]):
        clipped = [min(1, max(0, share)) for share in _as_shares(corners, size, _offset(image))]
        for box in boxes:
            if all(abs(own - other) < _SAME for own, other in zip(box.corners, clipped, strict=True)):
                return box.corners
    return None


def stated_box(message: str, image: ListedImage, has_source_pixels: bool) -> Corners | None:
    """The corners that a message gives, as shares of the picture, or None where their unit is not certain."""
    if (corners := _stated(message)) is None or image.size is None:
        return None
    if max(corners) <= 1.5 and any(corners):
        is_in_shares = any(value % 1 for value in corners) and image.filename == image.source_name
        shares = corners if is_in_shares else None
    else:
        shares = _as_shares(corners, image.size, _offset(image)) if has_source_pixels else None
    return shares if shares and max(shares[:2]) <= 1 and min(shares[2:]) >= 0 else None


def _stated(message: str) -> Corners | None:
    if not (match := _BOX.search(message)):
        return None
    left, top, right, bottom = map(float, match.groups())
    return min(left, right), min(top, bottom), max(left, right), max(top, bottom)


def _offset(image: ListedImage) -> Size:
    match = _TILE_OFFSET.search(image.filename) if image.filename != image.source_name else None
    return (int(match[1]), int(match[2])) if match else (0, 0)


def _as_shares(corners: Corners, size: Size, offset: Size) -> Corners:
    return tuple((value - start) / side for value, start, side in zip(corners, offset * 2, size * 2, strict=True))
