"""What an export loses or changes: each sort with its code and its message, and the count of them."""

import enum
from collections import Counter
from typing import NamedTuple

from shardsmith.text import counted, shortened

_EXAMPLES_KEPT = 5


class Change(enum.Enum):
    """A sort of loss or change: what is counted, and what became of it."""

    RENAMED_FILE = "image", "under another name than the record's. export.log lists each"
    ENCODED_PIXELS = "image", "stored as bare pixels, and written as PNG"
    EXIF_ORIENTATION = "image", "with an EXIF orientation, which the labels ignore and most loaders apply"
    UNREAD_KEY = "key", "of the records that no format has a place for"
    LOST_IMAGE_ID = "image", "whose image/source_id was not kept"
    LOST_WIDTH = "image", "whose width before padding has no place"
    NO_CLASS = "image", "with no class, and so in no class's folder"
    COPIED_IMAGE = "image", "with several classes, and so a copy in the folder of each"
    UNLOADABLE_IMAGE = "image", "that Ultralytics passes over, as a GIF or for a side under 10 pixels"

    PIXEL_BOXES = "box", "in pixels where shares belong, and read as pixels"
    CLIPPED_BOX = "box", "clipped to the image"
    BOX_FROM_OUTLINE = "box", "moved to the bounds of the outline, as a row has no box. --include none keeps boxes"
    LOST_CROWD = "box", "marked as a crowd, and written as one object"
    LOST_DIFFICULT = "box", "marked difficult, which has no place"
    LOST_TRUNCATED = "box", "marked truncated, which has no place"
    LOST_VIEW = "box", "with a pose such as Left, which has no place"
    LOST_AREA = "box", "with an area other than the box's, which has no place"

    LOST_MASK = "mask", "not written. --to coco keeps masks, as does --to yolo --include masks"
    JOINED_OUTLINE = "mask", "with holes or several parts, joined into one polygon by lines of no width"
    BOX_AS_MASK = "object", "with no mask, or an empty one, whose outline is the box"
    COVERED_MASK = "mask", "partly covered by a later one in the PNGs, and whole in the XML"
    UNPAINTED_MASK = "mask", "only in the XML, as the PNGs number objects and classes from 1 to 254"
    LOST_KEYPOINTS = "object", "whose keypoints were not written. --to coco or --to yolo --include keypoints keeps them"
    OUTSIDE_KEYPOINT = "keypoint", "outside the image, and written as absent"
    LOST_SKELETON = "line", "of the skeleton, which has no place. --to coco keeps it"
    LOST_FLIP_PAIRS = "pair", "of mirrored keypoints, of which only the names tell. --to yolo keeps them"
    LOST_CORNERS = "object", "whose corners were not written. --to yolo --include rotated keeps them"
    CORNERS_AS_POLYGON = "object", "whose corners were written as a polygon of four points"
    CLIPPED_CORNERS = "object", "whose corners were clipped to the image, as Ultralytics would refuse them"

    UNNAMED_CLASS = "class", "with only an id, which serves as the name. --label-map names them"
    CLASHING_IDS = "class", "numbered anew by name, as the records or the label map disagree on the ids"
    RENUMBERED_CLASS = "class", "whose id the format does not keep. label_map.pbtxt has it"
    UNUSED_CLASS = "class", "with no example, and so only in label_map.pbtxt"
    RENAMED_CLASS = "class", "whose name the format cannot hold as it is"
    MISSING_CLASS_FOLDER = "class folder", "that a split lacks, so a loader that numbers folders gives it other ids"
    CHANGED_TEXT = "text", "with a tab or a line break, written with a space for it"
    QUOTED_TEXT = "text", "that would be taken for a quoted cell, and so was quoted"

    RENAMED_SPLIT = "split", "whose name cannot be that of its folder"
    OTHER_SPLIT = "split", "other than train, val and test, which most loaders do not look for"
    MISSING_SPLIT = "split", "that Ultralytics needs for training, and the dataset lacks. convert --split makes it"


class Note(NamedTuple):
    """One sort of loss or change in a finished export."""

    code: str
    count: int  # type: ignore[assignment]
    message: str
    # The first few that it befell.
    examples: tuple[str, ...]


class Notes:
    """Counts the losses and changes."""

    def __init__(self) -> None:
        self._counts: Counter[Change] = Counter()
        self._examples: dict[Change, dict[str, None]] = {}

    def add(self, change: Change, example: str = "", count: int = 1) -> None:
        if count:
            self._counts[change] += count
            if len(examples := self._examples.setdefault(change, {})) < _EXAMPLES_KEPT and example:
                examples[shortened(example, 200)] = None

    def merge(self, other: "Notes") -> None:
        self._counts.update(other._counts)
        for change, examples in other._examples.items():
            self._examples.setdefault(change, {}).update(list(examples.items())[: self._room(change)])

    def _room(self, change: Change) -> int:
        return _EXAMPLES_KEPT - len(self._examples[change])

    def listed(self) -> list[Note]:
        return [
            Note(
                change.name.lower().replace("_", "-"),
                count,
                f"{counted(count, change.value[0])} {change.value[1]}.",
                tuple(self._examples[change]),
            )
            for change in Change
            if (count := self._counts[change])
        ]
