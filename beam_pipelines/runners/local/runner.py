"""Beam's `FnApiRunner`, with each bundle carried out by a worker process.

Beam's own `DirectRunner` first tries to download Prism. Its multi-process mode listens on every interface
with no authentication, hangs when a worker dies, and leaves workers running after the launcher. A pipe has
none of these faults.
"""

import contextlib
from typing import Any

from apache_beam.portability.api import beam_fn_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from beam_pipelines.runners.local import channels
from beam_pipelines.runners.local.processes import WorkerPool, WorkerProcess


class LocalRunner(FnApiRunner):
    """Runs a batch pipeline in this process, or in several when `workers` is above 1. It opens no port."""

    def __init__(self, workers: int = 1) -> None:
        super().__init__()
        self._workers = workers
        # A launcher may put here a pool that it started earlier.
        self._pool: WorkerPool | None = None

    def run_stages(self, stage_context: Any, stages: Any) -> Any:
        self._num_workers = self._workers
        with contextlib.ExitStack() as stack:
            if self._workers > 1:
                self._pool = stack.enter_context(self._pool or WorkerPool(self._workers))
                stack.callback(setattr, self, "_pool", None)
            return super().run_stages(stage_context, stages)

    def _get_bundle_manager(self, context: Any) -> Any:
        if self._pool:
            stages = context.execution_context.worker_handler_manager._process_bundle_descriptors
            for handler, process in zip(context.worker_handlers, self._pool.processes, strict=True):
                handler.worker = _RemoteWorker(handler, process, self._pool, stages)
        return super()._get_bundle_manager(context)


class _RemoteWorker:
    """Stands in for the in-process worker of one of Beam's handlers."""

    def __init__(self, handler: Any, process: WorkerProcess, pool: WorkerPool, stages: dict[str, Any]) -> None:
        self._handler, self._process, self._pool, self._stages = handler, process, pool, stages

    def do_instruction(self, request: Any) -> Any:
        try:
            with self._process.turn:
                return self._carry_out(request)
        except Exception as error:
            raise self._pool.fail(error) from None

    def _carry_out(self, request: Any) -> Any:
        stage_id, stage = request.process_bundle.process_bundle_descriptor_id, None
        if stage_id and stage_id not in self._process.known_stages:
            self._process.known_stages.add(stage_id)
            stage = self._stages[stage_id].SerializeToString()
        inputs = channels.drain(self._handler.data_conn.inverse())
        subject, content = self._process.exchange((request.SerializeToString(), stage, inputs))
        while subject not in ("done", "failed"):
            key, *arguments = content
            answer = getattr(self._handler.state, subject)(beam_fn_api_pb2.StateKey.FromString(key), *arguments)
            subject, content = self._process.exchange(answer if subject == "get_raw" else None)
        if subject == "failed":
            raise content
        response, outputs = content
        channels.fill(self._handler.data_conn, outputs)
        return beam_fn_api_pb2.InstructionResponse.FromString(response)
