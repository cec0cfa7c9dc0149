"""Every file operation on sources and datasets, so that one package knows where bytes live.

Each function takes what `absolute` gives: a local path, or an s3:// or gs:// URL.
"""

import contextlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, TypeVar

from shardsmith.storage import local, local_walk, objects
from shardsmith.storage.ahead import ReadAhead as ReadAhead
from shardsmith.storage.ahead import read_ref as read_ref
from shardsmith.storage.extents import part_of as part_of
from shardsmith.storage.paths import StrPath as StrPath
from shardsmith.storage.paths import absolute as absolute
from shardsmith.storage.paths import is_url as is_url
from shardsmith.storage.references import DamagedFile as DamagedFile
from shardsmith.storage.references import FileRef as FileRef
from shardsmith.storage.references import FileVersion as FileVersion
from shardsmith.storage.references import listed_stamp as listed_stamp

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def exists(path: str) -> bool:
    return (objects.exists if is_url(path) else local.exists)(path)


def is_folder(path: str) -> bool:
    return (objects.is_folder if is_url(path) else local.is_folder)(path)


def file_version(path: str) -> FileVersion:
    return (objects.file_version if is_url(path) else local.file_version)(path)


def versions_in(folder: str, names: list[str]) -> list[tuple[int, ...]]:
    """As plain tuples, of files that were just listed."""
    if is_url(folder):
        return [tuple(listed_stamp(name) or objects.file_version(f"{folder}/{name}")) for name in names]
    return local.versions_in(folder, names)


def identity(path: str) -> list[int | str]:
    """The size, and what tells a file that we wrote from any other. It is the same after a move, and on any host."""
    return (objects.identity if is_url(path) else local.identity)(path)


def is_unchanged(path: str, earlier: FileVersion, read: FileVersion) -> bool:
    """Whether a file that `ReadAhead` gave with the stamp `read` is as it was when it had the earlier one."""
    return earlier == read or (not is_url(path) and local.is_unchanged(path, earlier, read))


def names_in(folder: str) -> list[str]:
    return (objects.names_in if is_url(folder) else local.names_in)(folder)


def walk(
    root: str, skip: Callable[[str], bool], on_unopenable: Callable[[str, str], None] | None = None
) -> Iterator[tuple[str, list[str]]]:
    """Yields folders, relative to `root`, with sorted names of their files. A folder may come in several parts.

    `on_unopenable` gets the relative path of each entry that is neither file nor folder, and what it is.
    """
    return objects.walk(root, skip) if is_url(root) else local_walk.walk(root, skip, on_unopenable)


def open_bytes(path: str) -> BinaryIO:
    return (objects.open_bytes if is_url(path) else local.open_bytes)(path)


def read_bytes(path: str) -> bytes:
    return (objects.read_bytes if is_url(path) else local.read_bytes)(path)


def read_start(path: str, limit: int) -> bytes:
    return (objects.read_start if is_url(path) else local.read_start)(path, limit)


def replacing(path: str, *, durable: bool = False) -> contextlib.AbstractContextManager[BinaryIO]:
    """`path` is never seen half written."""
    return (objects.replacing if is_url(path) else local.replacing)(path, durable=durable)


def replacing_large(path: str) -> contextlib.AbstractContextManager[BinaryIO]:
    """For a shard: a file that is written from start to end, and not read soon."""
    return (objects.replacing if is_url(path) else local.replacing_large)(path)


def write_bytes(path: str, data: bytes, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as file:
        file.write(data)


def copy(source: str, target: str, *, durable: bool = False) -> None:
    with open_bytes(source) as original, replacing(target, durable=durable) as file:
        shutil.copyfileobj(original, file)


def move(source: str, target: str) -> None:
    """Within one disk or one bucket."""
    (objects.move if is_url(source) else local.move)(source, target)


def remove(path: str) -> None:
    (objects.remove if is_url(path) else local.remove)(path)


def remove_tree(folder: str) -> None:
    (objects.remove_tree if is_url(folder) else local.remove_tree)(folder)


def each(folder: str, function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """For many small operations in `folder`. In a bucket, where each would wait for the network, they overlap."""
    return objects.each(function, items) if is_url(folder) else list(map(function, items))


def sync_file(path: str) -> None:
    if not is_url(path):
        local.sync_file(path)


def sync_folder(folder: str) -> None:
    """Makes the renames in a folder survive a power cut."""
    if not is_url(folder):
        local.sync_folder(folder)


def make_folder(folder: str, *, private: bool = False) -> None:
    if not is_url(folder):
        local.make_folder(folder, private=private)


def remove_if_empty(folder: str) -> None:
    if not is_url(folder):
        local.remove_if_empty(folder)
