"""Local and mounted disks, as a `Store`."""

import contextlib
import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from typing import BinaryIO, cast

from shardsmith.storage.direct_file import DirectFile
from shardsmith.storage.local_walk import walk as walk
from shardsmith.storage.references import FileVersion

_WRITE_BUFFER = 1 << 16
_LAST_BYTES = 32
_READ_AHEAD_BYTES = 4 << 20
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_CAN_ADVISE = hasattr(os, "posix_fadvise")


def exists(path: str) -> bool:
    return os.path.exists(path)


def is_folder(path: str) -> bool:
    return os.path.isdir(path)


def is_file(path: str) -> bool:
    return os.path.isfile(path)


def is_reachable(folder: str) -> bool:
    """Whether the folder has entries. A mount point with nothing mounted is an empty folder."""
    if not is_folder(folder):
        return False
    with os.scandir(folder) as entries:
        return any(entries)


def has_ranges(path: str, version: FileVersion) -> bool:
    return True


def file_version(path: str) -> FileVersion:
    return _version_of(os.stat(path))


def versions_in(folder: str, names: list[str]) -> list[tuple[int, ...]]:
    """The versions of files that were just listed, as plain tuples. An empty one is of a file that has gone."""
    versions: list[tuple[int, ...]] = []
    for name in names:
        try:
            status = os.stat(f"{folder}/{name}")
            versions.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
        except OSError:  # It matters only if the file is needed, and whoever reads it says so.
            versions.append(())
    return versions


def identity(path: str) -> list[int | str]:
    """Size, time and last bytes, which in a shard are a checksum. The inode differs between hosts on FUSE."""
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        file.seek(max(0, status.st_size - _LAST_BYTES))
        return [status.st_size, status.st_mtime_ns, file.readall().hex()]


def is_unchanged(path: str, earlier: FileVersion, read: FileVersion) -> bool:
    """Compares two versions but for their inodes, as on a FUSE mount each host has numbers of its own."""
    if (earlier.size, earlier.modified) != (read.size, read.modified):
        return False
    # On Windows, an open file has another ctime than its path.
    return earlier.changed == read.changed or earlier.changed == file_version(path).changed


def _version_of(status: os.stat_result) -> FileVersion:
    return tuple.__new__(FileVersion, (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


def names_in(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if is_folder(folder) else []


def open_bytes(path: str) -> BinaryIO:
    return open(path, "rb")


def read_bytes(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


class Fetch:
    """A file that the disk fetches while others are worked on. A fault shows when it is read."""

    __slots__ = ("_descriptor", "_limit", "_path")

    def __init__(self, path: str, limit: int) -> None:
        self._path, self._limit, self._descriptor = path, limit, -1
        if _CAN_ADVISE:
            try:
                self._descriptor = os.open(path, _READING)
                os.posix_fadvise(self._descriptor, 0, _READ_AHEAD_BYTES, os.POSIX_FADV_WILLNEED)
            except OSError:
                pass

    def result(self) -> tuple[bytes, FileVersion]:
        """The bytes and the version, which is taken last so that it also shows a change made while reading."""
        if self._descriptor < 0:
            self._descriptor = os.open(self._path, _READING)
        descriptor, data = self._descriptor, b""
        try:
            size = os.lseek(descriptor, 0, os.SEEK_END)
            os.lseek(descriptor, 0, os.SEEK_SET)
            while len(data) < size <= self._limit and (more := os.read(descriptor, size - len(data))):
                data += more
            return data, _version_of(os.fstat(descriptor))
        except OSError as error:
            error.filename = self._path
            raise

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1


class RangeFetch:
    """A range of a file that the disk fetches while others are worked on."""

    __slots__ = ("_descriptor", "_length", "_path", "_start")

    def __init__(self, path: str, version: FileVersion, start: int, length: int) -> None:
        self._path, self._start, self._length, self._descriptor = path, start, length, -1
        if _CAN_ADVISE:
            try:
                self._descriptor = os.open(path, _READING)
                os.posix_fadvise(self._descriptor, start, min(length, _READ_AHEAD_BYTES), os.POSIX_FADV_WILLNEED)
            except OSError:
                pass

    def result(self) -> tuple[bytes, FileVersion]:
        if self._descriptor < 0:
            self._descriptor = os.open(self._path, _READING)
        descriptor, data = self._descriptor, b""
        try:
            os.lseek(descriptor, self._start, os.SEEK_SET)
            while len(data) < self._length and (more := os.read(descriptor, self._length - len(data))):
                data += more
            return data, _version_of(os.fstat(descriptor))
        except OSError as error:
            error.filename = self._path
            raise

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1


fetch, fetch_range = Fetch, RangeFetch


def read_start(path: str, limit: int) -> bytes:
    with open(path, "rb") as file:
        # Asking for `limit` outright would allocate all of it for each small file.
        return file.read(min(limit, os.fstat(file.fileno()).st_size))


@contextlib.contextmanager
def replacing(path: str, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Writes under a temporary name and renames, so that `path` is never seen half written."""
    folder, name = os.path.split(path)
    make_folder(folder)
    temporary = f"{folder}/.{name}.{uuid.uuid4().hex[:12]}.tmp"
    try:
        with open(temporary, "wb", buffering=_WRITE_BUFFER) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException as error:
        remove(temporary)
        if isinstance(error, OSError) and error.filename in (None, temporary):
            error.filename = path
        raise


@contextlib.contextmanager
def replacing_large(path: str) -> Iterator[BinaryIO]:
    with replacing(path) as file, DirectFile(file.fileno()) as direct:
        yield cast(BinaryIO, direct)
        direct.finish()


def sync_file(path: str) -> None:
    with open(path, "r+b") as file:
        os.fsync(file.fileno())


def sync_folder(folder: str) -> None:
    if os.name == "posix" and is_folder(folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # Some file systems sync only files.
                error.filename = folder
                raise
        finally:
            os.close(descriptor)


def make_folder(folder: str, *, private: bool = False) -> None:
    os.makedirs(folder, 0o700 if private else 0o777, exist_ok=True)


def move(source: str, target: str) -> None:
    make_folder(os.path.dirname(target))
    os.replace(source, target)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def remove_if_empty(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.rmdir(folder)


def remove_tree(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
