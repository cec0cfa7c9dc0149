"""Runs a pipeline on the chosen runner, follows its progress, and fetches its summary."""

import contextlib
import json
import logging
import math
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from beam_pipelines import beam_options
from beam_pipelines.beam_import import import_beam
from beam_pipelines.local.processes import WorkerPool
from shardsmith import storage
from shardsmith.errors import ShardsmithError, TransientError, explain_os_error
from shardsmith.machine import usable_cores
from transforms.job import Job
from transforms.output.progress import Progress, read_progress
from transforms.summary import Summary

OnProgress = Callable[[Progress], None]

# Rough costs on one core, which only decide whether workers repay the second or so that they take to start.
_SECONDS_A_BYTE = 2.5e-9
_SECONDS_WORTH_WORKERS = 3
_SECONDS_BETWEEN_LOOKS = 0.2


def run(job: Job, pipeline_name: str, beam_args: Sequence[str], on_progress: OnProgress | None, *extra: str) -> Summary:
    """`pipeline_name` is that of a function in `pipelines`, which is imported only once workers are starting."""
    workers = worker_count(job)
    with (
        _quiet_beam(),
        WorkerPool(workers if workers > 1 else 0, only_our_steps=True) as pool,
        _watching(job, on_progress),
    ):
        beam = import_beam()
        from beam_pipelines import pipelines

        pipeline = beam.Pipeline(_runner(job, pool), beam_options.pipeline_options(beam_args, job.options))
        getattr(pipelines, pipeline_name)(pipeline, job, *extra)
        try:
            pipeline.run().wait_until_finish()
        except ShardsmithError as error:
            raise type(error)(re.sub(r" \[while running '.*'\]$", "", str(error))) from error.__cause__
    return read_summary(job)


def read_summary(job: Job) -> Summary:
    """What the job's pipeline came to. Call it once the pipeline has finished."""
    if not storage.exists(job.work.outcome):
        raise TransientError("The pipeline ended without reaching its last step. Run it again with --verbose.")
    return Summary.from_json(json.loads(storage.read_bytes(job.work.outcome)))


def worker_count(job: Job) -> int:
    if not job.options.runs_locally:
        return 1
    effort = 1 + 4 * (job.options.check == "decode") + 10 * (job.options.compression == "gzip")
    effort += 20 * bool(job.options.max_side or job.options.resize or job.options.encode or job.options.is_raw)
    images = max(job.source.image_count, job.annotation_files)
    seconds = images * job.kind.seconds_an_image + job.estimated_bytes * _SECONDS_A_BYTE * effort
    return job.options.workers or (min(usable_cores(), math.ceil(seconds)) if seconds > _SECONDS_WORTH_WORKERS else 1)


@contextlib.contextmanager
def explaining_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise explain_os_error(error) from error


def _runner(job: Job, pool: WorkerPool) -> Any:
    if not job.options.runs_locally:
        return beam_options.other_runner(job.options)
    from beam_pipelines.local.runner import LocalRunner

    runner = LocalRunner(max(1, len(pool.processes)))
    runner._pool = pool if pool.processes else None
    return runner


@contextlib.contextmanager
def _quiet_beam() -> Iterator[None]:
    """Unless the caller asks for its log, Beam would print a traceback for each error that we explain."""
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
    if on_progress is None:
        yield
        return
    finished = threading.Event()

    def watch() -> None:
        is_last = False
        while not is_last:
            is_last = finished.wait(_SECONDS_BETWEEN_LOOKS)
            if progress := read_progress(job.work):
                on_progress(progress)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
