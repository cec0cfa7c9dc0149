"""What travels between the steps. None of it holds image bytes.

Elements travel in batches, because Beam's cost is by the element, and because each batch carries the account
of what was left out on its way: not every runner has side outputs or metrics.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shardsmith.labels.label_map import LabelClass
from shardsmith.statistics import PlainStatistics, Statistics
from shardsmith.storage import FileVersion
from transforms.model.findings import Finding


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
    path: str
    role: FolderRole
    # False for a file whose extension is no image's. It counts only when an annotation names it.
    is_certain: bool = True
    # Where the listing gave it.
    stamp: FileVersion | None = None
    # Why it cannot be opened, where the listing showed that.
    fault: str = ""


class ListRow(NamedTuple):
    path: str
    line: int
    image: str
    split: str
    scope: str
    # What `image` is if the row has a second column, where that cannot be told from a name with a space.
    first_word: str = ""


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


class Example(NamedTuple):
    """One image, ready to be written."""

    # image/filename
    name: str
    # Relative to the source.
    path: str
    stamp: FileVersion
    splits: tuple[str, ...]
    # The kind's own type. For detection, a tuple of `Drawing`.
    label: Any
    image_id: int | None = None


@dataclass
class Ledger:
    """The findings and counts of a part of the work."""

    findings: list[Finding] = field(default_factory=list)
    counts: Statistics = field(default_factory=Statistics)
    # The ids and names that the source itself gives its classes.
    declared_classes: set[tuple[int, str]] = field(default_factory=set)

    def count(self, outcome: str, images: int = 0, boxes: int = 0) -> None:
        self.counts["images"][outcome] += images
        self.counts["boxes"][outcome] += boxes

    def merge(self, other: "Ledger") -> None:
        self.findings += other.findings
        self.counts.merge(other.counts)
        self.declared_classes |= other.declared_classes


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


@dataclass
class Batch:
    """Examples on their way to a shard."""

    examples: list[Example] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)


@dataclass(frozen=True)
class Plan:
    """What must be known of the whole dataset before a record can be written."""

    classes: tuple[LabelClass, ...]
    shard_counts: dict[str, int]
    # The splits whose source gives each image an id that the consumers can use.
    splits_with_ids: tuple[str, ...]
    examples: int
    # False when the run has failed already, so that no image need be opened.
    goes_on: bool
    # What `Kind.decide` gave.
    decisions: Any = None


class Shard(NamedTuple):
    split: str
    number: int
    # In the order of their records.
    examples: list[Example]
    # Changes with any of them.
    digest: str = ""


@dataclass
class Assignment:
    """A shard to write under a plan, or only findings and counts to pass on."""

    plan: Plan | None = None
    shard: Shard | None = None
    ledger: Ledger = field(default_factory=Ledger)


class WrittenShard(NamedTuple):
    split: str
    number: int
    fingerprint: str
    examples: int
    size: int
    digest: str
    statistics: PlainStatistics
    # The process of this run that wrote it.
    writer: str = ""

    @property
    def was_kept(self) -> bool:
        """An earlier run wrote it."""
        return not self.writer


class LeakKey(NamedTuple):
    """An image in a split, under a key that it shares with images which it may leak into."""

    key: str
    path: str
    split: str


@dataclass
class Receipt:
    """What a part of the work came to. Its findings are on disk, so that no process holds all of them."""

    counts: Statistics = field(default_factory=Statistics)
    finding_parts: list[str] = field(default_factory=list)
    plan: Plan | None = None
    shard: WrittenShard | None = None
    leak_keys: list[LeakKey] = field(default_factory=list)
    # Rows for a table that is written in place of shards.
    row_parts: list[str] = field(default_factory=list)
