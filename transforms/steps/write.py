import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator

import apache_beam as beam

from transforms.job import Job
from transforms.model.elements import Assignment, Ledger, Receipt, Sighting
from transforms.steps.primitives import PCollection, Piece, apply, bucket_of, shuffle
from transforms.workdir.packing import pack, unpack
from transforms.writing.leakage import find_leaks
from transforms.writing.shard_writer import carry_out, file_ledger


class WriteShards(beam.PTransform):
    """Reads, checks and writes the images of each `Assignment`, then looks for leakage. Gives each `Receipt`.

    The shards stay in the work folder until they are published. A job with no output only checks.
    """

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, assignments: PCollection) -> PCollection:
        receipts = assignments | apply(_write, self._job, Receipt)
        by_hash = shuffle("ByImageHash", receipts | apply(_key_sightings, self._job, Piece))
        return by_hash | apply(_find_leaks, self._job, Receipt)


def _write(assignment: Assignment, job: Job) -> Iterator[Receipt]:
    yield carry_out(assignment, job)


def _key_sightings(receipt: Receipt, job: Job) -> Iterator[Piece]:
    by_bucket: defaultdict[int, list[Sighting]] = defaultdict(list)
    for sighting in receipt.sightings:
        by_bucket[bucket_of(sighting.key, job)].append(sighting)
    yield from ((bucket, pack(sightings)) for bucket, sightings in by_bucket.items())
    # The receipt rides through the same shuffle, which keeps the graph a single line.
    yield next(iter(by_bucket), 0), pack(dataclasses.replace(receipt, sightings=[]))


def _find_leaks(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Receipt]:
    sightings: list[Sighting] = []
    for part in map(unpack, group[1]):
        if isinstance(part, Receipt):
            yield part
        else:
            sightings += part
    yield file_ledger(Ledger(list(find_leaks(sightings))), job)
