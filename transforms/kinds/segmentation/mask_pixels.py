"""Turns a mask's pixels into class ids. Masks are long runs of one value, so each run is looked up once."""

import re
import struct
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shardsmith.images.png import PNG_SIGNATURE
from shardsmith.labels.schemas import IGNORE
from transforms.config.settings import MaskSettings
from transforms.images.checking import Window
from transforms.kinds.segmentation.mask_evidence import Decisions, Trait
from transforms.kinds.segmentation.palette_cures import cure_off_palette
from transforms.kinds.segmentation.palettes import Palette
from transforms.model.findings import Code, Finding, Rejected

GREY = 0x010101
UNKNOWN = -1

_MOST_OFF_PALETTE = 0.02
_MOST_STRAY_IDS = 2
_MOST_SHADES = 8
# How far compression moves black and white, the grey that any soft edge reaches, and a number of pixels.
_NOISE, _LOWEST_EDGE, _MOST_SPECKS = 16, 64, 16
_COLOURS_AT_ONCE, _PIXELS_AT_ONCE = 4096, 1 << 23

_SAVE_AS_IDS = "Left out. Save the mask as an 8-bit PNG of class ids."

_Array = NDArray[Any]


class ClassMask(NamedTuple):
    """A mask as a class id for each pixel, with what was learnt in reading it."""

    ids: NDArray[np.uint8]
    # Pixels by id.
    counts: _Array
    traits: set[Trait]
    # Its values were ids already, and one is 255.
    has_255: bool
    # Of a palette PNG whose indexes were taken as ids: "index colour" for each one in use.
    index_colours: list[str]
    # A tile after its image's first. What was learnt of the file is counted once.
    is_repeat: bool = False
    # By id, for a mask that was drawn from shapes.
    names: dict[int, str] = {}  # noqa: RUF012


def class_mask(
    image: Image.Image,
    path: str,
    palette: Palette | None,
    decisions: Decisions,
    settings: MaskSettings,
    findings: list[Finding],
    traits: set[Trait],
) -> ClassMask:
    """Turns a mask's pixels into class ids, and adds to `traits`. Raises `Rejected` if its colours cannot be told."""
    flat, colours_by_value = _values(image, path)
    values, run_values, lengths = runs_of(flat)
    pixels = np.bincount(run_values, lengths).astype(np.int64)
    colours = (values if colours_by_value is None else colours_by_value[values]).astype(np.int64) & 0xFFFFFF
    is_grey = bool((colours == (colours & 0xFF) * GREY).all())

    index_colours, by_colour = [], palette is not None
    if palette and is_grey and palette.has_label_ids:
        by_colour = _are_label_ids(set((colours & 0xFF).tolist()), path, palette, decisions, traits)
    elif palette and is_grey and (palette.is_grey or _holds_numbers(image, colours_by_value)):
        if image.mode == "1" or image.format == "JPEG":
            by_colour = palette.is_grey or palette.has_white_class
        else:
            greys = dict(zip((colours & 0xFF).tolist(), pixels.tolist(), strict=True))
            by_colour = _greys_are_colours(greys, palette, decisions, settings, traits)
        # Only a grey file can mean 255 as ignore where the same values are colours too.
        if not _holds_numbers(image, colours_by_value) and Trait.TOOK_GREYS_ARE_COLOURS in traits:
            by_colour = True
            traits.remove(Trait.TOOK_GREYS_ARE_COLOURS)
    if palette and by_colour:
        ids = _look_up(colours, pixels, palette, settings.color_tolerance, path, findings)
    elif image.format == "JPEG":
        seen = "is a JPEG, whose compression changes class ids"
        raise Rejected(Finding(Code.UNUSABLE_MASK, path, seen, cure=_SAVE_AS_IDS if palette else ""))
    elif image.mode == "1" or (image.mode == "P" and (palette is None or _holds_numbers(image, colours_by_value))):
        ids = (values > 0 if image.mode == "1" else values).astype(np.int64)
        index_colours = [f"{index} {_as_rgb(colour)}" for index, colour in zip(ids, colours, strict=True)]
    elif is_grey:
        ids = colours & 0xFF
    else:
        raise Rejected(Finding(Code.UNUSABLE_MASK, path, "has colours, and no palette says what they mean"))
    present = set() if by_colour else set(ids.tolist())
    # A palette PNG may show a few ids as any greys.
    may_be_soft = is_grey and (image.mode != "P" or IGNORE in present or len(present) > _MOST_SHADES)
    if present and present <= {0, IGNORE}:
        traits.add(Trait.ONLY_0_AND_255)
    elif present and present <= {0, 1}:
        traits.add(Trait.ONLY_0_AND_1)
    elif present and may_be_soft and _is_soft(colours & 0xFF, pixels, flat.reshape(image.height, -1), values):
        traits.add(Trait.SOFT_0_AND_255)
    if settings.ignore_value is not None:
        ids[ids == settings.ignore_value] = IGNORE
    if palette:
        ids[~np.isin(ids, [*palette.ids.values(), IGNORE])] = UNKNOWN
        _judge_unknown(ids == UNKNOWN, colours, pixels, by_colour, path, palette, settings, findings)
        ids[~np.isin(ids, list(palette.names))] = IGNORE
    del flat  # Of an aerial image, each copy is a hundred megabytes.
    full = np.repeat(ids.astype(np.uint8)[run_values], lengths).reshape(image.height, image.width)
    return ClassMask(
        full, np.bincount(ids, pixels, IGNORE + 1).astype(np.int64), traits, IGNORE in present, index_colours
    )


