"""Reads the transparency of a mask. Where it holds the labels, it is turned into colours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shardsmith.labels.schemas import IGNORE
from transforms.config.settings import MaskSettings
from transforms.kinds.segmentation.mask_evidence import Decisions, Trait
from transforms.kinds.segmentation.mask_pixels import GREY, UNKNOWN, nearest_ids, runs_of
from transforms.kinds.segmentation.palettes import BLACK, WHITE, Palette
from transforms.model.findings import Code, Finding, Rejected

# What a pixel's colour says.
_BACKGROUND, _CLASS, _VOID, _UNKNOWN_COLOUR = range(4)

_Array = NDArray[Any]


def without_alpha(
    image: Image.Image,
    path: str,
    palette: Palette | None,
    decisions: Decisions,
    settings: MaskSettings,
    findings: list[Finding],
    traits: set[Trait],
) -> Image.Image:
    """The mask with its labels in its colours alone. That is the same image where its alpha adds nothing."""
    if image.mode not in ("RGBA", "LA", "P", "PA") or not image.has_transparency_data:
        return image
    rgba = np.asarray(image.convert("RGBA"))
    alpha = rgba[..., 3]
    top = int(alpha.max())
    meanings, colours = _colour_meanings(image, rgba, palette, settings)
    # Where there is one colour, a soft edge can only be cut in the middle.
    clear, solid = alpha <= (top // 2 if colours == 1 else 0), alpha > top // 2
    shown, hidden = _present(meanings[solid]), _present(meanings[clear])
    background = palette.background if palette else BLACK
    # Under a palette of black and white, any other colour can only be a pen's, or a cut-out's.
    is_ink = _is_binary(palette) and 2 * np.count_nonzero(meanings[solid] == _UNKNOWN_COLOUR) > np.count_nonzero(solid)
    shows_no_class = is_ink or _present(meanings[~clear]) == {_BACKGROUND}

    def follows(trait: Trait, decision: bool) -> bool:
        traits.add(trait)
        return decision

    def on_background() -> Image.Image:
        findings.append(Finding(Code.ALPHA_MASK, path, "has colours under its clear pixels, which are background"))
        # A grey file stays one, as it may hold ids.
        is_grey = image.mode == "LA" and not (palette and palette.is_grey)
        cleared = image.convert("L" if is_grey else "RGB")
        cleared.paste(0 if is_grey else background or BLACK, mask=Image.fromarray(clear))
        return cleared

    def from_alpha() -> Image.Image:
        findings.append(Finding(Code.ALPHA_MASK, path, "has its shape in its alpha channel"))
        if (
            palette is None
            or len(palette.names) != 2
            or background is None
            or palette.ids[background] not in palette.names
        ):
            return Image.fromarray(alpha)
        ink = next(
            colour for colour, at in palette.ids.items() if at in palette.names and at != palette.ids[background]
        )
        return Image.fromarray(np.where(solid[..., None], np.array(ink, np.uint8), np.array(background, np.uint8)))

    if image.mode == "P" and palette is None:
        return from_alpha() if _hides_in_indexes(image, path, clear, alpha, colours, traits) else image
    if clear.all():
        if colours > 1:
            traits.add(Trait.HIDDEN_COLOURS)
        is_plain = hidden == {_BACKGROUND} or background is None or (palette is not None and hidden == {_VOID})
        return (
            on_background() if not is_plain and follows(Trait.TOOK_CLEAR_IS_EMPTY, decisions.clear_is_empty) else image
        )
    if not clear.any():
        if {_BACKGROUND, _CLASS} <= shown:
            traits.add(Trait.PAINTED_AND_OPAQUE)
        is_object = shows_no_class and follows(Trait.TOOK_OPAQUE_IS_OBJECT, decisions.opaque_is_object)
        return from_alpha() if is_object else image
    if shows_no_class:
        if hidden == {_VOID}:
            return image
        traits.add(Trait.SHAPE_IN_ALPHA)
        if not follows(Trait.TOOK_ALPHA_IS_READ, decisions.alpha_is_read):
            return image
        if hidden == {_CLASS} and not is_ink:
            raise _inverted(path)
        return from_alpha()
    if _BACKGROUND in shown or (background is None and colours > 1):
        if _BACKGROUND in shown or _CLASS in hidden:
            traits.add(Trait.PAINTED_AND_CLEAR)
        return image
    traits.add(Trait.CLASSES_ON_CLEAR)
    is_plain = hidden == {_BACKGROUND} or (hidden == {_VOID} and colours > 1)
    if is_plain or not follows(Trait.TOOK_ALPHA_IS_READ, decisions.alpha_is_read):
        return image
    if background is None:
        seen = "has its shape in its alpha channel, and the palette has no class called background for the rest"
        raise Rejected(Finding(Code.UNUSABLE_MASK, path, seen, cure="Left out. Pass a --palette that has one."))
    return on_background()


def _colour_meanings(
    image: Image.Image, rgba: _Array, palette: Palette | None, settings: MaskSettings
) -> tuple[_Array, int]:
    """What each pixel's colour says, and how many colours there are."""
    values, run_colours, lengths = runs_of(np.ascontiguousarray(rgba).view("<u4").ravel() & 0xFFFFFF)
    colours = values.astype(np.int64)
    greys = np.where(colours == (colours & 0xFF) * GREY, colours & 0xFF, UNKNOWN)
    if palette is None or (image.mode == "LA" and not palette.is_grey):
        ids, background, classes = greys, 0, list(range(IGNORE + bool(palette and palette.has_white_class)))
    else:
        ids, _ = nearest_ids(colours, palette, settings.color_tolerance)
        background, classes = palette.ids.get(palette.background or (-1, -1, -1), IGNORE + 1), list(palette.names)
    is_class = np.isin(ids, classes) & (ids != settings.ignore_value)
    meanings = np.select(
        [ids == background, is_class, ids != UNKNOWN], [_BACKGROUND, _CLASS, _VOID], _UNKNOWN_COLOUR
    ).astype(np.uint8)
    return np.repeat(meanings[run_colours], lengths).reshape(rgba.shape[:2]), len(colours)


