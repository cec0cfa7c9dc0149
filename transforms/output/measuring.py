"""The statistics that are gathered while a shard is written."""

from shardsmith.statistics import Statistics
from transforms.elements import Example
from transforms.job import Job
from transforms.kinds.kind import Encoded


def measure(group: list[tuple[Example, Encoded]], statistics: Statistics, job: Job) -> None:
    """Adds the next few records of a shard to that shard's statistics."""
    for _, encoded in group:
        job.kind.measure(encoded, statistics)
        statistics["images_by_format"][encoded.image.format] += 1
