"""The `Container` interface: how the examples of a shard lie in its file."""

import abc
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar, NamedTuple, Protocol

from shardsmith import storage
from shardsmith.containers.errors import DamagedRecord, RecordTooLarge
from shardsmith.containers.wire import serialize
from shardsmith.labels.features import Features
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import Schema
from shardsmith.statistics import PlainStatistics

CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class ShardEntry:
    """What the manifest says of a shard. Its path is relative to the dataset's folder."""

    path: str
    examples: int
    bytes: int
    digest: str


def named_count(shards: Sequence[ShardEntry]) -> int:
    """The count in the names of a split's shards, which is theirs when the split was last written whole."""
    counts = re.findall(r"-of-(\d+)", shards[0].path) if shards else ()
    return int(counts[-1]) if counts else len(shards)


class DatasetOutline(NamedTuple):
    """What a container is told of the whole dataset, for its side files."""

    schema: Schema
    classes: tuple[LabelClass, ...]
    channels: int
    # By split.
    shards: Mapping[str, Sequence[ShardEntry]]
    statistics: Mapping[str, PlainStatistics]

    @property
    def renamed_splits(self) -> dict[str, str]:
        """The splits that go by another name in TFDS and Hugging Face, where `all` means the union of the splits."""
        name = "all_"
        while name in self.shards:
            name += "_"
        return {"all": name} if "all" in self.shards else {}

    def renaming_warnings(self, library: str) -> list[str]:
        return [
            f"In {library}, {old!r} means every split, so this split is called {new!r} there."
            for old, new in self.renamed_splits.items()
        ]


class Record(Protocol):
    """One example as it was read from a shard, not yet parsed."""

    @property
    def checksum(self) -> bytes:
        """A checksum of its content, `CHECKSUM_BYTES` long."""

    @property
    def size(self) -> int:
        """About how many bytes were read for it."""

    def parse(self) -> tuple[Features, dict[str, str]]:
        """The values of each key of the schema, and their type. Raises ValueError."""


class Salvaged(NamedTuple):
    """A sound record of a file that may be damaged elsewhere."""

    record: Record
    # Its bytes as the file holds them, and where they start. None where they do not lie there as they are.
    stored: tuple[bytes, int] | None = None


class Damage(NamedTuple):
    """A stretch of a file that holds no sound record."""

    # The rest of a sentence about the first record that it hides.
    cause: str
    size: int


class Contents:
    """A shard's count, digest and index, gathered a record at a time. The digest is the SHA-256 of the checksums."""

    def __init__(self) -> None:
        self.records = 0
        self._digest = hashlib.sha256()

    def add(self, record: Record) -> None:
        self._digest.update(record.checksum)
        self.records += 1

    def digest(self) -> str:
        return self._digest.hexdigest()

    def index(self) -> bytes:
        """The text of the index file, for a container that has one."""
        return b""


class ShardIndex(Protocol):
    """Finds the records of one shard by their numbers. It can be pickled, and holds no open file."""

    def record_at(self, file: BinaryIO, number: int) -> Record:
        """Reads one record of the open shard. Raises `DataError`."""


