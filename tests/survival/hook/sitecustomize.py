"""Loaded by each process of a run: logs every change to the output, and kills the launcher at one of them."""

import os
import signal
import sys

LOG, OUTPUT, KILL_AT = os.environ["CHANGE_LOG"], os.environ["WATCHED_FOLDER"], int(os.environ["KILL_AT"])
LAUNCHER = int(os.environ.setdefault("LAUNCHER", str(os.getpid())))
LINE = 200

log = os.open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def watch(event, arguments):
    is_change = event in ("os.rename", "os.remove", "os.rmdir") or (event == "open" and arguments[2] & os.O_CREAT)
    path = str(arguments[event == "os.rename"]) if is_change else ""
    # How often progress is reported depends on the clock.
    if path.startswith(OUTPUT) and "/progress/" not in path:
        os.write(log, f"{event} {path.removeprefix(OUTPUT)}".ljust(LINE - 1).encode() + b"\n")
        if os.fstat(log).st_size // LINE > KILL_AT >= 0:
            os.kill(LAUNCHER, signal.SIGKILL)


sys.addaudithook(watch)
