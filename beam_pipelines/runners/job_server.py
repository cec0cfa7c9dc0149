"""Sets up a runner behind one of Beam's job servers: Spark, Flink, or whatever --job_endpoint names."""

import contextlib
import dataclasses
import shutil
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from apache_beam.options.pipeline_options import (
    FlinkRunnerOptions,
    GoogleCloudOptions,
    JobServerOptions,
    PortableOptions,
)

from beam_pipelines import beam_compat, beam_flags
from beam_pipelines.runners.following import ClusterJob, Finder
from beam_pipelines.runners.package import staging_package
from shardsmith.errors import TransientError, UsageError
from transforms.runnable import AnyJob, Runnable

# For Flink, so that a job outlives a task manager and needs not every slot at once to go on. Flink 1 takes the
# retries from the cluster's restart strategy instead.
_SERVER_DEFAULTS = {"number_of_execution_retries": "10", "execution_mode_for_batch": "BATCH_FORCED"}


def set_up(runner: Any, options: Any, job: AnyJob, *, is_embedded: bool = False) -> Iterator[AnyJob]:
    """Checks the flags, and stages our package for workers that lack it. An embedded cluster runs inside the server."""
    portable, server = options.view_as(PortableOptions), options.view_as(JobServerOptions)
    name, workers = type(runner).__name__, job.options.workers
    if name == "PortableRunner" and not portable.job_endpoint:
        raise UsageError("--runner PortableRunner needs --job_endpoint, the host:port of a Beam job server.")
    is_uber_jar = beam_flags.is_given(options, "flink_submit_uber_jar", "spark_submit_uber_jar")
    if not (portable.job_endpoint or is_uber_jar or shutil.which(server.job_server_java_launcher)):
        raise UsageError(f"--runner {name} needs Java, for Beam's job server. Install it, or pass --job_endpoint.")
    if workers and not beam_flags.is_given(options, "parallelism"):
        options.view_as(FlinkRunnerOptions).parallelism = workers
    named = options.view_as(GoogleCloudOptions)  # Beam keeps every runner's --job_name there.
    named.job_name = named.job_name or job.name
    _check_flags_at_job_server(runner, is_uber_jar)
    uses_docker = portable.environment_type == "DOCKER" or not (portable.environment_type or is_embedded)
    uses_stock_image = uses_docker and not beam_flags.is_given(
        options, "environment_config", "environment_options", "sdk_container_image"
    )
    with staging_package(options) if uses_stock_image else contextlib.nullcontext():
        try:
            yield dataclasses.replace(job, lanes=1)
        except grpc.FutureTimeoutError:
            raise TransientError(
                f"{portable.job_endpoint}: no job server answers. Start it, or check the address."
            ) from None


def finder(runner: Any, options: Any, job: Runnable) -> Finder:
    """A job server tells its own id for the job, and no page."""
    return lambda result: ClusterJob(beam_compat.job_server_id(result), None, result.cancel)


def _check_flags_at_job_server(runner: Any, is_uber_jar: bool) -> None:
    """Refuses a flag that neither Beam nor the job server knows, as Beam would drop it, and adds the defaults."""

    def check(options: Any, ask_for_flag_names: Callable[[], set[str]]) -> None:
        known = set(_SERVER_DEFAULTS) if type(runner).__name__ == "FlinkRunner" else set()
        if not is_uber_jar:  # That has no job server to ask.
            known = ask_for_flag_names()
            beam_flags.refuse_unknown(beam_compat.given_flags(options), known)
        flags = [f"--{name}={value}" for name, value in _SERVER_DEFAULTS.items() if name in known]
        beam_compat.add_default_flags(options, flags)

    beam_compat.before_submitting(runner, check)
