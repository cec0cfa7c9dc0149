"""What this process knows of the machine that it runs on."""

import os
import socket


def usable_cores() -> int:
    """The cores that this process may use. A container or a batch system may allow fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def process_name() -> str:
    """The host and the id of this process, which tell the workers of a cluster apart."""
    return f"{socket.gethostname()}/{os.getpid()}"
