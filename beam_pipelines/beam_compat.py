"""Everything that depends on Beam's private or internal parts. No other module may touch them.

tests/beam_pipelines/test_beam_compat.py lists the parts, and names the one that a new Beam has changed.
Beam is imported inside the functions, so that `--help` and `verify` do not wait for it.
"""

import argparse
import contextlib
import functools
import importlib
import logging
import pickle
import sys
import threading
import types
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Protocol

from shardsmith.errors import UsageError

# Beam loads these where it finds them, for features that our steps do not use. They are half of its import.
_OPTIONAL = ("pandas", "pyarrow", "pymongo", "bson")
# With the cloud extras installed, these take longer than all the rest. Only a cluster's runner may need them.
_CLOUDS = (
    "apache_beam.io.aws.s3filesystem",
    "apache_beam.io.gcp.bigquery",
    "apache_beam.io.gcp.gcsfilesystem",
    "apitools",
    "google.api_core.exceptions",
    "google.auth",
    "google.cloud.dataflow",
)

# Each bundle ends by waiting out a sleep of Beam's sampler, which is otherwise up to 200 ms.
_SAMPLING_MILLISECONDS = 20

_is_trimmed = False

# The request, the stage's descriptor if it is new to the worker, and the input elements.
Bundle = tuple[bytes, bytes | None, bytes]


class Worker(Protocol):
    """A process that runs bundles, one at a time."""

    turn: threading.Lock
    known_stages: set[str]

    def exchange(self, message: object) -> Any: ...


class Pool(Protocol):
    """The workers of one run. With none, bundles run in the launcher."""

    @property
    def processes(self) -> Sequence[Worker]: ...

    def fail(self, error: BaseException) -> BaseException: ...


def trim() -> None:
    """Makes `import_beam` leave out Beam's DataFrame, Parquet and cloud parts. For a process with only our steps."""
    global _is_trimmed
    _is_trimmed = True


