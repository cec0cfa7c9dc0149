"""Checks that an image's bytes are sound, and learns its format, size and EXIF orientation."""

import contextlib
import io
import operator
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from shardsmith import images
from shardsmith.errors import ShardsmithError
from shardsmith.images.decoding import is_jpeg_or_png, open_image
from shardsmith.images.png import check_png_pixels
from shardsmith.images.webp import webp_size
from shardsmith.memory import require_memory
from transforms.config.settings import ImageSettings
from transforms.images.memory import room_for_file, room_for_pixels
from transforms.images.pillow_limit import allowing_pixels
from transforms.images.quiet import ignoring_warnings
from transforms.model.examples import Crop
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.images import StoredAhead

# Not every format that Pillow knows: it hands some, such as EPS, to other programs.
_OTHER_FORMATS = ("WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM")
# Libjpeg warns of these in files whose picture is whole. The last is the wrapper's own limit.
_HARMLESS = re.compile("Invalid SOS parameters|unknown JFIF revision|Adobe color transform|subsampling")

_ASPECT_TOLERANCE = 0.01
# What a decoder may need beside the picture: four channels of 16 bits.
_DECODER_BYTES_A_PIXEL = 8

Size = tuple[int, int]
# Left, top, right and bottom, in pixels.
Window = tuple[int, int, int, int]


class CheckedImage(NamedTuple):
    """An image file that passed its checks."""

    path: str
    data: bytes
    # Its size is that of the stored pixels.
    header: images.Header
    # EXIF's 1 to 8.
    orientation: int
    crop: Crop | None = None
    # The whole image's stored pixels, where several crops share them.
    decoded: Image.Image | None = None
    ahead: StoredAhead | None = None

    @property
    def stored_size(self) -> Size:
        return self.header.width, self.header.height

    def size(self, upright: bool) -> Size:
        """The width and the height of the image or its crop, after the EXIF orientation is applied or as stored."""
        if self.crop is None:
            return self.upright_size if upright else self.stored_size
        left, top, right, bottom = self.crop_in_pixels(upright)
        return right - left, bottom - top

    def crop_in_pixels(self, upright: bool) -> Window:
        """The crop's left, top, right and bottom at the nearest pixels. It keeps at least one."""
        assert self.crop is not None
        width, height = self.upright_size if upright else self.stored_size
        left, top, right, bottom = map(round, map(operator.mul, self.crop, (width, height, width, height)))
        left, top = min(left, width - 1), min(top, height - 1)
        return left, top, max(right, left + 1), max(bottom, top + 1)

    @property
    def upright_size(self) -> Size:
        return self.stored_size[::-1] if self.orientation >= 5 else self.stored_size


def check_image(path: str, data: bytes, settings: ImageSettings) -> CheckedImage:
    """Checks an image's structure and size, and with --check decode its pixels too. Raises `Rejected`."""
    try:
        header = images.inspect(data)
    except images.DamagedImage as error:
        raise _damaged(path, error) from None
    if header is None:
        picture = _check_other(path, data, settings)
    else:
        picture = CheckedImage(path, data, header, _orientation(header.exif) if header.exif else 1)
    _require_few_pixels(path, picture.stored_size, settings)
    if header and settings.check == "decode":
        with room_for_pixels(path, picture.stored_size):
            _decode_strictly(picture, settings)
    return picture


def labelled_upright(sizes: Iterable[tuple[float, float]], picture: CheckedImage, settings: ImageSettings) -> bool:
    """Whether the labelling tool obeyed the EXIF tag. The labels' size proves it only for a quarter turn."""
    for size in sizes if picture.orientation >= 5 else ():
        for fits in (tuple.__eq__, same_aspect):
            if (upright := fits(size, picture.size(upright=True))) != fits(size, picture.size(upright=False)):
                return bool(upright)
    return settings.exif == "upright"


def same_aspect(stated: tuple[float, float], real: Size) -> bool:
    return abs(stated[0] * real[1] / (stated[1] * real[0]) - 1) <= _ASPECT_TOLERANCE


def _check_other(path: str, data: bytes, settings: ImageSettings) -> CheckedImage:
    with opened(path, data, settings) as image:
        orientation = _valid(image.getexif().get(ExifTags.Base.Orientation))
        # Pillow turns a TIFF upright by itself, and gives that size.
        size = image.size[::-1] if image.format == "TIFF" and orientation >= 5 else image.size
        return CheckedImage(path, data, images.Header(str(image.format).lower(), *size), orientation)


