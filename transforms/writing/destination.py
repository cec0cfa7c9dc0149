"""Where and how a run's shards are written."""

from dataclasses import dataclass

from shardsmith.containers import container_called
from shardsmith.containers.container import Container
from transforms.config.settings import ShardSettings
from transforms.workdir.work_folder import WorkFolder


@dataclass(frozen=True)
class Destination:
    """The work folder, the output and the shard settings, as a writer needs them."""

    work: WorkFolder
    # The dataset folder, or None where the run publishes no dataset.
    output: str | None
    # False in a check.
    writes_shards: bool
    shards: ShardSettings
    # --workers, which also limits a writer's threads.
    most_cores: int | None = None

    @property
    def container(self) -> Container:
        return container_called(self.shards.container, self.shards.compression)
