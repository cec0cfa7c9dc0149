"""Shows progress: a bar with rate and time left on a terminal, and plain lines elsewhere."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator

import rich.progress

from beam_pipelines.cli.display import console, say
from transforms.workdir.progress import Progress

_TITLES = {
    "read": ("Reading annotations", "files"),
    "compare": ("Comparing images", "images"),
    "write": ("Processing images", "images"),
}
_SECONDS_BETWEEN_LINES = 10


class _Clock:
    """Times each stage from its first report."""

    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}

    def describe(self, progress: Progress) -> str:
        now, unit = time.monotonic(), _TITLES[progress.stage][1]
        start, done_at_start = self._starts.setdefault(progress.stage, (now, progress.done))
        text = f"{progress.done:,}/{progress.total:,}"
        if progress.done <= done_at_start:
            return f"{text} {unit}"
        rate = (progress.done - done_at_start) / (now - start)
        left = datetime.timedelta(seconds=round((progress.total - progress.done) / rate))
        return f"{text}, {rate:,.{0 if rate >= 10 else 1}f} {unit}/s, {left} left"


@contextlib.contextmanager
def showing_progress() -> Iterator[Callable[[Progress], None]]:
    """Gives an `on_progress` function that shows each report."""
    clock = _Clock()
    if not console.is_terminal or console.is_dumb_terminal:
        yield _line_printer(clock)
        return
    columns = "{task.description}", rich.progress.BarColumn(20), "{task.fields[detail]}"
    with rich.progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Looking at the source", total=None, detail="")

        def update(progress: Progress) -> None:
            title, detail = _TITLES[progress.stage][0], clock.describe(progress)
            bar.update(task, description=title, completed=progress.done, total=progress.total, detail=detail)

        yield update


def _line_printer(clock: _Clock) -> Callable[[Progress], None]:
    due: dict[str, float] = {}
    finished: set[str] = set()

    def print_line(progress: Progress) -> None:
        detail, now = clock.describe(progress), time.monotonic()
        if progress.stage in finished:
            return
        if progress.done == progress.total:
            finished.add(progress.stage)
        if progress.stage in finished or now >= due.get(progress.stage, now):
            due[progress.stage] = now + _SECONDS_BETWEEN_LINES
            say(f"{_TITLES[progress.stage][0]}: {detail}")

    return print_line
