"""The command that turns records back into files."""

from typing import Annotated

import typer

import shardsmith
from beam_pipelines.cli import terminal
from beam_pipelines.cli.common_flags import Json
from beam_pipelines.cli.help_pages import Command
from beam_pipelines.cli.session import conclude, session
from beam_pipelines.cli.viewing import Charset, LabelMap, Paths
from shardsmith.text import counted

app = typer.Typer()

_EXAMPLES_SHOWN = 3


@app.command(cls=Command)
def export(
    paths: Paths,
    to: Annotated[str, typer.Option(metavar="coco|yolo|voc|folders", help="The format to write.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="masks|keypoints|rotated|none", help="Write only these shapes. Repeatable."),
    ] = None,
    label_map: LabelMap = None,
    charset: Charset = None,
    as_json: Json = False,
) -> None:
    """Write the images and their labels as COCO, YOLO, VOC or plain folders."""
    with session(as_json):
        result = shardsmith.export(
            *paths, to=to, output=output, include=include or (), label_map=label_map, charset=charset
        )
        for note in result.notes:
            terminal.say(f"{note.code}: {note.message}", "yellow")
            for example in note.examples[:_EXAMPLES_SHOWN]:
                terminal.say(f"  {example}")
        splits = ", ".join(f"{count:,} {split}" for split, count in result.splits.items())
        objects = f" with {counted(result.objects, 'object')}" if result.objects else ""
        images = counted(sum(result.splits.values()), "image")
        terminal.say(f"Wrote {images}{objects} to {output}: {splits}.", "bold green")
        conclude(result.to_json(), as_json)
