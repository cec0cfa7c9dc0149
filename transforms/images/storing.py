"""Makes the image bytes of a record. Most images are stored as they are, and the rest are encoded again."""

import hashlib
import io

import numpy as np
from PIL import Image, ImageChops, ImageStat

from shardsmith.images.decoding import MOST_DECODED, open_image
from transforms.config.settings import ImageSettings
from transforms.images import shrinking
from transforms.images.checking import CheckedImage, Size, Window, opened
from transforms.images.pillow_limit import allowing_pixels
from transforms.model import names
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.images import StoredImage

_EXTENSIONS = {"jpeg": ("jpg", "jpeg", "jpe", "jfif", "mpo"), "png": ("png",)}
_T = Image.Transpose
TO_UPRIGHT = {
    2: _T.FLIP_LEFT_RIGHT, 3: _T.ROTATE_180, 4: _T.FLIP_TOP_BOTTOM, 5: _T.TRANSPOSE,
    6: _T.ROTATE_270, 7: _T.TRANSVERSE, 8: _T.ROTATE_90,
}  # fmt: skip
_TO_STORED = TO_UPRIGHT | {6: _T.ROTATE_90, 8: _T.ROTATE_270}
_FIRST_MARGIN = 2
_QUALITY, _HIGHER_QUALITY = 95, 98
# A JPEG with fewer bits a pixel is always close enough, and is not decoded to see.
_BITS_WORTH_A_LOOK = 6
# A mean squared error of 38.3 dB, which leaves the short cuts of shrinking room above 37.
_MOST_ERROR = 9.6


def store(picture: CheckedImage, upright: bool, settings: ImageSettings, findings: list[Finding]) -> StoredImage:
    """The image for a record: a plain JPEG, a PNG or raw pixels, with no orientation tag. Raises `Rejected`.

    `upright` says whether to turn the pixels as the tag asks before it is dropped.
    """
    path, data, header, orientation, crop, _, ahead = picture
    if ahead and (ahead.upright == upright or orientation == 1):
        findings += ahead.findings
        return ahead.image
    original = picture.size(upright)
    size = settings.resize or original
    if settings.max_side and max(size) > settings.max_side:
        size = scaled(size, settings.max_side / max(size))
        findings.append(Finding(Code.SHRUNK_IMAGE, path, "is {}x{}, and becomes {}x{}".format(*original, *size)))
    plain_format = "jpeg" if header.format == "jpeg" else "png"
    stored_format = "raw" if settings.is_raw else settings.encode or plain_format
    samples_a_pixel = min(header.channels, 3) if stored_format == "jpeg" else 1
    if stored_format != "raw" and size[0] * size[1] * samples_a_pixel > MOST_DECODED:
        seen = "is {}x{}, which is more than TensorFlow decodes (--max-side shrinks it)".format(*size)
        raise Rejected(Finding(Code.IMAGE_TOO_LARGE, path, seen))
    if is_odd := bool(header.oddity) or header.format != plain_format:
        findings.append(
            Finding(Code.CONVERTED_IMAGE, path, f"is {header.oddity} {header.format.upper()}".replace("  ", " "))
        )
    if is_odd or crop or (upright and orientation > 1) or size != original or stored_format != header.format:
        image = pixels(picture, upright, size, settings, findings)
        if stored_format == "jpeg" and size != original and not settings.shrinks_as_at_first:
            return _close_jpeg(image)
        return encode(opaque(image, "RGB") if stored_format == "raw" else image, stored_format)
    if orientation > 1:
        findings.append(_orientation_finding(picture, upright))
        data = _without(data, header.metadata)
    elif names.extension(path) not in _EXTENSIONS[stored_format]:
        findings.append(Finding(Code.WRONG_EXTENSION, path, f"is a {stored_format.upper()}"))
    return StoredImage(data, stored_format, size, header.channels, hashlib.sha256(data).hexdigest())


