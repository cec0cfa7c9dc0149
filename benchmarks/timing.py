"""Times whole commands, and takes the peak memory of the largest process that each starts."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

Command = Sequence[str | os.PathLike[str]]


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int


def measure(commands: Sequence[Command]) -> Measurement:
    os.sync()  # So that no command pays for what an earlier one left unwritten.
    start, peak = time.perf_counter(), 0
    for command in commands:
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log)
            # The kernel's figure is the highest of the process and all the descendants that it waited for.
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                log.seek(0)
                sys.exit(f"{command} failed:\n{log.read()}")
        peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return Measurement(time.perf_counter() - start, peak)
