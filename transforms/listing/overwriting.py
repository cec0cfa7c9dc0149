"""Keeps a command's output file off its inputs."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.storage.paths import is_same_as


class OutputFile(NamedTuple):
    """A single file that a flag asks to have written."""

    location: str
    # Whether the first bytes of a file are those of an earlier output of this sort.
    is_earlier_output: Callable[[bytes], bool]


def refuse_overwriting(output: OutputFile, read: Iterable[str], listed: Iterable[str]) -> None:
    """Raises if the output is a file that is `read`, or another `listed` one that is no earlier output."""
    if not storage.exists(output.location):
        return
    is_output = is_same_as(output.location)
    if any(map(is_output, read)):
        raise UsageError(
            f"{output.location}: is also an input, and inputs are never changed. Name another file to write."
        )
    is_regular = storage.is_url(output.location) or os.path.isfile(output.location)
    is_ours = is_regular and output.is_earlier_output(storage.read_start(output.location, 1 << 10))
    if not is_ours and any(map(is_output, listed)):
        raise UsageError(
            f"{output.location}: is a file of the source, and inputs are never changed. Name another file to write."
        )
