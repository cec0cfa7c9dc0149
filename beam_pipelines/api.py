"""Each command as a function. A wrong call raises `UsageError`, and a passing fault `TransientError`."""

from collections.abc import Sequence

from beam_pipelines.outputs import output_files, require_passed, save_findings
from beam_pipelines.running import (
    OnProgress,
    early_workers,
    listing_runner,
    reaching_files,
    read_summary,
    require_beam_flags,
    run,
)
from beam_pipelines.tutorial.box_table import xml_to_csv
from beam_pipelines.tutorial.record_file import generate_tfrecord
from beam_pipelines.verifying import verify
from shardsmith.errors import UsageError
from shardsmith.storage import StrPath
from transforms import last_run
from transforms.config.options import Options
from transforms.model.summary import RunFailed, Summary
from transforms.opening import job_that_writes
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
    "verify",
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
    require_beam_flags(beam_args, options)
    with (
        reaching_files(beam_args),
        early_workers(options) as pool,
        job_that_writes(
            (),
            kind,
            *sources,
            output=output,
            options=options,
            has_only_our_steps=True,
            run_listing=listing_runner(options, beam_args),
        ) as job,
    ):
        if (summary := last_run.recall(job)) is None:
            last_run.remember(job, summary := run(job, "convert", beam_args, on_progress, pool))
        return require_passed(summary)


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
    require_beam_flags(beam_args, options)
    with (
        reaching_files(beam_args),
        early_workers(options) as pool,
        job_that_writes(
            output_files(findings_file),
            kind,
            *sources,
            options=options,
            work_dir=work_dir,
            run_listing=listing_runner(options, beam_args),
        ) as job,
    ):
        return save_findings(run(job, "check", beam_args, on_progress, pool), job, findings_file)
