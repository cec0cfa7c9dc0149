"""The commands that show a finished dataset."""

import typer

app = typer.Typer()
