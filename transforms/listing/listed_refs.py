"""The references that a bucket's or an archive's listing gave. Asking again would cost a request for each file."""

import bisect
import functools
import marshal
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shardsmith.storage import FileRef, FileVersion
from shardsmith.storage.references import Extent

# A version, and an extent or None, as plain tuples: they take a fifth of the time to store.
_Row = tuple[tuple[int, ...], tuple[Any, ...] | None]

_BYTES_IN_MEMORY = 1 << 20


class RefBlock(NamedTuple):
    """The rows of some files of a folder, marshalled by name, with the first and the last of those names."""

    first: str
    last: str
    rows: bytes


def as_block(names: Sequence[str], refs: Sequence[FileRef]) -> RefBlock:
    rows = {name: _as_row(ref) for name, ref in zip(names, refs, strict=True)}
    return RefBlock(min(names), max(names), marshal.dumps(rows))


@dataclass(frozen=True)
class ChunkRefs(Sequence[FileRef]):
    """The references to some files of a folder. It pickles as plain rows, and leaves building them to the worker."""

    location: str
    names: Sequence[str]
    rows: list[_Row | None]

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[FileRef]:
        return _as_refs(self.location, zip(self.names, self.rows, strict=True))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return ChunkRefs(self.location, self.names[index], self.rows[index])
        return next(_as_refs(self.location, [(self.names[index], self.rows[index])]))


class ListedRefs:
    """Versions and extents by folder and name, in a temporary file. Looking up names in their order is fast."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 - It lives as long as its listing.
        weakref.finalize(self, self._file.close)
        # For each folder, the last and the first name of each block, and its start and length in the file. Sorted.
        self._blocks: defaultdict[str, list[tuple[str, str, int, int]]] = defaultdict(list)
        self._read = functools.lru_cache(maxsize=2)(functools.partial(_read_block, self._file, threading.Lock()))

    def add(self, folder: str, block: RefBlock) -> None:
        start = self._file.seek(0, 2)
        bisect.insort(self._blocks[folder], (block.last, block.first, start, self._file.write(block.rows)))

    def covers(self, folder: str) -> bool:
        return folder in self._blocks

    def find(self, folder: str, names: Iterable[str], location: str) -> Iterator[FileRef]:
        """A reference for each name in the folder at `location`. One that was not listed has only its location."""
        return _as_refs(location, ((name, self._block_with(folder, name).get(name)) for name in names))

    def for_chunk(self, folder: str, names: Sequence[str], location: str) -> ChunkRefs:
        return ChunkRefs(location, names, self._rows(folder, names))

    def versions(self, folder: str, names: Iterable[str]) -> list[tuple[int, ...]]:
        return [row[0] if row else () for row in self._rows(folder, names)]

    def _rows(self, folder: str, names: Iterable[str]) -> list[_Row | None]:
        rows: dict[str, _Row] = {}
        return [rows.get(name) or (rows := self._block_with(folder, name)).get(name) for name in names]

    def _block_with(self, folder: str, name: str) -> dict[str, _Row]:
        blocks = self._blocks.get(folder, [])
        # The first is the one, unless a store has listed out of order.
        for position in range(bisect.bisect_left(blocks, (name,)), len(blocks)):
            _, first, start, length = blocks[position]
            if first <= name and name in (rows := self._read(start, length)):
                return rows
        return {}


def _as_refs(location: str, named_rows: Iterable[tuple[str, _Row | None]]) -> Iterator[FileRef]:
    new: Any = tuple.__new__  # A third of the time of a named tuple's own.
    outer: tuple[Any, ...] = ("", ())
    for name, row in named_rows:
        if row is None:
            yield FileRef(f"{location}/{name}")
            continue
        version, extent = row
        if extent:
            if extent[:2] != outer:  # One object for all, which a pickle then holds once.
                outer = extent[0], FileVersion(*extent[1])
            extent = new(Extent, outer + extent[2:])
        yield new(FileRef, (f"{location}/{name}", new(FileVersion, version), extent))


def _as_row(ref: FileRef) -> _Row:
    _, version, extent = ref
    return tuple(version or ()), extent and (extent[0], tuple(extent[1]), *extent[2:])


def _read_block(file: Any, lock: threading.Lock, start: int, length: int) -> dict[str, _Row]:
    with lock:
        file.seek(start)
        rows: dict[str, _Row] = marshal.loads(file.read(length))
    return rows
