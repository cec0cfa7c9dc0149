"""How entries travel through the shuffles of pairing: as lists of single images, annotations, rows and ledgers."""

import functools
import operator
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from transforms.discovery.chunks import files_a_chunk
from transforms.job import Job
from transforms.model.entries import Annotation, Entries, ImageFile, ListRow
from transforms.model.ledger import Ledger
from transforms.model.names import pairing_key
from transforms.pairing.keys import annotation_key, is_settled
from transforms.steps.primitives import Piece, partition_of
from transforms.steps.routes import Route, by_key
from transforms.workdir.packing import pack, unpack

# A piece's first byte says whether each of its entries has only one name.
SETTLED, UNSETTLED = b"s", b"u"

_as_image = functools.partial(tuple.__new__, ImageFile)
_as_annotation = functools.partial(tuple.__new__, Annotation)
_as_row = functools.partial(tuple.__new__, ListRow)


class _Overruled(NamedTuple):
    """One of `Entries.overruled`, among the other items of a piece."""

    annotation: Annotation


def route(job: Job) -> Route:
    return Route(job.images + job.annotation_files, job.partitions, files_a_chunk(job.batch_growth), _sealed)


def by_name(entries: Entries, job: Job) -> Iterator[Piece]:
    """The entries, on their way to the partitions of their pairing keys."""
    named: list[tuple[str, object]] = [(pairing_key(image.path), image) for image in entries.images]
    # With no loose image to clash with, a record need only meet those of its whole name.
    key_of = operator.attrgetter("image") if job.has_only_records else annotation_key
    named += ((key_of(annotation), annotation) for annotation in entries.annotations)
    named += ((pairing_key(row.image), row) for row in entries.rows)
    named += ((pairing_key(annotation.image), _Overruled(annotation)) for annotation in entries.overruled)
    return to_partitions(((partition_of(key, job), item) for key, item in named), entries.ledger, route(job))


def to_partitions(keyed: Iterable[tuple[int, object]], ledger: Ledger, route: Route) -> Iterator[Piece]:
    parts = by_key(keyed)
    parts[next(iter(parts), 0)].append(ledger)
    return route.pieces(parts)


def merged(pieces: Iterable[bytes]) -> Entries:
    entries = Entries()
    for piece in pieces:
        images, annotations, rows, others = unpack(piece[1:])
        entries.images += map(_as_image, images)
        entries.annotations += map(_as_annotation, annotations)
        entries.rows += map(_as_row, rows)
        for item in others:
            if isinstance(item, Ledger):
                entries.ledger.merge(item)
            else:
                entries.overruled.append(item.annotation)
    return entries


def _sealed(items: list[Any]) -> bytes:
    by_type: dict[type, list[Any]] = {ImageFile: [], Annotation: [], ListRow: []}
    others: list[Any] = []
    for item in items:
        by_type.get(type(item), others).append(item)
    # Plain tuples are pickled without a call to Python.
    packed = pack((*(list(map(tuple, own)) for own in by_type.values()), others))
    return (SETTLED if is_settled(by_type[Annotation], by_type[ListRow]) else UNSETTLED) + packed
