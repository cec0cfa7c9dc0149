"""The step of an incremental run that finds the source's images in the earlier dataset."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from transforms.growth import snapshot
from transforms.growth.known import Arrival, comparable, known_in
from transforms.growth.recalling import Answers, Recall
from transforms.job import Job
from transforms.model.examples import Batch
from transforms.model.names import pairing_key
from transforms.sharding.assigning import located
from transforms.steps.primitives import PCollection, Piece, apply, partition_of, shuffle, spread
from transforms.workdir.packing import pack, unpack

_CHANGES = -1
# What a piece holds.
_EARLIER, _ARRIVALS, _ANSWERS, _BATCH = b"e", b"a", b"p", b"b"


class RecallImages(beam.PTransform):
    """Fills in the `places` of each `Batch`. Only names are joined, while the examples wait for the answers."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, batches: PCollection) -> PCollection:
        job = self._job
        shards = spread("EarlierShards", batches.pipeline, len(job.work.read_earlier().manifest.shards()), job)
        by_name = shuffle("ByName", shards | apply(_read_earlier, job, Piece), batches | apply(_announce, job, Piece))
        answers = shuffle("Changes", by_name | apply(_match, job, Piece)) | apply(_settle, job, Piece)
        return shuffle("WithPlaces", batches | apply(_wait, job, Piece), answers) | apply(_keep_places, job, Batch)


def _read_earlier(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    assert job.output is not None
    manifest = job.work.read_earlier().manifest
    numbered = [(name, *shard) for name, split in manifest.splits.items() for shard in enumerate(split.shards)]
    split, number, entry = numbered[group[0]]
    yield from _by_name(known_in(snapshot.rows(entry, manifest, job.output, job.work), split, number), _EARLIER, job)


def _announce(batch: Batch, job: Job) -> Iterator[Piece]:
    partition, roots = _waiting_partition(batch, job), job.source.roots
    arrivals = (
        Arrival(comparable(e.name), e.path, e.splits, located(e, roots), e.image_id, partition, (e.path, e.name))
        for e in batch.examples
    )
    yield from _by_name(arrivals, _ARRIVALS, job)


def _match(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    parts = _sorted_out(group[1])
    arrivals, earlier = ([image for part in parts[side] for image in part] for side in (_ARRIVALS, _EARLIER))
    answers, changes = _recall(job).by_name(arrivals, earlier)
    yield from _sent(answers)
    yield _CHANGES, pack(changes)


def _settle(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    key, pieces = group
    if key != _CHANGES:  # Answers ride through this shuffle, which keeps the graph a single line.
        yield from ((key, piece) for piece in pieces)
        return
    answers, ledger = _recall(job).settle(list(map(unpack, pieces)))
    yield from _sent(answers)
    yield 0, _BATCH + pack(Batch(ledger=ledger))


def _wait(batch: Batch, job: Job) -> Iterator[Piece]:
    yield _waiting_partition(batch, job), _BATCH + pack(batch)


def _keep_places(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Batch]:
    parts = _sorted_out(group[1])
    answers = {key: places for part in parts[_ANSWERS] for key, places in part.items()}
    return (_recall(job).keep_places(batch, answers) for batch in parts[_BATCH])


def _recall(job: Job) -> Recall:
    return Recall(job.kind.images, draws_splits=bool(job.settings.splits.shares))


def _waiting_partition(batch: Batch, job: Job) -> int:
    return partition_of(pairing_key(batch.examples[0].name) if batch.examples else "", job)


def _by_name(images: Iterable[Any], tag: bytes, job: Job) -> Iterator[Piece]:
    parts = defaultdict(list)
    for image in images:
        parts[partition_of(pairing_key(image.name), job)].append(image)
    return ((partition, tag + pack(part)) for partition, part in parts.items())


def _sent(answers: Answers) -> Iterator[Piece]:
    return ((partition, _ANSWERS + pack(part)) for partition, part in answers.items())


def _sorted_out(pieces: Iterable[bytes]) -> defaultdict[bytes, list[Any]]:
    parts = defaultdict(list)
    for piece in pieces:
        parts[piece[:1]].append(unpack(piece[1:]))
    return parts
