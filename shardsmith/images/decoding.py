"""Opens a JPEG or a PNG with Pillow, whatever its metadata and its size."""

import io

from PIL import ImageFile, JpegImagePlugin, PngImagePlugin

from shardsmith.images.header import DamagedImage
from shardsmith.images.jpeg import JPEG_SIGNATURE, jpeg_without_metadata
from shardsmith.images.png import PNG_SIGNATURE, png_without_metadata

# TensorFlow decodes no PNG with more pixels, and no JPEG with more samples.
MOST_DECODED = (1 << 29) - 1


def is_jpeg_or_png(data: bytes) -> bool:
    return data.startswith((JPEG_SIGNATURE, PNG_SIGNATURE))


def open_image(data: bytes) -> ImageFile.ImageFile:
    """The image, not yet decoded. The caller judges its size.

    Pillow raises on large or malformed metadata that libpng and libjpeg pass over, so it is shown none. And
    `Image.open` refuses large images by a limit that is global, and so is not ours to change.
    """
    try:
        if data.startswith(JPEG_SIGNATURE):
            return JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg_without_metadata(data)))
        if data.startswith(PNG_SIGNATURE):
            return PngImagePlugin.PngImageFile(io.BytesIO(png_without_metadata(data)))
    except SyntaxError as error:  # Pillow's word for a header that it cannot parse.
        raise DamagedImage(str(error)) from None
    raise DamagedImage("it is neither JPEG nor PNG")
