"""Runs any batch pipeline on this machine: Beam's engine, with bundles of a bounded size on our workers.

Beam's own `DirectRunner` first tries to download Prism. Its multi-process mode listens on every interface
with no authentication, hangs when a worker dies, and leaves workers running after the launcher. A pipe has
none of these faults.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam
from apache_beam.metrics import monitoring_infos
from apache_beam.portability.api import beam_fn_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner, worker_handlers

from beam_pipelines import beam_compat
from beam_pipelines.runners.local.engine.buffers import SpilledList, spilled
from beam_pipelines.runners.local.engine.bundles import Bundle, run_bundle, run_bundle_in_worker
from beam_pipelines.runners.local.options import ParsedOnce
from beam_pipelines.runners.local.processes import WorkerPool, WorkerProcess


class PoolRunner(FnApiRunner):
    """Beam's engine, with the `WorkerPool` that it opens for each run. With no workers, bundles run here."""

    def __init__(self, open_pool: Callable[[], contextlib.AbstractContextManager[WorkerPool]]) -> None:
        super().__init__()
        self._open_pool = open_pool

    def run_stages(self, stage_context: Any, stages: Any) -> Any:
        with self._open_pool() as self._pool:
            self._num_workers = 1  # Of Beam's own.
            return super().run_stages(stage_context, stages)

    def _get_bundle_manager(self, context: Any) -> Any:
        if isinstance(context.worker_handlers[0], worker_handlers.EmbeddedWorkerHandler):
            return _StageRun(context, self._pool)
        return super()._get_bundle_manager(context)  # A transform in another language.


class LocalRunner(PoolRunner):
    """Runs a batch pipeline in this process, or in several when `workers` is above 1. It opens no port."""

    def __init__(self, workers: int = 1) -> None:
        try_out(has_workers=workers > 1)
        super().__init__(functools.partial(WorkerPool, workers if workers > 1 else 0))


@functools.cache
def try_out(*, has_workers: bool) -> None:
    """On an untested Beam, runs a shuffle and a side input, and raises `UsageError` unless they come out right."""
    if beam_compat.is_tested():
        return
    with beam_compat.blaming_untested_beam():
        pipeline = beam.Pipeline(PoolRunner(functools.partial(WorkerPool, int(has_workers))), ParsedOnce([]))
        pairs = pipeline | beam.Create([(0, 1), (0, 2), (1, 4)])
        sums = pairs | beam.GroupByKey() | beam.Map(lambda group: sum(group[1]))
        sums | beam.Map(
            lambda own, every: beam.metrics.Metrics.counter("trial", "total").inc(own * sum(every)),
            beam.pvalue.AsList(sums),
        )
        counters = pipeline.run().metrics().query(beam.metrics.MetricsFilter().with_namespace("trial"))["counters"]
        if [counter.result for counter in counters] != [49]:
            raise ValueError("a trial pipeline gave a wrong result")


@dataclass
class _StageRun:
    """Takes the place of Beam's `BundleManager`, which makes one bundle a worker of a stage's whole input."""

    context: Any
    pool: WorkerPool
    lock: threading.Lock = field(default_factory=threading.Lock)

    def process_bundle(
        self, inputs: Any, expected_outputs: Any, fired_timers: Any, expected_output_timers: Any, dry_run: bool = False
    ) -> tuple[Any, list[Any]]:
        def answer(subject: str, key: Any, *content: Any) -> Any:
            with self.lock:
                if subject not in ("elements", "timers"):
                    return self._use_state(subject, key, *content)
                if subject == "elements" and not dry_run:
                    self._buffer(expected_outputs[key], key).append(*content)
                elif not dry_run:
                    timers = self.context.get_buffer(expected_output_timers[key][0], key[0])
                    if timers.cleared:
                        timers.reset()
                    timers.append(*content)
                return None

        timers = {family: list(fired_timers.get(family, ())) for family in expected_output_timers}
        merged = beam_fn_api_pb2.InstructionResponse()
        for response in self._run(self._bundles(inputs, timers), answer):
            total, part = merged.process_bundle, response.process_bundle
            total.residual_roots.extend(part.residual_roots)
            infos = list(monitoring_infos.consolidate([*total.monitoring_infos, *part.monitoring_infos]))
            merged = beam_fn_api_pb2.InstructionResponse(
                process_bundle={"residual_roots": total.residual_roots, "monitoring_infos": infos}
            )
        return merged, []

    def _bundles(self, inputs: Any, timers: dict[tuple[str, str], list[bytes]]) -> Iterator[Bundle]:
        """At least one bundle. The timers fire in the first."""
        stage, count = self.context.process_bundle_descriptor.id, 0
        shares = 1 if self.context.stage.is_stateful() else len(self.pool.processes)
        for transform, buffer in inputs.items():
            for portion in buffer.portions() if isinstance(buffer, SpilledList) else [buffer]:
                for blocks in filter(any, portion.partition(shares) if shares > 1 else [list(portion)]):
                    yield Bundle(stage, {transform: blocks}, {} if count else timers)
                    count += 1
        if not count:
            yield Bundle(stage, {transform: [] for transform in inputs}, timers)

    def _run(self, bundles: Iterable[Bundle], answer: Callable[..., Any]) -> Iterator[Any]:
        if not self.pool.processes:
            return (run_bundle(self.context.worker_handlers[0], bundle, answer) for bundle in bundles)
        tasks = (functools.partial(self._send, bundle, answer) for bundle in bundles)
        if self.context.stage.is_stateful():  # Two bundles at once might share a key's state.
            return (response for task in tasks for response in self.pool.run([task]))
        return self.pool.run(tasks)

    def _send(self, bundle: Bundle, answer: Callable[..., Any], worker: WorkerProcess) -> Any:
        is_new = bundle.stage not in worker.known
        worker.known.add(bundle.stage)
        descriptor = self.context.process_bundle_descriptor.SerializeToString() if is_new else None
        response = worker.call(run_bundle_in_worker, bundle, descriptor, answer=answer)
        return beam_fn_api_pb2.InstructionResponse.FromString(response)

    def _use_state(self, method: str, key: bytes, *arguments: Any) -> Any:
        state = self.context.worker_handlers[0].state
        result = getattr(state, method)(beam_fn_api_pb2.StateKey.FromString(key), *arguments)
        return result if method == "get_raw" else None

    def _buffer(self, name: bytes, transform: str) -> Any:
        buffers = self.context.execution_context.pcoll_buffers
        if name not in buffers:
            buffers[name] = spilled(self.context.get_buffer(name, transform))
        return buffers[name]
