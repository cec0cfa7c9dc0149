"""Every file operation on sources and datasets, so that one package knows where bytes live.

Each function takes what `absolute` gives: a local path or a URL, which may lead into an archive, as `a.zip/b.jpg` does.
`interface.py` says what a place for files must answer, and `table.py` lists the places.
"""

import contextlib
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, TypeVar

from shardsmith.storage import extents, objects
from shardsmith.storage.ahead import ReadAhead as ReadAhead
from shardsmith.storage.ahead import read_ref as read_ref
from shardsmith.storage.archives import Archive as Archive
from shardsmith.storage.archives import archive_at as archive_at
from shardsmith.storage.archives import without_archive_extension as without_archive_extension
from shardsmith.storage.file_systems import holder_of, lister_of, writer_of
from shardsmith.storage.interface import OnUnopenable, Skip
from shardsmith.storage.key_ranges import KeyRange as KeyRange
from shardsmith.storage.local import versions_in as versions_in
from shardsmith.storage.objects import walk_range as walk_range
from shardsmith.storage.paths import StrPath as StrPath
from shardsmith.storage.paths import absolute as absolute
from shardsmith.storage.paths import is_url as is_url
from shardsmith.storage.references import DamagedFile as DamagedFile
from shardsmith.storage.references import Extent as Extent
from shardsmith.storage.references import FileRef as FileRef
from shardsmith.storage.references import FileVersion as FileVersion
from shardsmith.storage.references import Folder as Folder
from shardsmith.storage.stores import store_of

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def exists(path: str) -> bool:
    return holder_of(path).exists(path)


def is_folder(path: str) -> bool:
    """Whether it is a folder. An archive is none, though it can be listed."""
    return holder_of(path).is_folder(path)


def is_reachable(folder: str) -> bool:
    """Whether this host sees the files of a folder or an archive."""
    return lister_of(folder).is_reachable(folder)


def file_version(path: str) -> FileVersion:
    return holder_of(path).file_version(path)


def identity(path: str) -> list[int | str]:
    """The size, and what tells a file that we wrote from any other. It is the same after a move, and on any host."""
    return writer_of(path).identity(path)


def is_unchanged(path: str, earlier: FileVersion, read: FileVersion) -> bool:
    """Whether a file that `ReadAhead` gave with the version `read` is as it was when it had the earlier one."""
    if earlier == read:
        return True
    if archive := archive_at(path.rpartition("/")[0]):
        path = archive.location
    return store_of(path).is_unchanged(path, earlier, read)


def names_in(folder: str) -> list[str]:
    return lister_of(folder).names_in(folder)


def walk(root: str, skip: Skip, on_unopenable: OnUnopenable | None = None) -> Iterator[Folder]:
    """Lists a folder or an archive, and all below it. An archive on the way is a file like any other."""
    return lister_of(root).walk(root, skip, on_unopenable)


def open_bytes(file: str | FileRef) -> BinaryIO:
    """Opens a path, or a reference, which spares a look at its archive's list of members."""
    if isinstance(file, FileRef):
        return extents.open_content(file) if file.extent else open_bytes(file.location)
    return holder_of(file).open_bytes(file)


def read_bytes(file: str | FileRef) -> bytes:
    if isinstance(file, FileRef):
        return b"".join(extents.content(file)) if file.extent else read_bytes(file.location)
    return holder_of(file).read_bytes(file)


def read_start(path: str, limit: int) -> bytes:
    return holder_of(path).read_start(path, limit)


def peek(path: str, limit: int) -> bytes:
    """As `read_start`, but a damaged file gives what can be had of it. Whoever reads it in earnest reports it."""
    if archive := archive_at(path.rpartition("/")[0]):
        return archive.read_start(path, limit, as_far_as_possible=True)
    return read_start(path, limit)


def range_of(file: FileRef) -> Extent | None:
    """Where a file's content lies as it is, with its checksum if it has one. None if it cannot be read by ranges."""
    if not file.extent and (archive := archive_at(file.location.rpartition("/")[0])):
        file = archive.ref(file.location)
    if file.extent:
        return extents.plain_range(file)
    version = file.version or file_version(file.location)
    has_ranges = store_of(file.location).has_ranges(file.location, version)
    return Extent(file.location, version, 0, version.size) if has_ranges else None


def part_of(file: FileRef, start: int, data: bytes) -> FileRef | None:
    """A reference to `data`, which lies at `start` in a file's content. None if the file cannot be read by ranges.

    The part's version depends only on its content.
    """
    if (whole := range_of(file)) is None:
        return None
    checksum = zlib.crc32(data)
    extent = Extent(whole.outer, whole.outer_version, whole.start + start, len(data), checksum)
    return FileRef(file.location, FileVersion(len(data), 0, 0, checksum), extent)


def replacing(path: str, *, durable: bool = False) -> contextlib.AbstractContextManager[BinaryIO]:
    """Opens a file for writing, so that `path` is never seen half written."""
    return writer_of(path).replacing(path, durable=durable)


def replacing_large(path: str) -> contextlib.AbstractContextManager[BinaryIO]:
    """As `replacing`, for a shard: a file that is written from start to end, and not read soon."""
    return writer_of(path).replacing_large(path)


def write_bytes(path: str, data: bytes, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as file:
        file.write(data)


def copy(source: str, target: str, *, durable: bool = False) -> None:
    with open_bytes(source) as original, replacing(target, durable=durable) as file:
        shutil.copyfileobj(original, file)


def move(source: str, target: str) -> None:
    """Moves a file within one disk or one bucket."""
    writer_of(source).move(source, target)


def remove(path: str) -> None:
    writer_of(path).remove(path)


def remove_tree(folder: str) -> None:
    writer_of(folder).remove_tree(folder)


def each(folder: str, function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """Does many small operations in `folder`. In a bucket, where each would wait for the network, they overlap."""
    return objects.each(function, items) if is_url(folder) else list(map(function, items))


def sync_file(path: str) -> None:
    writer_of(path).sync_file(path)


def sync_folder(folder: str) -> None:
    """Makes the renames in a folder survive a power cut."""
    writer_of(folder).sync_folder(folder)


def make_folder(folder: str, *, private: bool = False) -> None:
    writer_of(folder).make_folder(folder, private=private)


def remove_if_empty(folder: str) -> None:
    writer_of(folder).remove_if_empty(folder)
