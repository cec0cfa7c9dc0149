"""Findings: every irregularity has a stable code, which says what was done and what changes it."""

import enum
from typing import Any, NamedTuple

from shardsmith.text import printable

LEVELS = ("reject", "repair", "note")


class Code(enum.Enum):
    """The name, in lower case with hyphens, is the public code."""

    UNREADABLE_FILE = "reject", "Nothing can be written until this file is mended or left out."
    UNKNOWN_CLASS = "reject", "Add it to the label map, or pass --rename OLD=NEW or --drop-class NAME."
    BINARY_MASKS = "reject", "If 255 is the object, pass --palette binary. If it means ignore, pass --ignore-value 255."
    SHIFTING_PALETTE = "reject", "The indexes are no class ids. Pass --palette with a file of r g b name lines."
    AMBIGUOUS_LABELS = "reject", "Nothing can be written until only one reading is left."
    MALFORMED_ANNOTATION = "reject", "Left out. Mend the file, or save it again from the labelling tool."
    MALFORMED_ROW = "reject", "Left out. Mend the row, or the step that makes it."
    WRONG_ENCODING = (
        "reject",
        "Left out. Save it as UTF-8, or name its encoding: --encoding gbk, cp1252, utf-16 or another.",
    )
    ANNOTATION_TOO_LARGE = "reject", "Left out. --max-annotation-size raises the limit."
    UNREADABLE_BOX = "reject", "Left out with its image. Mend or delete the box."
    ROTATED_BOX = "reject", "Left out with its image. Pass --include rotated, or draw it as an upright box."
    INVERTED_BOX = (
        "reject",
        "Left out with its image. If only the corners are mixed up, pass --inverted swap.",
    )
    BOX_OUTSIDE = "reject", "Left out with its image. Mend the box, or check that it belongs to this image."
    UNUSABLE_SHAPE = "reject", "Left out with its image. Mend or delete the shape."
    SHAPE_OUTSIDE_BOX = "reject", "Left out with its image. Mend the shape, or check that it belongs to this box."
    KEYPOINT_COUNT = "reject", "Left out with its image. Give it every point, with visibility 0 for an absent one."
    MISSING_IMAGE = "reject", "Left out. Restore the image, mend the name, or pass --images with its folder."
    AMBIGUOUS_IMAGE = "reject", "Left out. Name the image in full, remove the copies, or pass --images."
    SIZE_MISMATCH = (
        "reject",
        "Left out. If the image was stretched after labelling, pass --size-mismatch annotation; "
        "if only the stated size is wrong, --size-mismatch image.",
    )
    CONFLICTING_LABELS = "reject", "Left out. Keep the one that is right."
    UNUSABLE_LABEL = "reject", "Left out. Mend the label, or the flag that is named."
    UNKNOWN_CHARACTER = "reject", "Left out. Add it to the charset, or leave out --charset to have one built."
    TEXT_TOO_LONG = "reject", "Left out. --max-length raises the limit."
    LINE_TOO_WIDE = "reject", "Left out. Raise --max-width, or pass --too-wide squeeze."
    LINE_TOO_NARROW = (
        "reject",
        "Left out, as its loss would be infinite. Raise --height or --max-width, or mend the text.",
    )
    MASK_SIZE = "reject", "Left out. Export the mask again at the image's size."
    UNUSABLE_MASK = "reject", "Left out. Pass --palette for colours, or save the mask as an 8-bit PNG of class ids."
    OFF_PALETTE = (
        "reject",
        "Left out. Check --palette, pass --color-tolerance for near misses, or --ignore-value for a void id.",
    )
    DAMAGED_RECORD = "reject", "Left out. Restore the shard, or pass --max-rejects to keep its sound records."
    UNOPENABLE_IMAGE = "reject", "Left out. Fetch the file, as with dvc pull or git annex get, or delete the entry."
    DAMAGED_IMAGE = "reject", "Left out. Restore the file from its original, or download it again."
    NOT_AN_IMAGE = "reject", "Left out. Replace it with the real image, as a JPEG or PNG."
    IMAGE_TOO_LARGE = "reject", "Left out. Shrink or tile the image, or pass the flag that is named."

    MISSING_SIZE = "repair", "The image's own size was used."
    SIZE_DIFFERS = "repair", "The record has the image's own size, and the boxes sit on their objects."
    NORMALISED_BOXES = "repair", "Taken as shares of the image's size, not as pixels."
    PIXEL_BOXES = "repair", "Taken as pixels, and written as shares of the image's size."
    RENAMED_IMAGE = "repair", "Its folder or its hash was put before its name, so that one name is one image."
    CLIPPED_BOX = "repair", "Clipped to the image."
    EMPTY_BOX = "repair", "The box was dropped and the image kept. Delete the stray click in the annotation."
    DUPLICATE_BOX = "repair", "Written once."
    SWAPPED_BOX = "repair", "Its corners were swapped, as --inverted swap asks."
    POLYGON_BOX = "repair", "Its bounding box was written."
    BOX_AS_MASK = "repair", "The box itself was written as its mask. Draw its outline for a true one."
    EMPTY_POLYGON = "repair", "That shape was dropped and the object kept. Draw it again, or delete the stray click."
    WIDENED_BOX = "repair", "The box was widened to hold the shape."
    KEYPOINT_OUTSIDE = "repair", "Written as absent, or on the edge if it is within a pixel of that."
    ALPHA_MASK = "repair", "The mask was read from its transparency."
    EXIF_APPLIED = (
        "repair",
        "Turned upright. If the stored pixels were labelled, pass --exif stored.",
    )
    EXIF_REMOVED = "repair", "The pixels were kept as stored, and the tag was removed."
    CONVERTED_IMAGE = "repair", "Stored as a plain JPEG or PNG, which every reader decodes alike."
    SHRUNK_IMAGE = "repair", "Shrunk, as --max-side asks."
    SQUEEZED_LINE = "repair", "Squeezed to --max-width. --too-wide reject leaves it out."
    STRAY_PIXELS = "repair", "They became 255, which training ignores. --color-tolerance takes near misses."
    NEAR_COLOURS = "repair", "They took the nearest colour's class, as --color-tolerance allows."

    OTHER_ANNOTATIONS = "note", "Not read. To use them, name them as the source or pass --format."
    UNREAD_FILE = "note", "Nothing was taken from it. If it holds nothing that you need, --ignore GLOB says so."
    UNPACKED_ARCHIVE = "note", "It was unpacked into the work folder for this run. A .zip or a .tar is read in place."
    NAME_ENCODING = "note", "If that looks wrong, name their encoding: --encoding gbk, cp932, cp850 or another."
    INFERRED_COLUMNS = "note", "If that is wrong, name the columns with --column ROLE=NAME."
    DOUBTFUL_LABELS = "note", "They were taken as the labels. If they are none, add a table of file names and labels."
    UNUSED_LABELS = "note", "They were not written."
    NO_SHAPES = "note", "The records have only what the boxes give. Name the annotations that have those shapes."
    LISTED_CLASSES = "note", "Each cell was taken as one class. If they list several, pass --multi-label."
    SPLIT_AT_SPACES = "note", "If a class has a space in its name, list the classes in a file and pass --label-map."
    NO_CLASS = "note", "Written as an example of no class. If it is only unlabelled, delete its row."
    MERGED_COPY = "note", "Skipped. That image was written with the classes of both."
    EMPTY_TABLE = "note", "Nothing was taken from it."
    STALE_FILENAME = (
        "note",
        "The image with the annotation's own name was used, as a copied file keeps its tag.",
    )
    UNMATCHED_FILENAME = "note", "The image with the annotation's own name was used."
    INEXACT_FILENAME = "note", "That image was used."
    EMBEDDED_IMAGE = "note", "The copy of it that the annotation holds was used."
    MERGED_ANNOTATIONS = "note", "One example has the boxes of all. Delete any file that is out of date."
    REPEATED_IMAGE = "note", "Each record was written. Leave out any source or file that is a copy."
    INCOMPLETE_SHARDS = "note", "The records that are there were read. Restore any shard that belongs to the set."
    SEVERAL_ANNOTATIONS = "note", "Only that one was used. To use another, mark it as the ground truth."
    UNLABELLED_IMAGE = "note", "Skipped. If it shows no object, --unlabelled keep writes it as a negative."
    NEGATIVE_IMAGE = "note", "Written as an example with no boxes."
    WRONG_EXTENSION = "note", "Stored as it is, under its true format."
    IGNORED_SHAPE = "note", "Not written, as it is no box."
    TINY_BOX = "note", "Written, though no model can see it. Raise --max-side, or delete the box."
    BOX_IN_NO_TILE = "note", "Skipped. Raise --tile-overlap, or --tile for an object that is larger than a tile."
    SKIPPED_LABEL = "note", "Not written, as asked."
    SKIPPED_BY_STEP = "note", "Skipped."
    SAMPLED_SPLIT = "note", "The rest were skipped, and their images not read. Another --seed takes another sample."
    UNLISTED_IMAGE = "note", "Skipped. Add it to a split, or pass --split to divide all images anew."
    UNMATCHED_LIST_ENTRY = "note", "The row was passed over. Restore the image, or delete the row."
    UNGROUPED_IMAGE = "note", "It is a group of its own. Widen --group-by if it belongs to one."
    EMPTY_SPLIT = "note", "The split is left out. Give it a larger share, or try another --seed."
    LEAKAGE_LISTED_TWICE = (
        "note",
        "Written to each, which flatters evaluation. Keep it in one, or pass --split.",
    )
    LEAKAGE_SAME_BYTES = "note", "All were written, which flatters evaluation. Delete the copies."
    LEAKAGE_NEAR_DUPLICATES = (
        "note",
        "All were written, which flatters evaluation. Delete the copies, or pass --split to keep them together.",
    )
    NEAR_DUPLICATES = "note", "All were written, to one split. Delete any copy that is not meant."
    AUGMENTED_ACROSS_SPLITS = (
        "note",
        r"They flatter evaluation. Keep them together with --split and --group-by '([^/]+?)\.rf\.'.",
    )
    GROUP_ACROSS_SPLITS = (
        "note",
        "Each image kept the split that it had, which flatters evaluation. A new dataset would keep them together.",
    )
    VIDEO_ACROSS_SPLITS = "note", "If they are one video, keep it together with --split and --group-by."
    SIMILAR_CLASSES = "note", "Kept apart. If they are one class, pass --rename OLD=NEW."
    UNUSED_OPTION = "note", "It changed nothing. Check its spelling."
    ONLY_0_AND_255 = "note", "Read as class 0 and ignore. If 255 is the object, pass --palette binary."
    SPACED_TEXT = "note", "The spaces were kept as characters. If they only separate, pass --spaced."
    CLASS_NOT_IN_TRAIN = (
        "note",
        "No model can learn it. Add images of it, or try another --seed, or --split with --stratify.",
    )
    UNNAMED_CLASSES = "note", "The numbers serve as names. Pass --label-map with a file of their names."
    RENUMBERED_CLASSES = "note", "Take the ids from label_map.pbtxt. --label-map sets them, or for masks --palette."
    RENUMBERED_CHARACTERS = "note", "Take the ids from charset.txt, or set them with --charset."
    MOVED_IMAGE = "note", "It was moved, so models from before and after cannot be compared on it."
    MANY_SMALL_SHARDS = "note", "They slow reading, and are poorly shuffled. Add --force once: ids and splits stay."
    RENUMBERED_IMAGES = "note", "image/source_id was numbered anew. Match images by image/filename."

    def __new__(cls, level: str, advice: str) -> "Code":
        member = object.__new__(cls)
        member._value_ = len(cls.__members__)  # Equal advice must not make two codes one.
        return member

    def __init__(self, level: str, advice: str) -> None:
        self.level, self.advice = level, advice
        self.public = self.name.lower().replace("_", "-")

    @classmethod
    def named(cls, public: str) -> "Code":
        return cls[public.upper().replace("-", "_")]


