"""Progress, reported through the names of empty files, because not every runner has metrics."""

import time
from typing import Literal, NamedTuple, Self, cast, get_args

from shardsmith import storage
from transforms.workdir.work_folder import WorkFolder

Stage = Literal["read", "compare", "write"]

_SECONDS_BETWEEN_REPORTS = 0.2
# There, a report is three requests.
_SECONDS_BETWEEN_REPORTS_TO_A_BUCKET = 10


class Progress(NamedTuple):
    """How far a run has come."""

    # "read" counts annotation files, and the others count examples.
    stage: Stage
    done: int
    total: int


class ProgressMeter:
    """Counts how much of a stage one task has done, and reports it now and then."""

    def __init__(self, work: WorkFolder, stage: Stage, total: int) -> None:
        self._prefix = f"{work.new_file('progress')}-{stage}-{total}"
        self._done = self._reported = 0
        self._pause = _SECONDS_BETWEEN_REPORTS_TO_A_BUCKET if storage.is_url(work.path) else _SECONDS_BETWEEN_REPORTS
        self._due = time.monotonic() + self._pause

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self._report()

    def advance(self, count: int = 1) -> None:
        self._done += count
        if time.monotonic() >= self._due:
            self._report()

    def _report(self) -> None:
        if self._reported:
            storage.move(f"{self._prefix}-{self._reported}", f"{self._prefix}-{self._done}")
        elif self._done:
            storage.write_bytes(f"{self._prefix}-{self._done}", b"")
        self._reported = self._done
        self._due = time.monotonic() + self._pause


def read_progress(work: WorkFolder) -> Progress | None:
    """The progress of the latest stage that has begun, over all tasks. None before the first report."""
    reports = [name.split("-") for name in storage.names_in(f"{work.run}/progress") if not name.startswith(".")]
    stage = cast(Stage, max((report[1] for report in reports), key=get_args(Stage).index, default="read"))
    by_task = {task: (int(done), int(total)) for task, name, total, done in reports if name == stage}
    if not by_task:
        return None
    total = max(total for _, total in by_task.values())
    # A cluster may do a task twice.
    return Progress(stage, min(total, sum(done for done, _ in by_task.values())), total)
