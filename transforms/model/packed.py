"""Examples as the third step moves them: each pickled once, as unpacking it for each shuffle would cost the most."""

import functools
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, overload

from shardsmith.statistics import Statistics
from shardsmith.storage import FileRef, FileVersion
from transforms.model.examples import Example
from transforms.model.growth import Place
from transforms.model.ledger import Ledger


class PackedExample(NamedTuple):
    """A pickled example, beside all that decides its shard. They sort in the order of a shuffled shard."""

    # The seeded hash of its name.
    name_hash: int
    path: str
    splits: tuple[str, ...]
    pickled: bytes
    # In the form in which names are compared with an earlier dataset's.
    name: str
    # About what it takes in a shard.
    size: int
    image_id: int | None
    # With --incremental, where the earlier dataset has it.
    places: tuple[Place, ...]

    @property
    def key(self) -> tuple[str, str]:
        return self.path, self.name

    def unpacked(self) -> Example:
        return _unpickled(self.pickled)


def as_plain_tuple(example: Example) -> tuple[Any, ...]:
    """What is pickled of an example. Pickle imports the class of each named tuple, which took half of its time."""
    assert example.image is not None
    location, _, extent = example.image
    return *example[:2], tuple(example.stamp), *example[3:6], (location, extent), *example[7:]


def _unpickled(pickled: bytes) -> Example:
    name, path, stamp, splits, label, image_id, (location, extent), *rest = pickle.loads(pickled)
    stamp = tuple.__new__(FileVersion, stamp)
    image = tuple.__new__(FileRef, (location, stamp, extent))
    return tuple.__new__(Example, (name, path, stamp, splits, label, image_id, image, *rest))


# From a plain tuple of its fields.
as_packed_example = functools.partial(tuple.__new__, PackedExample)


@dataclass
class PackedBatch:
    """A `Batch` whose examples are packed."""

    examples: list[PackedExample] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    # What the plan must know of the labels. Like the ledger, it is only ever added up.
    label_counts: Statistics = field(default_factory=Statistics)

    def merge(self, other: "PackedBatch") -> None:
        self.examples += other.examples
        self.ledger.merge(other.ledger)
        self.label_counts.merge(other.label_counts)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would call Python twice for each named tuple, which takes longer than all the rest.
        return _from_columns, (list(zip(*self.examples, strict=True)), self.ledger, self.label_counts)


def _from_columns(columns: list[tuple[Any, ...]], ledger: Ledger, label_counts: Statistics) -> PackedBatch:
    return PackedBatch(list(map(as_packed_example, zip(*columns, strict=True))), ledger, label_counts)


@dataclass(frozen=True)
class PickledExamples(Sequence[Example]):
    """Examples that are unpickled when they are read, which those of a shard that is kept never are."""

    pickles: list[bytes]

    def __len__(self) -> int:
        return len(self.pickles)

    def __iter__(self) -> Iterator[Example]:
        return map(_unpickled, self.pickles)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Example]: ...
    def __getitem__(self, index: int | slice) -> Example | Sequence[Example]:
        return PickledExamples(self.pickles[index]) if isinstance(index, slice) else _unpickled(self.pickles[index])
