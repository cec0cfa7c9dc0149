"""What discovery must know of a kind: its formats, and how to spot its labels in a file that no format read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from transforms.formats.format import Format

# For `LabelSearch.in_any_text`: after a key, four numbers follow, and no empty value.
FOUR_NUMBERS = r"(?!.?\s*:\s*(?:null|\[[\s\[]*\]))(?:\D{1,120}+[\d.]++){4}"
OUTLINE = rf"\b(?:points|polygons?|segmentation|all_points_x|counts|rle)\b{FOUR_NUMBERS}|polygonlabels|encodedpixels"


class ClassFile(NamedTuple):
    """A file that numbers the classes, and is read only when a flag names it."""

    name: re.Pattern[str]
    flag: str
    gives: str


LABEL_MAP = ClassFile(
    re.compile(r".*\.(pbtxt|names)|(class(es|_?names)|labels|label_?map|synsets|wnids)\.txt", re.IGNORECASE),
    "--label-map",
    "the class ids",
)


@dataclass(frozen=True)
class LabelSearch:
    """A kind's formats, and the signs of its labels in any other file."""

    # In order of precedence.
    formats: Sequence[Format]
    # Regular expressions: what marks the labels in any text, and in a file of plain rows.
    in_any_text: str
    in_rows: str
    class_file: ClassFile | None = None
    # A label is of a whole image, so any table can hold one, and only its columns tell.
    labels_whole_images: bool = False
    # `in_rows` is telling enough for a file that is named after no image.
    rows_are_telling: bool = False
    # Pictures that show labels are labels, and no strays among the photographs.
    labels_are_pictures: bool = False
    # A file with this text is for another task, however much it looks like labels.
    other_task: str = ""
    # The advice for an unread `x.txt` beside `x.jpg`, where a flag would read it.
    own_text_cure: str = ""
