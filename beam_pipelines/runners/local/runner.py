"""Runs a pipeline on this machine: Beam's batch engine, with each bundle run by a worker process.

Beam's own `DirectRunner` first tries to download Prism. Its multi-process mode listens on every interface
with no authentication, hangs when a worker dies, and leaves workers running after the launcher. A pipe has
none of these faults.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from beam_pipelines.beam_compat import pool_runner_class
from beam_pipelines.runners.local.processes import WorkerPool
from shardsmith.errors import ShardsmithError
from transforms.runnable import AnyJob

_PoolRunner: Any = pool_runner_class()


class LocalRunner(_PoolRunner):
    """Runs a batch pipeline in this process, or in several when `workers` is above 1. It opens no port."""

    def __init__(self, workers: int = 1) -> None:
        super().__init__(functools.partial(WorkerPool, workers if workers > 1 else 0))


class _ParsedOnce(PipelineOptions):
    """Options that keep their views. Beam asks for hundreds in one pipeline, and builds a parser for each."""

    def view_as(self, cls: type) -> Any:
        views = self.__dict__.setdefault("views", {})
        if cls not in views:
            views[cls] = super().view_as(cls)
        return views[cls]


def run(job: AnyJob, beam_args: Sequence[str], build: Callable[[Any, AnyJob], None], pool: WorkerPool) -> None:
    """Builds a pipeline and runs it to its end, on workers that have already been started."""
    build(pipeline := beam.Pipeline(_PoolRunner(lambda: pool), _ParsedOnce(list(beam_args))), job)
    try:
        pipeline.run().wait_until_finish()
    except ShardsmithError as error:
        raise type(error)(re.sub(r" \[while running '.*'\]$", "", str(error))) from error.__cause__
