"""An archive as a `FileSystem`. The path of a member is that of the archive, a slash and its name."""

import contextlib
import errno
import functools
import io
import os
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from shardsmith.errors import DataError, UsageError
from shardsmith.storage import extents, tar_members, unpacking
from shardsmith.storage.interface import OnUnopenable, Pending, Skip
from shardsmith.storage.member_index import MemberIndex, Row
from shardsmith.storage.members import ArchiveFormat, damaged_archive
from shardsmith.storage.paths import is_url
from shardsmith.storage.references import DamagedFile, Extent, FileRef, FileVersion, Folder
from shardsmith.storage.settings import CURRENT
from shardsmith.storage.stores import store_of
from shardsmith.storage.table import ARCHIVE_FORMATS
from shardsmith.text import printable

_EXTENSIONS = tuple(extension for entry in ARCHIVE_FORMATS for extension in entry.extensions)
# In a bucket, reading on is cheaper than a request for each header.
_SCANNED_AT_ONCE = 8 << 20
_LISTING = threading.Lock()


def without_archive_extension(name: str) -> str:
    """The name of the folder that an archive would be unpacked to. Any other name stays as it is."""
    lower = name.lower()
    return next((name[: -len(ending)] or name for ending in _EXTENSIONS if lower.endswith(ending)), name)


def archive_at(folder: str) -> "Archive | None":
    """The archive that a folder is, or lies in. A folder that is only called x.zip is none."""
    for location in _named_as_archives(folder):
        settings = CURRENT.get().archives
        known = _known_to_run(settings.run_id) if settings.run_id else {}
        if location not in known:
            store = store_of(location)
            version = store.file_version(location) if store.is_file(location) else None
            known[location] = version and _archive(location, version, settings.name_encoding, settings.run_id)
        if archive := known[location]:
            return archive
    return None


@functools.lru_cache(maxsize=1024)
def _named_as_archives(folder: str) -> tuple[str, ...]:
    parts = folder.split("/")
    ends = (end for end, part in enumerate(parts, 1) if part.lower().endswith(_EXTENSIONS))
    return tuple("/".join(parts[:end]) for end in ends)


@functools.lru_cache(maxsize=2)
def _known_to_run(run_id: str) -> "dict[str, Archive | None]":
    return {}


@functools.lru_cache(maxsize=4)
def _archive(location: str, version: FileVersion, name_encoding: str, run_id: str) -> "Archive":
    return Archive(location, version, name_encoding)


