"""From a mask's pixels to class ids. Masks are long runs of one value, so each run is looked up once."""

import struct
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shardsmith.images.png import PNG_SIGNATURE
from shardsmith.schemas import IGNORE
from transforms.findings import Code, Finding, Rejected
from transforms.kinds.palettes import Palette
from transforms.options import Options

_MOST_OFF_PALETTE = 0.02
_GREY = 0x010101
_UNKNOWN = -1
_COLOURS_AT_ONCE = 4096

_Array = NDArray[Any]


class ClassMask(NamedTuple):
    ids: NDArray[np.uint8]
    # Pixels by id.
    counts: _Array
    # Its values were ids already, and are all 0 or 255.
    may_be_binary: bool
    # Of a palette PNG whose indexes were taken as ids: "index colour" for each one in use.
    index_colours: list[str]


def class_mask(
    image: Image.Image, path: str, palette: Palette | None, options: Options, findings: list[Finding]
) -> ClassMask:
    """Raises `Rejected`."""
    flat, colours_by_value = _values(image, path)
    starts = np.concatenate(([0], (flat[1:] != flat[:-1]).nonzero()[0] + 1))
    lengths = np.diff(starts, append=flat.size)
    values, run_values = np.unique(flat[starts], return_inverse=True)
    pixels = np.bincount(run_values, lengths).astype(np.int64)
    colours = (values if colours_by_value is None else colours_by_value[values]).astype(np.int64) & 0xFFFFFF
    is_grey = bool((colours == (colours & 0xFF) * _GREY).all())

    index_colours, by_colour = [], False
    if palette and (palette.is_grey or not (_holds_numbers(image, colours_by_value) and is_grey)):
        ids, by_colour = _look_up(colours, pixels, palette, options.color_tolerance, path, findings), True
    elif image.format == "JPEG":
        raise Rejected(Finding(Code.UNUSABLE_MASK, path, "is a JPEG, whose compression changes class ids"))
    elif image.mode in ("P", "1"):
        ids = (values > 0 if image.mode == "1" else values).astype(np.int64)
        index_colours = [f"{index} {_spelt(colour)}" for index, colour in zip(ids, colours, strict=True)]
    elif is_grey:
        ids = colours & 0xFF
    else:
        raise Rejected(Finding(Code.UNUSABLE_MASK, path, "has colours, and no palette says what they mean"))
    may_be_binary = not by_colour and set(ids.tolist()) <= {0, IGNORE}
    if options.ignore_value is not None:
        ids[ids == options.ignore_value] = IGNORE
    if palette:
        ids[~np.isin(ids, [*palette.ids.values(), IGNORE])] = _UNKNOWN
        _judge_unknown(ids == _UNKNOWN, colours, pixels, by_colour, path, palette, findings)
        ids[~np.isin(ids, list(palette.names))] = IGNORE
    full = np.repeat(ids.astype(np.uint8)[run_values], lengths).reshape(image.height, image.width)
    return ClassMask(full, np.bincount(ids, pixels, IGNORE + 1).astype(np.int64), may_be_binary, index_colours)


def resized(mask: ClassMask, size: tuple[int, int]) -> ClassMask:
    """By nearest neighbour: the mean of two ids is a third class."""
    image = Image.fromarray(mask.ids).resize(size, Image.Resampling.NEAREST)
    return mask._replace(ids=np.asarray(image), counts=np.array(image.histogram()))


def encode_png(ids: NDArray[np.uint8]) -> bytes:
    """8-bit grey. Pillow tries five filters on each row and takes over twice as long; for masks, Up is best."""
    height, width = ids.shape
    rows = np.full((height, width + 1), 2, np.uint8)
    rows[0, 1:] = ids[0]
    np.subtract(ids[1:], ids[:-1], out=rows[1:, 1:])
    deflater = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0),
        b"IDAT" + deflater.compress(rows.data) + deflater.flush(),
        b"IEND",
    )
    return PNG_SIGNATURE + b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)


def _values(image: Image.Image, path: str) -> tuple[_Array, _Array | None]:
    """A number for each pixel, and the colour of each number. None where the number is the colour, as 0xBBGGRR."""
    if image.mode == "P":
        table = np.zeros((256, 3), np.int64)
        listed = np.array(image.getpalette() or ()).reshape(-1, 3)
        table[: len(listed)] = listed
        return np.asarray(image).ravel(), table @ (1, 1 << 8, 1 << 16)
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image).ravel()
        if not np.array_equal(values, values.astype(np.uint8)):
            raise Rejected(Finding(Code.UNUSABLE_MASK, path, "has values that are no ids from 0 to 255"))
        return values.astype(np.uint8), np.arange(256) * _GREY
    if image.mode in ("1", "L", "LA"):
        return np.asarray(image.convert("L")).ravel(), np.arange(256) * _GREY
    return np.frombuffer((image if image.mode == "RGB" else image.convert("RGB")).tobytes("raw", "RGBX"), "<u4"), None


def _holds_numbers(image: Image.Image, colours_by_value: _Array | None) -> bool:
    """A grey file holds ids. So does a palette PNG whose palette only shows each index as that grey."""
    if image.mode != "P":
        return colours_by_value is not None
    listed = len(image.getpalette() or ()) // 3
    return (
        colours_by_value is not None
        and listed > 1
        and bool((colours_by_value == np.arange(256) * _GREY)[:listed].all())
    )


def _look_up(
    colours: _Array, pixels: _Array, palette: Palette, tolerance: int, path: str, findings: list[Finding]
) -> _Array:
    known, known_ids = np.array(list(palette.ids), np.int16), np.array(list(palette.ids.values()))
    channels = (colours[:, None] >> (0, 8, 16) & 0xFF).astype(np.int16)
    ids, near = np.empty(len(colours), np.int64), 0
    for start in range(0, len(colours), _COLOURS_AT_ONCE):  # A photograph given as a mask has very many.
        part = slice(start, start + _COLOURS_AT_ONCE)
        distances = np.abs(channels[part, None] - known).max(axis=2)
        distance = distances.min(axis=1)
        ids[part] = np.where(distance <= tolerance, known_ids[distances.argmin(axis=1)], _UNKNOWN)
        near += int(pixels[part][(distance > 0) & (distance <= tolerance)].sum())
    if near:
        findings.append(Finding(Code.NEAR_COLOURS, path, f"{near:,} of its pixels are close to a palette colour"))
    return ids


def _judge_unknown(
    is_unknown: _Array,
    colours: _Array,
    pixels: _Array,
    by_colour: bool,
    path: str,
    palette: Palette,
    findings: list[Finding],
) -> None:
    if not is_unknown.any():
        return
    counts, total = pixels[is_unknown], int(pixels[is_unknown].sum())
    commonest = np.argsort(-counts, kind="stable")[:6]
    spell = _spelt if by_colour else lambda colour: f"id {colour & 0xFF}"
    listed = ", ".join(f"{spell(colours[is_unknown][at])} in {counts[at]:,}" for at in commonest)
    seen = f"{total:,} of its pixels ({total / pixels.sum():.2%}) are not in the palette {palette.title}: {listed}"
    if total > _MOST_OFF_PALETTE * pixels.sum():
        raise Rejected(Finding(Code.OFF_PALETTE, path, seen))
    findings.append(Finding(Code.STRAY_PIXELS, path, seen))


def _spelt(colour: int) -> str:
    return f"({colour & 0xFF}, {colour >> 8 & 0xFF}, {colour >> 16})"
