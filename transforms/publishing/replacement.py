"""What must change in an output folder for it to hold a new dataset."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


class NewFile(NamedTuple):
    """A file of the new dataset."""

    # Where it is now, which for a kept shard is in the output folder.
    path: str
    identity: list[int | str]
    # Where a shard waits for its name. Empty for other files.
    staged: str = ""


@dataclass(frozen=True)
class Replacement:
    """The files that a new dataset brings to an output folder, and those that must go."""

    output: str
    # By their names in the dataset.
    files: dict[str, NewFile]
    manifest: NewFile
    # The names of the earlier dataset that the new one lacks.
    stale: set[str]
    # Called with each name that has just got its file.
    on_arrival: Callable[[str], None]

    def arriving(self) -> dict[str, NewFile]:
        """The files that are not in their places yet."""
        return {name: file for name, file in self.files.items() if file.path != f"{self.output}/{name}"}
