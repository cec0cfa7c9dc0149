"""What is read from the source, before images and annotations are paired."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shardsmith.storage import FileRef
from transforms.model.findings import Finding
from transforms.model.ledger import Ledger


class FolderRole(NamedTuple):
    """What the layout says about the files of one folder."""

    # From `split=path`. It overrules the rest.
    given_splits: tuple[str, ...] = ()
    # From data.yaml.
    declared_splits: tuple[str, ...] = ()
    # From the name of a folder or of the annotation file.
    named_split: str = ""
    # The folder whose split lists cover these files.
    list_scope: str | None = None
    # For annotations: there are images beside them or in their parallel folder.
    has_images: bool = False
    # For images: the format says that one with no annotation shows no object.
    is_negative: bool = False


class ImageFile(NamedTuple):
    """An image as it was listed, or as a format found it inside another file."""

    path: str
    role: FolderRole
    # False for a file whose extension is no image's. It counts only when an annotation names it.
    is_certain: bool = True
    # Where the listing or a format gave more than the path.
    file: FileRef | None = None
    # Why it cannot be opened, where the listing showed that.
    fault: str = ""
    # For one inside a record: its image/filename. Any other is named by its path.
    name: str = ""
    # Set by pairing: in a tie, it stands for so many images, the others of which stayed in their partition.
    counts_for: int = 1


class ListRow(NamedTuple):
    """One row of a split list."""

    path: str
    line: int
    image: str
    split: str
    scope: str
    # What `image` is if the row has a second column, where that cannot be told from a name with a space.
    first_word: str = ""


class EmbeddedImage(NamedTuple):
    """The image that an annotation holds itself, as a record does."""

    file: FileRef
    # Of the image's bytes, and of all else in the record.
    digest: bytes
    label_digest: bytes


class Annotation(NamedTuple):
    """What one file, or one run of rows, says about one image."""

    path: str
    role: FolderRole
    # The image's name as written, and the name that the file's own suggests. Either may be empty.
    image: str
    own_name: str
    # The kind's own type, or None where it could not be read.
    label: Any
    # With those that could not be read.
    boxes_found: int = 0
    findings: tuple[Finding, ...] = ()
    line: int = 0
    image_id: int | None = None
    # Set by pairing, where no image has the file's own name.
    follows_tag: bool = False
    # From a table that is known only by its content. It counts only where the image has no other annotation.
    is_fallback: bool = False
    # With this, no image is looked for.
    embedded: EmbeddedImage | None = None
    # Set by pairing, to keep the order of a file's annotations where their lines do not tell it.
    position: int = 0
    # Where no line tells the order: the place of each object among those of its file, or one place if it has none.
    object_order: tuple[int, ...] = ()


@dataclass
class Entries:
    """What was read from a part of the source, before pairing."""

    images: list[ImageFile] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    rows: list[ListRow] = field(default_factory=list)
    # Annotations whose own name found their image, on the way to learn what their tag names.
    overruled: list[Annotation] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)

    def merge(self, other: "Entries") -> None:
        self.images += other.images
        self.annotations += other.annotations
        self.rows += other.rows
        self.overruled += other.overruled
        self.ledger.merge(other.ledger)
