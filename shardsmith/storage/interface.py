"""What a place for files must answer. `table.py` lists the places."""

import contextlib
from collections.abc import Callable, Iterator
from typing import BinaryIO, Protocol

from shardsmith.storage.references import FileVersion, Folder

# Takes the location of a folder, and says whether a walk passes over it.
Skip = Callable[[str], bool]
# Takes the relative path of an entry that cannot be read as a file, and the rest of a sentence that says what it is.
OnUnopenable = Callable[[str, str], None]


class Pending(Protocol):
    """A read that has begun."""

    def result(self) -> tuple[bytes, FileVersion]:
        """The bytes, and the version of the file that they came from."""

    def close(self) -> None: ...


class FileSystem(Protocol):
    """A place that files are listed in and read from. A module with these functions is one too."""

    def exists(self, path: str, /) -> bool: ...

    def is_folder(self, path: str, /) -> bool: ...

    def is_reachable(self, folder: str, /) -> bool:
        """Whether this host sees the folder's files. It lists none of them."""

    def names_in(self, folder: str, /) -> list[str]: ...

    def walk(self, root: str, skip: Skip, on_unopenable: OnUnopenable | None, /) -> Iterator[Folder]: ...

    def file_version(self, path: str, /) -> FileVersion: ...

    def open_bytes(self, path: str, /) -> BinaryIO: ...

    def read_bytes(self, path: str, /) -> bytes: ...

    def read_start(self, path: str, limit: int, /) -> bytes: ...

    def fetch(self, path: str, limit: int, /) -> Pending:
        """Begins to read a whole file. One above the limit may give no bytes."""


class Store(FileSystem, Protocol):
    """A file system that holds the bytes itself, as a disk and a bucket do. Only a store is written to."""

    def is_file(self, path: str, /) -> bool: ...

    def is_unchanged(self, path: str, earlier: FileVersion, read: FileVersion, /) -> bool: ...

    def has_ranges(self, path: str, version: FileVersion, /) -> bool:
        """Whether a range of the stored bytes is a range of the content."""

    def fetch_range(self, path: str, version: FileVersion, start: int, length: int, /) -> Pending: ...

    def identity(self, path: str, /) -> list[int | str]: ...

    def replacing(self, path: str, /, *, durable: bool = False) -> contextlib.AbstractContextManager[BinaryIO]: ...

    def replacing_large(self, path: str, /) -> contextlib.AbstractContextManager[BinaryIO]: ...

    def move(self, source: str, target: str, /) -> None: ...

    def remove(self, path: str, /) -> None: ...

    def remove_tree(self, folder: str, /) -> None: ...

    def make_folder(self, folder: str, /, *, private: bool = False) -> None: ...

    def remove_if_empty(self, folder: str, /) -> None: ...

    def sync_file(self, path: str, /) -> None: ...

    def sync_folder(self, folder: str, /) -> None: ...
