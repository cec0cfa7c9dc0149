"""Sorts the names of a folder that may have more of them than memory holds."""

import heapq
import itertools
import marshal
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

_NAMES_IN_MEMORY = 250_000
_NAMES_A_BLOCK = 2_000


def sorted_in_blocks(names: Iterable[str]) -> Iterator[list[str]]:
    """All names in order, in one list or more. Many wait in a temporary file, as sorted runs that are merged."""
    remaining = iter(names)
    run = sorted(itertools.islice(remaining, _NAMES_IN_MEMORY))
    if len(run) < _NAMES_IN_MEMORY:
        yield run
        return
    with tempfile.TemporaryFile() as file:
        runs = []
        while run:
            runs.append([_write(file, run[at : at + _NAMES_A_BLOCK]) for at in range(0, len(run), _NAMES_A_BLOCK)])
            run = sorted(itertools.islice(remaining, _NAMES_IN_MEMORY))
        merged = heapq.merge(*(_read(file, blocks) for blocks in runs))
        yield from iter(lambda: list(itertools.islice(merged, _NAMES_A_BLOCK)), [])


def _write(file: IO[bytes], block: list[str]) -> tuple[int, int]:
    return file.tell(), file.write(marshal.dumps(block))


def _read(file: IO[bytes], blocks: list[tuple[int, int]]) -> Iterator[str]:
    for offset, size in blocks:
        file.seek(offset)
        yield from marshal.loads(file.read(size))
