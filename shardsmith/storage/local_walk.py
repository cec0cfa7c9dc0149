"""Lists a tree of folders on a disk."""

import os
from collections.abc import Iterator

from shardsmith.storage.interface import OnUnopenable, Skip
from shardsmith.storage.references import Folder
from shardsmith.storage.sorted_names import sorted_in_blocks


def walk(root: str, skip: Skip, on_unopenable: OnUnopenable | None) -> Iterator[Folder]:
    """Yields each folder, relative to `root`, with the sorted names of its files. A large one comes in parts.

    Links are followed, last and once each, so that a loop ends and a real folder keeps its own name.
    """
    seen = set()
    pending: list[str] = [""]
    linked: list[str] = []
    while pending or linked:
        relative = pending.pop() if pending else linked.pop(0)
        folder, prefix = (f"{root}/{relative}", f"{relative}/") if relative else (root, "")
        real = os.path.realpath(folder)
        if real in seen:
            continue
        seen.add(real)
        folders: list[tuple[str, bool]] = []
        for names in sorted_in_blocks(_files(folder, prefix, folders, skip, on_unopenable)):
            yield Folder(relative, names)
        for name, is_link in sorted(folders):
            (linked if is_link else pending).append(prefix + name)


def _files(
    folder: str, prefix: str, folders: list[tuple[str, bool]], skip: Skip, on_unopenable: OnUnopenable | None
) -> Iterator[str]:
    """Yields the names of a folder's files. Adds each of its folders to `folders`, with whether it is a link."""
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                is_file, is_folder = entry.is_file(), entry.is_dir()
            except OSError:  # A link that leads to itself, or through a file.
                is_file = is_folder = False
            if is_file:
                yield entry.name
            elif skip(f"{folder}/{entry.name}"):
                continue
            elif is_folder:
                folders.append((entry.name, entry.is_symlink()))
            elif on_unopenable:
                on_unopenable(prefix + entry.name, _what_it_is(entry))


def _what_it_is(entry: os.DirEntry[str]) -> str:
    return "is a pipe, a socket or a device" if os.path.exists(entry) else "is a link that leads nowhere"
