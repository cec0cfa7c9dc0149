"""What the checks of JPEG and PNG structure give: a header, or an error."""

from typing import NamedTuple


class DamagedImage(ValueError):
    """Bytes that are no sound image. The message says what is wrong with them."""


class Header(NamedTuple):
    """What an image's structure says of it, without decoding."""

    format: str
    width: int
    height: int
    channels: int = 3
    # What makes readers disagree about the picture, such as "CMYK". Empty for an ordinary image.
    oddity: str = ""
    exif: bytes = b""
    # The byte ranges that may hold an orientation: cutting them out leaves the same pixels and no tag.
    metadata: tuple[tuple[int, int], ...] = ()
    # The length of the image, without any bytes that trail it.
    end: int = 0