def scaled(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def pixels(
    picture: CheckedImage, upright: bool, size: Size, settings: ImageSettings, findings: list[Finding]
) -> Image.Image:
    """Decodes the image or its crop, resizes it to `size`, and turns it if `upright` says so."""
    orientation = picture.orientation
    turns = upright and orientation > 1
    if orientation > 1:
        findings.append(_orientation_finding(picture, upright))
    if picture.crop:
        # Only the part is converted and turned, as each of those copies its pixels.
        whole, window = picture.decoded or decode(picture, settings), picture.crop_in_pixels(upright)
        with allowing_pixels(whole.width * whole.height):
            part = _eight_bit(whole.crop(_stored_window(window, picture) if turns else window))
        return _resized(part.transpose(TO_UPRIGHT[orientation]) if turns else part, size, None, settings)
    unturned = size[::-1] if turns and orientation >= 5 else size
    image = None if settings.shrinks_as_at_first else shrinking.shrunk_jpeg(picture, unturned)
    if image is None:
        margin = _FIRST_MARGIN if settings.shrinks_as_at_first else shrinking.SAFE_MARGIN
        with opened(picture.path, picture.data, settings) as file:
            drafted = file.draft(None, (margin * unturned[0], margin * unturned[1]))  # Decodes a JPEG smaller.
            image = _eight_bit(_loaded(file, orientation))
        image = _resized(image, unturned, drafted[1][2:] if drafted else None, settings)
    return image.transpose(TO_UPRIGHT[orientation]) if turns else image


def decode(picture: CheckedImage, settings: ImageSettings) -> Image.Image:
    """The whole image's pixels, as they are stored and in the file's own mode. Raises `Rejected`."""
    with opened(picture.path, picture.data, settings) as file:
        return _loaded(file, picture.orientation)


def opaque(image: Image.Image, mode: str) -> Image.Image:
    """The image on a white background. Dropping the alpha would turn black text on a clear one all black."""
    if image.mode.endswith("A"):
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def encode(image: Image.Image, stored_format: str, quality: int = _QUALITY) -> StoredImage:
    """Encodes pixels as "jpeg", "png" or "raw", with no metadata."""
    output = io.BytesIO()
    if stored_format == "jpeg":
        image = opaque(image, image.mode.removesuffix("A"))
    image.info = {}
    if stored_format == "raw":
        output.write(image.tobytes())
    elif stored_format == "jpeg":
        image.save(output, "JPEG", quality=quality, subsampling=0)
    else:
        image.save(output, "PNG", compress_level=3)
    data = output.getvalue()
    return StoredImage(data, stored_format, image.size, len(image.mode), hashlib.sha256(data).hexdigest())


def _close_jpeg(image: Image.Image) -> StoredImage:
    """Encodes resized pixels. Shrinking packs detail densely, and a busy picture then needs a higher quality."""
    image = opaque(image, image.mode.removesuffix("A"))
    stored = encode(image, "jpeg")
    if 8 * len(stored.data) < _BITS_WORTH_A_LOOK * image.width * image.height:
        return stored
    errors = ImageChops.difference(image, open_image(stored.data))
    is_close = sum(ImageStat.Stat(errors).sum2) <= _MOST_ERROR * image.width * image.height * stored.channels
    return stored if is_close else encode(image, "jpeg", _HIGHER_QUALITY)


def _resized(image: Image.Image, size: Size, extent: shrinking.Extent | None, settings: ImageSettings) -> Image.Image:
    if image.size == size:
        return image
    width, height = extent or image.size
    if settings.shrinks_as_at_first:
        return image.resize(size, Image.Resampling.LANCZOS, (0, 0, width, height))
    return shrinking.resized(image, size, (width, height))


def _orientation_finding(picture: CheckedImage, upright: bool) -> Finding:
    code = Code.EXIF_APPLIED if upright else Code.EXIF_REMOVED
    return Finding(code, picture.path, f"has EXIF orientation {picture.orientation}")


def _loaded(file: Image.Image, orientation: int) -> Image.Image:
    """An opened file's stored pixels. Raises ValueError where `_eight_bit` could not convert them."""
    file.load()
    if file.mode == "F" or (file.mode == "I" and not all(0 <= end <= 0xFFFF for end in np.ravel(file.getextrema()))):
        raise ValueError("its samples are floating point, signed or over 16 bits, and have no one scale")
    if file.mode == "P" and not file.getpalette():
        raise ValueError("its palette is empty")
    is_turned_already = file.format == "TIFF" and orientation > 1
    return file.transpose(_TO_STORED[orientation]) if is_turned_already else file


def _stored_window(window: Window, picture: CheckedImage) -> Window:
    """Where a window of the upright image lies among the stored pixels."""
    left, top, right, bottom = window
    width, height = picture.upright_size
    if picture.orientation in (2, 3, 6, 7):
        left, right = width - right, width - left
    if picture.orientation in (3, 4, 7, 8):
        top, bottom = height - bottom, height - top
    return (top, left, bottom, right) if picture.orientation >= 5 else (left, top, right, bottom)


def _eight_bit(image: Image.Image) -> Image.Image:
    """The image as 8-bit grey or RGB, with alpha where there is any."""
    if image.mode.startswith("I"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))  # Pillow's own conversion clips at 255.
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + ("A" if image.has_transparency_data else "")
    return image.convert(mode)


def _without(data: bytes, ranges: tuple[tuple[int, int], ...]) -> bytes:
    for start, end in reversed(ranges):
        data = data[:start] + data[end:]
    return data
