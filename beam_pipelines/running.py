"""Runs a pipeline on the chosen runner, follows its progress, and fetches its summary."""

import contextlib
import contextvars
import dataclasses
import functools
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from beam_pipelines import beam_compat, beam_flags
from beam_pipelines.runners import cluster, following
from beam_pipelines.runners.local import runner as local
from beam_pipelines.runners.local.processes import WorkerPool
from beam_pipelines.storage_flags import storage_settings
from shardsmith import layout, storage
from shardsmith.errors import ShardsmithError, TransientError, UsageError, explain_os_error
from shardsmith.machine import usable_cores
from shardsmith.storage import settings
from transforms.config.options import Options
from transforms.job import Job
from transforms.listing_job import ListingJob
from transforms.model.summary import Summary
from transforms.workdir.progress import Progress, read_progress

OnProgress = Callable[[Progress], None]

# Rough costs on one core, which only decide whether workers repay the second or so that they take to start.
_SECONDS_A_BYTE = 2.5e-9
_SECONDS_AN_OBJECT = 4e-3
_SECONDS_A_HASH, _SECONDS_A_HASHED_BYTE = 7e-4, 1e-8
_SECONDS_WORTH_WORKERS = 3
_SECONDS_OF_A_SMALL_LISTING = 0.1
_MOST_EARLY_WORKERS = 3
_USUAL_SPLITS = 3
_SECONDS_BETWEEN_LOOKS = 0.2


@contextlib.contextmanager
def early_workers(options: Options) -> Iterator[WorkerPool]:
    """A pool for `run`. If opening the job takes a while, a few workers start meanwhile on the idle cores."""
    with quiet_beam(), WorkerPool(0, only_our_steps=True) as pool:
        if options.runs_locally:
            idle_cores = min(options.workers or usable_cores(), usable_cores()) - 1
            pool.grow_later(_SECONDS_OF_A_SMALL_LISTING, min(idle_cores, _MOST_EARLY_WORKERS))
        yield pool


def run(
    job: Job,
    pipeline_name: str,
    beam_args: Sequence[str],
    on_progress: OnProgress | None,
    pool: WorkerPool,
    *extra: str,
) -> Summary:
    """Runs the function of this name in `pipelines`, which is imported only once the workers are starting."""
    workers = worker_count(job)
    pool.resize(workers if workers > 1 else 0)
    with pool, _watching(job, on_progress):
        build = functools.partial(_build, pipeline_name, extra)
        if not job.options.runs_locally:
            return _run_on_cluster(job, beam_args, build)
        local.run(job, beam_args, build, pool)
    return read_summary(job)


def _build(pipeline_name: str, extra: Sequence[str], pipeline: Any, job: Job) -> Any:
    from beam_pipelines import pipelines

    return getattr(pipelines, pipeline_name)(pipeline, job, *extra)


def _run_on_cluster(job: Job, beam_args: Sequence[str], build: Callable[[Any, Job], Any]) -> Summary:
    """Runs the pipeline so that failed data fails the cluster's job too. The summary names that job."""
    beam_compat.import_beam()
    from transforms.steps.outcome import RequirePassed

    def build_strictly(pipeline: Any, job: Job) -> None:
        build(pipeline, job) | job.name >> RequirePassed(job)  # The label tells the job from others on Flink.

    submitted: list[following.ClusterJob] = []
    try:
        with following.hearing_of_jobs(submitted.append):
            cluster.run(job, beam_args, build_strictly)
    except ShardsmithError:
        if not job.work.has_failed():
            raise
    summary = read_summary(job)
    return dataclasses.replace(summary, job_id=submitted[0].id, job_url=submitted[0].url) if submitted else summary


def listing_runner(options: Options, beam_args: Sequence[str]) -> Callable[[ListingJob], None] | None:
    """What runs a listing job on the cluster. None on this machine, whose launcher always lists."""

    def build(pipeline: Any, job: ListingJob) -> None:
        from transforms.steps.listing import ListRanges

        pipeline | ListRanges(job)

    def run_listing(job: ListingJob) -> None:
        with quiet_beam():
            cluster.run(job, beam_args, build)

    return None if options.runs_locally else run_listing


