"""The start of the second step, where very many folders have images of one name: pairs each near its own folder.

A block of partitions shares some stems, and each of them is a slice. `pairing.slices` has the rules.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import apache_beam as beam

from transforms.job import Job
from transforms.model import names
from transforms.model.entries import Entries
from transforms.model.ledger import Ledger
from transforms.pairing.homes import Homes
from transforms.pairing.keys import annotation_key
from transforms.pairing.slices import Claims, Pair, Slice, hand_over
from transforms.steps import entry_pieces
from transforms.steps.entry_pieces import SETTLED
from transforms.steps.primitives import PCollection, Piece, apply, shuffle, stable_hash
from transforms.steps.routes import Route, deliver
from transforms.workdir.packing import pack, unpack

# The first bytes of a slice's other pieces. That of its pairs is SETTLED.
_STRAYS, _CLAIMS = b"t", b"c"


class PairInSlices(beam.PTransform):
    """Turns `Entries` into pieces: finished pairs under negative keys, and the rest as `entry_pieces.by_name` does."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, entries: PCollection) -> PCollection:
        job = self._job
        by_home = deliver("ByHome", _route(job), job, entries | apply(_key_by_home, job, Piece))
        by_block = shuffle("Claims", by_home | apply(_pair_at_home, job, Piece))
        return shuffle("WithClaims", by_block | apply(_spread_claims, job, Piece)) | apply(_hand_over, job, Piece)


def finished_pairs(pieces: Iterable[bytes]) -> tuple[list[Pair], Ledger]:
    """What a negative key has brought."""
    (piece,) = pieces
    finished: tuple[list[Pair], Ledger] = unpack(piece[1:])
    return finished


def _homes(job: Job) -> Homes:
    assert job.homes is not None
    return job.homes


def _blocks(job: Job) -> int:
    return math.ceil(job.partitions / _homes(job).slices)


def _route(job: Job) -> Route:
    return entry_pieces.route(job)._replace(keys=_blocks(job) * _homes(job).slices)


def _key_by_home(entries: Entries, job: Job) -> Iterator[Piece]:
    homes, blocks = _homes(job), _blocks(job)

    def partition(key: str, home: tuple[str, ...]) -> int:
        return stable_hash(key) % blocks * homes.slices + stable_hash("/".join((*home, key))) % homes.slices

    keyed: list[tuple[int, object]] = [
        (partition(names.pairing_key(image.path), homes.of_folder(names.folder_of(image.path))), image)
        for image in entries.images
    ]
    keyed += (
        (partition(annotation_key(annotation), homes.of_annotation(annotation)), annotation._replace(position=position))
        for position, annotation in enumerate(entries.annotations)
    )
    keyed += ((partition(names.pairing_key(row.image), homes.of_row(row)), row) for row in entries.rows)
    return entry_pieces.to_partitions(keyed, entries.ledger, _route(job))


def _pair_at_home(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    partition, entries = group[0], entry_pieces.merged(group[1])
    own = Slice(entries, _homes(job), job.source.image_folder)
    # These ride through the shuffles of the claims, which keeps the graph a single line.
    yield partition, SETTLED + pack((own.pairs, entries.ledger))
    if own.claims.traits:
        yield partition, _STRAYS + pack(own.strays)
    by_block: defaultdict[int, Claims] = defaultdict(Claims)
    for key, traits in own.claims.traits.items():
        by_block[stable_hash(key) % _blocks(job)].add(key, traits)
    yield from ((~block, pack(claims)) for block, claims in by_block.items())


def _spread_claims(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    if group[0] >= 0:
        return ((group[0], piece) for piece in group[1])
    claims, slices = Claims(), _homes(job).slices
    for part in group[1]:
        claims.merge(unpack(part))
    piece = _CLAIMS + pack(claims)
    return ((~group[0] * slices + number, piece) for number in range(slices))


def _hand_over(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    pieces = {piece[:1]: piece for piece in group[1]}
    if (finished := pieces.get(SETTLED)) is None:  # Claims on a slice that has nothing.
        return
    strays = unpack(pieces[_STRAYS][1:]) if _STRAYS in pieces else Entries()
    if _CLAIMS in pieces:
        pairs, ledger = finished_pairs([finished])
        pairs = hand_over(pairs, unpack(pieces[_CLAIMS][1:]), strays, job.source.image_folder)
        finished = SETTLED + pack((pairs, ledger))
    yield ~group[0], finished
    if strays.images or strays.annotations or strays.rows or strays.overruled:
        yield from entry_pieces.by_name(strays, job)
