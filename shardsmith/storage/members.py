"""What a format of archives is: a way to tell its files, and a way to list their members."""

from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from shardsmith.errors import DataError
from shardsmith.text import printable

LINK = "is a link, which is never followed in an archive"
SPECIAL = "is a pipe, a socket or a device"


class Member(NamedTuple):
    """A file in an archive. Folders are not listed: one exists while some member lies below it."""

    # Bytes where the archive does not say which encoding they are in.
    name: str | bytes
    # Of the content. The next five are as in `Extent`.
    size: int = 0
    start: int = 0
    length: int = 0
    checksum: int | None = None
    method: int = 0
    header: int = 0
    # What it is, if it cannot be read as a file.
    fault: str = ""
    # For a hard link, the name of the earlier member whose bytes it shares.
    same_as: bytes | None = None


class ArchiveFormat(NamedTuple):
    """How one sort of archive is recognised and listed."""

    # In lower case, with their dots.
    extensions: tuple[str, ...]
    # Takes a file's first 512 bytes.
    recognises: Callable[[bytes], bool]
    # Takes the open file and its location. Raises `DataError` for an archive that cannot be listed whole.
    members: Callable[[BinaryIO, str], Iterator[Member]]
    # The encoding of names that are not UTF-8, where the user names none.
    usual_encoding: str
    # What may stand between the parts of a name, besides a slash.
    separator: str = "/"
    # Its members are found only by reading from its start to its end.
    is_scanned: bool = False


def damaged_archive(location: str, cause: str) -> DataError:
    return DataError(printable(f"{location}: {cause}. Download or pack it again."))


def unreadable_member(location: str, name: str | bytes, cause: str) -> DataError:
    shown = name if isinstance(name, str) else name.decode(errors="replace")
    return DataError(
        printable(f"{location}: its member {shown} {cause}. Unpack the archive yourself, and name the folder.")
    )
