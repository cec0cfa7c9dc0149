"""The commands that show a finished dataset."""

from typing import Annotated

import typer

import shardsmith
from beam_pipelines.cli import terminal
from beam_pipelines.cli.diff_display import show_diff
from beam_pipelines.cli.help_pages import Command
from beam_pipelines.cli.inspection_display import show_inspection
from beam_pipelines.cli.session import conclude, session
from shardsmith.text import counted

app = typer.Typer()

Paths = Annotated[list[str], typer.Argument(metavar="DIR|FILE...", help="A dataset, or any tool's TFRecords.")]
Filename = Annotated[str | None, typer.Option(metavar="NAME", help="Show the example of this image/filename.")]
Split = Annotated[str | None, typer.Option(metavar="NAME", help="Take examples from this split only.")]
Count = Annotated[int, typer.Option("--count", "-n", metavar="N", help="How many examples to show.")]
LabelMap = Annotated[str | None, typer.Option(metavar="FILE", help="Names the class ids of loose files.")]
Charset = Annotated[str | None, typer.Option(metavar="FILE", help="Spells the character ids of loose files.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON on standard output.")]


@app.command(cls=Command)
def inspect(
    paths: Paths,
    filename: Filename = None,
    split: Split = None,
    count: Count = 2,
    label_map: LabelMap = None,
    charset: Charset = None,
    as_json: Json = False,
) -> None:
    """Print the splits, the classes, the schema and a few examples."""
    with session(as_json):
        result = shardsmith.inspect(
            *paths, filename=filename, split=split, count=count, label_map=label_map, charset=charset
        )
        if not as_json:
            show_inspection(result, only_examples=filename is not None)
        conclude({"ok": True, **result}, as_json)


@app.command(cls=Command)
def preview(
    paths: Paths,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="The PNG. By default, preview-NAME.png here.")
    ] = None,
    filename: Filename = None,
    class_name: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="Show examples of this class, by name or id.")
    ] = None,
    split: Split = None,
    count: Count = 12,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the sample.")] = 0,
    font: Annotated[str | None, typer.Option(metavar="FILE", help="A font that has the labels' characters.")] = None,
    label_map: LabelMap = None,
    charset: Charset = None,
    as_json: Json = False,
) -> None:
    """Draw a sample with its boxes, masks or labels, as a PNG."""
    with session(as_json):
        sheet = shardsmith.preview(
            *paths,
            output=output,
            filename=filename,
            class_name=class_name,
            split=split,
            count=count,
            seed=seed,
            font=font,
            label_map=label_map,
            charset=charset,
        )
        for note in sheet.notes:
            terminal.say(note, "yellow")
        terminal.say(
            f"Wrote {terminal.nearby(sheet.path)}, with {counted(len(sheet.filenames), 'example')}.", "bold green"
        )
        conclude({"ok": True, "output": sheet.path, "filenames": sheet.filenames, "notes": sheet.notes}, as_json)


@app.command(cls=Command)
def report(
    paths: Paths,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="The page. By default, report-NAME.html here.")
    ] = None,
    label_map: LabelMap = None,
    charset: Charset = None,
    as_json: Json = False,
) -> None:
    """Write the findings, the statistics and a gallery as one HTML file."""
    with session(as_json):
        path = shardsmith.report(*paths, output=output, label_map=label_map, charset=charset)
        terminal.say(f"Wrote {terminal.nearby(path)}. Open it in a browser.", "bold green")
        conclude({"ok": True, "output": path}, as_json)


@app.command(cls=Command)
def diff(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The earlier dataset folder.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later one.")],
    as_json: Json = False,
) -> None:
    """Tell which images and classes differ between two datasets."""
    with session(as_json):
        result = shardsmith.diff(old, new)
        if not as_json:
            show_diff(result)
        for warning in result["warnings"]:
            terminal.say(warning, "yellow")
        conclude({"ok": True, **result}, as_json)
