"""A local worker: Beam's in-process worker, fed through standard input and output."""

import gc
import logging
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
import types
from collections.abc import Callable
from typing import Any

from beam_pipelines import beam_compat, own_transforms
from shardsmith.errors import explain


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The launcher takes Ctrl-C, and ends its workers.
    logging.basicConfig(level=int(sys.argv[1]))
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A print in a step must not reach the pipe.
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()

    def exchange(*message: object) -> Any:
        try:
            pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
        except BrokenPipeError:
            os._exit(1)
        return inbox.get()

    # Beam's modules and our batches are many small objects without cycles, which the collector would keep scanning.
    gc.set_threshold(500_000)
    own_transforms.load()
    if sys.argv[2] == "True":
        beam_compat.trim()
    beam_compat.import_beam()
    write_assignment = _beam_worker(exchange)
    gc.freeze()
    order = inbox.get()
    reply: tuple[str, object]
    while True:
        try:
            reply = "done", write_assignment(*order)
        except Exception as error:  # Not every exception survives pickling.
            reply = "failed", explain(error) or RuntimeError(f"A step failed in a worker:\n{traceback.format_exc()}")
        del order
        order = exchange(*reply)


def _listen(inbox: "queue.SimpleQueue[Any]") -> None:
    """On its own thread, so that a busy worker ends with its launcher, and not a shard later."""
    try:
        while True:
            inbox.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _beam_worker(exchange: Callable[..., Any]) -> Callable[[bytes, bytes | None, bytes], tuple[bytes, bytes]]:
    from apache_beam.portability.api import beam_fn_api_pb2
    from apache_beam.runners.portability.fn_api_runner import worker_handlers
    from apache_beam.runners.worker import statesampler
    from apache_beam.runners.worker.sdk_worker import _Future

    from beam_pipelines.runners.local import channels

    class LauncherState(worker_handlers.StateServicer):
        """Side inputs and state, which only steps of a user's own may need, stay with the launcher."""

        def get_raw(self, key: Any, token: bytes | None = None) -> Any:
            return exchange("get_raw", (key.SerializeToString(), token))

        def append_raw(self, key: Any, data: bytes) -> Any:
            exchange("append_raw", (key.SerializeToString(), data))
            return _Future.done()

        def clear(self, key: Any) -> Any:
            exchange("clear", (key.SerializeToString(),))
            return _Future.done()

    # Each bundle ends by waiting for this thread's sleep, which is otherwise up to 200 ms.
    statesampler.StateSampler.__init__.__defaults__ = (20,)
    stages: dict[str, Any] = {}
    manager = types.SimpleNamespace(_process_bundle_descriptors=stages)
    handler = worker_handlers.EmbeddedWorkerHandler(None, LauncherState(), None, manager)

    def write_assignment(request: bytes, stage: bytes | None, inputs: bytes) -> tuple[bytes, bytes]:
        if stage:
            descriptor = beam_fn_api_pb2.ProcessBundleDescriptor.FromString(stage)
            stages[descriptor.id] = descriptor
        channels.fill(handler.data_conn.inverse(), inputs)
        response = handler.worker.do_instruction(beam_fn_api_pb2.InstructionRequest.FromString(request))
        return response.SerializeToString(), channels.drain(handler.data_conn)

    return write_assignment


if __name__ == "__main__":
    main()
