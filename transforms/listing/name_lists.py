"""Lists and sets of file names that stay small in memory, however many names there are."""

import bisect
import itertools
import operator
import pickle
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np

_NAMES_A_BLOCK = 2_000
_BYTES_IN_MEMORY = 4 << 20


class Spool:
    """The temporary file that holds the names of one listing."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 - It lives as long as its lists.
        weakref.finalize(self, self._file.close)
        self._latest: tuple[int, list[Any]] = -1, []

    def write(self, block: list[Any]) -> int:
        offset = self._file.seek(0, 2)
        pickle.dump(block, self._file, pickle.HIGHEST_PROTOCOL)
        return offset

    def read(self, offset: int) -> list[Any]:
        if self._latest[0] != offset:
            self._file.seek(offset)
            self._latest = offset, pickle.load(self._file)
        return self._latest[1]


class NameList(Sequence[str]):
    """File names that lie in a `Spool`, so that a listing need not fit in memory."""

    __slots__ = ("_ends", "_offsets", "spool")

    def __init__(self, spool: Spool, names: Iterable[str] = ()) -> None:
        self.spool = spool
        self._offsets: list[int] = []
        self._ends: list[int] = []
        self.extend(names)

    def extend(self, names: Iterable[str]) -> None:
        for block in in_blocks(names, _NAMES_A_BLOCK):
            self._offsets.append(self.spool.write(block))
            self._ends.append(len(self) + len(block))

    def where(self, test: Callable[[str], object]) -> "NameList":
        return NameList(self.spool, filter(test, self))

    def __len__(self) -> int:
        return self._ends[-1] if self._ends else 0

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(map(self.spool.read, self._offsets))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NameList) and len(self) == len(other) and all(map(operator.eq, self, other))

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        block = bisect.bisect_right(self._ends, position := range(len(self))[index])
        names: list[str] = self.spool.read(self._offsets[block])
        return names[position - self._ends[block]]


class NameSet:
    """Keeps only a hash of 8 bytes for each name."""

    def __init__(self, names: Iterable[str], *, only_repeated: bool = False) -> None:
        hashes = np.fromiter(map(hash, names), np.int64)
        hashes.sort()
        self._hashes = (hashes[1:][hashes[1:] == hashes[:-1]] if only_repeated else hashes).data

    def __len__(self) -> int:
        return len(self._hashes)

    def among(self, names: Collection[str]) -> list[str]:
        """Those of `names` that are in the set. For many, this is ten times as fast as `in`."""
        if not self:
            return []
        known, codes = np.asarray(self._hashes), np.fromiter(map(hash, names), np.int64, len(names))
        return list(itertools.compress(names, known.take(known.searchsorted(codes), mode="clip") == codes))

    def __contains__(self, name: str) -> bool:
        position = bisect.bisect_left(self._hashes, code := hash(name))
        return position < len(self._hashes) and self._hashes[position] == code


def in_blocks(names: Iterable[str], size: int) -> Iterator[list[str]]:
    remaining = iter(names)
    return iter(lambda: list(itertools.islice(remaining, size)), [])
