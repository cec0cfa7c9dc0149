"""What the writers report to the last step."""

from dataclasses import dataclass, field
from typing import NamedTuple

from shardsmith.statistics import Statistics
from transforms.model.plan import Plan


class WrittenShard(NamedTuple):
    """What a writer reports of a finished shard."""

    split: str
    number: int
    fingerprint: str
    examples: int
    size: int
    digest: str
    # Its `PlainStatistics`, packed. The last step holds those of all shards, and each may count thousands of classes.
    statistics: bytes
    # The process of this run that wrote it.
    writer: str = ""
    highest_id: int = 0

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
