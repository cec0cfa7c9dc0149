"""What the commands that run a pipeline share: its progress, its list of findings, its summary and its status."""

import dataclasses
import os
from collections.abc import Callable
from typing import NoReturn

import typer

from beam_pipelines.cli import terminal
from beam_pipelines.cli.help_pages import WORDS
from beam_pipelines.cli.next_step import Call, next_step
from beam_pipelines.cli.progress import showing_progress
from beam_pipelines.cli.session import conclude
from beam_pipelines.cli.spare_findings import spare_file
from beam_pipelines.cli.summary_display import SummaryPage
from beam_pipelines.running import OnProgress
from transforms.model.summary import RunFailed, Summary


def call_of(context: typer.Context, source: str = "", work_dir: str | None = None) -> Call:
    flags = frozenset(flag for entry in context.command.params for flag in entry.opts)
    return Call(context.info_name or "", context.meta[WORDS], flags, source, work_dir)


def run_with_progress(run: Callable[[OnProgress], Summary], verbose: bool) -> Summary:
    """The summary of a run, whether its data passed or failed."""
    try:
        with showing_progress(verbose) as show:
            return run(show)
    except RunFailed as failure:
        return failure.summary


def run_keeping_findings(
    run: Callable[[OnProgress, str | None], Summary], findings: str | None, verbose: bool
) -> Summary:
    """The same for a run that takes a file for its findings. If none is named, any go to the temporary folder."""
    if findings is not None:
        return run_with_progress(lambda show: run(show, findings), verbose)
    with spare_file() as spare:
        summary = run_with_progress(lambda show: run(show, spare), verbose)
        if spare and not summary.findings:
            os.remove(spare)
            return dataclasses.replace(summary, findings_file=None)
        return summary


def finish(summary: Summary, call: Call, as_json: bool, verbose: bool) -> NoReturn:
    """Shows a run's summary and the next command, and exits."""
    page = SummaryPage(summary, next_step(summary, call))
    terminal.show(page.in_full() if verbose else page.within(terminal.rows_left()))
    conclude(summary.to_json(), as_json)
