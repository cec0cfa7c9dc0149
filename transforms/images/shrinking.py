"""Shrinks images quickly, and stays close to a Lanczos shrink of the whole image.

There are two short cuts: libjpeg decodes at a fraction of the size, and `lanczos` filters in another order than Pillow.
Neither shows in a photograph. Both do in text and fine lines, so a picture with that much detail takes neither.
"""

import math
import threading
from collections.abc import Iterator

import numpy as np
import simplejpeg
from PIL import Image

from shardsmith.memory import require_memory
from transforms.images import lanczos
from transforms.images.checking import CheckedImage, Size
from transforms.images.lanczos import Pixels
from transforms.images.lost_detail import lost_detail

Extent = tuple[float, float]

# A margin is how many times as wide as the result the decoded picture is. At this one, even fine lines barely alias.
SAFE_MARGIN = 8
# By the decoder's divisor. It is slower at other fractions, and aliases more at small ones.
_LEAST_MARGINS = {8: 6, 4: 3, 2: 1.5}
# The most `_detail` that a short cut is taken with. Photographs have up to 40, and pages of text 50 to 170.
_MOST_DETAIL = 60
_MOST_DETAIL_A_MARGIN = 14
# Of what the decoder drops, up to half comes back as moiré at a margin of 1, and less in proportion at a wider one.
_MOST_LOST_DETAIL_A_MARGIN = 5
# As shares of the height, out of 2^16. Steps of the golden ratio fall in with no pattern of lines.
_SAMPLED_ROWS = np.arange(1, 25) * 40503 % (1 << 16)

# Of the decoded picture. Pillow is as fast below the first, and above the second a copy would cost too much memory.
_FEWEST_PIXELS, _MOST_PIXELS = 50_000, 50_000_000
_SHORTEST_SIDE = 32
# `lanczos` holds the source of eight rows as floats, which beyond this is much of the image.
_MOST_ROWS_A_ROW = 16
_BLAS_BYTES, _KEPT_BYTES = 1 << 26, 1 << 24
_THREAD = threading.local()


def shrunk_jpeg(picture: CheckedImage, size: Size) -> Image.Image | None:
    """A plain JPEG's stored pixels at a smaller size. None for any other, or if libjpeg has anything to say of it."""
    header, stored = picture.header, picture.stored_size
    if header.format != "jpeg" or header.oddity or not _is_worth_it(stored, size):
        return None
    margin = min(stored[0] / size[0], stored[1] / size[1])
    try:
        for divisor in _divisors(picture, margin):
            if header.width * header.height > _MOST_PIXELS * divisor**2:
                break
            pixels, extent = _decoded(picture, divisor), (header.width / divisor, header.height / divisor)
            is_safe = divisor == 1 or margin / divisor >= SAFE_MARGIN
            most_detail = _MOST_DETAIL if is_safe else min(_MOST_DETAIL, _MOST_DETAIL_A_MARGIN * margin / divisor)
            if _detail(pixels) <= most_detail:
                return _filtered(pixels, size, extent)
            if is_safe:
                return _by_pillow(_as_image(pixels), size, extent)
    except ValueError:
        pass
    return None


def resized(image: Image.Image, size: Size, extent: Extent) -> Image.Image:
    """Resizes a decoded image, of which the picture covers `extent`."""
    if image.mode in ("L", "RGB") and _is_worth_it(image.size, size) and image.width * image.height <= _MOST_PIXELS:
        pixels = np.atleast_3d(np.asarray(image))
        if extent[0] >= size[0] and extent[1] >= size[1] and _detail(pixels) <= _MOST_DETAIL:
            return _filtered(pixels, size, extent)
    return _by_pillow(image, size, extent)


def _is_worth_it(stored: Size, size: Size) -> bool:
    shrinks = size[0] < stored[0] and size[1] < stored[1]
    return shrinks and stored[0] * stored[1] >= _FEWEST_PIXELS and min(stored) >= _SHORTEST_SIDE


def _divisors(picture: CheckedImage, margin: float) -> Iterator[int]:
    """The scales to try: the smallest that would show no moiré, then those with a safe margin, then the full size."""
    is_first = True
    for divisor, least in _LEAST_MARGINS.items():
        own_margin = margin / divisor
        # The last row may cover less of the picture than the others, which would show in a thin strip.
        if own_margin < (least if is_first else SAFE_MARGIN) or min(picture.stored_size) < divisor * _SHORTEST_SIDE:
            continue
        lost = lost_detail(picture, divisor)
        if own_margin >= SAFE_MARGIN if lost is None else lost <= _MOST_LOST_DETAIL_A_MARGIN * own_margin:
            is_first = False
            yield divisor
    yield 1


def _decoded(picture: CheckedImage, divisor: int) -> Pixels:
    width, height = (-(-side // divisor) for side in picture.stored_size)
    colours = "GRAY" if picture.header.channels == 1 else "RGB"
    pixels: Pixels = simplejpeg.decode_jpeg(picture.data, colours, min_width=width, min_height=height)
    if pixels.shape[:2] != (height, width):
        raise ValueError("libjpeg chose another scale")
    return pixels


def _detail(pixels: Pixels) -> float:
    """The root mean square of the second differences, across and down, in some rows."""
    rows = (_SAMPLED_ROWS * (len(pixels) - 2) >> 16) + 1
    middle = pixels[rows].astype(np.int16)
    down = 2 * middle - pixels[rows - 1] - pixels[rows + 1]
    across = 2 * middle[:, 1:-1] - middle[:, :-2] - middle[:, 2:]
    total = sum(int(np.square(each, dtype=np.int32).sum(dtype=np.int64)) for each in (down, across))
    return math.sqrt(total / (down.size + across.size))


def _filtered(pixels: Pixels, size: Size, extent: Extent) -> Image.Image:
    if len(pixels) > _MOST_ROWS_A_ROW * size[1]:
        return _by_pillow(_as_image(pixels), size, extent)
    if not hasattr(_THREAD, "is_ready"):
        require_memory(_BLAS_BYTES)  # BLAS ends the process if it cannot have its buffer.
        # Once glibc has freed a block this large, it keeps smaller ones. Fresh pages for each image double the time.
        require_memory(_KEPT_BYTES)
        _THREAD.is_ready = True
    return _as_image(lanczos.shrink(pixels, size, extent))


def _by_pillow(image: Image.Image, size: Size, extent: Extent) -> Image.Image:
    return image.resize(size, Image.Resampling.LANCZOS, (0, 0, *extent))


def _as_image(pixels: Pixels) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
