"""Runs a Beam graph that holds only our steps: a stage at a time, and a task for each key.

It needs none of the translation that Beam's engine starts with, and none of Beam's private parts. Beam is imported
inside the functions, because a launcher with workers can do without it.
"""

import contextvars
import functools
import shutil
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from beam_pipelines import beam_compat
from beam_pipelines.runners.local.processes import WorkerPool, WorkerProcess
from beam_pipelines.runners.local.spill import Spill
from shardsmith.storage import settings
from transforms.runnable import AnyJob

if TYPE_CHECKING:
    from beam_pipelines.runners.local.stages import Outputs, Stage

Build = Callable[[Any, AnyJob], object]

# In a worker, the stages of its one run.
_loaded: "list[Stage]" = []


class _Shuffles:
    """What waits for each stage. Workers send it through the launcher, as it is small beside the images."""

    def __init__(self, are_created: Sequence[bool], spare_folder: str | None) -> None:
        self._are_created = are_created
        self._spills = [Spill(spare_folder) for _ in are_created]

    def __enter__(self) -> "_Shuffles":
        return self

    def __exit__(self, *_: object) -> None:
        for spill in self._spills:
            spill.close()

    def add(self, outputs: "Outputs") -> None:
        for (stage, key), data in outputs.items():
            self._spills[stage].append(key, data)

    def read(self, stage: int, key: int) -> bytes:
        return self._spills[stage].read(key)

    def rounds(self) -> Iterator[tuple[int, list[int]]]:
        """Each stage with its keys. The largest go first, so that the workers finish together."""
        for stage, spill in enumerate(self._spills):
            sizes = spill.sizes
            yield stage, [0] if self._are_created[stage] else sorted(sizes, key=lambda key: (-sizes[key], key))
            spill.close()


def execute(job: AnyJob, build: Build[AnyJob], pool: WorkerPool) -> None:
    """Builds the pipeline and runs it to its end: on the pool's workers or, if it has none, here."""
    if pool.processes:
        _execute_on_workers(job, build, pool)
    else:
        contextvars.copy_context().run(_execute_here, job, build)


def _execute_here(job: AnyJob, build: Build[AnyJob]) -> None:
    stages = _stages(job, build)
    with _Shuffles(_are_created(stages), job.work.path) as shuffles:
        for stage, keys in shuffles.rounds():
            for key in keys:
                shuffles.add(stages[stage].run(key, shuffles.read(stage, key), shuffles.add))


def _execute_on_workers(job: AnyJob, build: Build[AnyJob], pool: WorkerPool) -> None:
    # The command's job holds nothing of a user's, so plain pickle can take it to a worker, which has Beam already.
    if beam_compat.is_trimmed():
        ((are_created, packed),) = pool.run([lambda worker: worker.call(_plan, job, build)])
    else:
        are_created, packed = _plan(None, job, build)

    def run_task(stage: int, key: int, worker: WorkerProcess) -> None:
        if "stages" not in worker.known:
            worker.known.add("stages")
            worker.call(_load, packed)
        shuffles.add(worker.call(_run_task, stage, key, shuffles.read(stage, key), answer=shuffles.add))

    with _Shuffles(are_created, job.work.path) as shuffles:
        for stage, keys in shuffles.rounds():
            list(pool.run(functools.partial(run_task, stage, key) for key in keys))


def _stages(job: AnyJob, build: Build[AnyJob]) -> "list[Stage]":
    beam = beam_compat.import_beam()
    from beam_pipelines.runners.local.options import ParsedOnce
    from beam_pipelines.runners.local.stages import stages_of

    pipeline = beam.Pipeline(beam.runners.PipelineRunner(), ParsedOnce([]))
    shutil.rmtree(pipeline.local_tempdir, ignore_errors=True)  # Beam removes it only when it runs the pipeline.
    with settings.using(job.storage_settings):
        build(pipeline, job)
    with beam_compat.blaming_untested_beam():
        return stages_of(pipeline)


def _are_created(stages: "list[Stage]") -> list[bool]:
    return [stage.created is not None for stage in stages]


def _plan(ask: object, job: AnyJob, build: Build[AnyJob]) -> tuple[list[bool], bytes]:
    stages = _stages(job, build)
    return _are_created(stages), beam_compat.import_beam().coders.CloudpickleCoder().encode(stages)


def _load(ask: object, packed: bytes) -> None:
    _loaded[:] = beam_compat.import_beam().coders.CloudpickleCoder().decode(packed)


def _run_task(send: "Callable[[Outputs], None]", stage: int, key: int, shuffled: bytes) -> "Outputs":
    return _loaded[stage].run(key, shuffled, send)
