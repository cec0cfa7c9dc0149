"""The second step: brings each image together with its annotations."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.discovery.chunks import files_a_chunk
from transforms.job import Job
from transforms.model.entries import Annotation, Entries, ImageFile, ListRow
from transforms.model.examples import Batch
from transforms.model.ledger import Ledger
from transforms.model.names import pairing_key
from transforms.pairing.examples import Pairing, make_examples
from transforms.pairing.keys import annotation_key, is_settled, named_keys, settle_names
from transforms.steps.primitives import PCollection, Piece, apply, partition_of
from transforms.steps.routes import Route, by_key, deliver
from transforms.workdir import paired
from transforms.workdir.packing import pack, unpack

_SETTLED, _UNSETTLED = b"s", b"u"


class _Overruled(NamedTuple):
    """One of `Entries.overruled`, among the other items of a piece."""

    annotation: Annotation


class GroupByImage(beam.PTransform):
    """Joins `Entries` by file name, and gives each `Batch` of examples: an image with all its boxes."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, entries: PCollection) -> PCollection:
        job, route = self._job, _route(self._job)
        by_first_name = deliver("ByFirstName", route, job, entries | apply(_key_by_name, job, Piece))
        by_image = deliver("ByImage", route, job, by_first_name | apply(_settle_names, job, Piece))
        return by_image | apply(_make_examples, job, Batch)


def _route(job: Job) -> Route:
    return Route(job.images + job.annotation_files, job.partitions, files_a_chunk(job.batch_growth), _sealed)


def _key_by_name(entries: Entries, job: Job) -> Iterator[Piece]:
    if job.saves_pairs:
        paired.save(job.work, "keys", list(named_keys(entries)))
    return _route(job).pieces(_by_partition(entries, job))


def _settle_names(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    partition, pieces = group[0], list(group[1])
    if all(piece.startswith(_SETTLED) for piece in pieces):  # As in a tidy dataset: nothing need be unpacked.
        return ((partition, piece) for piece in pieces)
    return _route(job).pieces(_by_partition(settle_names(_merged(pieces), job.source.image_folder), job))


def _make_examples(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Batch]:
    yield make_examples(_merged(group[1]), Pairing(job.source, job.kind, job.settings.splits, job.trusts_names))


def _by_partition(entries: Entries, job: Job) -> dict[int, list[Any]]:
    keyed: list[tuple[str, object]] = [(pairing_key(image.path), image) for image in entries.images]
    keyed += ((annotation_key(annotation), annotation) for annotation in entries.annotations)
    keyed += ((pairing_key(row.image), row) for row in entries.rows)
    keyed += ((pairing_key(annotation.image), _Overruled(annotation)) for annotation in entries.overruled)
    parts = by_key((partition_of(key, job), item) for key, item in keyed)
    parts[next(iter(parts), 0)].append(entries.ledger)
    return parts


def _sealed(items: list[Any]) -> bytes:
    annotations = [item for item in items if type(item) is Annotation]
    rows = [item for item in items if type(item) is ListRow]
    return (_SETTLED if is_settled(annotations, rows) else _UNSETTLED) + pack(items)


def _merged(pieces: Iterable[bytes]) -> Entries:
    entries = Entries()
    add: dict[type, Any] = {
        ImageFile: entries.images.append,
        Annotation: entries.annotations.append,
        ListRow: entries.rows.append,
        _Overruled: lambda item: entries.overruled.append(item.annotation),
        Ledger: entries.ledger.merge,
    }
    for piece in pieces:
        for item in unpack(piece[1:]):
            add[type(item)](item)
    return entries
