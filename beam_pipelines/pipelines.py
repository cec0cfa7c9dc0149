"""The pipelines. They differ only in how they end, and each gives the output of its last step."""

from typing import Any

from transforms.job import Job
from transforms.steps.assign import AssignShards
from transforms.steps.group import GroupByImage
from transforms.steps.publish import PublishBoxTable, PublishDataset, PublishRecordFile, ReportFindings
from transforms.steps.read import ReadAnnotations
from transforms.steps.write import WriteShards


def convert(pipeline: Any, job: Job) -> Any:
    """Writes a dataset folder."""
    return _written(pipeline, job) | PublishDataset(job)


def check(pipeline: Any, job: Job) -> Any:
    """Does the work of `convert`, and keeps only the findings."""
    return _written(pipeline, job) | ReportFindings(job)


def record_file(pipeline: Any, job: Job, path: str) -> Any:
    """Writes one TFRecord file."""
    return _written(pipeline, job) | PublishRecordFile(job, path)


def box_table(pipeline: Any, job: Job, path: str) -> Any:
    """Writes the boxes as one CSV file."""
    return pipeline | ReadAnnotations(job) | GroupByImage(job) | PublishBoxTable(job, path)


def _written(pipeline: Any, job: Job) -> Any:
    return pipeline | ReadAnnotations(job) | GroupByImage(job) | AssignShards(job) | WriteShards(job)
