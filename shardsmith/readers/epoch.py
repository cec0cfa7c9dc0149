"""One reader's examples of one epoch, from any point on. Their order depends on nothing but the arguments here."""

import bisect
import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from shardsmith.dataset.shards import Shard
from shardsmith.errors import UsageError
from shardsmith.hashing import seeded_hash
from shardsmith.readers import division, shuffling
from shardsmith.readers.division import Piece, Share
from shardsmith.readers.split import Found, records_of

# A shuffled pass reads this many shards side by side, which mixes datasets. In a bucket, each holds up to 16 MB.
_SHARDS_AT_ONCE = 4


@dataclass(frozen=True)
class StreamSettings:
    """The choices that decide a stream's order. See docs/readers.md."""

    shuffle: bool = False
    seed: int = 0
    shuffle_buffer: int = 1024
    batch_size: int = 1
    equal_steps: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int):
            raise UsageError(f"seed is {self.seed!r}. Give a whole number, and the same one on every rank.")
        for name in ("shuffle_buffer", "batch_size"):
            if not isinstance(value := getattr(self, name), int) or value < 1:
                raise UsageError(f"{name} is {value!r}. Give a whole number from 1.")


def pieces_of(counts: Sequence[int], settings: StreamSettings, share: Share, epoch: int) -> list[Piece]:
    """What one reader takes of shards with these counts."""
    left_out = division.remainder(sum(counts), share.num_replicas, epoch) if settings.equal_steps else ()
    pieces = division.whole_shards(counts, left_out)
    if settings.shuffle:
        order = shuffling.permutation(len(pieces), seeded_hash(b"shards", settings.seed, str(epoch)))
        pieces = [pieces[shard] for shard in order]
    pieces = division.of_rank(pieces, share.rank, share.num_replicas)
    return division.of_worker(pieces, share.worker, max(share.num_workers, 1), settings.batch_size)


def read_epoch(
    shards: Sequence[Shard], settings: StreamSettings, share: Share, epoch: int, given: int = 0
) -> Iterator[Found]:
    """One reader's records after the first `given`. Only shards that hold one of them are opened."""
    pieces = pieces_of([shard.entry.examples for shard in shards], settings, share, epoch)
    count = division.length(pieces)
    if not settings.shuffle:
        return _read(shards, pieces, 1, range(given, count))
    seed = seeded_hash(b"buffer", settings.seed, f"{epoch}/{share.rank}/{share.worker}")
    read = functools.partial(_read, shards, pieces, _SHARDS_AT_ONCE)
    return shuffling.through_buffer(read, count, settings.shuffle_buffer, seed, given)


def _read(shards: Sequence[Shard], pieces: Sequence[Piece], at_once: int, positions: Iterable[int]) -> Iterator[Found]:
    """The records at rising positions of the line that the pieces make, where each `at_once` of them take turns."""
    groups = [pieces[start : start + at_once] for start in range(0, len(pieces), at_once)]
    starts = list(itertools.accumulate(map(division.length, groups), initial=0))
    for group, own in itertools.groupby(positions, lambda position: bisect.bisect_right(starts, position) - 1):
        turns = shuffling.turns([len(piece.numbers) for piece in groups[group]])
        with contextlib.ExitStack() as stack:
            cursors = [stack.enter_context(contextlib.closing(_Cursor(shards, piece))) for piece in groups[group]]
            for position in own:
                cursor, place = turns[position - starts[group]]
                yield cursors[cursor].take(place)


class _Cursor:
    """Goes forward through a piece. It opens the shard for the first record that is taken."""

    def __init__(self, shards: Sequence[Shard], piece: Piece) -> None:
        self._piece, self._next = piece, 0
        self._records = records_of(shards[piece.shard])

    def take(self, place: int) -> Found:
        shard, numbers, is_last = self._piece
        number = numbers[place]
        record = next(itertools.islice(self._records, number - self._next, None))
        self._next = number + 1
        if is_last and number == numbers[-1]:
            for _ in self._records:  # The count and the digest are judged at the end.
                pass
        return Found(shard, number, record)

    def close(self) -> None:
        self._records.close()
