"""Local and mounted disks."""

import contextlib
import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from typing import BinaryIO, cast

from shardsmith.storage.direct_file import DirectFile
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


def file_version(path: str) -> FileVersion:
    return _version_of(os.stat(path))


def versions_in(folder: str, names: list[str]) -> list[tuple[int, ...]]:
    stamps: list[tuple[int, ...]] = []
    for name in names:
        try:
            status = os.stat(f"{folder}/{name}")
            stamps.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
        except OSError:  # It matters only if the file is needed, and whoever reads it says so.
            stamps.append(())
    return stamps


def identity(path: str) -> list[int | str]:
    """Not the inode, which differs between hosts on a FUSE mount. A shard's last bytes hold a checksum."""
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        file.seek(max(0, status.st_size - _LAST_BYTES))
        return [status.st_size, status.st_mtime_ns, file.readall().hex()]


def is_unchanged(path: str, earlier: FileVersion, read: FileVersion) -> bool:
    """Another host may have taken the earlier stamp, and on a FUSE mount each has inode numbers of its own."""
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
        """The stamp is taken last, so it also shows a change made while reading."""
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