def _orientation(exif: bytes) -> int:
    tags = Image.Exif()
    with contextlib.suppress(Exception), ignoring_warnings():  # A viewer ignores bad EXIF too.
        tags.load(exif)
        return _valid(tags.get(ExifTags.Base.Orientation))
    return 1


def _valid(orientation: object) -> int:
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def _decode_strictly(picture: CheckedImage, settings: ImageSettings) -> None:
    path, data, header, *_ = picture
    try:
        if header.format == "png":
            check_png_pixels(data)
        elif _jpeg_decodes(picture):
            return
    except ValueError as error:
        raise _damaged(path, error) from None
    with opened(path, data, settings) as image:
        image.load()


def _jpeg_decodes(picture: CheckedImage) -> bool:
    """Decodes a JPEG strictly. Raises ValueError if it is damaged, and gives False where it cannot tell."""
    colours = "CMYK" if picture.header.oddity == "CMYK" else "GRAY"
    try:
        # The smallest output still decodes every coefficient, and that is where damage shows.
        simplejpeg.decode_jpeg(picture.data, colours, fastdct=True, min_height=1, min_width=1, strict=True)
    except ValueError as error:
        if _HARMLESS.search(str(error)) or _is_padding(str(error), picture):
            return False
        if "memory" in str(error).lower():
            raise MemoryError from None
        raise
    return True


def _is_padding(warning: str, picture: CheckedImage) -> bool:
    """Whether libjpeg only warns of spare bytes between segments, or zeros before the end, as webcams write them."""
    if not (spare := re.search(r"(\d+) extraneous bytes before marker 0x(\w\w)", warning)):
        return False
    end = picture.header.end - 2
    if spare[2] == "d9":
        return not any(picture.data[end - int(spare[1]) : end])
    return spare[2] not in ("c4", "da") and not "d0" <= spare[2] <= "d7"


@contextlib.contextmanager
def opened(path: str, data: bytes, settings: ImageSettings) -> Iterator[Image.Image]:
    """Opens the image in Pillow, not yet decoded. What fails in the block is a reject, except a lack of memory."""
    try:
        with contextlib.ExitStack() as stack:
            stack.enter_context(ignoring_warnings())
            stack.enter_context(room_for_file(path, len(data)))
            if is_jpeg_or_png(data):
                image = stack.enter_context(open_image(data))
            else:
                Image.init()
                stack.enter_context(allowing_pixels(settings.max_megapixels * 1_000_000))
                formats = [name for name in _OTHER_FORMATS if name in Image.OPEN]
                with _decoding(path, webp_size(data) or (0, 0), settings):
                    image = stack.enter_context(Image.open(io.BytesIO(data), formats=formats))
            if image.format == "JPEG":  # Libjpeg cannot pause inside an arithmetic-coded file.
                image.decodermaxblock = len(data)
            with _decoding(path, image.size, settings):
                yield image
    except UnidentifiedImageError:
        raise Rejected(Finding(Code.NOT_AN_IMAGE, path, _what_it_is(data))) from None
    except Image.DecompressionBombError:
        raise _too_many_pixels(path, "is", settings) from None
    except (Rejected, ShardsmithError):
        raise
    except Exception as error:  # Pillow's decoders raise all kinds on damaged input.
        raise _damaged(path, error) from None


@contextlib.contextmanager
def _decoding(path: str, size: Size, settings: ImageSettings) -> Iterator[None]:
    """Checks the size for a block that decodes, and tells a lack of memory from damage, which decoders do not."""
    _require_few_pixels(path, size, settings)
    with room_for_pixels(path, size):
        try:
            yield
        except (OSError, RuntimeError):
            require_memory(size[0] * size[1] * _DECODER_BYTES_A_PIXEL)
            raise


def _require_few_pixels(path: str, size: Size, settings: ImageSettings) -> None:
    if size[0] * size[1] > settings.max_megapixels * 1_000_000:
        raise _too_many_pixels(path, "is {}x{}, which is".format(*size), settings)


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


def _too_many_pixels(path: str, opening: str, settings: ImageSettings) -> Rejected:
    seen = f"{opening} over {settings.max_megapixels} megapixels (--max-megapixels raises the limit)"
    return Rejected(Finding(Code.IMAGE_TOO_LARGE, path, seen))
