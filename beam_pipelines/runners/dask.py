"""Sets up Dask, where a job keeps the number of partitions that it starts with, and each one slows every shuffle."""

import dataclasses
import functools
import importlib.metadata
from collections.abc import Iterator
from typing import Any

import distributed
from apache_beam.runners.dask.dask_runner import DaskOptions

from beam_pipelines.beam_compat import installed_version
from beam_pipelines.runners.following import ClusterJob, Finder
from shardsmith.errors import TransientError, UsageError
from transforms.preflight import check_build_remotely
from transforms.runnable import AnyJob, Runnable

_SECONDS_TO_CONNECT = 30


def set_up(runner: Any, options: Any, job: AnyJob) -> Iterator[AnyJob]:
    """Checks that the cluster has our code, and cuts the job into as many parts as its workers need."""
    given = options.view_as(DaskOptions)
    if not (given.address or given.scheduler_file):  # Dask then starts a cluster of its own, on this machine.
        yield job
        return
    timeout = given.timeout if isinstance(given.timeout, int) else _SECONDS_TO_CONNECT
    try:
        client = distributed.Client(given.address, timeout=timeout, scheduler_file=given.scheduler_file)
    except OSError:
        raise TransientError(
            f"{given.address or given.scheduler_file}: no Dask scheduler answers. Start it, or check the address."
        ) from None
    with client:
        # The scheduler unpacks the steps too, and would hide the cause of a failure.
        client.run_on_scheduler(check := check_build_remotely())
        client.run(check)
        _require_same_beam(client)
        threads = sum(client.nthreads().values())
    if not threads and not job.options.workers:
        raise UsageError(
            f"{given.address or given.scheduler_file}: the scheduler has no workers. Start some, "
            "or pass --workers with the number that will join."
        )
    # Twice, as hashing spreads the shards unevenly.
    yield dataclasses.replace(job, lanes=min(2 * (job.options.workers or threads), job.most_tasks))


def _require_same_beam(client: Any) -> None:
    """Raises `UsageError` for a worker with another Beam, which unlike the other runners Dask's does not notice."""
    for worker, version in client.run(functools.partial(importlib.metadata.version, "apache-beam")).items():
        if version != installed_version():
            raise UsageError(
                f"{worker} has Beam {version}, and the launcher {installed_version()}. "
                "Install the same on both, and restart the workers."
            )


def finder(runner: Any, options: Any, job: Runnable) -> Finder:
    """Dask has no jobs, so the id is the key of the last task, and the page is the scheduler's dashboard."""
    return lambda result: ClusterJob(str(result.futures[0].key), result.client.dashboard_link or None, result.cancel)
