"""What single masks show of how their source stores labels, and the reading of ambiguous masks that follows."""

import enum
from collections.abc import Collection
from typing import NamedTuple

from transforms.config.settings import MaskSettings
from transforms.kinds.segmentation.palettes import Palette


class Trait(enum.StrEnum):
    """Something that one mask shows of how labels are stored. The manifest counts the masks with each."""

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


def decide(traits: Collection[str], palette: Palette | None, settings: MaskSettings) -> Decisions:
    """How to read the ambiguous masks of a source whose masks have these traits."""
    is_read = Trait.PAINTED_AND_CLEAR not in traits
    has_shapes = Trait.SHAPE_IN_ALPHA in traits
    has_clear_background = has_shapes or Trait.CLASSES_ON_CLEAR in traits
    if palette is None:
        are_colours = False
    elif palette.has_label_ids:
        are_colours = Trait.GREY_IDS_AND_255 not in traits
    elif palette.is_grey:
        are_colours = settings.ignore_value != 255 or Trait.GREY_IDS_AND_255 not in traits
    else:
        are_ids = Trait.GREY_IDS in traits or Trait.GREY_IDS_AND_255 in traits or settings.ignore_value == 255
        are_colours = not are_ids and (palette.has_white_class or Trait.GREY_COLOURS in traits)
    return Decisions(
        alpha_is_read=is_read,
        clear_is_empty=is_read and (has_clear_background or Trait.HIDDEN_COLOURS not in traits),
        opaque_is_object=is_read and has_shapes,
        greys_are_colours=are_colours,
    )
