"""Sets up Flink, which runs a job on one slot unless it is told otherwise."""

import functools
from collections.abc import Iterator
from typing import Any

import requests
from apache_beam.options.pipeline_options import FlinkRunnerOptions, GoogleCloudOptions

from beam_pipelines import beam_flags
from beam_pipelines.runners import job_server
from beam_pipelines.runners.following import ClusterJob, Finder
from shardsmith.errors import TransientError
from transforms.runnable import AnyJob, Runnable

_SECONDS_TO_ANSWER = 30


def set_up(runner: Any, options: Any, job: AnyJob) -> Iterator[AnyJob]:
    """Asks the cluster for its slots and its version, where the flags leave them open."""
    flink = options.view_as(FlinkRunnerOptions)
    if not flink.flink_master.startswith("["):
        master = runner.add_http_scheme(flink.flink_master)
        slots = _ask(master, "overview")["slots-total"]
        if flink.parallelism < 1 and not job.options.workers and slots:
            flink.parallelism = min(slots, job.most_tasks)
        if not beam_flags.is_given(options, "flink_version"):  # Beam would take the job server of its newest.
            version = _ask(master, "config")["flink-version"].rpartition(".")[0]
            flink.flink_version = version if version in flink.PUBLISHED_FLINK_VERSIONS else flink.flink_version
    yield from job_server.set_up(runner, options, job, is_embedded=flink.flink_master.startswith("["))


def finder(runner: Any, options: Any, job: Runnable) -> Finder:
    """Asks the JobManager for the job, as a job server neither tells Flink's id nor passes a cancellation on."""
    address = options.view_as(FlinkRunnerOptions).flink_master
    if address.startswith("["):
        return job_server.finder(runner, options, job)
    master, name = runner.add_http_scheme(address).rstrip("/"), options.view_as(GoogleCloudOptions).job_name

    def find(result: Any) -> ClusterJob | None:
        for entry in _ask(master, "jobs/overview")["jobs"]:
            path = f"jobs/{entry['jid']}"
            # Others' jobs may have the same --job_name, but only this one has its own name among its steps.
            if entry["name"] == name and job.name in str(_ask(master, f"{path}/plan")):
                cancel = functools.partial(_ask, master, f"{path}?mode=cancel", "PATCH")
                return ClusterJob(entry["jid"], f"{master}/#/job/{entry['jid']}/overview", cancel)
        return None

    return find


def _ask(master: str, subject: str, method: str = "GET") -> Any:
    try:
        answer = requests.request(method, f"{master}/{subject}", timeout=_SECONDS_TO_ANSWER)
        answer.raise_for_status()
        return answer.json()
    except requests.RequestException:
        raise TransientError(f"{master}: no Flink JobManager answers. Start it, or check --flink_master.") from None
