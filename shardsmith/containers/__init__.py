"""The file formats of shards: the `Container` interface, and its table."""

import posixpath
from collections import defaultdict

from shardsmith import layout, storage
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


def loose_shards(folder: str) -> list[str]:
    """The shards in a folder that has no manifest, or else in its `data` folder."""
    for inner in (folder, f"{folder}/{layout.DATA_FOLDER}"):
        paths = [f"{inner}/{name}" for name in storage.names_in(inner)] if storage.is_folder(inner) else []
        by_container = defaultdict(list)
        for path in paths:
            container = container_of_file(path)
            if container.is_shard_name(posixpath.basename(path)) and not storage.is_folder(path):
                by_container[container.name].append(path)
        # Beside TFRecords, a tar or a Parquet file is something else.
        if found := next((by_container[name] for name in CONTAINERS if name in by_container), None):
            return found
    return []