def runs_of(flat: _Array) -> tuple[_Array, _Array, _Array]:
    """Run-length codes an array: its distinct values, each run's position among those, and each run's length."""
    blocks = ((at, flat[at : at + _PIXELS_AT_ONCE + 1]) for at in range(0, flat.size, _PIXELS_AT_ONCE))
    starts = np.concatenate([[0], *((block[1:] != block[:-1]).nonzero()[0] + (at + 1) for at, block in blocks)])
    values, run_values = np.unique(flat[starts], return_inverse=True)
    return values, run_values, np.diff(starts, append=flat.size)


def _greys_are_colours(
    pixels: dict[int, int], palette: Palette, decisions: Decisions, settings: MaskSettings, traits: set[Trait]
) -> bool:
    """Whether a grey mask, given as its pixels by value, shows the palette's greys and not its ids."""
    shades = {red: number for (red, green, blue), number in palette.ids.items() if red == green == blue}
    numbers = set(palette.ids.values())
    void = {IGNORE, settings.ignore_value}
    as_ids = sum(count for grey, count in pixels.items() if grey in numbers and grey not in {*shades, *void})
    as_shades = sum(count for grey, count in pixels.items() if grey in shades and grey not in numbers | void)
    strays = [count for grey, count in pixels.items() if grey not in {*numbers, *shades, *void}]
    few = _MOST_OFF_PALETTE * sum(pixels.values())
    if palette.is_grey:
        # Noise near black has small values too.
        are_ids = not (strays or as_shades) and (
            IGNORE not in pixels or (as_ids > few and not settings.color_tolerance)
        )
    else:
        are_ids = as_ids > sum(strays) and len(strays) <= _MOST_STRAY_IDS
    if as_ids and are_ids:
        traits.add(Trait.GREY_IDS_AND_255 if IGNORE in pixels else Trait.GREY_IDS)
        return False
    if as_shades > as_ids + sum(strays):
        traits.add(Trait.GREY_COLOURS)
        return True
    if IGNORE in pixels and IGNORE not in shades:
        return palette.is_grey
    if any(shades.get(grey) != grey for grey in pixels):
        traits.add(Trait.TOOK_GREYS_ARE_COLOURS)
        return decisions.greys_are_colours
    return palette.is_grey or palette.has_white_class


