"""Shows progress: a bar with rate and time left on a terminal, and plain lines elsewhere."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator

import rich.progress

from beam_pipelines.cli.terminal import console, say
from transforms.workdir.progress import Progress

_TITLES = {
    "read": ("Reading annotations", "files"),
    "compare": ("Comparing images", "images"),
    "write": ("Processing images", "images"),
}
_SECONDS_BETWEEN_LINES = 10
# Between its first line and its last, the longest stage has one for each such part. The summary needs the other rows.
_PARTS = {"write": 4}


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
def showing_progress(verbose: bool = False) -> Iterator[Callable[[Progress], None]]:
    """Gives an `on_progress` function that shows each report."""
    clock = _Clock()
    if not console.is_terminal or console.is_dumb_terminal:
        yield _line_printer(clock, verbose)
        return
    columns = "{task.description}", rich.progress.BarColumn(20), "{task.fields[detail]}"
    with rich.progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Looking at the source", total=None, detail="")

        def update(progress: Progress) -> None:
            title, detail = _TITLES[progress.stage][0], clock.describe(progress)
            bar.update(task, description=title, completed=progress.done, total=progress.total, detail=detail)

        yield update


def _line_printer(clock: _Clock, verbose: bool) -> Callable[[Progress], None]:
    # Of each stage's last line: when the next is due, and the parts that were done.
    printed: dict[str, tuple[float, int]] = {}

    def print_line(progress: Progress) -> None:
        detail, now, parts = clock.describe(progress), time.monotonic(), _PARTS.get(progress.stage, 1)
        done = parts if progress.done == progress.total else parts * progress.done // max(progress.total, 1)
        due, done_before = printed.get(progress.stage, (now, -1))
        if done_before < parts and (done >= parts or (now >= due and (verbose or done > done_before))):
            printed[progress.stage] = now + _SECONDS_BETWEEN_LINES, done
            say(f"{_TITLES[progress.stage][0]}: {detail}")

    return print_line
