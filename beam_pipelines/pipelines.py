"""The pipelines. They differ only in how they end."""

from typing import Any

from transforms.job import Job
from transforms.steps.assign import AssignShards
from transforms.steps.group import GroupByImage
from transforms.steps.publish import PublishBoxTable, PublishDataset, PublishRecordFile, ReportFindings
from transforms.steps.read import ReadAnnotations
from transforms.steps.write import WriteShards


def convert(pipeline: Any, job: Job) -> None:
    """Writes a dataset folder."""
    _written(pipeline, job) | PublishDataset(job)


def check(pipeline: Any, job: Job) -> None:
    """Does the work of `convert`, and keeps only the findings."""
    _written(pipeline, job) | ReportFindings(job)


def record_file(pipeline: Any, job: Job, path: str) -> None:
    """Writes one TFRecord file."""
    _written(pipeline, job) | PublishRecordFile(job, path)


def box_table(pipeline: Any, job: Job, path: str) -> None:
    """Writes the boxes as one CSV file."""
    pipeline | ReadAnnotations(job) | GroupByImage(job) | PublishBoxTable(job, path)


def _written(pipeline: Any, job: Job) -> Any:
    return pipeline | ReadAnnotations(job) | GroupByImage(job) | AssignShards(job) | WriteShards(job)
