"""Shuffles that move items in batches, however many keys there are.

A sender with 1,000 items for 100,000 keys would send each item alone, and Beam's cost is by the element. So a large job
sends them to a few hundred relays first. Each of those gathers from many senders, and serves only a share of the keys.
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from transforms.job import Job
from transforms.steps.primitives import PCollection, Piece, apply, shuffle
from transforms.workdir.packing import pack, unpack

_ITEMS_A_RELAY = 25_000
# Below this, the pieces cost more than a relay does.
_FEWEST_A_PIECE = 8
# A smaller job has few pieces whatever their size.
_FEWEST_RELAYED = 250_000
_FIRST_RELAY = 1 << 40


class Route(NamedTuple):
    """How the items of one shuffle travel to their keys. Its numbers are estimates, and never affect the output."""

    items: int
    keys: int
    items_a_sender: int
    # Packs the items that travel together to one key.
    seal: Callable[[list[Any]], bytes] = pack

    @property
    def shares(self) -> int:
        """The number of shares that relays divide the keys into, so that both legs have pieces of one size. Or 0."""
        if self.items < _FEWEST_RELAYED or self.items_a_sender >= _FEWEST_A_PIECE * self.keys:
            return 0
        return math.ceil(math.sqrt(self.keys * self.items_a_sender / _ITEMS_A_RELAY))

    @property
    def relays_a_share(self) -> int:
        return math.ceil(self.items / (self.shares * _ITEMS_A_RELAY))

    def pieces(self, gathered: Mapping[int, list[Any]]) -> Iterator[Piece]:
        """What one sender gives to `deliver`. The items of each key stay together, and in their order."""
        if not (shares := self.shares):
            yield from ((key, self.seal(items)) for key, items in gathered.items())
            return
        by_share: defaultdict[int, dict[int, list[Any]]] = defaultdict(dict)
        for key, items in gathered.items():
            by_share[key % shares][key] = items
        for share, own in by_share.items():
            piece = pack(own)
            yield _FIRST_RELAY + share + shares * (zlib.crc32(piece) % self.relays_a_share), piece


def deliver(label: str, route: Route, job: Job, *pieces: PCollection) -> PCollection:
    """As `shuffle`, for the pieces of `Route.pieces`. Any others go to their keys as they are."""
    if not route.shares:
        return shuffle(label, *pieces)

    def relay(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
        if group[0] < _FIRST_RELAY:
            return ((group[0], piece) for piece in group[1])
        gathered: defaultdict[int, list[Any]] = defaultdict(list)
        for piece in group[1]:
            for key, items in unpack(piece).items():
                gathered[key] += items
        return ((key, route.seal(items)) for key, items in gathered.items())

    return shuffle(label, shuffle(f"Relays{label}", *pieces) | f"Relay{label}" >> apply(relay, job, Piece))


def by_key(keyed: Iterable[tuple[int, Any]]) -> defaultdict[int, list[Any]]:
    """Gathers items under their keys, for `Route.pieces`."""
    gathered = defaultdict(list)
    for key, item in keyed:
        gathered[key].append(item)
    return gathered
