"""Judges an image's bytes, and re-encodes the few that cannot be stored as they are."""

import contextlib
import hashlib
import io
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from shardsmith import images
from shardsmith.images.png import check_png_pixels
from transforms.findings import Code, Finding, Rejected
from transforms.options import Options
from transforms.sources import names

# Not every format that Pillow knows: it hands some, such as EPS, to other programs.
_OPENED_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM")
_EXTENSIONS = {"jpeg": ("jpg", "jpeg", "jpe", "jfif", "mpo"), "png": ("png",)}
_T = Image.Transpose
_TO_UPRIGHT = {
    2: _T.FLIP_LEFT_RIGHT, 3: _T.ROTATE_180, 4: _T.FLIP_TOP_BOTTOM, 5: _T.TRANSPOSE,
    6: _T.ROTATE_270, 7: _T.TRANSVERSE, 8: _T.ROTATE_90,
}  # fmt: skip
_TO_STORED = _TO_UPRIGHT | {6: _T.ROTATE_90, 8: _T.ROTATE_270}
# TensorFlow decodes no JPEG to more bytes than this.
_MOST_DECODED_BYTES = (1 << 29) - 1
# Libjpeg warns of these in files whose picture is whole. The last is the wrapper's own limit.
_HARMLESS = re.compile("Invalid SOS parameters|unknown JFIF revision|Adobe color transform|subsampling")

Size = tuple[int, int]


class Picture(NamedTuple):
    path: str
    data: bytes
    # Its size is that of the stored pixels.
    header: images.Header
    # EXIF's 1 to 8.
    orientation: int

    @property
    def stored_size(self) -> Size:
        return self.header.width, self.header.height

    @property
    def upright_size(self) -> Size:
        return self.stored_size[::-1] if self.orientation >= 5 else self.stored_size


class StoredImage(NamedTuple):
    data: bytes
    format: str
    size: Size
    sha256: str


def examine(path: str, data: bytes, options: Options) -> Picture:
    """Raises `Rejected`."""
    try:
        header = images.inspect(data)
    except images.DamagedImage as error:
        raise _damaged(path, error) from None
    if header is None:
        picture = _examine_other(path, data, options)
    else:
        picture = Picture(path, data, header, _orientation(header.exif) if header.exif else 1)
    width, height = picture.stored_size
    if width * height > options.max_megapixels * 1_000_000:
        raise _too_many_pixels(path, f"is {width}x{height}, which is", options)
    if header and options.check == "decode":
        _decode_strictly(picture, options)
    return picture


def store(picture: Picture, upright: bool, options: Options, findings: list[Finding]) -> StoredImage:
    """The bytes for the record, with no orientation tag. `upright` says whether to obey the tag first."""
    path, data, header, orientation = picture
    turns = upright and orientation > 1
    size = original = picture.upright_size if turns else picture.stored_size
    if options.max_side and max(size) > options.max_side:
        scale = options.max_side / max(size)
        size = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
        findings.append(Finding(Code.SHRUNK_IMAGE, path, "is {}x{}, and becomes {}x{}".format(*original, *size)))
    stored_format = "jpeg" if header.format == "jpeg" else "png"
    if stored_format == "jpeg" and size[0] * size[1] * 3 > _MOST_DECODED_BYTES:
        seen = "is {}x{}, which is more than TensorFlow decodes (--max-side shrinks it)".format(*size)
        raise Rejected(Finding(Code.IMAGE_TOO_LARGE, path, seen))
    if orientation > 1:
        code = Code.EXIF_APPLIED if turns else Code.EXIF_REMOVED
        findings.append(Finding(code, path, f"has EXIF orientation {orientation}"))
    if is_odd := bool(header.oddity) or header.format != stored_format:
        findings.append(
            Finding(Code.CONVERTED_IMAGE, path, f"is {header.oddity} {header.format.upper()}".replace("  ", " "))
        )
    if is_odd or turns or size != original:
        data = _reencoded(picture, turns, size, stored_format, options)
    elif orientation > 1:
        data = _without(data, header.metadata)
    elif names.extension(path) not in _EXTENSIONS[stored_format]:
        findings.append(Finding(Code.WRONG_EXTENSION, path, f"is a {stored_format.upper()}"))
    return StoredImage(data, stored_format, size, hashlib.sha256(data).hexdigest())


def _examine_other(path: str, data: bytes, options: Options) -> Picture:
    with _opened(path, data, options) as image:
        orientation = _valid(image.getexif().get(ExifTags.Base.Orientation))
        # Pillow turns a TIFF upright by itself, and gives that size.
        size = image.size[::-1] if image.format == "TIFF" and orientation >= 5 else image.size
        return Picture(path, data, images.Header(str(image.format).lower(), *size), orientation)