def _are_label_ids(greys: set[int], path: str, palette: Palette, decisions: Decisions, traits: set[Trait]) -> bool:
    """Whether a grey mask holds Cityscapes' label ids, and not the training ids that the records have."""
    if named := re.search(r"label_?(train)?_?ids?(?![a-z])", path.rpartition("/")[2], re.IGNORECASE):
        return not named[1]
    if greys - palette.names.keys() - {IGNORE}:
        traits.add(Trait.GREY_COLOURS)
        return True
    traits.add(Trait.GREY_IDS_AND_255 if IGNORE in greys else Trait.TOOK_GREYS_ARE_COLOURS)
    return IGNORE not in greys and decisions.greys_are_colours


def _is_soft(greys: _Array, pixels: _Array, rows: _Array, values: _Array) -> bool:
    """Whether a mask is black and white, and its other greys are only edges or noise. A class fills an area."""
    is_between = (greys > 0) & (greys < IGNORE)
    white, between = int(pixels[greys == IGNORE].sum()), int(pixels[is_between].sum())
    if not white or not between or 2 * pixels[(greys < _NOISE) | (greys > IGNORE - _NOISE)].sum() < pixels.sum():
        return False
    # Ids start at 1, so low greys alone are classes, unless they are a few specks.
    if greys[is_between].max() < _LOWEST_EDGE and (between > _MOST_SPECKS or between > _MOST_OFF_PALETTE * white):
        return False
    if greys[is_between].max() > IGNORE - _NOISE and between < white // 4:  # Compression leaves flat blocks too.
        return True
    middle = rows[1:-1, 1:-1]
    is_inner = (middle == rows[:-2, 1:-1]) & (middle == rows[2:, 1:-1])
    is_inner &= (middle == rows[1:-1, :-2]) & (middle == rows[1:-1, 2:])
    return bool(2 * np.isin(middle[is_inner], values[is_between]).sum() < between)


def resized(mask: ClassMask, size: tuple[int, int]) -> ClassMask:
    """The mask at another size. It takes the nearest neighbour, as the mean of two ids is a third class."""
    image = Image.fromarray(mask.ids).resize(size, Image.Resampling.NEAREST)
    return mask._replace(ids=np.asarray(image), counts=np.array(image.histogram()))


def with_ids(mask: ClassMask, new_ids: Mapping[int, int]) -> ClassMask:
    """The mask with some of its ids replaced."""
    if all(old == new for old, new in new_ids.items()):
        return mask
    table = np.arange(IGNORE + 1, dtype=np.uint8)
    table[list(new_ids)] = list(new_ids.values())
    return mask._replace(ids=table[mask.ids], counts=np.bincount(table, mask.counts, IGNORE + 1).astype(np.int64))


def cropped(mask: ClassMask, window: Window) -> ClassMask:
    left, top, right, bottom = window
    ids = mask.ids[top:bottom, left:right].copy()
    return mask._replace(ids=ids, counts=np.array(Image.fromarray(ids).histogram()))


def encode_png(ids: NDArray[np.uint8]) -> bytes:
    """The ids as an 8-bit grey PNG.

    Pillow tries five filters on each row and takes over twice as long. For masks, the Up filter is best.
    """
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
            raise Rejected(
                Finding(Code.UNUSABLE_MASK, path, "has values that are no ids from 0 to 255", cure=_SAVE_AS_IDS)
            )
        return values.astype(np.uint8), np.arange(256) * GREY
    if image.mode in ("1", "L", "LA"):
        return np.asarray(image.convert("L")).ravel(), np.arange(256) * GREY
    image = image if image.mode == "RGB" else image.convert("RGB")
    if image.width * image.height > _PIXELS_AT_ONCE and (counted := image.getcolors(1 << 16)):
        return _numbered_colours(image, np.sort(np.array([colour for _, colour in counted]) @ (1, 1 << 8, 1 << 16)))
    return np.frombuffer(image.tobytes("raw", "RGBX"), "<u4"), None


