"""The references that a bucket's or an archive's listing gave. Asking again would cost a request for each file."""

import bisect
import functools
import marshal
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from shardsmith.storage import FileRef, FileVersion
from shardsmith.storage.references import Extent

# A version, and an extent or None, as plain tuples: they take a fifth of the time to store.
_Row = tuple[tuple[int, ...], tuple[Any, ...] | None]

_BYTES_IN_MEMORY = 1 << 20


class ListedRefs:
    """Versions and extents by folder and name, in a temporary file. Looking up names in their order is fast."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 - It lives as long as its listing.
        weakref.finalize(self, self._file.close)
        # For each folder, the last and the first name of each block, and its start and length in the file. Sorted.
        self._blocks: defaultdict[str, list[tuple[str, str, int, int]]] = defaultdict(list)
        self._read = functools.lru_cache(maxsize=2)(functools.partial(_read_block, self._file, threading.Lock()))

    def add(self, folder: str, names: Sequence[str], refs: Sequence[FileRef]) -> None:
        rows = {name: _as_row(ref) for name, ref in zip(names, refs, strict=True)}
        start = self._file.seek(0, 2)
        bisect.insort(self._blocks[folder], (max(names), min(names), start, self._file.write(marshal.dumps(rows))))

    def covers(self, folder: str) -> bool:
        return folder in self._blocks

    def find(self, folder: str, names: Iterable[str], location: str) -> Iterator[FileRef]:
        """A reference for each name in the folder at `location`. One that was not listed has only its location."""
        new: Any = tuple.__new__  # A third of the time of a named tuple's own.
        rows: dict[str, _Row] = {}
        outer: tuple[Any, ...] = ("", ())
        for name in names:
            if name not in rows and name not in (rows := self._block_with(folder, name)):
                yield FileRef(f"{location}/{name}")
                continue
            version, extent = rows[name]
            if extent:
                if extent[:2] != outer:  # One object for all, which a pickle then holds once.
                    outer = extent[0], FileVersion(*extent[1])
                extent = new(Extent, outer + extent[2:])
            yield new(FileRef, (f"{location}/{name}", new(FileVersion, version), extent))

    def versions(self, folder: str, names: Iterable[str]) -> Iterator[tuple[int, ...]]:
        rows: dict[str, _Row] = {}
        for name in names:
            yield rows[name][0] if name in rows or name in (rows := self._block_with(folder, name)) else ()

    def _block_with(self, folder: str, name: str) -> dict[str, _Row]:
        blocks = self._blocks.get(folder, [])
        # The first is the one, unless a store has listed out of order.
        for _, first, start, length in blocks[bisect.bisect_left(blocks, (name,)) :]:
            if first <= name and name in (rows := self._read(start, length)):
                return rows
        return {}


def _as_row(ref: FileRef) -> _Row:
    _, version, extent = ref
    return tuple(version or ()), extent and (extent[0], tuple(extent[1]), *extent[2:])


def _read_block(file: Any, lock: threading.Lock, start: int, length: int) -> dict[str, _Row]:
    with lock:
        file.seek(start)
        rows: dict[str, _Row] = marshal.loads(file.read(length))
    return rows
