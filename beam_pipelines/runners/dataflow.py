"""Sets up Dataflow, which scales a job by itself. Its workers see no local disk, and start without our package."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from apache_beam.options.pipeline_options import GoogleCloudOptions, WorkerOptions

from beam_pipelines.beam_compat import option_faults
from beam_pipelines.runners.following import ClusterJob, Finder
from beam_pipelines.runners.package import staging_package
from shardsmith import storage
from shardsmith.errors import UsageError
from transforms.runnable import AnyJob, Runnable


def set_up(runner: Any, options: Any, job: AnyJob) -> Iterator[AnyJob]:
    """Checks the paths and the flags, and stages our package unless the user names an image."""
    for place in (*job.source.roots.by_label.values(), job.output or job.work.path):
        if not storage.is_url(place):
            raise UsageError(f"{place}: Dataflow's workers cannot see a local folder. Use a gs:// URL.")
    cloud, workers = options.view_as(GoogleCloudOptions), options.view_as(WorkerOptions)
    cloud.job_name = cloud.job_name or job.name
    workers.max_num_workers = workers.max_num_workers or job.options.workers
    if faults := option_faults(options, runner):
        raise UsageError(f"--runner DataflowRunner: {' '.join(faults)}")
    with contextlib.nullcontext() if workers.sdk_container_image else staging_package(options):
        yield dataclasses.replace(job, lanes=1)


def finder(runner: Any, options: Any, job: Runnable) -> Finder:
    """Gives the job's id, and its page in Google's console."""
    cloud = options.view_as(GoogleCloudOptions)

    def find(result: Any) -> ClusterJob:
        if not result.has_job:  # It was only staged, as a template or a dry run.
            return ClusterJob(None, None, lambda: None)
        page = f"https://console.cloud.google.com/dataflow/jobs/{cloud.region}/{result.job_id()}"
        return ClusterJob(result.job_id(), f"{page}?project={cloud.project}", result.cancel)

    return find
