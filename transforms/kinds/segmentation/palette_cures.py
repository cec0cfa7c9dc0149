"""Finds the flag, if there is one, that would give a class to the pixels that a palette lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transforms.config.settings import MaskSettings
from transforms.kinds.segmentation.palettes import Palette

# Only two, so that the masks of a dataset agree on one. Further off, a colour may as well be another class's.
_ROUNDING, _NOISE = 2, 8
_COLOURS_TRIED = 1024


def cure_off_palette(
    colours: NDArray[Any], pixels: NDArray[Any], by_colour: bool, least: float, palette: Palette, settings: MaskSettings
) -> str:
    """What to do so that `least` of these pixels pass. Unless `by_colour`, the colours are greys that stand for ids."""
    tolerance = _tolerance_for(colours, pixels, palette, least) if by_colour else None
    if tolerance == _ROUNDING:
        return f"Pass --color-tolerance {tolerance}: the colours only just miss the palette."
    if tolerance:
        return f"If that is noise, pass --color-tolerance {tolerance}. If they are classes, a --palette that has them."
    if not by_colour and settings.ignore_value is None and pixels.max() >= least:
        void = colours[pixels.argmax()] & 0xFF
        return f"If {void} is void, pass --ignore-value {void}. If it is a class, pass a --palette that has it."
    return "If they are classes, pass a --palette that has them."


def _tolerance_for(colours: NDArray[Any], pixels: NDArray[Any], palette: Palette, least: float) -> int | None:
    """A --color-tolerance under which at least so many of these pixels are clearly nearest to one class."""
    commonest = np.argsort(-pixels, kind="stable")[:_COLOURS_TRIED]
    channels = (colours[commonest, None] >> (0, 8, 16) & 0xFF).astype(np.int16)
    distances = np.abs(channels[:, None] - np.array(list(palette.ids), np.int16)).max(axis=2)
    ids = np.array(list(palette.ids.values()))
    is_other_class = ids != ids[distances.argmin(axis=1), None]
    to_nearest, to_other = distances.min(axis=1), np.where(is_other_class, distances, 256).min(axis=1)
    for tolerance in (_ROUNDING, _NOISE):
        if pixels[commonest][(to_nearest <= tolerance) & (to_other > 2 * to_nearest)].sum() >= least:
            return tolerance
    return None
