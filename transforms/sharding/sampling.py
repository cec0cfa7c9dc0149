"""The sample that --limit takes: of each split, the examples whose seeded hashes are the lowest."""

import heapq
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from shardsmith.text import counted
from transforms.model.findings import Code, Finding
from transforms.model.plan import Rank

# The count of the images that --limit left out, among a run's counts.
LEFT_OUT = "--limit"


class Candidate(NamedTuple):
    """An example that may be in its split's sample."""

    rank: Rank
    # About what it takes in a shard.
    size: int


def lowest(candidates: Iterable[Candidate], limit: int) -> list[Candidate]:
    """The sample of these candidates, in order. Samples of parts, taken together, hold the sample of the whole."""
    return heapq.nsmallest(limit, candidates)


def splits_that_take(rank: Rank, splits: tuple[str, ...], last_ranks: Mapping[str, Rank]) -> tuple[str, ...]:
    """Those of an example's splits whose sample it is in."""
    return tuple(split for split in splits if split not in last_ranks or rank <= last_ranks[split])


def note(split: str, examples: int, limit: int) -> Finding:
    seen = f"--limit took {limit:,} of the {counted(examples, 'image')} of {split}"
    return Finding(Code.SAMPLED_SPLIT, "", seen)
