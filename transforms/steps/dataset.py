"""The last three steps in one."""

import apache_beam as beam

from shardsmith.errors import UsageError
from transforms.job import Job
from transforms.steps.assign import AssignShards
from transforms.steps.primitives import PCollection
from transforms.steps.publish import PublishDataset
from transforms.steps.write import WriteShards


class WriteDataset(beam.PTransform):
    """Assigns the examples of each `Batch` to shards, writes those, and publishes the dataset if the data passes."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        if job.output is None:
            raise UsageError("WriteDataset needs a job with an output. Give open_job one, or end with ReportFindings.")
        self._job, self._publish = job, PublishDataset(job)

    def expand(self, batches: PCollection) -> PCollection:
        return batches | AssignShards(self._job) | WriteShards(self._job) | self._publish
