"""The step of an incremental run that finds the source's images in the earlier dataset."""

import math
from collections.abc import Iterable, Iterator

import apache_beam as beam

from transforms.growth import snapshot
from transforms.growth.known import Known, known_in
from transforms.growth.recalling import Recall
from transforms.job import Job
from transforms.model.names import pairing_key
from transforms.model.packed import PackedBatch, as_packed_example
from transforms.sharding.sizes import shard_count
from transforms.steps.primitives import PCollection, Piece, apply, partition_of, shuffle, spread
from transforms.steps.routes import Route, by_key, deliver
from transforms.workdir import paired
from transforms.workdir.packing import pack, unpack

_CHANGES = -1
_EXAMPLES_A_BATCH = 2_500


class RecallImages(beam.PTransform):
    """Gives the examples of each `PackedBatch` their places in the earlier dataset.

    The examples that the last run paired join them here, where the source has only gained files since.
    """

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, batches: PCollection) -> PCollection:
        job, earlier = self._job, self._job.work.read_earlier()
        parts = spread("EarlierParts", batches.pipeline, len(earlier.manifest.shards()) + len(earlier.paired), job)
        pieces = parts | apply(_read_earlier, job, Piece), batches | apply(_key_by_name, job, Piece)
        by_name = deliver("ByName", _route(job), job, *pieces)
        return shuffle("Changes", by_name | apply(_match, job, Piece)) | apply(_settle, job, PackedBatch)


def _route(job: Job) -> Route:
    """By the earlier dataset's shards, which are the smaller senders."""
    shards = shard_count(job.images, job.estimated_bytes, job.settings.shards)
    return Route(2 * job.images, job.partitions, math.ceil(job.images / shards))


def _read_earlier(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    """Reads a batch that the last run paired, or the catalogue of a shard."""
    earlier = job.work.read_earlier()
    if group[0] < len(earlier.paired):
        yield from _key_by_name(paired.load(job.work, earlier.paired[group[0]]), job)
        return
    assert job.output is not None
    shards = [(name, *shard) for name, split in earlier.manifest.splits.items() for shard in enumerate(split.shards)]
    split, number, entry = shards[group[0] - len(earlier.paired)]
    images = known_in(snapshot.rows(entry, earlier.manifest, job.output, job.work), split, number)
    yield from _route(job).pieces(by_key((_partition(known.name, job), known) for known in images))


def _key_by_name(batch: PackedBatch, job: Job) -> Iterator[Piece]:
    # Plain tuples are pickled without a call to Python.
    parts = by_key((_partition(example.name, job), tuple(example)) for example in batch.examples)
    parts[next(iter(parts), 0)].append(PackedBatch([], batch.ledger, batch.label_counts))
    return _route(job).pieces(parts)


def _match(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    batch, earlier = PackedBatch(), list[Known]()
    for item in (item for piece in group[1] for item in unpack(piece)):
        if isinstance(item, Known):
            earlier.append(item)
        elif isinstance(item, PackedBatch):
            batch.merge(item)
        else:
            batch.examples.append(as_packed_example(item))
    if job.saves_pairs:
        paired.save_batch(job.work, batch, job.source.notes)
    batch.examples, changes = _recall(job).by_name(batch.examples, earlier)
    yield _CHANGES, pack(changes)
    # The rest ride through the same shuffle, which keeps the graph a single line.
    yield group[0], pack(batch)


def _settle(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[PackedBatch]:
    parts = list(map(unpack, group[1]))
    if group[0] != _CHANGES:
        yield from parts
        return
    batch = _recall(job).settle(parts)
    yield PackedBatch(ledger=batch.ledger)
    for start in range(0, len(batch.examples), _EXAMPLES_A_BATCH):
        yield PackedBatch(batch.examples[start : start + _EXAMPLES_A_BATCH])


def _recall(job: Job) -> Recall:
    return Recall(job.kind.images, draws_splits=bool(job.settings.splits.shares))


def _partition(name: str, job: Job) -> int:
    return partition_of(pairing_key(name), job)
