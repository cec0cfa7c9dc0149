import os
import socket


def usable_cores() -> int:
    """A container or a batch system may allow fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def process_name() -> str:
    """Tells the workers of a cluster apart."""
    return f"{socket.gethostname()}/{os.getpid()}"
