"""Counts each class's images in each split, and measures how far that is from the shares."""

import math
from collections.abc import Sequence

# The images that a group has of each class, as pairs of a class's number and a count.
Content = Sequence[tuple[int, int]]

# What is worse than any missed share: a class that training lacks, and worse still, a split of under half its size.
_UNTRAINED, _STARVED = 1e3, 1e7
# Shares are floats, so 0.7 of 10 is not quite 7.
_FUZZ = 1e-9


class Quota:
    """The images of one class, or all images. Its shares are met when each is rounded either up or down."""

    def __init__(self, images: int, shares: Sequence[float], training: int | None) -> None:
        """`training` is the split that needs an image of this class. None makes the quota that of all images."""
        self.shares, self.counts, self.remaining = shares, [0] * len(shares), images
        self.lowest = [math.floor(share * images + _FUZZ) for share in shares]
        self.highest = [math.ceil(share * images - _FUZZ) for share in shares]
        self._images = images
        if training is None:
            # An image too many or too few costs less here than in any class.
            self._weight, self._penalty = 0.5 / max(images, 1), _STARVED
            self._essential = [(lowest + 1) // 2 for lowest in self.lowest]
        else:
            self._weight, self._penalty = 1 / max(images, 1), _UNTRAINED
            self._essential = [int(split == training and images > 0) for split in range(len(shares))]
            self.lowest = list(map(max, self.lowest, self._essential))

    def add(self, split: int, images: int) -> None:
        self.counts[split] += images
        self.remaining -= images

    def cost(self) -> float:
        """0 while the shares can still be met. An image of a rare class weighs more than one of a common class."""
        over = lacking = needed = 0
        for count, lowest, highest, essential in zip(
            self.counts, self.lowest, self.highest, self._essential, strict=True
        ):
            if count > highest:
                over += count - highest
            elif count < lowest:
                lacking += lowest - count
                needed += max(essential - count, 0)
        missed = over + max(lacking - self.remaining, 0)
        return self._weight * missed + self._penalty * max(needed - self.remaining, 0)

    def has_room_everywhere(self, images: int) -> bool:
        return all(count + images <= lowest for count, lowest in zip(self.counts, self.lowest, strict=True))

    def cost_with(self, split: int, images: int) -> float:
        self.add(split, images)
        cost = self.cost()
        self.add(split, -images)
        return cost

    def drift_with(self, split: int, images: int) -> float:
        """Lowest for the split that leaves the images placed so far closest to the shares, by least squares."""
        placed = self._images - self.remaining + images
        return images * (self.counts[split] + images / 2 - self.shares[split] * placed)

    def wanted_moves(self) -> list[tuple[int, int]]:
        """Each pair of splits where moving an image from the first to the second would help."""
        splits = range(len(self.counts))
        over = [self.counts[split] - self.highest[split] for split in splits]
        under = [self.lowest[split] - self.counts[split] for split in splits]
        return [(a, b) for a in splits for b in splits if over[a] > 0 > over[b] or under[a] < 0 < under[b]]