def _numbered_colours(image: Image.Image, colours: _Array) -> tuple[_Array, _Array]:
    """`_values` of a large colour mask, a band at a time. All its colours at once take eight times the memory."""
    numbers = np.empty(image.width * image.height, np.min_scalar_type(len(colours) - 1))
    rows = max(1, _PIXELS_AT_ONCE // 4 // image.width)
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        values, run_values, lengths = runs_of(np.frombuffer(band.tobytes("raw", "RGBX"), "<u4"))
        of_runs = colours.searchsorted(values & 0xFFFFFF).astype(numbers.dtype)[run_values]
        numbers[top * image.width : (top + rows) * image.width] = np.repeat(of_runs, lengths)
    return numbers, colours


def _holds_numbers(image: Image.Image, colours_by_value: _Array | None) -> bool:
    """Whether the file stores numbers, not colours: it is grey, or its palette shows each index as that grey."""
    if image.mode != "P":
        return image.mode.startswith(("1", "L", "I", "F")) and image.mode != "LAB"
    listed = len(image.getpalette() or ()) // 3
    return (
        colours_by_value is not None and listed > 1 and bool((colours_by_value == np.arange(256) * GREY)[:listed].all())
    )


def nearest_ids(colours: _Array, palette: Palette, tolerance: int) -> tuple[_Array, _Array]:
    """Each colour's id, or `UNKNOWN`, and whether it took the tolerance to find one."""
    known, known_ids = np.array(list(palette.ids), np.int16), np.array(list(palette.ids.values()))
    channels = (colours[:, None] >> (0, 8, 16) & 0xFF).astype(np.int16)
    ids, is_near = np.empty(len(colours), np.int64), np.empty(len(colours), bool)
    for start in range(0, len(colours), _COLOURS_AT_ONCE):  # A photograph given as a mask has very many.
        part = slice(start, start + _COLOURS_AT_ONCE)
        distances = np.abs(channels[part, None] - known).max(axis=2)
        distance = distances.min(axis=1)
        ids[part] = np.where(distance <= tolerance, known_ids[distances.argmin(axis=1)], UNKNOWN)
        is_near[part] = (distance > 0) & (distance <= tolerance)
    return ids, is_near


def _look_up(
    colours: _Array, pixels: _Array, palette: Palette, tolerance: int, path: str, findings: list[Finding]
) -> _Array:
    ids, is_near = nearest_ids(colours, palette, tolerance)
    if near := int(pixels[is_near].sum()):
        findings.append(Finding(Code.NEAR_COLOURS, path, f"{near:,} of its pixels are close to a palette colour"))
    return ids


def _judge_unknown(
    is_unknown: _Array,
    colours: _Array,
    pixels: _Array,
    by_colour: bool,
    path: str,
    palette: Palette,
    settings: MaskSettings,
    findings: list[Finding],
) -> None:
    """Reports the pixels that the palette lacks: a few are a repair, and more raise `Rejected`."""
    if not is_unknown.any():
        return
    counts, total = pixels[is_unknown], int(pixels[is_unknown].sum())
    commonest = np.argsort(-counts, kind="stable")[:6]
    spell = _as_rgb if by_colour else lambda colour: f"id {colour & 0xFF}"
    listed = ", ".join(f"{spell(colours[is_unknown][at])} in {counts[at]:,}" for at in commonest)
    seen = f"{total:,} of its pixels ({total / pixels.sum():.2%}) are not in the palette {palette.title}: {listed}"
    excess = total - _MOST_OFF_PALETTE * pixels.sum()
    # A flag helps if it lets the mask pass, or mends most of a few strays.
    least = excess if excess > 0 else total / 2
    cure = cure_off_palette(colours[is_unknown], counts, by_colour, least, palette, settings)
    if excess > 0:
        raise Rejected(Finding(Code.OFF_PALETTE, path, seen, cure=f"Left out. {cure}"))
    findings.append(Finding(Code.STRAY_PIXELS, path, seen, cure=f"They became 255, which training ignores. {cure}"))


def _as_rgb(colour: int) -> str:
    return f"({colour & 0xFF}, {colour >> 8 & 0xFF}, {colour >> 16})"
