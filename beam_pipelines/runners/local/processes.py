"""Starts and stops local workers, and shares tasks among them. It imports no Beam."""

import contextlib
import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, TypeVar

from shardsmith.errors import TransientError

T = TypeVar("T")

# There is a worker a core already. And glibc would hand an image's memory back to the kernel after each one.
_TUNING = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_TOP_PAD_": str(16 << 20), "MALLOC_MMAP_THRESHOLD_": str(8 << 20)}


class WorkerProcess:
    """One worker, which takes and gives pickled messages on a pipe."""

    def __init__(self, only_our_steps: bool) -> None:
        # The same import path, for steps of the user's own.
        environment = {**_TUNING, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        level = logging.getLogger("apache_beam").getEffectiveLevel()
        command = [sys.executable, "-P", "-m", "beam_pipelines.runners.local.worker", str(level), str(only_our_steps)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        # The names of what it has been sent, and need not be sent again.
        self.known: set[str] = set()

    def call(self, function: Callable[..., T], *arguments: Any, answer: Callable[..., Any] | None = None) -> T:
        """Gives what `function(ask, *arguments)` does in the worker, where `ask` calls `answer` in the launcher."""
        self._send((function, arguments))
        subject, content = self.receive()
        while subject == "ask":
            assert answer
            self._send(answer(*content))
            subject, content = self.receive()
        if subject == "failed":
            raise content
        result: T = content
        return result

    def receive(self) -> Any:
        """Waits for a message. The first says that the worker is ready."""
        assert self._process.stdout
        with self._noticing_its_end():
            return pickle.load(self._process.stdout)

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with self._noticing_its_end():
            pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    @contextlib.contextmanager
    def _noticing_its_end(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.kill()
            raise self.await_end() from None

    def await_end(self) -> TransientError:
        """Waits until the process ends, and gives the error that says so."""
        return TransientError(
            f"A worker process ended (status {self._process.wait()}), perhaps for lack of memory. "
            "Run the same command again, with fewer --workers if it recurs. Finished shards are kept."
        )

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        for pipe in (self._process.stdin, self._process.stdout):
            with contextlib.suppress(OSError):
                assert pipe
                pipe.close()


class WorkerPool:
    """The workers of one run. If one fails, all end."""

    def __init__(self, size: int, *, only_our_steps: bool = False) -> None:
        self.processes: list[WorkerProcess] = []
        self._only_our_steps = only_our_steps
        self._tasks: queue.SimpleQueue[Callable[[WorkerProcess], Any] | None] = queue.SimpleQueue()
        self._outcomes: queue.SimpleQueue[tuple[BaseException | None, Any]] = queue.SimpleQueue()
        self._timer: threading.Timer | None = None
        self._grow(size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resize(0)

    def grow_later(self, seconds: float, size: int) -> None:
        """Starts workers after a while, unless `resize` comes first."""
        self._timer = threading.Timer(seconds, self._grow, (size,))
        self._timer.start()

    def resize(self, size: int) -> None:
        """Starts workers until there are this many, or with 0 ends them all for good."""
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        self._grow(size)
        while self.processes and not size:
            self.processes.pop().close()
            self._tasks.put(None)

    def _grow(self, size: int) -> None:
        while len(self.processes) < size:
            self.processes.append(process := WorkerProcess(self._only_our_steps))
            threading.Thread(target=self._feed, args=(process,), daemon=True).start()
            threading.Thread(target=self._watch, args=(process,), daemon=True).start()

    def run(self, tasks: Iterable[Callable[[WorkerProcess], T]]) -> Iterator[T]:
        """Calls each task with the next worker that is free, and gives the results as they come.

        It takes from `tasks` only what keeps the workers busy. None waits for a worker that is still starting.
        """
        pending = 0
        for task in tasks:
            self._tasks.put(task)
            if (pending := pending + 1) > len(self.processes):
                yield self._next_result()
                pending -= 1
        for _ in range(pending):
            yield self._next_result()

    def _next_result(self) -> Any:
        error, result = self._outcomes.get()
        if error:  # The first one: any others follow from it.
            for process in self.processes:
                process.kill()
            raise error
        return result

    def _feed(self, process: WorkerProcess) -> None:
        try:
            process.receive()
            while task := self._tasks.get():
                self._outcomes.put((None, task(process)))
        except Exception as error:
            self._outcomes.put((error, None))

    def _watch(self, process: WorkerProcess) -> None:
        # One that dies while idle would be missed until the others finish.
        self._outcomes.put((process.await_end(), None))
