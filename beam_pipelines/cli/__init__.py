"""The `shardsmith` command."""

import gc
import sys

import typer

from beam_pipelines import beam_compat, own_transforms


def main() -> None:
    gc.set_threshold(200_000)  # Importing Beam and listing a source make many objects, and little garbage.
    own_transforms.load()
    beam_compat.trim()
    from beam_pipelines.cli.commands import app
    from beam_pipelines.cli.operator_flags import as_command, is_operators
    from beam_pipelines.cli.session import session

    words = sys.argv[1:]
    if is_operators(words):
        try:
            with session("--json" in words):
                words = as_command(words)
        except typer.Exit as refusal:
            sys.exit(refusal.exit_code)
    try:
        app(words, prog_name="shardsmith")
    finally:
        gc.freeze()  # Python would search all of Beam for garbage as it exits.
