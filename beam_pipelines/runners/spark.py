"""Sets up Spark, which takes its parallelism from a property of the job server."""

from collections.abc import Iterator
from typing import Any

from apache_beam.options.pipeline_options import JobServerOptions, SparkRunnerOptions

from beam_pipelines.runners import job_server
from transforms.runnable import AnyJob

finder = job_server.finder


def set_up(runner: Any, options: Any, job: AnyJob) -> Iterator[AnyJob]:
    """Passes --workers on as Spark's parallelism."""
    server = options.view_as(JobServerOptions)
    if workers := job.options.workers:
        server.job_server_jvm_properties = [f"-Dspark.default.parallelism={workers}", *server.job_server_jvm_properties]
    is_embedded = options.view_as(SparkRunnerOptions).spark_master_url.startswith("local")
    yield from job_server.set_up(runner, options, job, is_embedded=is_embedded)
