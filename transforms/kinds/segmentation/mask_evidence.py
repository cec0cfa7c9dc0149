"""What one mask shows about all masks of its source, and what is decided from that."""

import enum
from collections.abc import Collection
from typing import NamedTuple

from transforms.config.settings import MaskSettings
from transforms.kinds.segmentation.palettes import Palette


class Sign(enum.StrEnum):
    """What a mask was seen to be. The manifest counts the masks with each."""

    # Only its transparency shows a shape.
    SHAPE_IN_ALPHA = enum.auto()
    CLASSES_ON_CLEAR = enum.auto()
    # It has an opaque background and classes, so its clear parts are something else.
    PAINTED_AND_CLEAR = enum.auto()
    PAINTED_AND_OPAQUE = enum.auto()
    # It is clear throughout, and its colours vary.
    HIDDEN_COLOURS = enum.auto()
    # Its greys are ids of the palette and none of its colours, or the reverse.
    GREY_IDS = enum.auto()
    GREY_IDS_AND_255 = enum.auto()
    GREY_COLOURS = enum.auto()
    ONLY_0_AND_1 = enum.auto()
    ONLY_0_AND_255 = enum.auto()
    # 0 and 255, with a rim or noise between them.
    SOFT_0_AND_255 = enum.auto()
    # Its reading followed the decision of that name.
    TOOK_ALPHA_IS_READ = enum.auto()
    TOOK_CLEAR_IS_EMPTY = enum.auto()
    TOOK_OPAQUE_IS_OBJECT = enum.auto()
    TOOK_GREYS_ARE_COLOURS = enum.auto()


class Decisions(NamedTuple):
    """How to read a mask that does not tell by itself."""

    alpha_is_read: bool = True
    # For a mask that is clear throughout, and for one that is opaque throughout and shows no class.
    clear_is_empty: bool = True
    opaque_is_object: bool = False
    # For a grey mask whose values are both ids and colours of the palette, as 0 and 255 may be.
    greys_are_colours: bool = False


def decide(signs: Collection[str], palette: Palette | None, settings: MaskSettings) -> Decisions:
    is_read = Sign.PAINTED_AND_CLEAR not in signs
    has_shapes = Sign.SHAPE_IN_ALPHA in signs
    has_clear_ground = has_shapes or Sign.CLASSES_ON_CLEAR in signs
    if palette is None:
        are_colours = False
    elif palette.is_grey:
        are_colours = settings.ignore_value != 255 or Sign.GREY_IDS_AND_255 not in signs
    else:
        are_ids = Sign.GREY_IDS in signs or Sign.GREY_IDS_AND_255 in signs or settings.ignore_value == 255
        are_colours = not are_ids and (palette.has_white_class or Sign.GREY_COLOURS in signs)
    return Decisions(
        alpha_is_read=is_read,
        clear_is_empty=is_read and (has_clear_ground or Sign.HIDDEN_COLOURS not in signs),
        opaque_is_object=is_read and has_shapes,
        greys_are_colours=are_colours,
    )
