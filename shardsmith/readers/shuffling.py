"""The order of a shuffled pass. Each choice is a seeded hash, so any point of it is found without reading to it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from shardsmith.hashing import seeded_hash

_Item = TypeVar("_Item")


def permutation(count: int, seed: int) -> list[int]:
    return sorted(range(count), key=lambda number: seeded_hash(b"permutation", seed, str(number)))


def turns(lengths: Sequence[int]) -> NDArray[np.int64]:
    """Merges some sequences so that each is spread over the whole. A row is a sequence's number, and a place in it."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    places = np.concatenate([np.arange(length) for length in lengths])
    return np.column_stack([owners, places])[np.argsort((places + 0.5) / np.take(lengths, owners), kind="stable")]


def through_buffer(
    read: Callable[[Iterable[int]], Iterator[_Item]], count: int, size: int, seed: int, given: int = 0
) -> Iterator[_Item]:
    """Yields `count` items as a shuffle buffer of `size` does, but for the first `given`, which are not read.

    `read` takes rising positions, and gives the items there. Each step gives the item of one slot and refills the slot.
    Once all are read, the slots are emptied.
    """
    size = min(size, count)
    refills = count - size
    refilled = min(given, refills)

    def slot_at(step: int) -> int:
        return seeded_hash(b"slot", seed, str(step)) % size

    # A slot holds what its latest refill brought, so a short look back tells the whole buffer.
    latest: dict[int, int] = {}
    for step in reversed(range(refilled)):
        latest.setdefault(slot_at(step), size + step)
        if len(latest) == size:
            break
    to_empty = permutation(size, seed)[given - refilled :]
    slots = dict(sorted((latest.get(slot, slot), slot) for slot in to_empty))

    items = read(itertools.chain(slots, range(size + refilled, count)))
    buffer = {slot: next(items) for slot in slots.values()}
    for step, incoming in enumerate(items, refilled):
        slot = slot_at(step)
        outgoing, buffer[slot] = buffer[slot], incoming
        yield outgoing
    yield from map(buffer.pop, to_empty)
