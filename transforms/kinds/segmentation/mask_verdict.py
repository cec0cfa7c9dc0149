"""Judges, once all masks are read, whether their values have one meaning."""

from collections import Counter
from collections.abc import Iterator

from shardsmith.labels.schemas import IGNORE
from shardsmith.statistics import Statistics
from shardsmith.text import counted
from transforms.config.settings import MaskSettings
from transforms.kinds.segmentation.mask_evidence import Decisions, Trait, decide
from transforms.kinds.segmentation.palettes import Palette
from transforms.model.findings import Code, Finding

_SOFT_CURE = "--palette binary --color-tolerance 127"


def judge_masks(
    total: Statistics, taken: Decisions, palette: Palette | None, settings: MaskSettings
) -> Iterator[Finding]:
    """The findings that only all masks together show. `taken` is how they were read, which a sample decided."""
    masks = +total["masks"]
    if settings.ignore_value != IGNORE and (masks["with_255"] or masks[Trait.SOFT_0_AND_255]):
        yield from _judge_255(total, palette)
    yield from _judge_decisions(masks, taken, decide(masks, palette, settings), settings)
    indexes = Counter(entry.partition(" ")[0] for entry in total["masks_by_index_colour"])
    if shifting := sorted(entry for entry in total["masks_by_index_colour"] if indexes[entry.partition(" ")[0]] > 1):
        yield Finding(
            Code.SHIFTING_PALETTE, "", f"The masks give one index different colours: {' and '.join(shifting[:2])}"
        )


def _judge_255(total: Statistics, palette: Palette | None) -> Iterator[Finding]:
    """Fails the run where 255, which was read as ignore, is more likely an object."""
    masks = total["masks"]
    hard, soft, ones = masks[Trait.ONLY_0_AND_255], masks[Trait.SOFT_0_AND_255], masks[Trait.ONLY_0_AND_1]
    others = masks["all"] - hard - soft - ones
    levels = sorted([*map(int, filter(str.isdecimal, total["pixels_by_class"])), IGNORE])
    subject = "The masks' alpha channels" if masks[Trait.SHAPE_IN_ALPHA] else "The masks"
    if hard == masks["all"]:
        yield Finding(Code.BINARY_MASKS, "", f"{subject} have no values but 0 and 255")
    elif soft > others:
        seen = f"{subject} are 0 and 255, with soft edges or noise in {soft:,} of them. {_SOFT_CURE} rounds those"
        yield Finding(Code.BINARY_MASKS, "", seen)
    elif not others:
        seen = f"{subject} have only 0 and 1 in {counted(ones, 'file')}, and only 0 and 255 in {masks['with_255']:,}"
        yield Finding(Code.BINARY_MASKS, "", seen)
    elif palette is None and _are_shades(levels):
        seen = (
            f"The masks' values {', '.join(map(str, levels))} are shades with a white class, or ids with 255 "
            "as ignore. Pass --palette with a file of r g b name lines for the first, or --ignore-value 255"
        )
        yield Finding(Code.AMBIGUOUS_LABELS, "", seen)


def _are_shades(levels: list[int]) -> bool:
    """Whether a few ids were spread evenly from black to white, to be seen."""
    step = IGNORE / max(len(levels) - 1, 1)
    return 2 < len(levels) <= 32 and all(abs(level - at * step) <= 1 for at, level in enumerate(levels))


def _judge_decisions(
    masks: Counter[str], taken: Decisions, final: Decisions, settings: MaskSettings
) -> Iterator[Finding]:
    """Fails the run where some mask was read in a way that all masks together contradict."""
    mistaken = {
        name for name in taken._fields if masks[f"took_{name}"] and getattr(taken, name) != getattr(final, name)
    }
    shapes, painted = masks[Trait.SHAPE_IN_ALPHA], masks[Trait.PAINTED_AND_OPAQUE]
    if mistaken - {"greys_are_colours"} or (shapes and painted and final.alpha_is_read):
        seen = (
            "Alpha is the object in some masks, or means nothing, as in others. Save those whose alpha means nothing "
            "without it, or the alpha channels of the rest as grey masks"
        )
        yield Finding(Code.AMBIGUOUS_LABELS, "", seen)
    is_mixed = (masks[Trait.GREY_COLOURS] or final.greys_are_colours) and masks[Trait.GREY_IDS_AND_255]
    if "greys_are_colours" in mistaken or (
        is_mixed and masks[Trait.TOOK_GREYS_ARE_COLOURS] and settings.ignore_value != IGNORE
    ):
        seen = (
            f"The greys of {counted(masks[Trait.TOOK_GREYS_ARE_COLOURS], 'mask')} are ids with 255 as ignore, or the "
            "palette's colours. Pass --ignore-value 255 for the first, or save those masks as RGB"
        )
        yield Finding(Code.AMBIGUOUS_LABELS, "", seen)
    if unread := masks[Trait.PAINTED_AND_CLEAR]:
        seen = f"Alpha was not read, as the colours hold the classes in {counted(unread, 'mask')} with clear pixels"
        yield Finding(Code.UNUSED_LABELS, "", seen)
