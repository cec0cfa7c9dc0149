"""Which file system a path lies in."""

from shardsmith.errors import UsageError
from shardsmith.storage.archives import archive_at
from shardsmith.storage.interface import FileSystem, Store
from shardsmith.storage.stores import store_of


def holder_of(path: str) -> FileSystem:
    """The file system that has this entry. An archive itself is a file of its disk or bucket."""
    return archive_at(path.rpartition("/")[0]) or store_of(path)


def lister_of(folder: str) -> FileSystem:
    """The file system that lists this folder, which may be an archive."""
    return archive_at(folder) or store_of(folder)


def writer_of(path: str) -> Store:
    if archive := archive_at(path.rpartition("/")[0]):
        raise UsageError(f"{archive.location}: is an archive, and nothing is written into one. Choose another place.")
    return store_of(path)
