"""References to the pictures inside records, so that their bytes need not travel."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from shardsmith import storage
from shardsmith.storage import FileRef

_BYTES_A_SCRATCH_FILE = 32 << 20
_BYTES_SEARCHED = 256


class Picture(NamedTuple):
    """The bytes of a picture, and the record that has them as `Salvaged.stored` gives it."""

    data: bytes
    record: tuple[bytes, int] | None


class References:
    """Gathers the pictures of a file, and gives their references in the same order.

    One that cannot be read by a range, as in a compressed file or as bare pixels, is copied to a scratch file.
    """

    def __init__(self, file: FileRef, new_scratch_file: Callable[[], str]) -> None:
        self._file, self._new_scratch_file = file, new_scratch_file
        self._gathered: list[FileRef | bytes] = []
        self._copied_bytes = 0

    @property
    def is_full(self) -> bool:
        return self._copied_bytes >= _BYTES_A_SCRATCH_FILE

    def add(self, picture: Picture) -> None:
        in_place = self._in_place(picture)
        self._gathered.append(in_place or picture.data)
        self._copied_bytes += 0 if in_place else len(picture.data)

    def take(self) -> Iterator[FileRef]:
        """The references of all that were added since the last call."""
        gathered, self._gathered, self._copied_bytes = self._gathered, [], 0
        copied = [entry for entry in gathered if isinstance(entry, bytes)]
        parts = self._in_scratch_file(copied)
        return (next(parts) if isinstance(entry, bytes) else entry for entry in gathered)

    def _in_place(self, picture: Picture) -> FileRef | None:
        if picture.record is None:
            return None
        (stored, start), data = picture.record, picture.data
        at = stored.find(data[:_BYTES_SEARCHED])
        return storage.part_of(self._file, start + at, data) if at >= 0 and stored.startswith(data, at) else None

    def _in_scratch_file(self, pictures: list[bytes]) -> Iterator[FileRef]:
        location, start = self._new_scratch_file(), 0
        with storage.replacing(location) as file:
            file.writelines(pictures)
        whole = FileRef(location, storage.file_version(location))
        for data in pictures:
            part = storage.part_of(whole, start, data)
            assert part is not None
            yield part
            start += len(data)
