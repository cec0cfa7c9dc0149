"""The commands' arguments. Each hands over to the function of the same name."""

import functools
from typing import Annotated, Any

import typer

import shardsmith
from beam_pipelines import api
from beam_pipelines.cli import exporting, tutorial, viewing
from beam_pipelines.cli.common_flags import Findings, Json, Verbose
from beam_pipelines.cli.help_pages import Command, Group, KindCommand
from beam_pipelines.cli.option_flags import with_options
from beam_pipelines.cli.runs import call_of, finish, run_keeping_findings, run_with_progress
from beam_pipelines.cli.session import conclude, session
from beam_pipelines.cli.verification_display import show_verification
from beam_pipelines.runners.following import ClusterJob, hearing_of_jobs
from beam_pipelines.running import separate_beam_flags
from shardsmith.errors import UsageError
from shardsmith.machine import usable_cores
from transforms.config.options import Options, option_names
from transforms.kinds import KINDS

app = typer.Typer(
    cls=Group,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
app.add_typer(tutorial.app)
app.add_typer(viewing.app)
app.add_typer(exporting.app)

# Unknown flags arrive among the sources, where Beam's are told from mistakes.
_PASS_THROUGH = {"ignore_unknown_options": True}

Kind = Annotated[str, typer.Argument(metavar="KIND", help=f"One of: {', '.join(KINDS)}.")]
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help="Folders or annotation files, or split=path.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"shardsmith {shardsmith.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turns annotated image datasets into checked, sharded TFRecords."""


@app.command(cls=KindCommand, context_settings=_PASS_THROUGH)
@with_options(option_names())
def convert(
    settings: dict[str, Any],
    context: typer.Context,
    kind: Kind,
    sources: Sources,
    output: Annotated[str, typer.Option("--output", "-o", metavar="DIR", help="The dataset folder to write.")],
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Check a dataset and write it as sharded TFRecords. Beam's own options pass through."""
    with session(as_json, verbose):
        options = Options(**settings)
        beam_args, paths = separate_beam_flags(sources, options)
        run = functools.partial(api.convert, kind, *paths, output=output, options=options, beam_args=beam_args)
        finish(run_with_progress(lambda show: run(on_progress=show), verbose), call_of(context), as_json, verbose)


@app.command(cls=KindCommand, context_settings=_PASS_THROUGH)
@with_options(option_names())
def check(
    settings: dict[str, Any],
    context: typer.Context,
    kind: Kind,
    sources: Sources,
    findings: Findings = None,
    work_dir: Annotated[str | None, typer.Option(metavar="DIR", help="A folder that all workers share.")] = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Report every finding of a dataset, and write no shards."""
    with session(as_json, verbose):
        options = Options(**settings)
        beam_args, paths = separate_beam_flags(sources, options)
        run = functools.partial(api.check, kind, *paths, options=options, work_dir=work_dir, beam_args=beam_args)
        summary = run_keeping_findings(lambda show, file: run(findings_file=file, on_progress=show), findings, verbose)
        finish(summary, call_of(context, paths[0], None if options.runs_locally else work_dir), as_json, verbose)


@app.command(cls=Command, context_settings=_PASS_THROUGH)
def verify(
    paths: Annotated[list[str], typer.Argument(metavar="DIR|FILE...", help="Datasets, or any tool's TFRecords.")],
    label_map: Annotated[str | None, typer.Option(metavar="FILE", help="Hold ids and text against this.")] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", min=1, help="Processes. All cores by default.")] = None,
    runner: Annotated[str | None, typer.Option(metavar="NAME", help="Read the shards on this runner.")] = None,
    work_dir: Annotated[str | None, typer.Option(metavar="DIR", help="A folder that all workers share.")] = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Test every checksum, count and digest, and each example against its schema."""
    submitted: list[ClusterJob] = []
    with session(as_json, verbose), hearing_of_jobs(submitted.append):
        beam_args, paths = separate_beam_flags(paths, Options(runner=runner or Options.runner))
        if runner:
            result = api.verify(
                *paths, label_map=label_map, runner=runner, workers=workers, work_dir=work_dir, beam_args=beam_args
            )
        elif beam_args or work_dir:
            flag = beam_args[0].partition("=")[0] if beam_args else "--work-dir"
            raise UsageError(f"{flag}: verify takes it only with --runner. Name one, such as DirectRunner.")
        else:
            result = shardsmith.verify(*paths, label_map=label_map, workers=workers or usable_cores())
        show_verification(result)
        job_fields = {"job_id": submitted[0].id, "job_url": submitted[0].url} if submitted else {}
        conclude(result.to_json() | job_fields, as_json)
