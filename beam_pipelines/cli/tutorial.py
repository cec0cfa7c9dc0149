"""The arguments of the two tutorial commands, spelt as the scripts spell them."""

import dataclasses
import functools
import re
from typing import Annotated, Any

import typer

from beam_pipelines import api
from beam_pipelines.cli.common_flags import Findings, Json, Verbose
from beam_pipelines.cli.help_pages import Command
from beam_pipelines.cli.next_step import Call
from beam_pipelines.cli.option_flags import with_options
from beam_pipelines.cli.runs import call_of, finish, run_keeping_findings
from beam_pipelines.cli.session import session
from shardsmith import storage
from shardsmith.errors import UsageError
from transforms.config.option_text import flag_name
from transforms.config.options import Options, option_names
from transforms.model.summary import Cause, Summary

app = typer.Typer()

_NOT_FOR_ONE_FILE = (
    "format", "images", "label_map", "split", "group_by", "runner", "shards", "shard_size", "container", "force",
)  # fmt: skip


def _script_flag(name: str, short: str, description: str, *aliases: str) -> Any:
    """Declares a flag in the scripts' spelling, and in ours. An alias is what the findings' cures call it."""
    metavar = "DIR" if name.endswith("dir") else "FILE"
    return typer.Option(f"--{name}", f"--{name.replace('_', '-')}", short, *aliases, metavar=metavar, help=description)


ImageDir = Annotated[
    str | None, _script_flag("image_dir", "-i", "The images, where not with the annotations.", "--images")
]


@app.command(cls=Command)
@with_options(["ignore", "encoding", "unlabelled", "max_rejects", "max_annotation_size", "workers"])
def xml_to_csv(
    settings: dict[str, Any],
    context: typer.Context,
    xml_dir: Annotated[str, _script_flag("xml_dir", "-x", "The folder of XML files.")],
    csv_path: Annotated[str, _script_flag("csv_path", "-c", "The table to write.")],
    image_dir: ImageDir = None,
    findings: Findings = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Write the boxes of XML files as one CSV, to check and edit."""
    with session(as_json, verbose):
        options = Options(**settings, images=image_dir or ())
        run = functools.partial(api.xml_to_csv, xml_dir, csv_path, options=options)
        summary = run_keeping_findings(lambda show, file: run(findings_file=file, on_progress=show), findings, verbose)
        call = call_of(context, image_dir or xml_dir)
        finish(_for_command(summary, call), call, as_json, verbose)


@app.command(cls=Command)
@with_options(option_names("detection", without=_NOT_FOR_ONE_FILE))
def generate_tfrecord(
    settings: dict[str, Any],
    context: typer.Context,
    output_path: Annotated[str, _script_flag("output_path", "-o", "The TFRecord file to write.")],
    csv_path: Annotated[
        str | None, _script_flag("csv_path", "-c", "The table to read. With --xml_dir, a table to write too.")
    ] = None,
    csv_input: Annotated[
        str | None, typer.Option("--csv_input", "--csv-input", metavar="FILE", help="The table to read.")
    ] = None,
    xml_dir: Annotated[str | None, _script_flag("xml_dir", "-x", "Read this folder of XML files.")] = None,
    image_dir: ImageDir = None,
    labels_path: Annotated[str | None, _script_flag("labels_path", "-l", "The label map.", "--label-map")] = None,
    findings: Findings = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Write one TFRecord file from a CSV or from XML files."""
    with session(as_json, verbose):
        source = xml_dir or csv_input or csv_path
        if not source or (csv_input and (xml_dir or csv_path)):
            raise UsageError("Give one source of boxes: --csv_path, --csv_input or --xml_dir.")
        options = Options(**settings, images=image_dir or (), label_map=labels_path)
        run = functools.partial(api.generate_tfrecord, source, output_path, options=options)
        summary = run_keeping_findings(lambda show, file: run(findings_file=file, on_progress=show), findings, verbose)
        if summary.ok and xml_dir and csv_path:
            summary = dataclasses.replace(
                summary, warnings=(*summary.warnings, _also_table(xml_dir, csv_path, options))
            )
        call = call_of(context)
        finish(_for_command(summary, call), call, as_json, verbose)


def _for_command(summary: Summary, call: Call) -> Summary:
    """The summary, with a pointer to `convert` in each cure that names a flag which this command lacks."""
    lacking = set(map(flag_name, option_names("detection"))) - call.flags

    def fitted(cause: Cause) -> Cause:
        named = dict.fromkeys(re.findall(r"--[a-z-]+", " ".join([*cause.examples, cause.advice])))
        if not (flags := [flag for flag in named if flag in lacking]):
            return cause
        pointer = f"For {' and '.join(flags)}, run convert in place of {call.command}."
        return dataclasses.replace(cause, advice=f"{cause.advice} {pointer}")

    groups = []
    for group in summary.findings:
        main, *others = map(fitted, group.causes)
        groups.append(dataclasses.replace(group, advice=main.advice, other_causes=tuple(others)))
    return dataclasses.replace(summary, findings=tuple(groups))


def _also_table(xml_dir: str, csv_path: str, options: Options) -> str:
    """Writes the boxes as a CSV too, unless that file exists. Gives a line for the summary."""
    if storage.exists(storage.absolute(csv_path)):  # It may hold edits, and may have been meant as the input.
        return f"{csv_path} was neither read nor replaced, as --xml_dir is the source. xml-to-csv replaces it."
    api.xml_to_csv(xml_dir, csv_path, options=options)
    return f"The boxes are also in {csv_path}."
