"""What is known of a file without reading it."""

from typing import NamedTuple, Self


class FileVersion(NamedTuple):
    """Differs whenever a file's content may: `changed` moves even when `modified` is put back.

    An object has no times here, and a hash of its ETag or generation for an inode.
    """

    size: int
    modified: int
    changed: int
    inode: int


class StampedName(str):
    """A name from a bucket's listing, which gives the stamp for nothing. Asking again would cost a request."""

    __slots__ = ("stamp",)
    stamp: FileVersion

    @classmethod
    def of(cls, name: str, stamp: FileVersion) -> Self:
        stamped = cls(name)
        stamped.stamp = stamp
        return stamped


def listed_stamp(name: str) -> FileVersion | None:
    return name.stamp if isinstance(name, StampedName) else None