@dataclass(frozen=True)
class Container(abc.ABC):
    """A file format of shards, with one choice of compression."""

    compression: str = "none"

    name: ClassVar[str]
    # For messages.
    title: ClassVar[str] = "record"
    # For the manifest. Releases that cannot read this container refuse its datasets by this.
    format_version: ClassVar[int]
    # Every name that `side_files` may give.
    side_file_names: ClassVar[tuple[str, ...]] = ()
    # The values of `compression` that it takes.
    compressions: ClassVar[tuple[str, ...]] = ("none",)
    # Each shard lists the classes that its labels name.
    declares_classes: ClassVar[bool] = False

    @property
    def description(self) -> str:
        """How the shards are stored, as a sentence of the report."""
        return f"In the {self.name} format"

    # Naming

    @abc.abstractmethod
    def shard_name(self, split: str, number: int, count: int) -> str:
        """The path of a shard in its dataset's folder."""

    @staticmethod
    @abc.abstractmethod
    def is_shard_name(name: str) -> bool:
        """Whether a path in a dataset's folder, or the name of a loose file, is that of such a shard."""

    @staticmethod
    def starts_a_shard(start: bytes) -> bool:
        """Whether the first 4 kB of a file with any name show it to be such a shard."""
        return False

    def index_name(self, shard: str) -> str | None:
        """The path of a shard's index file, or None where shards have none."""
        return None

    # Writing

    @property
    @abc.abstractmethod
    def largest_example(self) -> int:
        """The most bytes that one example may take."""

    @abc.abstractmethod
    def size_of(self, schema: Schema, features: Features) -> int:
        """The bytes that an example would take. It is asked only of those near the limit."""

    @abc.abstractmethod
    def writing(
        self, file: BinaryIO, schema: Schema, classes: Sequence[LabelClass]
    ) -> AbstractContextManager[Callable[[Features], Record]]:
        """Gives the function that appends an example to the file, and returns its record for `contents`."""

    def outdates_shards(self, schema: Schema, old: Sequence[LabelClass], new: Sequence[LabelClass]) -> bool:
        """Whether shards must be written again for a new list of classes, in which the old ones keep their ids."""
        return False

    def contents(self) -> Contents:
        """An empty `Contents`, to be given a shard's records as they are written or read."""
        return Contents()

    # Reading

    @abc.abstractmethod
    def records(self, file: BinaryIO, path: str) -> Iterator[Record]:
        """Reads an open shard in order, whatever its compression. Raises `DamagedRecord` at the first fault."""

    def salvage(self, file: BinaryIO, path: str) -> Iterator[Salvaged | Damage]:
        """Reads an open file as a source. A container that can find the next record after a fault goes on there."""
        try:
            yield from map(Salvaged, self.records(file, path))
        except RecordTooLarge:
            raise
        except DamagedRecord as error:
            yield Damage(f"cannot be read, nor can any after it: {error.cause}", 0)

    def has_sound_framing(self, file: BinaryIO) -> bool:
        """After `records` has met no fault: whether the bytes that it has no need of are sound too."""
        return True

    def declared_classes(self, file: BinaryIO) -> tuple[LabelClass, ...]:
        """With `declares_classes`, those that an open shard lists. Empty for a damaged file, or another tool's."""
        return ()

    @property
    def why_only_in_order(self) -> str:
        """Why no record can be taken by its number, with the cure. Empty where `read_index` works."""
        return ""

    @abc.abstractmethod
    def read_index(self, folder: str, shard: ShardEntry) -> ShardIndex:
        """Loads the index of one of a dataset's shards. Raises `DataError` if it is missing or wrong."""

    def tensorflow_records(self, path: Any, schema: Schema) -> Any:
        """A `tf.data.Dataset` of a shard's examples, each as a serialised `tf.train.Example`. `path` is a tensor."""
        import tensorflow as tf

        def payloads(location: bytes) -> Iterator[bytes]:
            with storage.open_bytes(location.decode()) as file:
                yield from (serialize(schema, record.parse()[0]) for record in self.records(file, location.decode()))

        return tf.data.Dataset.from_generator(payloads, args=(path,), output_signature=tf.TensorSpec((), tf.string))

    # The files beside the shards

    def side_files(self, dataset: DatasetOutline) -> dict[str, bytes]:
        """The files, by name, with which other libraries load the dataset."""
        return {}

    def is_side_file_right(self, dataset: DatasetOutline, name: str, content: bytes) -> bool:
        return self.side_files(dataset).get(name) == content

    def warnings(self, dataset: DatasetOutline) -> list[str]:
        """What would surprise someone who loads the dataset with those libraries."""
        return []
