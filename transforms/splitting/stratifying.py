"""Places groups of images in splits so that each class gets its shares. A lone image is a group of one.

Groups are placed in the order of their rarest class, as in iterative stratification. Where an image has several
classes that may miss some shares, so groups are then moved and swapped while that helps.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from transforms.splitting.components import Numbers
from transforms.splitting.quotas import Content, Quota

UNPLACED = -1

# The search is bounded by counts and not by time, so that every machine finds the same.
_ROUNDS, _MOST_TRIALS, _TRIALS_A_SEARCH = 20, 30_000, 50
_GROUPS_SEEN, _GROUPS_TRIED = 256, 24
_LEAST_GAIN = 1e-8


@dataclass(frozen=True)
class Groups:
    """Each group's count of images by class. Classes are numbered from the rarest, and the last is all images."""

    # Where each group's entries start in the other two, and then where they end.
    starts: Numbers
    classes: Numbers
    counts: Numbers

    @classmethod
    def of(cls, group_of_image: Numbers, images: Numbers, classes: Numbers) -> "Groups":
        """From each image's group, numbered from 0, and the pairs of an image and a class that it shows."""
        width = int(classes.max()) + 2
        pairs = np.concatenate([group_of_image[images] * width + classes, group_of_image * width + width - 1])
        entries, counts = np.unique(pairs, return_counts=True)
        return cls(np.searchsorted(entries, np.arange(group_of_image.max() + 2) * width), entries % width, counts)

    def content(self, group: int) -> Content:
        entries = slice(self.starts[group], self.starts[group + 1])
        return tuple(zip(self.classes[entries].tolist(), self.counts[entries].tolist(), strict=True))

    def showing(self, number: int) -> Numbers:
        return np.searchsorted(self.starts, np.flatnonzero(self.classes == number), side="right") - 1


def stratify(groups: Groups, given: Numbers, shares: Sequence[float], training: int) -> Numbers:
    """The split of each group, as a position in `shares`. Those that `given` leaves `UNPLACED` fill what is lacking.

    Among equals the lower group goes first, so their numbers should be random.
    """
    *sizes, total = np.bincount(groups.classes, groups.counts).astype(np.int64).tolist()
    quotas = [*(Quota(size, shares, training) for size in sizes), Quota(total, shares, None)]
    splits, free = given.copy(), np.flatnonzero(given == UNPLACED)
    for group in np.flatnonzero(given != UNPLACED):
        _add(groups.content(int(group)), int(given[group]), quotas)
    rarest, images = groups.classes[groups.starts[free]], groups.counts[groups.starts[free + 1] - 1]
    # Large groups first, so that small ones can make up for them.
    for group in free[np.lexsort((-images, rarest))]:
        content = groups.content(group)
        splits[group] = split = _best_split(content, quotas)
        _add(content, split, quotas)
    _Search(groups, quotas, splits, given == UNPLACED).run()
    return splits


def _add(content: Content, split: int, quotas: list[Quota], sign: int = 1) -> None:
    for number, images in content:
        quotas[number].add(split, sign * images)


def _best_split(content: Content, quotas: list[Quota]) -> int:
    own = [(quotas[number], images) for number, images in content]
    tight = [(quota, images) for quota, images in own if not quota.has_room_everywhere(images)]

    def harm(split: int) -> tuple[float, float]:
        cost = math.fsum(quota.cost_with(split, images) for quota, images in tight)
        return cost, math.fsum(quota.drift_with(split, images) for quota, images in own)

    return min(range(len(quotas[0].shares)), key=harm)


@dataclass
class _Search:
    """Mends missed shares, the rarest class first, by moving a group or swapping two."""

    groups: Groups
    quotas: list[Quota]
    splits: Numbers
    is_free: NDArray[np.bool_]
    trials: int = 0

    def run(self) -> None:
        for _ in range(_ROUNDS):
            while self._mend_all(_LEAST_GAIN):
                pass
            # An exchange that changes no cost may open the way for one that lowers it.
            if not self._mend_all(-_LEAST_GAIN):
                return

    def _mend_all(self, least_gain: float) -> bool:
        """Makes an exchange for each class that misses a share. Says whether there was any."""
        made = [
            any(self._mend(number, *move, least_gain) for move in quota.wanted_moves())
            for number, quota in enumerate(self.quotas)
            if self.trials < _MOST_TRIALS and quota.cost()
        ]
        return any(made)

    def _mend(self, number: int, source: int, target: int, least_gain: float) -> bool:
        """Takes a group with this class from `source` to `target`, perhaps in exchange for another, if that gains."""
        self.trials += _TRIALS_A_SEARCH
        showing = self.groups.showing(number)
        leaving = self._unlike(showing[self.is_free[showing] & (self.splits[showing] == source)])
        returning = self._unlike(np.flatnonzero(self.is_free & (self.splits == target)))
        for others in ({(): UNPLACED}, returning):
            for content, group in leaving.items():
                for other_content, other in others.items():
                    if self._exchange(content, other_content, source, target, least_gain):
                        self.splits[group] = target
                        if other != UNPLACED:
                            self.splits[other] = source
                        return True
        return False

    def _unlike(self, candidates: Numbers) -> dict[Content, int]:
        """A few of the groups, no two with the same content, and other ones each time."""
        found: dict[Content, int] = {}
        for group in np.roll(candidates, self.trials)[:_GROUPS_SEEN].tolist():
            found.setdefault(self.groups.content(group), group)
            if len(found) == _GROUPS_TRIED:
                break
        return found

    def _exchange(self, leaving: Content, returning: Content, source: int, target: int, least_gain: float) -> bool:
        """Counts the exchange as made if it gains enough, and says whether it does."""
        self.trials += 1
        net = dict(leaving)
        for number, images in returning:
            net[number] = net.get(number, 0) - images
        moved = [entry for entry in net.items() if entry[1]]
        before = [self.quotas[number].cost() for number, _ in moved]
        self._move(moved, source, target)
        gain = math.fsum([*before, *(-self.quotas[number].cost() for number, _ in moved)])
        if gain < least_gain:
            self._move(moved, target, source)
        return bool(moved) and gain >= least_gain

    def _move(self, content: Content, source: int, target: int) -> None:
        _add(content, source, self.quotas, -1)
        _add(content, target, self.quotas)
