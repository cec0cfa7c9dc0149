"""What depends on Beam's private or internal parts. Beside it, only `runners.local.engine` may touch them.

tests/beam_pipelines/test_beam_compat.py lists the parts, and names the one that a new Beam has changed.
On such a Beam, each function here does without the part, so that the cluster runners go on working.
Beam is imported inside the functions, so that `--help` and `verify` do not wait for it.
"""

import argparse
import contextlib
import importlib
import inspect
import logging
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from shardsmith.errors import ShardsmithError, UsageError

# pyproject.toml has the oldest.
NEWEST_TESTED = (2, 79)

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


def installed_version() -> str:
    import importlib.metadata

    return importlib.metadata.version("apache-beam")


def is_tested() -> bool:
    return tuple(map(int, re.findall(r"\d+", installed_version())[:2])) <= NEWEST_TESTED


@contextlib.contextmanager
def blaming_untested_beam() -> Iterator[None]:
    """Turns an error into a `UsageError` that says what to install, if Beam is newer than any that we have run."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ShardsmithError) or is_tested():
            raise
        major, minor = NEWEST_TESTED
        cause = f"{type(error).__name__}: {str(error).strip().rpartition(chr(10))[2]}"
        raise UsageError(
            f"The local runner does not work with Beam {installed_version()} ({cause}). "
            f"Run pip install 'apache-beam<{major}.{minor + 1}', or upgrade shardsmith. Other runners are not affected."
        ) from error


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
    hidden = [name for name in unwanted if name not in sys.modules] if _is_trimmed and is_tested() else []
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
    from apache_beam.options.pipeline_options import PipelineOptions

    class Parser(argparse.ArgumentParser):
        def add_value_provider_argument(self, *names: str, **settings: Any) -> None:
            self.add_argument(*names, **settings)

        def error(self, message: str) -> NoReturn:
            raise UsageError(f"{message}. See Beam's documentation of this option.")

    parser = Parser(allow_abbrev=False, add_help=False, conflict_handler="resolve")
    for group in PipelineOptions.__subclasses__():
        group._add_argparse_args(parser)
    return parser


def flag_names() -> list[str]:
    """Each spelling of each of Beam's flags, with its dashes."""
    return list(flag_parser()._option_string_actions)


def pipeline_options(words: Sequence[str]) -> Any:
    """Beam's `PipelineOptions` from these words, which it remembers."""
    options = import_beam().options.pipeline_options.PipelineOptions(list(words))
    vars(options)["given_words"] = list(words)
    return options


def given_flags(options: Any) -> list[str]:
    """The words that these `PipelineOptions` were made from."""
    return list(options._flags if "_flags" in vars(options) else options.given_words)


def add_default_flags(options: Any, flags: Sequence[str]) -> None:
    """Puts flags ahead of the given ones, which therefore win."""
    vars(options).get("_flags", [])[:0] = flags


def option_faults(options: Any, runner: Any) -> list[str]:
    """What Beam finds wrong with the options for this runner."""
    try:
        from apache_beam.options.pipeline_options_validator import PipelineOptionsValidator
    except ImportError:  # The runner then refuses them itself.
        return []
    return list(PipelineOptionsValidator(options, runner).validate())


def has_job_server(runner: Any) -> bool:
    """Whether the runner submits its jobs to one of Beam's job servers."""
    return hasattr(runner, "create_job_service")


def job_server_id(result: Any) -> str | None:
    """The id that a job server gave the job of this `PipelineResult`."""
    return getattr(result, "_job_id", None)


def before_submitting(runner: Any, prepare: Callable[[Any, Callable[[], set[str]]], None]) -> None:
    """Calls `prepare(options, ask_for_flag_names)` when the runner has reached its job server."""
    from apache_beam.portability.api import beam_job_api_pb2

    connect = getattr(runner, "create_job_service_handle", None)
    if not connect or list(inspect.signature(connect).parameters) != ["job_service", "options"]:
        return

    def prepare_and_connect(job_service: Any, options: Any) -> Any:
        request = beam_job_api_pb2.DescribePipelineOptionsRequest()
        prepare(options, lambda: {option.name for option in job_service.DescribePipelineOptions(request).options})
        return connect(job_service, options)

    runner.create_job_service_handle = prepare_and_connect
