"""The commands' arguments. Each hands over to the function of the same name."""

import dataclasses
from typing import Annotated, Any

import typer

import shardsmith
from beam_pipelines import api, beam_flags
from beam_pipelines.cli import display, viewing
from beam_pipelines.cli.option_flags import option_names, with_options
from beam_pipelines.cli.progress import showing_progress
from beam_pipelines.cli.session import conclude, finish, session
from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.machine import usable_cores
from transforms.config.options import Options
from transforms.kinds import KINDS

app = typer.Typer(add_completion=False, no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})
app.add_typer(viewing.app)

# Unknown flags arrive among the sources, where Beam's are told from mistakes.
_PASS_THROUGH = {"ignore_unknown_options": True}
_NOT_FOR_ONE_FILE = ("format", "images", "label_map", "split", "group_by", "runner", "shards", "shard_size", "force")

Kind = Annotated[str, typer.Argument(metavar="KIND", help=f"One of: {', '.join(KINDS)}.")]
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help="Folders or annotation files, or split=path.")]
Json = Annotated[bool, typer.Option("--json", help="Print the summary as JSON on standard output.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show Beam's log.")]
Findings = Annotated[str | None, typer.Option(metavar="FILE", help="Write every finding here, as JSON Lines.")]


def _script_flag(name: str, short: str, description: str) -> Any:
    """The scripts' spelling, and ours."""
    metavar = "DIR" if name.endswith("dir") else "FILE"
    return typer.Option(f"--{name}", f"--{name.replace('_', '-')}", short, metavar=metavar, help=description)


ImageDir = Annotated[str | None, _script_flag("image_dir", "-i", "The images, where not with the annotations.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"shardsmith {shardsmith.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turns annotated image datasets into checked, sharded TFRecords."""


@app.command(context_settings=_PASS_THROUGH)
@with_options(option_names())
def convert(
    settings: dict[str, Any],
    kind: Kind,
    sources: Sources,
    output: Annotated[str, typer.Option("--output", "-o", metavar="DIR", help="The dataset folder to write.")],
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Check a dataset and write it as sharded TFRecords. Beam's own options pass through."""
    with session(as_json, verbose):
        options = Options(**settings)
        beam_args, paths = beam_flags.separate(sources, options)
        with showing_progress() as show:
            summary = api.convert(kind, *paths, output=output, options=options, beam_args=beam_args, on_progress=show)
        finish(summary, as_json)


@app.command(context_settings=_PASS_THROUGH)
@with_options(option_names())
def check(
    settings: dict[str, Any],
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
        beam_args, paths = beam_flags.separate(sources, options)
        with showing_progress() as show:
            summary = api.check(
                kind,
                *paths,
                options=options,
                findings_file=findings,
                work_dir=work_dir,
                beam_args=beam_args,
                on_progress=show,
            )
        finish(summary, as_json, in_full=True)


@app.command()
def verify(
    paths: Annotated[list[str], typer.Argument(metavar="DIR|FILE...", help="Datasets, or any tool's TFRecords.")],
    label_map: Annotated[str | None, typer.Option(metavar="FILE", help="Hold ids and text against this.")] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", min=1, help="Processes. All cores by default.")] = None,
    as_json: Json = False,
) -> None:
    """Test every checksum, count and digest, and each example against its schema."""
    with session(as_json):
        result = shardsmith.verify(*paths, label_map=label_map, workers=workers or usable_cores())
        display.show_verification(result)
        conclude(result.to_json(), as_json)


@app.command()
@with_options(["ignore", "encoding", "unlabelled", "max_rejects", "max_annotation_size", "workers"])
def xml_to_csv(
    settings: dict[str, Any],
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
        with showing_progress() as show:
            summary = api.xml_to_csv(xml_dir, csv_path, options=options, findings_file=findings, on_progress=show)
        finish(summary, as_json)


@app.command()
@with_options(option_names("detection", without=_NOT_FOR_ONE_FILE))
def generate_tfrecord(
    settings: dict[str, Any],
    output_path: Annotated[str, _script_flag("output_path", "-o", "The TFRecord file to write.")],
    csv_path: Annotated[
        str | None, _script_flag("csv_path", "-c", "The table to read. With --xml_dir, a table to write too.")
    ] = None,
    csv_input: Annotated[
        str | None, typer.Option("--csv_input", "--csv-input", metavar="FILE", help="The table to read.")
    ] = None,
    xml_dir: Annotated[str | None, _script_flag("xml_dir", "-x", "Read this folder of XML files.")] = None,
    image_dir: ImageDir = None,
    labels_path: Annotated[str | None, _script_flag("labels_path", "-l", "The label map.")] = None,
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
        with showing_progress() as show:
            summary = api.generate_tfrecord(
                source, output_path, options=options, findings_file=findings, on_progress=show
            )
        if xml_dir and csv_path:
            summary = dataclasses.replace(
                summary, warnings=(*summary.warnings, _also_table(xml_dir, csv_path, options))
            )
        finish(summary, as_json)


def _also_table(xml_dir: str, csv_path: str, options: Options) -> str:
    if storage.exists(storage.absolute(csv_path)):  # It may hold edits, and may have been meant as the input.
        return f"{csv_path} was neither read nor replaced, as --xml_dir is the source. xml-to-csv replaces it."
    api.xml_to_csv(xml_dir, csv_path, options=options)
    return f"The boxes are also in {csv_path}."
