"""An external merge sort: each worker writes its rows as a sorted file, a part, and one process merges them."""

import contextlib
import heapq
import json
from collections.abc import Iterable, Iterator
from typing import Any

from shardsmith import storage
from transforms.workdir.work_folder import WorkFolder

Row = list[Any]

# Well under the 256 open files that macOS allows.
_PARTS_OPEN_AT_ONCE = 100


def write_part(work: WorkFolder, rows: Iterable[Row]) -> list[str]:
    """Sorts rows into a new file. Gives its path in a list, which is empty if there are no rows."""
    ordered = sorted(rows)
    return [_write(work, ordered)] if ordered else []


def merge_parts(work: WorkFolder, paths: list[str]) -> Iterator[Row]:
    """The rows of all these files, in order."""
    while len(paths) > _PARTS_OPEN_AT_ONCE:
        paths = [*paths[_PARTS_OPEN_AT_ONCE:], _write(work, merge_parts(work, paths[:_PARTS_OPEN_AT_ONCE]))]
    with contextlib.ExitStack() as stack:
        yield from heapq.merge(*(map(json.loads, stack.enter_context(storage.open_bytes(path))) for path in paths))


def _write(work: WorkFolder, rows: Iterable[Row]) -> str:
    path = work.new_file("parts")
    with storage.replacing(path) as file:
        file.writelines(json.dumps(row).encode() + b"\n" for row in rows)
    return path