def import_beam(*, for_cluster: bool = False) -> Any:
    """Imports Beam, without its warnings about missing cloud libraries. The first call decides what is loaded."""
    if "apache_beam" in sys.modules:
        return importlib.import_module("apache_beam")
    unwanted = _OPTIONAL if for_cluster else _OPTIONAL + _CLOUDS
    hidden = [name for name in unwanted if _is_trimmed and name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        return importlib.import_module("apache_beam")
    finally:
        logging.disable(disabled)
        for name in hidden:
            del sys.modules[name]


def flag_parser() -> argparse.ArgumentParser:
    """A parser of all flags that the imported parts of Beam declare. It raises `UsageError` for a wrong value."""
    import_beam()
    from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

    class Parser(_BeamArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise UsageError(f"{message}. See Beam's documentation of this option.")

    parser: argparse.ArgumentParser = Parser(allow_abbrev=False, add_help=False, conflict_handler="resolve")
    for group in PipelineOptions.__subclasses__():
        group._add_argparse_args(parser)
    return parser


def flag_names() -> list[str]:
    """Each spelling of each of Beam's flags, with its dashes."""
    return list(flag_parser()._option_string_actions)


def given_flags(options: Any) -> list[str]:
    """The words that these `PipelineOptions` were made from."""
    return list(options._flags)


def add_default_flags(options: Any, flags: Sequence[str]) -> None:
    """Puts flags ahead of the given ones, which therefore win."""
    options._flags[:0] = flags


def option_faults(options: Any, runner: Any) -> list[str]:
    """What Beam finds wrong with the options for this runner."""
    from apache_beam.options.pipeline_options_validator import PipelineOptionsValidator

    return list(PipelineOptionsValidator(options, runner).validate())


def has_job_server(runner: Any) -> bool:
    """Whether the runner submits its jobs to one of Beam's job servers."""
    return hasattr(runner, "create_job_service")


def job_server_id(result: Any) -> str:
    """The id that a job server gave the job of this `PipelineResult`."""
    return str(result._job_id)


def before_submitting(runner: Any, prepare: Callable[[Any, Callable[[], set[str]]], None]) -> None:
    """Calls `prepare(options, ask_for_flag_names)` when the runner has reached its job server."""
    from apache_beam.portability.api import beam_job_api_pb2

    connect = runner.create_job_service_handle

    def prepare_and_connect(service: Any, options: Any) -> Any:
        request = beam_job_api_pb2.DescribePipelineOptionsRequest()
        prepare(options, lambda: {option.name for option in service.DescribePipelineOptions(request).options})
        return connect(service, options)

    runner.create_job_service_handle = prepare_and_connect


@functools.cache
def pool_runner_class() -> Any:
    """The class of Beam's batch engine, changed to hand its bundles to a `Pool` that it opens for each run."""
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

    class PoolRunner(FnApiRunner):
        def __init__(self, open_pool: Callable[[], contextlib.AbstractContextManager[Pool]]) -> None:
            super().__init__()
            self._open_pool = open_pool

        def run_stages(self, stage_context: Any, stages: Any) -> Any:
            with self._open_pool() as self._pool:
                self._num_workers = len(self._pool.processes) or 1
                return super().run_stages(stage_context, stages)

        def _get_bundle_manager(self, context: Any) -> Any:
            if self._pool.processes:
                stages = context.execution_context.worker_handler_manager._process_bundle_descriptors
                for handler, process in zip(context.worker_handlers, self._pool.processes, strict=True):
                    handler.worker = _RemoteWorker(handler, process, self._pool, stages)
            return super()._get_bundle_manager(context)

    return PoolRunner


class _RemoteWorker:
    """Replaces the in-process worker of one of Beam's handlers. `bundle_runner` is its other end."""

    def __init__(self, handler: Any, process: Worker, pool: Pool, stages: dict[str, Any]) -> None:
        self._handler, self._process, self._pool, self._stages = handler, process, pool, stages

    def do_instruction(self, request: Any) -> Any:
        try:
            with self._process.turn:
                return self._send(request)
        except Exception as error:
            raise self._pool.fail(error) from None

    def _send(self, request: Any) -> Any:
        from apache_beam.portability.api import beam_fn_api_pb2

        stage_id, stage = request.process_bundle.process_bundle_descriptor_id, None
        if stage_id and stage_id not in self._process.known_stages:
            self._process.known_stages.add(stage_id)
            stage = self._stages[stage_id].SerializeToString()
        inputs = _drain(self._handler.data_conn.inverse())
        subject, content = self._process.exchange((request.SerializeToString(), stage, inputs))
        while subject not in ("done", "failed"):
            key, *arguments = content
            answer = getattr(self._handler.state, subject)(beam_fn_api_pb2.StateKey.FromString(key), *arguments)
            subject, content = self._process.exchange(answer if subject == "get_raw" else None)
        if subject == "failed":
            raise content
        response, outputs = content
        _fill(self._handler.data_conn, outputs)
        return beam_fn_api_pb2.InstructionResponse.FromString(response)


def bundle_runner(ask_launcher: Callable[..., Any]) -> Callable[[Bundle], tuple[bytes, bytes]]:
    """Sets up a worker process. Gives a function from a bundle to Beam's response and the output elements."""
    from apache_beam.portability.api import beam_fn_api_pb2
    from apache_beam.runners.portability.fn_api_runner import worker_handlers
    from apache_beam.runners.worker import statesampler
    from apache_beam.runners.worker.sdk_worker import _Future

    class LauncherState(worker_handlers.StateServicer):
        """Fetches side inputs and state from the launcher. Only a user's own steps need them."""

        def get_raw(self, key: Any, token: bytes | None = None) -> Any:
            return ask_launcher("get_raw", (key.SerializeToString(), token))

        def append_raw(self, key: Any, data: bytes) -> Any:
            ask_launcher("append_raw", (key.SerializeToString(), data))
            return _Future.done()

        def clear(self, key: Any) -> Any:
            ask_launcher("clear", (key.SerializeToString(),))
            return _Future.done()

    statesampler.StateSampler.__init__.__defaults__ = (_SAMPLING_MILLISECONDS,)
    stages: dict[str, Any] = {}
    manager = types.SimpleNamespace(_process_bundle_descriptors=stages)
    handler = worker_handlers.EmbeddedWorkerHandler(None, LauncherState(), None, manager)

    def run_bundle(bundle: Bundle) -> tuple[bytes, bytes]:
        request, stage, inputs = bundle
        if stage:
            descriptor = beam_fn_api_pb2.ProcessBundleDescriptor.FromString(stage)
            stages[descriptor.id] = descriptor
        _fill(handler.data_conn.inverse(), inputs)
        response = handler.worker.do_instruction(beam_fn_api_pb2.InstructionRequest.FromString(request))
        return response.SerializeToString(), _drain(handler.data_conn)

    return run_bundle


def _drain(channel: Any) -> bytes:
    """Empties one of Beam's in-memory data channels, for `_fill` in another process."""
    from apache_beam.portability.api import beam_fn_api_pb2

    data = beam_fn_api_pb2.Elements.Data
    waiting, channel._inputs = channel._inputs, []
    return pickle.dumps([(isinstance(element, data), element.SerializeToString()) for element in waiting])


def _fill(channel: Any, drained: bytes) -> None:
    """Puts what `_drain` gave into a data channel."""
    from apache_beam.portability.api import beam_fn_api_pb2

    elements = beam_fn_api_pb2.Elements
    for is_data, element in pickle.loads(drained):
        channel._inputs.append((elements.Data if is_data else elements.Timers).FromString(element))
