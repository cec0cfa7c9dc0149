"""The plan of a dataset, and the shards that are written under it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shardsmith.labels.label_map import LabelClass
from transforms.model.examples import Example
from transforms.model.growth import Extension, Growth
from transforms.model.ledger import Ledger

# An example's place in the shuffled order of its split: the seeded hash of its name, and its path.
Rank = tuple[int, str]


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
    # For each split that --limit cuts short, the rank of the last example that it takes.
    last_ranks: dict[str, Rank] = field(default_factory=dict)
    # In an incremental run that has an earlier dataset.
    growth: Growth | None = None

    def extension(self, split: str) -> Extension | None:
        """How a split that keeps its earlier shards grows. None for one that is shuffled into shards anew."""
        return self.growth.extensions.get(split) if self.growth else None

    def open_shards(self, split: str) -> Sequence[int]:
        """The shards among which a name's hash chooses, for an image that has no shard yet."""
        extension = self.extension(split)
        return extension.open_shards if extension else range(self.shard_counts[split])

    def named_count(self, split: str) -> int:
        """The count in the names of a split's shards."""
        extension = self.extension(split)
        return extension.named_count if extension else self.shard_counts[split]

    def new_ids(self, split: str, number: int) -> tuple[int, int]:
        """The first image/source_id that a shard may give out, and the step to the next. No two shards meet.

        After an earlier dataset, they are unique across the splits too, so that an image can take its id along.
        """
        if not self.growth:
            return number + 1, self.shard_counts[split]
        is_open = number in self.open_shards(split)
        alike = {name: self.open_shards(name) if is_open else range(count) for name, count in self.shard_counts.items()}
        turn = sum(len(alike[name]) for name in alike if name < split) + alike[split].index(number)
        # Most new ids are the open shards', so those take turns only with each other.
        lanes = 1 + self.growth.has_tiles
        return self.growth.highest_id + 1 + lanes * turn + (not is_open), lanes * sum(map(len, alike.values()))


class Shard(NamedTuple):
    """The examples that one writer is to put into one file."""

    split: str
    number: int
    # In the order of their records.
    examples: Sequence[Example]
    # Changes with any of them.
    digest: str = ""
    # In an incremental run, for each example, the ids that its records have already. See `Place.ids`.
    known_ids: Sequence[Mapping[str, int]] = ()


@dataclass
class Assignment:
    """A shard to write under a plan, or only findings and counts to pass on."""

    plan: Plan | None = None
    shard: Shard | None = None
    ledger: Ledger = field(default_factory=Ledger)
