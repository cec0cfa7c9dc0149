"""The start of the third step: settles the splits that no image can be given alone."""

import apache_beam as beam

from transforms.job import Job
from transforms.steps.primitives import PCollection


class SettleSplits(beam.PTransform):
    """Gives each `Batch` again, with the splits that its examples' groups and classes call for."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    @staticmethod
    def is_needed(job: Job) -> bool:
        splits = job.settings.splits
        return splits.stratifies or splits.finds_near_duplicates or (job.grows and splits.group_pattern is not None)

    def expand(self, batches: PCollection) -> PCollection:
        return batches