def _present(meanings: _Array) -> set[int]:
    return {meaning for meaning in (_BACKGROUND, _CLASS, _VOID, _UNKNOWN_COLOUR) if (meanings == meaning).any()}


def _is_binary(palette: Palette | None) -> bool:
    return palette is not None and palette.ids.keys() == {BLACK, WHITE}


def _hides_in_indexes(
    image: Image.Image, path: str, clear: _Array, alpha: _Array, colours: int, traits: set[Trait]
) -> bool:
    """Whether the indexes of a palette PNG only number its levels of alpha. Others are ids, clear or not."""
    indexes = np.asarray(image)
    used = set(np.bincount(indexes.ravel()).nonzero()[0].tolist())
    is_inverted = used == {0, 1} and np.array_equal(clear, indexes == 1)
    if colours == 1 and (is_inverted or len(used) == np.count_nonzero(np.bincount(alpha.ravel())) > 2):
        traits.add(Trait.SHAPE_IN_ALPHA)
        return True
    if is_inverted:
        seen = (
            "has a clear index 1, which is class 1 by its number and background by its alpha. "
            "Pass --palette binary or a palette file, or save it without transparency"
        )
        raise Rejected(Finding(Code.AMBIGUOUS_LABELS, path, seen))
    return False


def _inverted(path: str) -> Rejected:
    """The reject for a mask whose alpha and colours disagree on which part is the object."""
    seen = (
        "has its object in the opaque part by its alpha, and in the clear part by its colours. For the first, pass "
        "--palette with a file that calls the clear part's colour background. For the second, save it without alpha"
    )
    return Rejected(Finding(Code.AMBIGUOUS_LABELS, path, seen))
