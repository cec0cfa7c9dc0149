"""The steps of a listing job. Each lists the ranges of keys that the one before has left."""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from shardsmith.storage import KeyRange
from transforms.listing_job import ListingJob
from transforms.steps.primitives import PCollection, Piece, apply, shuffle, spread, stable_hash
from transforms.workdir.packing import pack, unpack

_Group = tuple[int, Iterable[bytes]]
# A Beam graph has no loop. A range leaves about 30 smaller ones, so three steps list 100 million objects.
_STEPS = 4


class ListRanges(beam.PTransform):
    """Lists the job's ranges into its folder."""

    def __init__(self, job: ListingJob) -> None:
        super().__init__()
        self._job = job

    def expand(self, pipeline: Any) -> PCollection:
        job = self._job
        # The label tells the job from others on Flink.
        left = spread("Ranges", pipeline, job.first_ranges, job) | job.name >> apply(_list_first, job, Piece)
        for step in range(1, _STEPS):
            left = shuffle(f"Left{step}", left) | f"List{step}" >> apply(_list_left, job, Piece)
        return left


def _list_first(group: _Group, job: ListingJob) -> Iterator[Piece]:
    return _list(job.first_range(group[0]), job)


def _list_left(group: _Group, job: ListingJob) -> Iterator[Piece]:
    for packed in group[1]:
        yield from _list(unpack(packed), job)


def _list(keys: KeyRange, job: ListingJob) -> Iterator[Piece]:
    for left in job.list_range(keys):
        yield stable_hash(left.after) % job.most_tasks, pack(left)
