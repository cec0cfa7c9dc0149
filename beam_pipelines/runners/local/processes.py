"""Starts and stops local workers. It imports no Beam, so that they can load theirs while the launcher does."""

import contextlib
import logging
import os
import pickle
import subprocess
import sys
import threading
from typing import Any, Self

from shardsmith.errors import TransientError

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
        self.turn = threading.Lock()
        self.known_stages: set[str] = set()

    def exchange(self, message: object) -> Any:
        """Sends a message and waits for the reply. Raises `TransientError` if the worker has ended."""
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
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
        self.processes = [WorkerProcess(only_our_steps) for _ in range(size)]
        self._errors: list[BaseException] = []
        for process in self.processes:  # One that dies while idle would be missed until the others finish.
            threading.Thread(target=lambda process=process: self.fail(process.await_end()), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.close()

    def fail(self, error: BaseException) -> BaseException:
        """Ends all workers, so that no thread waits for one. Returns the first error: the rest follow from it."""
        self._errors.append(error)
        for process in self.processes:
            process.kill()
        return self._errors[0]
