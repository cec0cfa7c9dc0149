"""The second step: brings each image together with its annotations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import apache_beam as beam

from transforms.job import Job
from transforms.model.entries import Entries
from transforms.model.examples import Batch
from transforms.model.names import pairing_key
from transforms.pairing.examples import Pairing, make_examples
from transforms.pairing.keys import annotation_key, is_settled, named_keys, settle_names
from transforms.steps.primitives import PCollection, Piece, apply, partition_of, shuffle
from transforms.workdir import paired
from transforms.workdir.packing import pack, unpack

_SETTLED, _UNSETTLED = b"s", b"u"


class GroupByImage(beam.PTransform):
    """Joins `Entries` by file name, and gives each `Batch` of examples: an image with all its boxes."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, entries: PCollection) -> PCollection:
        by_first_name = shuffle("ByFirstName", entries | apply(_key_by_name, self._job, Piece))
        by_image = shuffle("ByImage", by_first_name | apply(_settle_names, self._job, Piece))
        return by_image | apply(_make_examples, self._job, Batch)


def _key_by_name(entries: Entries, job: Job) -> Iterator[Piece]:
    if job.saves_pairs:
        paired.save(job.work, "keys", list(named_keys(entries)))
    for partition, part in _by_partition(entries, job).items():
        yield partition, (_SETTLED if is_settled(part) else _UNSETTLED) + pack(part)


def _settle_names(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    partition, pieces = group[0], list(group[1])
    if all(piece.startswith(_SETTLED) for piece in pieces):  # As in a tidy dataset: nothing need be unpacked.
        return ((partition, piece) for piece in pieces)
    settled = settle_names(_merged(pieces), job.source.image_folder)
    return ((target, _SETTLED + pack(part)) for target, part in _by_partition(settled, job).items())


def _make_examples(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Batch]:
    yield make_examples(_merged(group[1]), Pairing(job.source, job.kind, job.settings.splits, job.trusts_names))


def _by_partition(entries: Entries, job: Job) -> dict[int, Entries]:
    parts: defaultdict[int, Entries] = defaultdict(Entries)
    for image in entries.images:
        parts[partition_of(pairing_key(image.path), job)].images.append(image)
    for annotation in entries.annotations:
        parts[partition_of(annotation_key(annotation), job)].annotations.append(annotation)
    for row in entries.rows:
        parts[partition_of(pairing_key(row.image), job)].rows.append(row)
    for annotation in entries.overruled:
        parts[partition_of(pairing_key(annotation.image), job)].overruled.append(annotation)
    parts[next(iter(parts), 0)].ledger = entries.ledger
    return parts


def _merged(pieces: Iterable[bytes]) -> Entries:
    entries = Entries()
    for piece in pieces:
        entries.merge(unpack(piece[1:]))
    return entries