# No reject budget covers these: what they hide cannot be counted.
FATAL_CODES = (
    Code.UNREADABLE_FILE,
    Code.UNKNOWN_CLASS,
    Code.BINARY_MASKS,
    Code.SHIFTING_PALETTE,
    Code.AMBIGUOUS_LABELS,
)


class Member(NamedTuple):
    """An image in a split, as one of a group that a finding is about."""

    path: str
    split: str


class Finding(NamedTuple):
    """One thing that was rejected, repaired or noticed, with where it was seen."""

    code: Code
    # Relative to the source. Empty for a finding about the whole dataset.
    path: str
    # What was seen, as the rest of a sentence that starts with the path.
    seen: str
    line: int = 0
    # Of a group, all. `seen` names only the first few.
    members: tuple[Member, ...] = ()
    # Takes the place of the code's advice, where only a part of that would help, or a flag's value is known.
    cure: str = ""
    # The name of the image that it is about, once that has passed. The path may be an annotation's.
    image: str = ""

    @property
    def advice(self) -> str:
        """What was done, and the flag or edit that changes it."""
        return self.cure or self.code.advice

    def __str__(self) -> str:
        where = f"{self.path}:{self.line}" if self.line else self.path
        return printable(f"{where}: {self.seen}." if where else f"{self.seen}.")

    def to_json(self) -> dict[str, Any]:
        members = [{"path": printable(path), "split": split} for path, split in self.members]
        return {
            "level": self.code.level,
            "code": self.code.public,
            "path": printable(self.path),
            "line": self.line or None,
            "message": f"{self} {self.advice}",
            **({"image": printable(self.image)} if self.image else {}),
            **({"members": members} if members else {}),
        }

    def to_row(self) -> list[Any]:
        """Sorts in the order of findings.jsonl."""
        return [
            LEVELS.index(self.code.level),
            self.code.public,
            self.path,
            self.line,
            self.seen,
            self.cure,
            self.image,
            *map(list, self.members),
        ]

    @classmethod
    def from_row(cls, row: list[Any]) -> "Finding":
        _, code, path, line, seen, cure, image, *members = row
        return cls(Code.named(code), path, seen, line, tuple(map(Member._make, members)), cure, image)


def of_image(name: str, findings: list[Finding]) -> list[Finding]:
    """The findings, each with the name of their image."""
    return [finding._replace(image=name) for finding in findings]


class Rejected(Exception):
    """Leaves an image out whole, for the reasons in `findings`."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings
