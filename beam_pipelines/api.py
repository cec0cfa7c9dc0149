"""Each command as a function. A wrong call raises `UsageError`, and a passing fault `TransientError`."""

import codecs
import dataclasses
import os
from collections.abc import Sequence

from beam_pipelines import beam_flags
from beam_pipelines.running import OnProgress, reaching_files, read_summary, run
from shardsmith import layout, storage
from shardsmith.containers import tfrecord
from shardsmith.errors import UsageError
from shardsmith.storage import StrPath
from transforms.config.options import Options
from transforms.formats.csv_table import COLUMNS
from transforms.job import Job, job_that_writes, open_job
from transforms.listing.overwriting import OutputFile
from transforms.model.summary import RunFailed, Summary
from transforms.publishing import last_run
from transforms.publishing.box_table import UnjudgedBoxes
from transforms.publishing.record_file import label_map_beside
from transforms.workdir.progress import Progress

__all__ = [
    "Options",
    "Progress",
    "RunFailed",
    "Summary",
    "check",
    "convert",
    "generate_tfrecord",
    "read_summary",
    "xml_to_csv",
]

_DEFAULTS = Options()


def convert(
    kind: str,
    *sources: StrPath,
    output: StrPath,
    options: Options = _DEFAULTS,
    beam_args: Sequence[str] = (),
    on_progress: OnProgress | None = None,
) -> Summary:
    """Writes a dataset folder. Raises `RunFailed`, with the summary, if the data does not pass.

    A source is a folder or an annotation file, optionally as `split=path`.
    """
    beam_flags.refuse_strays(beam_args, options)
    with reaching_files(beam_args), open_job(kind, *sources, output=output, options=options) as job:
        if (summary := last_run.recall(job)) is None:
            last_run.remember(job, summary := run(job, "convert", beam_args, on_progress))
        return _passed(summary)


def check(
    kind: str,
    *sources: StrPath,
    options: Options = _DEFAULTS,
    findings_file: StrPath | None = None,
    work_dir: StrPath | None = None,
    beam_args: Sequence[str] = (),
    on_progress: OnProgress | None = None,
) -> Summary:
    """Finds all that `convert` would, and writes no shards. `ok` says whether `convert` would pass."""
    if not options.runs_locally and not work_dir:
        raise UsageError("A check on a cluster needs --work-dir, a folder that every worker can write to.")
    beam_flags.refuse_strays(beam_args, options)
    with (
        reaching_files(beam_args),
        job_that_writes(_outputs(findings_file), kind, *sources, options=options, work_dir=work_dir) as job,
    ):
        return _keeping_findings(run(job, "check", beam_args, on_progress), job, findings_file)


def xml_to_csv(
    xml_dir: StrPath,
    csv_path: StrPath,
    *,
    options: Options = _DEFAULTS,
    findings_file: StrPath | None = None,
    on_progress: OnProgress | None = None,
) -> Summary:
    """Writes the boxes of a folder of XML as one table, under the images' real names. Raises `RunFailed`."""
    options = dataclasses.replace(options, split={"all": 1})
    with reaching_files():
        path = _file_to_write(csv_path)
        outputs = _outputs(findings_file, OutputFile(path, _is_box_table))
        with job_that_writes(outputs, UnjudgedBoxes(), xml_dir, options=options) as job:
            job = dataclasses.replace(job, trusts_names=not job.source.image_count and not options.images)
            summary = _keeping_findings(run(job, "box_table", (), on_progress, path), job, findings_file)
    if job.trusts_names:
        warning = "No image was found, so the names are as the XML has them. Pass --image_dir to have them checked."
        summary = dataclasses.replace(summary, warnings=(warning,))
    return _passed(summary)


def generate_tfrecord(
    source: StrPath,
    output_path: StrPath,
    *,
    options: Options = _DEFAULTS,
    findings_file: StrPath | None = None,
    on_progress: OnProgress | None = None,
) -> Summary:
    """Writes one TFRecord file of detection examples. Raises `RunFailed`.

    With no `options.label_map`, the ids come from `label_map.pbtxt` beside the file, which the first call writes.
    """
    options = dataclasses.replace(options, split={"all": 1}, shards=1, shard_size=None)
    with reaching_files():
        path = _file_to_write(output_path)
        outputs = _outputs(findings_file, OutputFile(path, _is_record_file))
        if not options.label_map:
            _require_distinct(f"{os.path.dirname(path)}/{layout.LABEL_MAP}", outputs)
        # Working beside the output lets a rename publish it.
        with job_that_writes(outputs, "detection", source, options=options, work_dir=os.path.dirname(path)) as job:
            job = dataclasses.replace(job, writes_shards=True, label_map=job.label_map or label_map_beside(path))
            return _passed(_keeping_findings(run(job, "record_file", (), on_progress, path), job, findings_file))


def _file_to_write(path: StrPath) -> str:
    location = storage.absolute(path)
    if storage.is_folder(location) or os.fspath(path).endswith(("/", os.sep)):
        raise UsageError(f"{path}: is a folder. Name the file to write.")
    return location


def _outputs(findings_file: StrPath | None, *others: OutputFile) -> list[OutputFile]:
    if findings_file is None:
        return list(others)
    _require_distinct(location := _file_to_write(findings_file), others)
    return [*others, OutputFile(location, lambda start: not start or start.startswith(b'{"level": '))]


def _is_box_table(start: bytes) -> bool:
    return start.removeprefix(codecs.BOM_UTF8).startswith(",".join(COLUMNS).encode())


def _is_record_file(start: bytes) -> bool:
    return not start or start.startswith(b"\x1f\x8b") or tfrecord.checksum(start[:8]) == start[8:12]


def _require_distinct(location: str, others: Sequence[OutputFile]) -> None:
    if any(os.path.realpath(location) == os.path.realpath(other.location) for other in others):
        raise UsageError(f"{location}: would be written twice. Give each output a name of its own.")


def _keeping_findings(summary: Summary, job: Job, findings_file: StrPath | None) -> Summary:
    if findings_file is None:
        return summary
    storage.copy(job.work.findings, location := storage.absolute(findings_file))
    return dataclasses.replace(summary, findings_file=location)


def _passed(summary: Summary) -> Summary:
    if not summary.ok:
        raise RunFailed(summary)
    return summary
