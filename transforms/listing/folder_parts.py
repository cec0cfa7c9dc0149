"""Files of one folder, in the form that a listing keeps. Whoever lists them does the work for each name."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from shardsmith import storage
from shardsmith.storage.interface import OnUnopenable, Skip
from transforms.listing.listed_refs import RefBlock, as_block
from transforms.model import names

_IGNORED_FILES = {"Thumbs.db", "desktop.ini"}


class FolderPart(NamedTuple):
    """All files of a folder, or some that follow each other."""

    # Relative to the root of the walk.
    path: str
    # Sorted.
    by_extension: dict[str, list[str]]
    # None on a disk.
    refs: RefBlock | None


Walk = Callable[[str, Skip, OnUnopenable], Iterator[FolderPart]]


def walk_here(root: str, skip: Skip, on_unopenable: OnUnopenable) -> Iterator[FolderPart]:
    """The `Walk` of this process alone."""
    return map(as_part, storage.walk(root, skip, on_unopenable))


def as_part(folder: storage.Folder) -> FolderPart:
    by_extension: defaultdict[str, list[str]] = defaultdict(list)
    for name in filter(is_listed, folder.names):
        by_extension[names.extension(name)].append(name)
    return FolderPart(folder.path, by_extension, as_block(folder.names, folder.refs) if folder.refs else None)


def is_listed(name: str) -> bool:
    return not name.startswith((".", "~$")) and name not in _IGNORED_FILES
