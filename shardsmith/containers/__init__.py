"""The file formats of shards: the `Container` interface, and its table."""

import posixpath

from shardsmith.containers.container import Container
from shardsmith.containers.parquet_container import Parquet
from shardsmith.containers.tfrecord_container import TFRecord
from shardsmith.containers.webdataset_container import WebDataset

# That of a manifest which names none.
DEFAULT_CONTAINER = TFRecord.name

CONTAINERS: dict[str, type[Container]] = {container.name: container for container in (TFRecord, Parquet, WebDataset)}


def container_called(name: str = DEFAULT_CONTAINER, compression: str = "none") -> Container:
    return CONTAINERS[name](compression)


def container_of_file(path: str) -> Container:
    """The container of a file that no manifest describes. TFRecord files go by any name, so they are asked last."""
    name = posixpath.basename(path)
    others = (container for key, container in CONTAINERS.items() if key != DEFAULT_CONTAINER)
    return next((other for other in others if other.is_shard_name(name)), CONTAINERS[DEFAULT_CONTAINER])()
