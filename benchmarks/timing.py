"""Times whole commands, and watches the memory of the processes that each starts."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

import psutil

Command = Sequence[str | os.PathLike[str]]

_SECONDS_BETWEEN_LOOKS = 0.1


class Measurement(NamedTuple):
    seconds: float
    # The highest resident memory of any one process, of all together, and of the first.
    peak_bytes: int = 0
    total_bytes: int = 0
    launcher_bytes: int = 0


def measure(commands: Sequence[Command]) -> Measurement:
    os.sync()  # So that no command pays for what an earlier one left unwritten.
    samples: list[list[int]] = [[0]]
    start = time.perf_counter()
    for command in commands:
        with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
            threading.Thread(target=_watch, args=(process, samples), daemon=True).start()
            if process.wait():
                log.seek(0)
                sys.exit(f"{command} failed:\n{log.read()}")
    seconds = time.perf_counter() - start
    return Measurement(seconds, max(map(max, samples)), max(map(sum, samples)), max(sample[0] for sample in samples))


def _watch(process: "subprocess.Popen[bytes]", samples: list[list[int]]) -> None:
    """Sampled, as the kernel's own peak for a child starts at its parent's."""
    while process.returncode is None:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        with contextlib.suppress(psutil.NoSuchProcess):
            first = psutil.Process(process.pid)
            samples.append([each.memory_info().rss for each in (first, *first.children(recursive=True))])
