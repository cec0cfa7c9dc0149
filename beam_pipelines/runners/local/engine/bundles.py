"""Runs one of Beam's bundles, in the launcher or in a worker, and passes its output on as it comes."""

import functools
import types
import uuid
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from apache_beam.portability.api import beam_fn_api_pb2
from apache_beam.runners.portability.fn_api_runner import worker_handlers
from apache_beam.runners.worker import statesampler
from apache_beam.runners.worker.sdk_worker import _Future

# Each bundle ends by waiting out a sleep of Beam's sampler, which is otherwise up to 200 ms.
_SAMPLING_MILLISECONDS = 20

# In a worker, the descriptors of the stages that it has been sent.
_stages: dict[str, Any] = {}


class Bundle(NamedTuple):
    """A stage's id, encoded elements by the transform that reads them, and timers by transform and family."""

    stage: str
    elements: dict[str, Iterable[bytes]]
    timers: dict[tuple[str, str], list[bytes]]


def run_bundle(handler: Any, bundle: Bundle, ask: Callable[..., Any]) -> Any:
    """Gives Beam's response. The output goes to `ask("elements", ...)` and `ask("timers", ...)`."""
    name, channel = uuid.uuid4().hex, handler.data_conn
    streams = [(channel.output_timer_stream(name, *family), blocks) for family, blocks in bundle.timers.items()]
    for stream, blocks in streams + [(channel.output_stream(name, to), given) for to, given in bundle.elements.items()]:
        for block in blocks:
            stream.write(block)
        stream.close()

    def pass_on(output: Any) -> None:
        if isinstance(output, beam_fn_api_pb2.Elements.Data):
            ask("elements", output.transform_id, output.data)
        elif not output.is_last:
            ask("timers", (output.transform_id, output.timer_family_id), output.timers)

    # Beam would collect the whole output in this list, and one element may be a large file's name.
    channel._inputs = types.SimpleNamespace(append=pass_on)
    try:
        response = _instruct(handler, name, process_bundle={"process_bundle_descriptor_id": bundle.stage})
    finally:
        channel._inputs = []
    if response.process_bundle.requires_finalization:
        _instruct(handler, f"{name}-end", finalize_bundle={"instruction_id": name})
    return response


def run_bundle_in_worker(ask: Callable[..., Any], bundle: Bundle, descriptor: bytes | None) -> bytes:
    """`run_bundle` in a worker process, which needs each stage's descriptor once."""
    if descriptor:
        _stages[bundle.stage] = beam_fn_api_pb2.ProcessBundleDescriptor.FromString(descriptor)
    return bytes(run_bundle(_worker_handler(ask), bundle, ask).SerializeToString())


def _instruct(handler: Any, name: str, **request: object) -> Any:
    response = handler.worker.do_instruction(beam_fn_api_pb2.InstructionRequest(instruction_id=name, **request))
    if response.error:
        raise RuntimeError(response.error)
    return response


@functools.cache
def _worker_handler(ask: Callable[..., Any]) -> Any:
    statesampler.StateSampler.__init__.__defaults__ = (_SAMPLING_MILLISECONDS,)
    manager = types.SimpleNamespace(_process_bundle_descriptors=_stages)
    return worker_handlers.EmbeddedWorkerHandler(None, _LauncherState(ask), None, manager)


class _LauncherState(worker_handlers.StateServicer):
    """Fetches side inputs and state from the launcher."""

    def __init__(self, ask: Callable[..., Any]) -> None:
        super().__init__()
        self._ask = ask

    def get_raw(self, key: Any, token: bytes | None = None) -> Any:
        return self._ask("get_raw", key.SerializeToString(), token)

    def append_raw(self, key: Any, data: bytes) -> Any:
        self._ask("append_raw", key.SerializeToString(), data)
        return _Future.done()

    def clear(self, key: Any) -> Any:
        self._ask("clear", key.SerializeToString())
        return _Future.done()