def separate_beam_flags(words: Sequence[str], options: Options) -> tuple[list[str], list[str]]:
    """Splits a command's words into the flags that Beam or the chosen runner knows, and the rest."""
    beam_flags.refuse_secrets(words)
    # Some runners declare their flags only when they are imported.
    has_job_server = not options.runs_locally and beam_compat.has_job_server(cluster.create(options))
    return beam_flags.separate(words, has_job_server)


def require_beam_flags(words: Sequence[str], options: Options) -> None:
    """Raises `UsageError` unless each word is one of Beam's flags, or its value."""
    if others := separate_beam_flags(words, options)[1]:
        raise UsageError(f"{others[0]}: no option of Beam's. Write each as --name=value.")


def read_summary(job: Job) -> Summary:
    """Reads the summary that the job's pipeline left. Call it once the pipeline has finished."""
    if (outcome := job.work.read_outcome()) is None:
        job.work.require_current()
        raise TransientError("The pipeline ended without reaching its last step. Run it again with --verbose.")
    summary = Summary.from_json(outcome)
    if summary.output and summary.output == job.output and not storage.exists(f"{job.output}/{layout.MANIFEST}"):
        raise TransientError(f"{job.output}: the pipeline ended, but left no {layout.MANIFEST}. Run it again.")
    return summary


def worker_count(job: Job) -> int:
    """How many local processes to use: --workers, or as many as the job is worth."""
    if not job.options.runs_locally:
        return 1
    effort = 1 + 4 * (job.options.check == "decode") + 10 * (job.options.compression == "gzip")
    stored = job.settings.images
    effort += 20 * bool(stored.max_side or stored.resize or stored.encode or stored.is_raw or stored.tiles)
    effort += 20 * ("masks" in job.settings.boxes.include)
    images = max(job.source.image_count, job.annotation_files)
    share_read = min(1, _USUAL_SPLITS * job.options.limit / max(images, 1)) if job.options.limit else 1
    seconds = images * job.kind.seconds_an_image + job.estimated_bytes * share_read * _SECONDS_A_BYTE * effort
    seconds += (images * _SECONDS_A_HASH + job.estimated_bytes * _SECONDS_A_HASHED_BYTE) * job.options.near_duplicates
    seconds += images * _SECONDS_AN_OBJECT * any(map(storage.is_url, job.source.roots.by_label.values()))
    most = min(usable_cores(), max(images, 1)) if stored.tiles else usable_cores()  # One process cuts a whole image.
    return job.options.workers or (min(most, math.ceil(seconds)) if seconds > _SECONDS_WORTH_WORKERS else 1)


@contextlib.contextmanager
def reaching_files(beam_args: Sequence[str] = ()) -> Iterator[None]:
    """Applies the settings for object storage, and explains the system's errors."""
    try:
        with settings.using(storage_settings(beam_args)):
            yield
    except OSError as error:
        raise explain_os_error(error) from error


@contextlib.contextmanager
def quiet_beam() -> Iterator[None]:
    """Silences Beam's log unless the caller asks for it, as it has a traceback for each error that we explain."""
    logger = logging.getLogger("apache_beam")
    level = logger.level
    if level == logging.NOTSET and not logger.isEnabledFor(logging.INFO):
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextlib.contextmanager
def _watching(job: Job, on_progress: OnProgress | None) -> Iterator[None]:
    """Calls `on_progress` from a thread, with what the workers report in the work folder."""
    if on_progress is None:
        yield
        return
    finished = threading.Event()

    def watch() -> None:
        pause = shortest = _SECONDS_BETWEEN_LOOKS * (10 if storage.is_url(job.work.path) else 1)
        is_last = False
        while not is_last:
            is_last = finished.wait(pause)
            start = time.monotonic()
            with contextlib.suppress(ShardsmithError, OSError):  # The pipeline meets the same fault, and reports it.
                if progress := read_progress(job.work):
                    on_progress(progress)
            pause = max(shortest, 20 * (time.monotonic() - start))  # A large job has many reports to list.

    thread = threading.Thread(target=contextvars.copy_context().run, args=(watch,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
