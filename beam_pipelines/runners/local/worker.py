"""A local worker, which calls the functions that the launcher sends to its standard input."""

import gc
import importlib
import logging
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from typing import Any

from beam_pipelines import beam_compat, own_transforms
from shardsmith.errors import explain


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The launcher takes Ctrl-C, and ends its workers.
    logging.basicConfig(level=int(sys.argv[1]))
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A print in a step must not reach the pipe.
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def exchange(*message: object) -> Any:
        try:
            pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
        except BrokenPipeError:
            os._exit(1)
        return inbox.get()

    def ask(*question: object) -> Any:
        return exchange("ask", question)

    # Beam's modules and our batches are many small objects without cycles, which the collector would keep scanning.
    gc.set_threshold(500_000)
    own_transforms.load()
    if only_our_steps := sys.argv[2] == "True":
        beam_compat.trim()
    beam_compat.import_beam()
    if only_our_steps:
        importlib.import_module("beam_pipelines.pipelines")
    gc.freeze()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()
    reply: tuple[str, object] = "ready", None
    while True:
        function, arguments = exchange(*reply)
        try:
            reply = "done", function(ask, *arguments)
        except Exception as error:  # Not every exception survives pickling.
            reply = "failed", explain(error) or RuntimeError(f"A step failed in a worker:\n{traceback.format_exc()}")
        del arguments


def _listen(inbox: "queue.SimpleQueue[Any]") -> None:
    """Queues the launcher's messages. It has a thread, so that a busy worker ends as soon as its launcher does."""
    try:
        while True:
            inbox.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
