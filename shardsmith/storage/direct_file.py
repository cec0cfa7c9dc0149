"""Writes a large file past the page cache, which would more than double the kernel's work."""

import contextlib
import errno
import io
import mmap
import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_BLOCK, _BLOCKS = 4 << 20, 4


class DirectFile(io.RawIOBase):
    """Fills one block while a thread writes the others. `finish` writes the rest."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._filling, self._room = _new_block(), _BLOCK
        self._thread = ThreadPoolExecutor(1)
        self._writing: deque[Future[mmap.mmap]] = deque()
        self._is_direct = _set_direct(descriptor, True)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        size = len(data)
        while len(data) >= self._room:
            data = memoryview(data)
            self._filling.write(data[: self._room])
            data = data[self._room :]
            self._writing.append(self._thread.submit(self._write_block, self._filling, _BLOCK))
            is_reused = len(self._writing) == _BLOCKS or self._writing[0].done()
            self._filling, self._room = self._writing.popleft().result() if is_reused else _new_block(), _BLOCK
            self._filling.seek(0)
        self._room -= self._filling.write(data)
        return size

    def finish(self) -> None:
        while self._writing:
            self._writing.popleft().result()
        self._is_direct = _set_direct(self._descriptor, False)  # The rest is no whole block.
        self._write_block(self._filling, _BLOCK - self._room)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        super().close()

    def _write_block(self, block: mmap.mmap, size: int) -> mmap.mmap:
        data = memoryview(block)[:size]
        while data:
            try:
                data = data[os.write(self._descriptor, data) :]
            except OSError as error:
                # Some file systems refuse only now, and any does after a short write.
                if error.errno != errno.EINVAL or not self._is_direct:
                    raise
                self._is_direct = _set_direct(self._descriptor, False)
        return block


def _new_block() -> mmap.mmap:
    """Direct writes need memory that starts at a page, and cost less with few large pages."""
    block = mmap.mmap(-1, _BLOCK, access=mmap.ACCESS_COPY)
    with contextlib.suppress(AttributeError, OSError):
        block.madvise(mmap.MADV_HUGEPAGE)
    return block


def _set_direct(descriptor: int, wanted: bool) -> bool:
    if hasattr(os, "O_DIRECT"):
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_DIRECT * wanted)
            return wanted
    return False
