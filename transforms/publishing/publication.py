"""What the last step must know of its run."""

from dataclasses import dataclass
from typing import Any

from transforms.config.settings import Settings
from transforms.kinds.kind import Kind
from transforms.model.source import Source
from transforms.workdir.work_folder import WorkFolder
from transforms.writing.destination import Destination


@dataclass(frozen=True)
class Publication:
    """The parts of a job that judging and publishing need."""

    kind: Kind
    source: Source
    destination: Destination
    settings: Settings
    # The names of the options that its kind takes.
    kind_options: frozenset[str]
    # For the manifest's `options`.
    recorded_options: dict[str, Any]

    @property
    def wanted_splits(self) -> tuple[str, ...]:
        """The splits that --split names."""
        return tuple(self.settings.splits.shares)

    @property
    def work(self) -> WorkFolder:
        return self.destination.work
