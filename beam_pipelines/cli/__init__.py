"""The `shardsmith` command."""

from beam_pipelines import own_transforms


def main() -> None:
    own_transforms.load()
    from beam_pipelines.cli.commands import app

    app(prog_name="shardsmith")
