"""Divides an epoch among ranks and their loader workers, from the shards' counts alone.

The shards are laid end to end, and each reader takes one stretch of that line. So their number and sizes do not matter.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from shardsmith.errors import UsageError
from shardsmith.text import counted


class Piece(NamedTuple):
    """The records of one shard that fall to one reader."""

    shard: int
    # In rising order.
    numbers: Sequence[int]
    # No other reader takes a later record of this shard, so this one reads to its end, which proves it.
    is_last: bool = True


class Share(NamedTuple):
    """Which of an epoch's readers a process is. With no loader workers, `num_workers` is 0."""

    rank: int = 0
    num_replicas: int = 1
    worker: int = 0
    num_workers: int = 0


def require_rank(rank: int, num_replicas: int) -> None:
    if not 0 <= rank < num_replicas:
        raise UsageError(f"rank {rank} is not one of {num_replicas} replicas. Count ranks from 0.")


def require_an_example_each(examples: int, num_replicas: int) -> None:
    if examples < num_replicas:
        raise UsageError(
            f"The split has {counted(examples, 'example')} for {num_replicas} ranks, so equal steps would be no steps. "
            "Use fewer ranks, or pass equal_steps=False."
        )


def remainder(examples: int, num_replicas: int, epoch: int) -> list[int]:
    """The numbers of the examples that an epoch leaves out to make the ranks equal. All take their turn."""
    count = examples % num_replicas
    return [(epoch * count + step) % examples for step in range(count)]


def whole_shards(counts: Iterable[int], left_out: Collection[int] = ()) -> list[Piece]:
    """A piece for each shard. `left_out` are numbers that count through all shards."""
    pieces, start = [], 0
    for shard, count in enumerate(counts):
        gaps = {number - start for number in left_out if start <= number < start + count}
        pieces.append(Piece(shard, [number for number in range(count) if number not in gaps] if gaps else range(count)))
        start += count
    return pieces


def of_rank(pieces: Sequence[Piece], rank: int, num_replicas: int) -> list[Piece]:
    """A rank's stretch. The ranks differ by one example at most."""
    total = length(pieces)
    return _stretch(pieces, total * rank // num_replicas, total * (rank + 1) // num_replicas)


def of_worker(pieces: Sequence[Piece], worker: int, num_workers: int, batch_size: int) -> list[Piece]:
    """A worker's stretch of its rank's. A loader asks its workers in turn, and only the last batch is then short."""
    rounds, rest = divmod(length(pieces), num_workers * batch_size)

    def start(worker: int) -> int:
        return worker * rounds * batch_size + min(worker * batch_size, rest)

    return _stretch(pieces, start(worker), start(worker + 1))


def length(pieces: Iterable[Piece]) -> int:
    return sum(len(piece.numbers) for piece in pieces)


def _stretch(pieces: Sequence[Piece], start: int, stop: int) -> list[Piece]:
    found = []
    for shard, numbers, is_last in pieces:
        if own := numbers[max(start, 0) : max(stop, 0)]:
            found.append(Piece(shard, own, is_last and stop >= len(numbers)))
        start, stop = start - len(numbers), stop - len(numbers)
    return found
