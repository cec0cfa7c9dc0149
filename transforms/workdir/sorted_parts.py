"""Rows that many workers write in sorted files, and that one reads back as a single sorted stream."""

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
    """The part's path, in a list that is empty if there are no rows."""
    ordered = sorted(rows)
    return [_write(work, ordered)] if ordered else []


def merge_parts(work: WorkFolder, paths: list[str]) -> Iterator[Row]:
    while len(paths) > _PARTS_OPEN_AT_ONCE:
        paths = [*paths[_PARTS_OPEN_AT_ONCE:], _write(work, merge_parts(work, paths[:_PARTS_OPEN_AT_ONCE]))]
    with contextlib.ExitStack() as stack:
        yield from heapq.merge(*(map(json.loads, stack.enter_context(storage.open_bytes(path))) for path in paths))


def _write(work: WorkFolder, rows: Iterable[Row]) -> str:
    path = work.new_file("parts")
    with storage.replacing(path) as file:
        file.writelines(json.dumps(row).encode() + b"\n" for row in rows)
    return path
