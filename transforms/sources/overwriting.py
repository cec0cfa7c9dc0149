"""Keeps a command's output file off its inputs."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from shardsmith import storage
from shardsmith.errors import UsageError


class OutputFile(NamedTuple):
    location: str
    # Whether the first bytes of a file are those of an earlier output of this sort.
    is_earlier_output: Callable[[bytes], bool]


def refuse_overwriting(output: OutputFile, read: Iterable[str], listed: Iterable[str]) -> None:
    """A file that is `read` is never replaced, and another `listed` one only if it is an earlier output."""
    if not storage.exists(output.location):
        return
    is_output = _is_same_file_as(output.location)
    if any(map(is_output, read)):
        raise UsageError(
            f"{output.location}: is also an input, and inputs are never changed. Name another file to write."
        )
    is_ours = (
        output.is_earlier_output(storage.read_start(output.location, 1 << 10))
        if _is_regular(output.location)
        else False
    )
    if not is_ours and any(map(is_output, listed)):
        raise UsageError(
            f"{output.location}: is a file of the source, and inputs are never changed. Name another file to write."
        )


def _is_regular(location: str) -> bool:
    return storage.is_url(location) or os.path.isfile(location)


def _is_same_file_as(target: str) -> Callable[[str], bool]:
    """Also through a link, or in another letter case where the disk takes that for the same name."""
    if storage.is_url(target):
        return target.__eq__
    status = os.stat(target)

    def is_same(location: str) -> bool:
        try:
            return os.path.samestat(os.stat(location), status)
        except OSError:
            return False

    return is_same
