"""Which splits hold equal image files, and how many."""

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from shardsmith.viewing.report.images import ImageList
from shardsmith.viewing.report.splits import MOST_SPLITS, may_overlap


class Pair(NamedTuple):
    """Two splits, and the number of different images that both have."""

    one: str
    other: str
    shared: int

    @property
    def is_leak(self) -> bool:
        return self.shared > 0 and not may_overlap(self.one, self.other)


class Overlap(NamedTuple):
    """What the splits share, among the examples that were read."""

    # Those that share nothing are left out where there are very many splits.
    pairs: list[Pair]
    # For each digest that several splits have.
    splits_of: dict[int, list[str]]
    # The number of examples that had an image to compare.
    compared: int


def find_overlap(listed: ImageList) -> Overlap:
    distinct = {split: np.unique(np.asarray(digests, np.int64)) for split, digests in listed.digests.items()}
    digests, counts = np.unique(np.concatenate([np.empty(0, np.int64), *distinct.values()]), return_counts=True)
    repeated = digests[counts > 1]
    shared = {split: np.intersect1d(own, repeated, assume_unique=True) for split, own in distinct.items()}
    splits_of = defaultdict(list)
    for split, own in shared.items():
        for digest in own.tolist():
            splits_of[digest].append(split)
    has_room = len(shared) <= MOST_SPLITS
    pairs = [
        Pair(one, other, len(np.intersect1d(shared[one], shared[other], assume_unique=True)))
        for one, other in itertools.combinations([split for split in shared if has_room or len(shared[split])], 2)
    ]
    pairs = sorted((pair for pair in pairs if has_room or pair.shared), key=lambda pair: -pair.shared)
    return Overlap(pairs, dict(splits_of), sum(map(len, listed.digests.values())))
