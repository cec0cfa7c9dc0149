"""Follows a job on its cluster: says which job it is, and cancels it if the launcher is stopped."""

import contextlib
import contextvars
import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from shardsmith.errors import ShardsmithError

_SECONDS_BETWEEN_SEARCHES = 0.5
_SECONDS_BETWEEN_VERDICT_READS = 10
# A job server may still be handing the job over when the launcher is stopped.
_SECONDS_TO_APPEAR = 30
# A cluster may be set to retry for ever, and the task that fails a job for its data never succeeds.
_SECONDS_TO_FAIL = 300


@dataclass(frozen=True)
class ClusterJob:
    """A submitted job, under the id and the page that its cluster gives it."""

    # None from a runner that we do not know.
    id: str | None
    url: str | None
    cancel: Callable[[], object]


# From Beam's `PipelineResult`, or None while the cluster does not show the job.
Finder = Callable[[Any], ClusterJob | None]

_LISTENERS: contextvars.ContextVar[tuple[Callable[[ClusterJob], None], ...]] = contextvars.ContextVar(
    "listeners", default=()
)


@contextlib.contextmanager
def hearing_of_jobs(listener: Callable[[ClusterJob], None]) -> Iterator[None]:
    """Calls `listener`, perhaps from a thread, with each job that is submitted inside the block."""
    token = _LISTENERS.set((*_LISTENERS.get(), listener))
    try:
        yield
    finally:
        _LISTENERS.reset(token)


def wait(result: Any, find: Finder, has_failed: Callable[[], bool]) -> None:
    """Waits for the job's end, and raises what the runner raises. An interrupt cancels the job."""
    follower = _Follower(result, find, has_failed)
    thread = threading.Thread(target=contextvars.copy_context().run, args=(follower.follow,), daemon=True)
    try:
        thread.start()
        result.wait_until_finish()
    except KeyboardInterrupt:
        follower.cancel()
        raise
    finally:
        follower.ended.set()
        follower.look()  # A short job may end between two searches.


class _Follower:
    """Searches for one job until the cluster shows it, and then sees that it does not outlive its verdict."""

    def __init__(self, result: Any, find: Finder, has_failed: Callable[[], bool]) -> None:
        self._result, self._find, self._read_verdict = result, find, has_failed
        self._found: ClusterJob | None = None
        self._turn = threading.Lock()
        self.ended = threading.Event()

    def look(self) -> ClusterJob | None:
        with self._turn:
            if self._found is None:
                with contextlib.suppress(ShardsmithError):  # A cluster that is away for now does not end the run.
                    self._found = self._find(self._result)
                if self._found:
                    for listener in _LISTENERS.get():
                        listener(self._found)
            return self._found

    def follow(self) -> None:
        while not (self.look() or self.ended.wait(_SECONDS_BETWEEN_SEARCHES)):
            pass
        while not (self.ended.wait(_SECONDS_BETWEEN_VERDICT_READS) or self._has_failed()):
            pass
        if not self.ended.wait(_SECONDS_TO_FAIL):
            self.cancel()

    def cancel(self) -> None:
        deadline = time.monotonic() + _SECONDS_TO_APPEAR
        while not (found := self.look()) and time.monotonic() < deadline:
            time.sleep(_SECONDS_BETWEEN_SEARCHES)
        try:
            (found or self._result).cancel()
        except Exception as error:  # Its work folder is about to go, which also ends the job.
            logging.getLogger(__name__).warning("The job could not be cancelled: %s", error)

    def _has_failed(self) -> bool:
        with contextlib.suppress(ShardsmithError, OSError):
            return self._read_verdict()
        return False
