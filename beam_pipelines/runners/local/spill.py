"""Holds what is shuffled: in memory while it is little, and then in a file on disk."""

import array
import contextlib
import os
import re
import tempfile
import threading
import weakref
from collections import Counter, defaultdict
from pathlib import Path
from typing import IO

from shardsmith.errors import TransientError

BYTES_IN_MEMORY = 16 << 20
_MOUNTS = Path("/proc/self/mounts")
_MEMORY_FILE_SYSTEMS = ("tmpfs", "ramfs")


class Spill:
    """Bytes by key, which threads append to. Its file is private and has no name, so it ends with the process."""

    def __init__(self, spare_folder: str | None = None) -> None:
        self.sizes: Counter[int] = Counter()
        self._spare_folder, self._folder = spare_folder, ""
        self._held: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._held_bytes = 0
        # Offsets and lengths in turn. A large job has millions.
        self._ranges: defaultdict[int, array.array[int]] = defaultdict(lambda: array.array("q"))
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def append(self, key: int, data: bytes) -> None:
        with self._lock:
            self._held[key] += data
            self.sizes[key] += len(data)
            self._held_bytes += len(data)
            if self._held_bytes > BYTES_IN_MEMORY:
                self._write_out()

    def read(self, key: int) -> bytes:
        """All that was appended under the key, in order."""
        with self._lock:
            parts, ranges = [], self._ranges.get(key, ())
            for offset, length in zip(ranges[::2], ranges[1::2], strict=True):
                assert self._file
                self._file.seek(offset)
                parts.append(self._file.read(length))
            return b"".join([*parts, self._held.get(key, b"")])

    def close(self) -> None:
        """Frees the memory and the disk."""
        with self._lock:
            self._held.clear()
            if self._file:
                _discard(self._file)

    def _write_out(self) -> None:
        try:
            if not self._file:
                self._folder = disk_folder(self._spare_folder)
                self._file = tempfile.TemporaryFile(prefix="shardsmith-", dir=self._folder)  # noqa: SIM115
                weakref.finalize(self, _discard, self._file)
            offset = self._file.seek(0, os.SEEK_END)
            for key, data in self._held.items():
                self._file.write(data)
                self._ranges[key].extend((offset, len(data)))
                offset += len(data)
            self._file.flush()
        except OSError as error:
            raise TransientError(
                f"{self._folder or 'The temporary folder'}: cannot hold what the run shuffles ({error.strerror}). "
                "Free some space there, or set TMPDIR to a folder on a disk with room. Then run the same command again."
            ) from None
        self._held.clear()
        self._held_bytes = 0


def _discard(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # On a full disk, closing tries to write again.
        file.close()


def disk_folder(spare_folder: str | None = None) -> str:
    """The temporary folder or, where that lies in memory, another that can be written to and does not."""
    temporary = tempfile.gettempdir()
    for folder in (temporary, "/var/tmp", spare_folder, os.path.expanduser("~")):
        if folder and os.access(folder, os.W_OK | os.X_OK) and not _is_in_memory(folder):
            return folder
    return temporary


def _is_in_memory(folder: str) -> bool:
    try:
        rows = [line.split() for line in _MOUNTS.read_bytes().splitlines()]
    except OSError:  # Only Linux has the table, and only there is the temporary folder often in memory.
        return False
    systems = {Path(os.fsdecode(_unescaped(row[1]))): row[2].decode() for row in rows}
    path = Path(folder).resolve()
    return next((systems[point] for point in (path, *path.parents) if point in systems), "") in _MEMORY_FILE_SYSTEMS


def _unescaped(mount_point: bytes) -> bytes:
    return re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), mount_point)