def _orientation(exif: bytes) -> int:
    tags = Image.Exif()
    with (
        contextlib.suppress(Exception),
        warnings.catch_warnings(action="ignore"),
    ):  # A viewer ignores bad EXIF too.
        tags.load(exif)
        return _valid(tags.get(ExifTags.Base.Orientation))
    return 1


def _valid(orientation: object) -> int:
    return orientation if isinstance(orientation, int) and orientation in _TO_UPRIGHT else 1


def _decode_strictly(picture: Picture, options: Options) -> None:
    path, data, header, _ = picture
    try:
        if header.format == "png":
            check_png_pixels(data)
        elif _jpeg_decodes(picture):
            return
    except ValueError as error:
        raise _damaged(path, error) from None
    with _opened(path, data, options) as image:
        image.load()


def _jpeg_decodes(picture: Picture) -> bool:
    """False where the strict decoder cannot tell."""
    colours = "CMYK" if picture.header.oddity == "CMYK" else "GRAY"
    try:
        # The smallest output still decodes every coefficient, and that is where damage shows.
        simplejpeg.decode_jpeg(picture.data, colours, fastdct=True, min_height=1, min_width=1, strict=True)
    except ValueError as error:
        if _HARMLESS.search(str(error)) or _is_padding(str(error), picture):
            return False
        raise
    return True


def _is_padding(warning: str, picture: Picture) -> bool:
    """Spare bytes between header segments, or zeros before the end, as webcams write them."""
    if not (spare := re.search(r"(\d+) extraneous bytes before marker 0x(\w\w)", warning)):
        return False
    end = picture.header.end - 2
    if spare[2] == "d9":
        return not any(picture.data[end - int(spare[1]) : end])
    return spare[2] not in ("c4", "da") and not "d0" <= spare[2] <= "d7"


def _reencoded(picture: Picture, turns: bool, size: Size, stored_format: str, options: Options) -> bytes:
    orientation = picture.orientation
    with _opened(picture.path, picture.data, options) as opened:
        unturned = size[::-1] if turns and orientation >= 5 else size
        drafted = opened.draft(None, (2 * unturned[0], 2 * unturned[1]))  # Decodes a JPEG at a smaller scale.
        is_turned_already = opened.format == "TIFF" and orientation > 1
        opened.load()
        image = _plain(opened.transpose(_TO_STORED[orientation]) if is_turned_already else opened)
        if image.size != unturned:
            image = image.resize(unturned, Image.Resampling.LANCZOS, drafted[1] if drafted else None)
        if turns:
            image = image.transpose(_TO_UPRIGHT[orientation])
        image.info = {}
        output = io.BytesIO()
        if stored_format == "jpeg":
            image.save(output, "JPEG", quality=95, subsampling=0)
        else:
            image.save(output, "PNG", compress_level=3)
    return output.getvalue()


def _plain(image: Image.Image) -> Image.Image:
    """Grey or RGB of 8 bits, with alpha where there is any."""
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() > 0xFFFF:
            raise ValueError("its samples are floating point, signed or over 16 bits, and have no one scale")
        return Image.fromarray((values >> 8).astype(np.uint8))  # Pillow's own conversion clips at 255.
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + ("A" if image.has_transparency_data else "")
    return image.convert(mode)


def _without(data: bytes, ranges: tuple[tuple[int, int], ...]) -> bytes:
    for start, end in reversed(ranges):
        data = data[:start] + data[end:]
    return data


@contextlib.contextmanager
def _opened(path: str, data: bytes, options: Options) -> Iterator[Image.Image]:
    if Image.MAX_IMAGE_PIXELS:  # Pillow's limit is global, and lower than ours.
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, options.max_megapixels * 1_000_000)
    Image.init()
    formats = [name for name in _OPENED_FORMATS if name in Image.OPEN]
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=formats) as image:
            yield image
    except UnidentifiedImageError:
        raise Rejected(Finding(Code.NOT_AN_IMAGE, path, _what_it_is(data))) from None
    except Image.DecompressionBombError:
        raise _too_many_pixels(path, "is", options) from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise all kinds on damaged input.
        raise _damaged(path, error) from None


def _what_it_is(data: bytes) -> str:
    start = data[:512].lstrip().lower()
    if not data:
        return "is empty"
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer (git lfs pull fetches the image)"
    if b"<html" in start or b"<!doctype" in start:
        return "is a web page, as a failed download leaves"
    return "is a HEIC image, which cannot be read" if start[4:10] == b"ftyphe" else "is in no known image format"


def _damaged(path: str, cause: Exception) -> Rejected:
    return Rejected(Finding(Code.DAMAGED_IMAGE, path, f"cannot be decoded: {str(cause).rstrip('.')}"))


def _too_many_pixels(path: str, opening: str, options: Options) -> Rejected:
    seen = f"{opening} over {options.max_megapixels} megapixels (--max-megapixels raises the limit)"
    return Rejected(Finding(Code.IMAGE_TOO_LARGE, path, seen))
