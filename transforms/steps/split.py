"""The start of the third step: settles the splits that no image can be given alone."""

from collections.abc import Iterable, Iterator

import apache_beam as beam

from shardsmith.hashing import seeded_hash
from transforms.job import Job
from transforms.model.examples import Batch
from transforms.splitting import parts
from transforms.splitting.census import Census
from transforms.splitting.profiles import profiles_of
from transforms.steps.primitives import PCollection, Piece, apply, shuffle
from transforms.workdir.packing import pack, unpack
from transforms.workdir.progress import ProgressMeter

# So many that most parts have one to themselves.
_KEYS = 1 << 31


class SettleSplits(beam.PTransform):
    """Gives each `Batch` again, with the splits that its examples' groups and classes call for."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, batches: PCollection) -> PCollection:
        job = self._job
        censuses = shuffle("Parts", batches | apply(_cut_into_parts, job, Piece)) | apply(_take_census, job, Piece)
        changes = shuffle("Censuses", censuses) | apply(_settle_splits, job, Piece)
        # Cut once more, as Flink refuses a collection that feeds both a GroupByKey and a Flatten.
        waiting = batches | "CutAgain" >> apply(_cut_into_parts, job, Piece)
        return shuffle("WithChanges", waiting, changes) | apply(_apply_changes, job, Batch)


def _cut_into_parts(batch: Batch, job: Job) -> Iterator[Piece]:
    for part in parts.cut(batch):
        yield seeded_hash(b"part", 0, part.examples[0].path if part.examples else "") % _KEYS, pack(part)


def _take_census(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    part = parts.merged(map(unpack, group[1]))
    with ProgressMeter(job.work, "compare", job.source.image_count) as meter:
        profiles = list(profiles_of(part, job.kind, job.settings.splits, meter.advance))
    yield 0, pack(Census.of(group[0], profiles))


def _settle_splits(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    census = Census.joined(map(unpack, group[1]))
    return ((key, pack(changes)) for key, changes in parts.changes_for(census, job.settings.splits))


def _apply_changes(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Batch]:
    pieces = list(map(unpack, group[1]))
    part = parts.merged(piece for piece in pieces if isinstance(piece, Batch))
    for piece in pieces:
        if isinstance(piece, parts.Changes):
            piece.apply(part)
    yield part
