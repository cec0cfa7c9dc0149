"""Lifts Pillow's limit on pixels while an image is open. It is global, and lower than ours."""

import contextlib
import threading
from collections.abc import Iterator

from PIL import Image

_LOCK = threading.Lock()
# The limit that each open block found, so the first is the process's own.
_found: list[int | None] = []


@contextlib.contextmanager
def allowing_pixels(count: int) -> Iterator[None]:
    """Lets Pillow open images of `count` pixels in the block. Among threads, the last to end restores the limit."""
    with _LOCK:
        _found.append(Image.MAX_IMAGE_PIXELS)
        Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, count)
    try:
        yield
    finally:
        with _LOCK:
            limit = _found.pop()
            if not _found:
                Image.MAX_IMAGE_PIXELS = limit
