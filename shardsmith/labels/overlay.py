"""What a viewer draws on and under an image. A kind describes its label in these terms, and draws nothing itself."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shardsmith.images.decoding import DECODING_FAULTS, open_any_image
from shardsmith.labels.label_map import LabelClass

ClassesById = Mapping[int, LabelClass]
# Width and height.
Size = tuple[int, int]


class Label(NamedTuple):
    """A class, as one record names it."""

    # None where a record has only the text.
    id: int | None
    name: str


class Tag(NamedTuple):
    """A caption in the colour of a class."""

    label: Label
    # The class, and anything that sets this one apart.
    caption: str


class Box(NamedTuple):
    """An upright rectangle with a caption, and the other shapes of its object."""

    label: Label
    caption: str
    # Left, top, right and bottom, as shares of the image's size.
    corners: tuple[float, ...]
    # A PNG, which is not 0 on the object.
    mask: bytes | None = None
    # Each as x and y in shares, and COCO's visibility.
    keypoints: Sequence[tuple[float, float, int]] = ()
    # The corners of its rotated box, which is drawn in place of the upright one.
    rotated: Sequence[tuple[float, float]] = ()

    @property
    def has_inner_shape(self) -> bool:
        """Whether it has a mask or a keypoint, which say more than the box and should stand out from it."""
        return self.mask is not None or any(visibility for _, _, visibility in self.keypoints)


class Mask:
    """A PNG with a class id for each pixel. It stays encoded, as many would be too large to keep."""

    def __init__(self, png: bytes) -> None:
        self._png = png
        counts = [] if (ids := self.ids()) is None else Image.fromarray(ids).histogram()
        self.pixels_by_id = {number: count for number, count in enumerate(counts) if count}

    def ids(self) -> NDArray[np.uint8] | None:
        """The decoded pixels, or None where the bytes are no PNG."""
        return decoded_mask(self._png)


class Overlay(NamedTuple):
    """All that is shown of one record's label."""

    # One for each thing that is marked, such as a box or a character. Legends, counts and `--class` go by these.
    labels: Sequence[Label] = ()
    boxes: Sequence[Box] = ()
    mask: Mask | None = None
    # For the image as a whole, in its corner.
    tags: Sequence[Tag] = ()
    # Written under a line.
    text: str = ""
    # Stands in the caption in place of the image's size.
    remark: str = ""


def label_of(number: int, classes: ClassesById) -> Label:
    return Label(number, classes[number].name if number in classes else str(number))


def tag_of(ids: Sequence[int], texts: Sequence[str], classes: ClassesById, flags: Sequence[str] = ()) -> Tag:
    """The tag for the first id and the first name, either of which may be lacking. It says where they disagree."""
    text, remarks = texts[0] if texts else "", list(flags)
    if not ids:
        label = Label(None, text or "unlabelled")
    elif entry := classes.get(ids[0]):
        label = Label(entry.id, entry.name)
        if text not in ("", entry.name, entry.display_name):
            remarks.insert(0, f"its text is {text}")
    else:
        label = Label(ids[0], text or str(ids[0]))
        if classes:
            remarks.insert(0, "not in the label map")
    return Tag(label, f"{label.name} ({', '.join(remarks)})" if remarks else label.name)


# A mask is painted once for each of its classes.
@lru_cache(maxsize=1)
def decoded_mask(png: bytes) -> NDArray[np.uint8] | None:
    """The values of a mask's pixels, or None where the bytes are no PNG."""
    try:
        if (mask := open_any_image(png)).format != "PNG":
            return None
        return np.asarray(mask if mask.mode in ("L", "P") else mask.convert("L"))
    except DECODING_FAULTS:
        return None
