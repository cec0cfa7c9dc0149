"""Runners behind one of Beam's job servers: Spark, Flink, or whatever --job_endpoint names."""

import contextlib
import dataclasses
import shutil
from collections.abc import Iterator
from typing import Any

import grpc
from apache_beam.options.pipeline_options import (
    FlinkRunnerOptions,
    JobServerOptions,
    PortableOptions,
    SparkRunnerOptions,
)
from apache_beam.portability.api import beam_job_api_pb2

from beam_pipelines import beam_flags
from beam_pipelines.runners.package import staging_package
from shardsmith.errors import TransientError, UsageError
from transforms.job import Job

# For Flink, so that a job outlives a task manager and needs not every slot at once to go on. Flink 1 takes the
# retries from the cluster's restart strategy instead.
_JOB_SERVER_DEFAULTS = {"number_of_execution_retries": "10", "execution_mode_for_batch": "BATCH_FORCED"}


def set_up(runner: Any, options: Any, job: Job) -> Iterator[Job]:
    portable, server = options.view_as(PortableOptions), options.view_as(JobServerOptions)
    name, workers = type(runner).__name__, job.options.workers
    if name == "PortableRunner" and not portable.job_endpoint:
        raise UsageError("--runner PortableRunner needs --job_endpoint, the host:port of a Beam job server.")
    is_uber_jar = beam_flags.is_given(options, "flink_submit_uber_jar", "spark_submit_uber_jar")
    if not (portable.job_endpoint or is_uber_jar or shutil.which(server.job_server_java_launcher)):
        raise UsageError(f"--runner {name} needs Java, for Beam's job server. Install it, or pass --job_endpoint.")
    if workers and not beam_flags.is_given(options, "parallelism"):
        options.view_as(FlinkRunnerOptions).parallelism = workers
    if workers and name == "SparkRunner":
        server.job_server_jvm_properties = [f"-Dspark.default.parallelism={workers}", *server.job_server_jvm_properties]
    _check_flags_at_job_server(runner, is_uber_jar)
    uses_stock_image = _uses_docker(name, options) and not beam_flags.is_given(
        options, "environment_config", "environment_options", "sdk_container_image"
    )
    with staging_package(options) if uses_stock_image else contextlib.nullcontext():
        try:
            yield dataclasses.replace(job, lanes=1)
        except grpc.FutureTimeoutError:
            raise TransientError(
                f"{portable.job_endpoint}: no job server answers. Start it, or check the address."
            ) from None


def _uses_docker(name: str, options: Any) -> bool:
    portable = options.view_as(PortableOptions)
    is_embedded = (name == "FlinkRunner" and options.view_as(FlinkRunnerOptions).flink_master[0] == "[") or (
        name == "SparkRunner" and options.view_as(SparkRunnerOptions).spark_master_url.startswith("local")
    )
    return bool(portable.environment_type == "DOCKER" or not (portable.environment_type or is_embedded))


def _check_flags_at_job_server(runner: Any, is_uber_jar: bool) -> None:
    """Only the job server knows the flags of its runner, and Beam would drop a misspelt one."""
    connect = runner.create_job_service_handle

    def connect_and_check(service: Any, options: Any) -> Any:
        known = set(_JOB_SERVER_DEFAULTS) if type(runner).__name__ == "FlinkRunner" else set()
        if not is_uber_jar:  # That has no job server to ask.
            described = service.DescribePipelineOptions(beam_job_api_pb2.DescribePipelineOptionsRequest())
            known = {option.name for option in described.options}
            beam_flags.refuse_unknown(options._flags, known)
        options._flags[:0] = [f"--{name}={value}" for name, value in _JOB_SERVER_DEFAULTS.items() if name in known]
        return connect(service, options)

    runner.create_job_service_handle = connect_and_check
