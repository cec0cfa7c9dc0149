"""The `shardsmith` command."""

import gc

from beam_pipelines import beam_import, own_transforms


def main() -> None:
    gc.set_threshold(200_000)  # Importing Beam and listing a source make many objects, and little garbage.
    own_transforms.load()
    beam_import.trim()
    from beam_pipelines.cli.commands import app

    app(prog_name="shardsmith")
