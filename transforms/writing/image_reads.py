"""Fetches the images of a shard ahead of its writer. Shuffled order is random order to a disk."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

from shardsmith import storage
from shardsmith.errors import TransientError
from shardsmith.storage import FileRef
from transforms.config.settings import ImageSettings
from transforms.model.findings import Code, Finding, Rejected

# Takes a file's path in the source, for messages, and its reference.
Read = Callable[[str, FileRef], bytes]


@contextlib.contextmanager
def reading_images(files: Iterable[FileRef], settings: ImageSettings) -> Iterator[Read]:
    """Gives the function that reads `files`, which must be asked for in their order."""
    limit = settings.file_limit.bytes

    def require_within_limit(path: str, size: int) -> None:
        if size > limit:
            seen = f"is larger than {settings.file_limit.as_given} (--max-image-size raises the limit)"
            raise Rejected(Finding(Code.IMAGE_TOO_LARGE, path, seen))

    def read(path: str, file: FileRef) -> bytes:
        location, expected, _ = file
        assert expected is not None
        require_within_limit(path, expected.size)
        try:
            data, version = ahead.read(file)
            if not storage.is_unchanged(location, expected, version):
                raise TransientError(f"{location}: changed during the run. Run again once the source is at rest.")
        except FileNotFoundError:
            raise TransientError(
                f"{location}: vanished during the run. Run again once the source is at rest."
            ) from None
        except storage.DamagedFile as error:
            raise Rejected(Finding(Code.DAMAGED_IMAGE, path, error.cause)) from None
        require_within_limit(path, len(data))  # A store may hold it compressed.
        return data

    with storage.ReadAhead((file for file in files if file.version and file.version.size <= limit), limit) as ahead:
        yield read