class Archive:
    """One version of an archive. Its members are listed when the first is asked for."""

    def __init__(self, location: str, version: FileVersion, name_encoding: str) -> None:
        self.location, self._version, self._name_encoding = location, version, name_encoding
        self._listed: MemberIndex | None = None

    @functools.cached_property
    def needs_copy(self) -> bool:
        """Whether it is compressed as a whole, so that `unpack` must come before any other use."""
        has_ranges = store_of(self.location).has_ranges(self.location, self._version)
        return self._format is None or (self._format.is_scanned and not has_ranges)

    def unpack(self, copy: str) -> None:
        """Writes the plain copy, and has it read in the archive's place under the current settings."""
        try:
            unpacking.unpack(self.location, copy)
        finally:
            self._require_unchanged()
        own = (current := CURRENT.get()).archives
        CURRENT.set(current._replace(archives=own._replace(copies=(*own.copies, (self.location, copy)))))

    @property
    def guessed_name(self) -> str:
        """A member's name whose encoding had to be guessed, if there is one."""
        return self._index.guessed_name

    def exists(self, path: str) -> bool:
        return bool(self._index.find(self._inside(path))) or self.is_folder(path)

    def is_folder(self, path: str) -> bool:
        return path == self.location or any(True for _ in self._folders_within(path))

    def is_reachable(self, folder: str) -> bool:
        return True  # It was found as a file.

    def names_in(self, folder: str) -> list[str]:
        below = {relative.partition("/")[0] for _, relative in self._folders_within(folder)} - {""}
        return sorted(below.union(row[0] for rows in self._index.rows_in(self._inside(folder)) for row in rows))

    def top_folder(self, skip: Skip) -> str | None:
        """The location of the one folder that holds all members, but for those that `skip` passes over."""
        tops = {folder.partition("/")[0] for folder in self._index.folders} - {""}
        kept = [location for name in tops if not skip(location := f"{self.location}/{name}")]
        files = (f"{self.location}/{row[0]}" for rows in self._index.rows_in("") for row in rows)
        return kept[0] if len(kept) == 1 and all(map(skip, files)) else None

    def walk(self, root: str, skip: Skip, on_unopenable: OnUnopenable | None) -> Iterator[Folder]:
        def is_skipped(relative: str) -> bool:
            parts = relative.split("/") if relative else []
            return any(skip("/".join([root, *parts[:end]])) for end in range(1, len(parts) + 1))

        for folder, relative in self._folders_within(root):
            if is_skipped(relative):
                continue
            prefix = f"{relative}/" if relative else ""
            for rows in self._index.rows_in(folder):
                files = sorted(row for row in rows if not row[-1])
                yield Folder(relative, [row[0] for row in files], self._refs(f"{root}/{prefix}", files))
                for name, *_, fault in (row for row in rows if row[-1]):
                    if on_unopenable and not skip(f"{root}/{prefix}{name}"):
                        on_unopenable(prefix + name, fault)
            for name in self._index.replaced_in(folder):
                if on_unopenable:
                    on_unopenable(f"{prefix}{name} (earlier)", "is replaced by a later member of the same name")

    def ref(self, path: str) -> FileRef:
        if (row := self._index.find(self._inside(path))) is None:
            number = errno.EISDIR if self.is_folder(path) else errno.ENOENT
            raise OSError(number, os.strerror(number), path)
        if fault := row[-1]:
            raise DamagedFile(path, fault)
        return self._refs("", [(path, *row[1:])])[0]

    def file_version(self, path: str) -> FileVersion:
        return cast(FileVersion, self.ref(path).version)

    def open_bytes(self, path: str) -> BinaryIO:
        return extents.open_content(self.ref(path))

    def read_bytes(self, path: str) -> bytes:
        return b"".join(extents.content(self.ref(path)))

    def read_start(self, path: str, limit: int, *, as_far_as_possible: bool = False) -> bytes:
        start = io.BytesIO()
        with contextlib.suppress(*[DamagedFile] * as_far_as_possible):
            for block in extents.content(self.ref(path)):
                if start.write(block) and start.tell() > limit:
                    break
        return start.getvalue()[:limit]

    def fetch(self, path: str, limit: int) -> Pending:
        return extents.Fetch(self.ref(path), limit)

    def _refs(self, prefix: str, rows: list[Row]) -> list[FileRef]:
        new: Any = tuple.__new__  # A third of the time of a named tuple's own.
        outer, times = (self.location, self._version), self._version[1:]
        return [
            new(FileRef, (prefix + row[0], new(FileVersion, (row[1], *times)), new(Extent, outer + row[2:-1])))
            for row in rows
        ]

    def _inside(self, path: str) -> str:
        return path[len(self.location) + 1 :]

    def _folders_within(self, path: str) -> Iterator[tuple[str, str]]:
        """Each folder with members at or below a path: as the archive names it, and relative to that path."""
        prefix = f"{inside}/" if (inside := self._inside(path)) else ""
        return ((folder, folder[len(prefix) :]) for folder in self._index.folders if f"{folder}/".startswith(prefix))

    @functools.cached_property
    def _format(self) -> ArchiveFormat | None:
        """By the first bytes, as downloads are often misnamed. None for an archive that is compressed as a whole."""
        start = store_of(self.location).read_start(self.location, 512)
        if not start:
            raise damaged_archive(self.location, "is empty")
        if start.startswith((b"Rar!\x1a", b"7z\xbc\xaf")):
            raise DataError(printable(f"{self.location}: is a RAR or 7z archive. Unpack it, and name the folder."))
        if found := next((entry for entry in ARCHIVE_FORMATS if entry.recognises(start)), None):
            return found
        if unpacking.is_compressed(start):
            return None
        return next(entry for entry in ARCHIVE_FORMATS if self.location.lower().endswith(entry.extensions))

    @property
    def _index(self) -> MemberIndex:
        with _LISTING:
            if self._listed is None:
                try:
                    self._listed = self._list()
                finally:
                    self._require_unchanged()  # That would also explain any damage.
            return self._listed

    def _list(self) -> MemberIndex:
        copy = extents.copy_of(self.location)
        file_format = tar_members.FORMAT if copy else self._format
        if file_format is None or not (copy or store_of(self.location).has_ranges(self.location, self._version)):
            raise UsageError(
                printable(
                    f"{self.location}: is compressed as a whole, or stored with Content-Encoding: gzip, "
                    "so its members cannot be read in place. Unpack it, and name the folder."
                )
            )
        location = copy or self.location
        with store_of(location).open_bytes(location) as stored:
            is_slow = file_format.is_scanned and is_url(location)
            file = cast(BinaryIO, io.BufferedReader(cast(Any, stored), _SCANNED_AT_ONCE)) if is_slow else stored
            members = file_format.members(file, self.location)
            return MemberIndex(members, file_format, self._name_encoding, self.location)

    def _require_unchanged(self) -> None:
        if store_of(self.location).file_version(self.location) != self._version:
            raise extents.changed(self.location)
