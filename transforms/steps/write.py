"""The fourth step: writes the shards, and looks for images that are in several splits."""

import dataclasses
import math
from collections.abc import Iterable, Iterator

import apache_beam as beam

from transforms.job import Job
from transforms.model.ledger import Ledger
from transforms.model.plan import Assignment
from transforms.model.receipts import LeakKey, Receipt
from transforms.sharding.sizes import shard_count
from transforms.steps.primitives import PCollection, Piece, apply, stable_hash
from transforms.steps.routes import Route, by_key, deliver
from transforms.workdir.packing import pack, unpack
from transforms.writing.leakage import find_leaks
from transforms.writing.shard_writer import receipt_for, write_assignment

# A leak key is far smaller than an example.
_PARTITIONS_AS_ONE = 8


class WriteShards(beam.PTransform):
    """Reads, checks and writes the images of each `Assignment`, then looks for leakage. Gives each `Receipt`.

    The shards stay in the work folder until they are published. A job with no output only checks.
    """

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def expand(self, assignments: PCollection) -> PCollection:
        receipts = assignments | apply(_write, self._job, Receipt)
        by_hash = deliver(
            "ByImageHash", _route(self._job), self._job, receipts | apply(_partition_leak_keys, self._job, Piece)
        )
        return by_hash | apply(_find_leaks, self._job, Receipt)


def _write(assignment: Assignment, job: Job) -> Iterator[Receipt]:
    yield write_assignment(assignment, job.kind, job.destination)


def _route(job: Job) -> Route:
    shards = shard_count(job.images, job.estimated_bytes, job.settings.shards)
    return Route(job.images, math.ceil(job.partitions / _PARTITIONS_AS_ONE), math.ceil(job.images / shards))


def _partition_leak_keys(receipt: Receipt, job: Job) -> Iterator[Piece]:
    route = _route(job)
    by_partition = by_key((stable_hash(entry.key) % route.keys, tuple(entry)) for entry in receipt.leak_keys)
    yield from route.pieces(by_partition)
    # The receipt rides through the same shuffle, which keeps the graph a single line.
    yield next(iter(by_partition), 0), pack(dataclasses.replace(receipt, leak_keys=[]))


def _find_leaks(group: tuple[int, Iterable[bytes]], job: Job) -> Iterator[Receipt]:
    leak_keys: list[LeakKey] = []
    for part in map(unpack, group[1]):
        if isinstance(part, Receipt):
            yield part
        else:
            leak_keys += map(LeakKey._make, part)
    yield receipt_for(Ledger(list(find_leaks(leak_keys))), job.work)
