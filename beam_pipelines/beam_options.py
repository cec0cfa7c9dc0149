"""Beam's own flags, which pass through. Beam would silently drop one that it does not know."""

import argparse
import difflib
from collections.abc import Sequence
from typing import Any, NoReturn

from beam_pipelines.beam_import import import_beam
from shardsmith.errors import UsageError
from transforms.option_text import flag_name
from transforms.options import Options, declared_flags

_REPLACED = ("--direct_num_workers", "--direct_running_mode")


def separate(words: Sequence[str], options: Options) -> tuple[list[str], list[str]]:
    """Beam's flags with their values, and the words that are no flags."""
    if not any(word.startswith("-") for word in words):
        return [], list(words)
    if not options.runs_locally:
        other_runner(options)  # Some runners declare their flags only when they are imported.
    parser = _parser()
    for word in words:
        if (flag := word.partition("=")[0]) in _REPLACED:
            raise UsageError(f"{flag}: not used here. Pass --workers.")
        if word.startswith("-") and flag not in parser._option_string_actions and not word[1:2].isdigit():
            known = [*map(flag_name, declared_flags()), "--output", *parser._option_string_actions]
            hint = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(flag, known, 1, 0.75))
            raise UsageError(f"{flag}: no option of this command, or of Beam.{hint} See --help.")
    # Beam's parser hands back the very strings that it did not take, but equal ones may be one object.
    distinct = [_Word(word) for word in words]
    others = {id(word) for word in parser.parse_known_args(distinct)[1]}
    return (
        [str(word) for word in distinct if id(word) not in others],
        [str(word) for word in distinct if id(word) in others],
    )


def other_runner(options: Options) -> Any:
    try:
        return import_beam().runners.create_runner(options.runner)
    except (ValueError, ImportError) as error:
        raise UsageError(f"--runner {options.runner}: {str(error).rstrip('.')}.") from None


def pipeline_options(flags: Sequence[str], options: Options) -> Any:
    from apache_beam.options.pipeline_options import PipelineOptions

    if strays := separate(flags, options)[1]:
        raise UsageError(f"{strays[0]}: no option of Beam's. Write each as --name=value.")
    return PipelineOptions(list(flags))


class _Word(str):
    pass


def _parser() -> argparse.ArgumentParser:
    import_beam()
    from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

    class Parser(_BeamArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise UsageError(f"{message}. See Beam's documentation of this option.")

    parser: argparse.ArgumentParser = Parser(allow_abbrev=False, add_help=False, conflict_handler="resolve")
    for group in PipelineOptions.__subclasses__():
        group._add_argparse_args(parser)
    return parser
