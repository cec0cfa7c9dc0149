"""The second step: brings each image together with its annotations."""

from collections.abc import Iterable, Iterator

import apache_beam as beam

from transforms.job import Job
from transforms.model.entries import Entries
from transforms.model.examples import Batch
from transforms.pairing.examples import Pairing, examples_of, make_examples
from transforms.pairing.keys import named_keys, settle_names
from transforms.pairing.matching import match_alone
from transforms.steps import entry_pieces
from transforms.steps.primitives import PCollection, Piece, apply
from transforms.steps.routes import deliver
from transforms.steps.slices import PairInSlices, finished_pairs
from transforms.workdir import paired


class GroupByImage(beam.PTransform):
    """Joins `Entries` by file name, and gives each `Batch` of examples: an image with all its boxes."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, entries: PCollection) -> PCollection:
        job, route = self._job, entry_pieces.route(self._job)
        if job.homes:
            pieces = entries | apply(_saving_keys, job, Entries) | PairInSlices(job)
        else:
            pieces = entries | apply(_key_by_name, job, Piece)
        by_first_name = deliver("ByFirstName", route, job, pieces)
        by_image = deliver("ByImage", route, job, by_first_name | apply(_settle_names, job, Piece))
        return by_image | apply(_make_examples, job, Batch)


def _saving_keys(entries: Entries, job: Job) -> Iterator[Entries]:
    if job.saves_pairs:
        paired.save(job.work, "keys", list(named_keys(entries)))
    yield entries


def _key_by_name(entries: Entries, job: Job) -> Iterator[Piece]:
    (entries,) = _saving_keys(entries, job)
    return entry_pieces.by_name(entries, job)


def _settle_names(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Piece]:
    partition, pieces = group[0], list(group[1])
    # As in a tidy dataset: nothing need be unpacked.
    if all(piece.startswith(entry_pieces.SETTLED) for piece in pieces):
        return ((partition, piece) for piece in pieces)
    return entry_pieces.by_name(settle_names(entry_pieces.merged(pieces), job.source.image_folder), job)


def _make_examples(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Batch]:
    pairing = Pairing(job.source, job.kind, job.settings.splits, job.trusts_names)
    if group[0] >= 0:
        yield make_examples(entry_pieces.merged(group[1]), pairing)
    else:
        pairs, ledger = finished_pairs(group[1])
        yield examples_of((match for pair in pairs for match in match_alone(*pair)), ledger, pairing)
