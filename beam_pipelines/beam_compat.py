"""What depends on Beam's private or internal parts. Beside it, only `runners.local.engine` may touch them.

tests/beam_pipelines/test_beam_compat.py lists the parts, and names the one that a new Beam has changed.
Beam is imported inside the functions, so that `--help` and `verify` do not wait for it.
"""

import argparse
import importlib
import logging
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from shardsmith.errors import UsageError

# Beam loads these where it finds them, for features that our steps do not use. They are half of its import.
_OPTIONAL = ("pandas", "pyarrow", "pymongo", "bson")
# With the cloud extras installed, these take longer than all the rest. Only a cluster's runner may need them.
_CLOUDS = (
    "apache_beam.io.aws.s3filesystem",
    "apache_beam.io.gcp.bigquery",
    "apache_beam.io.gcp.gcsfilesystem",
    "apitools",
    "google.api_core.exceptions",
    "google.auth",
    "google.cloud.dataflow",
)

_is_trimmed = False


def trim() -> None:
    """Makes `import_beam` leave out Beam's DataFrame, Parquet and cloud parts. For a process with only our steps."""
    global _is_trimmed
    _is_trimmed = True


def is_trimmed() -> bool:
    return _is_trimmed


def import_beam(*, for_cluster: bool = False) -> Any:
    """Imports Beam, without its warnings about missing cloud libraries. The first call decides what is loaded."""
    if "apache_beam" in sys.modules:
        return importlib.import_module("apache_beam")
    unwanted = _OPTIONAL if for_cluster else _OPTIONAL + _CLOUDS
    hidden = [name for name in unwanted if _is_trimmed and name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        return importlib.import_module("apache_beam")
    finally:
        logging.disable(disabled)
        for name in hidden:
            del sys.modules[name]


def flag_parser() -> argparse.ArgumentParser:
    """A parser of all flags that the imported parts of Beam declare. It raises `UsageError` for a wrong value."""
    import_beam()
    from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

    class Parser(_BeamArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise UsageError(f"{message}. See Beam's documentation of this option.")

    parser: argparse.ArgumentParser = Parser(allow_abbrev=False, add_help=False, conflict_handler="resolve")
    for group in PipelineOptions.__subclasses__():
        group._add_argparse_args(parser)
    return parser


def flag_names() -> list[str]:
    """Each spelling of each of Beam's flags, with its dashes."""
    return list(flag_parser()._option_string_actions)


def given_flags(options: Any) -> list[str]:
    """The words that these `PipelineOptions` were made from."""
    return list(options._flags)


def add_default_flags(options: Any, flags: Sequence[str]) -> None:
    """Puts flags ahead of the given ones, which therefore win."""
    options._flags[:0] = flags


def option_faults(options: Any, runner: Any) -> list[str]:
    """What Beam finds wrong with the options for this runner."""
    from apache_beam.options.pipeline_options_validator import PipelineOptionsValidator

    return list(PipelineOptionsValidator(options, runner).validate())


def has_job_server(runner: Any) -> bool:
    """Whether the runner submits its jobs to one of Beam's job servers."""
    return hasattr(runner, "create_job_service")


def job_server_id(result: Any) -> str:
    """The id that a job server gave the job of this `PipelineResult`."""
    return str(result._job_id)


def before_submitting(runner: Any, prepare: Callable[[Any, Callable[[], set[str]]], None]) -> None:
    """Calls `prepare(options, ask_for_flag_names)` when the runner has reached its job server."""
    from apache_beam.portability.api import beam_job_api_pb2

    connect = runner.create_job_service_handle

    def prepare_and_connect(service: Any, options: Any) -> Any:
        request = beam_job_api_pb2.DescribePipelineOptionsRequest()
        prepare(options, lambda: {option.name for option in service.DescribePipelineOptions(request).options})
        return connect(service, options)

    runner.create_job_service_handle = prepare_and_connect
