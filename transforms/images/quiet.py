"""Hides Pillow's warnings. Python's filters are global, and `catch_warnings` alone mixes them up among threads."""

import contextlib
import threading
import warnings
from collections.abc import Iterator

_LOCK = threading.Lock()
# One entry for each open block. Only the first changes the filters, and it is closed last.
_blocks: list[contextlib.ExitStack] = []


@contextlib.contextmanager
def ignoring_warnings() -> Iterator[None]:
    """Ignores all warnings in the block. Among threads, the last to end restores the filters."""
    with _LOCK:
        _blocks.append(contextlib.ExitStack())
        if len(_blocks) == 1:
            _blocks[0].enter_context(warnings.catch_warnings(action="ignore"))
    try:
        yield
    finally:
        with _LOCK:
            _blocks.pop().close()
