"""Chooses a cluster's runner, fills in the settings that the user left open, and runs a job on it."""

import contextlib
import importlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from beam_pipelines.beam_compat import import_beam, installed_version, pipeline_options
from beam_pipelines.runners import following
from shardsmith.errors import DataError, ShardsmithError, TransientError, UsageError
from shardsmith.version import VERSION
from transforms.config.options import Options
from transforms.preflight import ERROR_MARK
from transforms.runnable import AnyJob

# Beam's own table of names lacks it.
_DASK = "apache_beam.runners.dask.dask_runner.DaskRunner"
# The module here for each runner. Its `set_up(runner, options, job)` yields once, with the job to run,
# and its `finder(runner, options, job)` gives a `following.Finder`.
_SET_UP = {
    "DaskRunner": "dask",
    "DataflowRunner": "dataflow",
    "FlinkRunner": "flink",
    "SparkRunner": "spark",
    "PortableRunner": "job_server",
}
_EXTRAS = {"dask": "dask", "dataflow": "gcp"}
_OTHER_BEAM = re.compile(r"Runtime environment: \S*_sdk:(\d+(?:\.\w+)+)")
_MISSING_MODULE = re.compile(r"No module named \\?'([\w.]+)")


def create(options: Options) -> Any:
    """Makes the runner that --runner names. Raises `UsageError` if it is unknown or not installed."""
    name = options.runner.lower().removesuffix("runner")
    try:
        return import_beam(for_cluster=True).runners.create_runner(_DASK if name == "dask" else options.runner)
    except (ValueError, ImportError, AttributeError) as error:
        if name in _EXTRAS:
            cure = f"Install shardsmith with its [{_EXTRAS[name]}] extra"
            raise UsageError(f"--runner {options.runner}: is not installed. {cure}.") from None
        choices = ", ".join(["DirectRunner", *_SET_UP])
        cause = "is not known" if isinstance(error, ValueError) else f"cannot be loaded ({error})"
        raise UsageError(f"--runner {options.runner}: {cause}. Choose from {choices}.") from None


def run(job: AnyJob, beam_args: Sequence[str], build: Callable[[Any, AnyJob], None]) -> None:
    """Builds a pipeline, submits it, and waits for its end."""
    runner = create(job.options)
    beam_options = pipeline_options(beam_args)
    module = _module_for(runner)
    with _explained(), _set_up(runner, beam_options, job) as job:
        find = module.finder(runner, beam_options, job) if module else _find_unnamed
        build(pipeline := import_beam().Pipeline(runner, beam_options), job)
        result = pipeline.run()
        try:
            following.wait(result, find, job.work.has_failed)
        finally:
            if client := getattr(result, "client", None):  # Dask's runner leaves it open.
                client.close()


def _set_up(runner: Any, beam_options: Any, job: AnyJob) -> contextlib.AbstractContextManager[AnyJob]:
    if module := _module_for(runner):
        return contextlib.contextmanager(module.set_up)(runner, beam_options, job)
    return contextlib.nullcontext(job)


def _module_for(runner: Any) -> Any:
    for runner_type in type(runner).__mro__:
        if module := _SET_UP.get(runner_type.__name__):
            return importlib.import_module(f"{__package__}.{module}")
    return None


def _find_unnamed(result: Any) -> following.ClusterJob:
    return following.ClusterJob(None, None, result.cancel)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    """Turns a runner's error into ours. A worker's error arrives as text, deep inside the runner's own."""
    try:
        yield
    except ShardsmithError:
        raise
    except Exception as error:
        text = _with_causes(error)
        if marked := re.search(rf"{ERROR_MARK} (\d) (\".*\") {ERROR_MARK}", text):
            error_type = {1: DataError, 2: UsageError}.get(int(marked[1]), TransientError)
            raise error_type(json.loads(marked[2])) from error
        if other := _OTHER_BEAM.search(text):
            raise UsageError(
                f"The cluster's workers have Beam {other[1]}, and the launcher {installed_version()}. "
                "Install the same on both."
            ) from error
        if missing := _MISSING_MODULE.search(text):
            raise UsageError(
                f"The cluster cannot import {missing[1]}, so it lacks shardsmith or has another version of it. "
                f"Install shardsmith {VERSION} there, from the same source and with the same extras as here."
            ) from error
        lines = [line.strip() for line in str(error).splitlines() if line.strip() and not line[0].isspace()]
        raise TransientError(
            f"The cluster's job failed ({(lines or [type(error).__name__])[-1][:300]}). Run the same command again: "
            "finished shards are kept. --verbose and the cluster's logs say more."
        ) from error


def _with_causes(error: BaseException | None) -> str:
    return "" if error is None else f"{error}\n{_with_causes(error.__cause__)}"
