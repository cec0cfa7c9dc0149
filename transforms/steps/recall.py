"""The step of an incremental run that finds the source's images in the earlier dataset."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

import apache_beam as beam

from transforms.growth import snapshot
from transforms.growth.known import Known, known_in
from transforms.growth.recalling import Recall
from transforms.job import Job
from transforms.model.names import pairing_key
from transforms.model.packed import PackedBatch, PackedExample
from transforms.steps.primitives import PCollection, Piece, apply, partition_of, shuffle, spread
from transforms.workdir import paired
from transforms.workdir.packing import pack, unpack

_CHANGES = -1
_EXAMPLES_A_BATCH = 2_500

_Image = TypeVar("_Image", Known, PackedExample)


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
        by_name = shuffle("ByName", parts | apply(_read_earlier, job, Piece), batches | apply(_key_by_name, job, Piece))
        return shuffle("Changes", by_name | apply(_match, job, Piece)) | apply(_settle, job, PackedBatch)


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
    yield from ((partition, pack(part)) for partition, part in _by_partition(images, job).items())


def _key_by_name(batch: PackedBatch, job: Job) -> Iterator[Piece]:
    (first, examples), *others = _by_partition(batch.examples, job).items() or [(0, [])]
    yield first, pack(PackedBatch(examples, batch.ledger, batch.label_counts))
    yield from ((partition, pack(PackedBatch(part))) for partition, part in others)


def _match(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    batch, earlier = PackedBatch(), list[Known]()
    for part in map(unpack, group[1]):
        if isinstance(part, PackedBatch):
            batch.merge(part)
        else:
            earlier += part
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


def _by_partition(images: Iterable[_Image], job: Job) -> dict[int, list[_Image]]:
    parts = defaultdict(list)
    for image in images:
        parts[partition_of(pairing_key(image.name), job)].append(image)
    return parts
