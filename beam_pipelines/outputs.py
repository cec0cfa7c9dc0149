"""The single files that a command may write, and how a command ends."""

import dataclasses
import os
from collections.abc import Sequence

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.storage import StrPath
from transforms.job import Job
from transforms.listing.overwriting import OutputFile
from transforms.model.summary import RunFailed, Summary


def file_to_write(path: StrPath) -> str:
    """The absolute location of an output file. Raises `UsageError` for a folder."""
    location = storage.absolute(path)
    if storage.is_folder(location) or os.fspath(path).endswith(("/", os.sep)):
        raise UsageError(f"{path}: is a folder. Name the file to write.")
    return location


def output_files(findings_file: StrPath | None, *others: OutputFile) -> list[OutputFile]:
    """The given outputs, and the findings file if one is wanted."""
    if findings_file is None:
        return list(others)
    require_distinct(location := file_to_write(findings_file), others)
    return [*others, OutputFile(location, lambda start: not start or start.startswith(b'{"level": '))]


def require_distinct(location: str, others: Sequence[OutputFile]) -> None:
    """Raises `UsageError` if the location is also that of another output."""
    if any(os.path.realpath(location) == os.path.realpath(other.location) for other in others):
        raise UsageError(f"{location}: would be written twice. Give each output a name of its own.")


def save_findings(summary: Summary, job: Job, findings_file: StrPath | None) -> Summary:
    """Copies the findings out of the work folder, if a file for them is wanted."""
    if findings_file is None:
        return summary
    storage.copy(job.work.findings, location := storage.absolute(findings_file))
    return dataclasses.replace(summary, findings_file=location)


def require_passed(summary: Summary) -> Summary:
    """Gives the summary back, or raises `RunFailed` if the data did not pass."""
    if not summary.ok:
        raise RunFailed(summary)
    return summary
