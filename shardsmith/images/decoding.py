"""Opens a JPEG or a PNG with Pillow, whatever its metadata and its size."""

import io

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image, ImageFile, JpegImagePlugin, PngImagePlugin

from shardsmith.images.header import DamagedImage
from shardsmith.images.jpeg import JPEG_SIGNATURE, jpeg_without_metadata
from shardsmith.images.png import PNG_SIGNATURE, png_without_metadata

# TensorFlow decodes no PNG with more pixels, and no JPEG with more samples.
MOST_DECODED = (1 << 29) - 1
# What Pillow raises for bytes that it cannot decode.
DECODING_FAULTS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
# Those that TensorFlow decodes besides JPEG and PNG.
_OTHER_FORMATS = ("GIF", "BMP", "WEBP")
# A JPEG's colour space and a mode, where libjpeg converts as Pillow does.
_DECODED_ALIKE = {("YCbCr", "RGB"), ("Gray", "RGB"), ("Gray", "L")}


def is_jpeg_or_png(data: bytes) -> bool:
    return data.startswith((JPEG_SIGNATURE, PNG_SIGNATURE))


def open_image(data: bytes) -> ImageFile.ImageFile:
    """Opens a JPEG or a PNG without decoding it. The caller judges its size.

    Pillow raises on large or malformed metadata that libpng and libjpeg pass over, so it is shown none. And
    `Image.open` refuses large images by a limit that is global, and so is not ours to change.
    """
    try:
        if data.startswith(JPEG_SIGNATURE):
            return JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg_without_metadata(data)))
        if data.startswith(PNG_SIGNATURE):
            return PngImagePlugin.PngImageFile(png_without_metadata(data))
    except SyntaxError as error:  # Pillow's word for a header that it cannot parse.
        raise DamagedImage(str(error)) from None
    raise DamagedImage("it is neither JPEG nor PNG")


def open_any_image(data: bytes) -> Image.Image:
    """Opens an image of any format and size that TensorFlow decodes, as other tools' records may hold."""
    image = open_image(data) if is_jpeg_or_png(data) else Image.open(io.BytesIO(data), formats=_OTHER_FORMATS)
    if image.width * image.height > MOST_DECODED:
        raise ValueError("it is more than TensorFlow decodes")
    return image


def decode_pixels(data: bytes, mode: str) -> NDArray[np.uint8]:
    """The pixels of a JPEG or a PNG, in one of Pillow's modes."""
    if data.startswith(JPEG_SIGNATURE) and (pixels := _plain_jpeg_pixels(data, mode)) is not None:
        return pixels
    image = open_image(data)
    image.info.pop("transparency", None)  # Dropped, as TensorFlow drops it, and without Pillow's warning.
    return np.array(image if image.mode == mode else image.convert(mode))


def _plain_jpeg_pixels(data: bytes, mode: str) -> NDArray[np.uint8] | None:
    """What Pillow would give, without its two copies. None for an odd or damaged JPEG, which Pillow is to judge."""
    try:
        colours = simplejpeg.decode_jpeg_header(data)[2]
        if (colours, mode) not in _DECODED_ALIKE:
            return None
        pixels: NDArray[np.uint8] = simplejpeg.decode_jpeg(data, "GRAY" if mode == "L" else mode)
    except ValueError:
        return None
    return pixels[..., 0] if mode == "L" else pixels
