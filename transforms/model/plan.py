"""The plan of a dataset, and the shards that are written under it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shardsmith.labels.label_map import LabelClass
from transforms.model.examples import Example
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


class Shard(NamedTuple):
    """The examples that one writer is to put into one file."""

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
