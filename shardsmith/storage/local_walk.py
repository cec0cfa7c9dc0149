"""Lists a tree of folders on a disk."""

import os
from collections.abc import Iterator

from shardsmith.storage.interface import OnUnopenable, Skip
from shardsmith.storage.references import Folder


def walk(root: str, skip: Skip, on_unopenable: OnUnopenable | None) -> Iterator[Folder]:
    """Yields each folder, relative to `root`, with the sorted names of its files.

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
        files, folders = [], []
        with os.scandir(folder) as entries:
            for entry in entries:
                try:
                    is_file, is_folder = entry.is_file(), entry.is_dir()
                except OSError:  # A link that leads to itself, or through a file.
                    is_file = is_folder = False
                if is_file:
                    files.append(entry.name)
                elif skip(f"{folder}/{entry.name}"):
                    continue
                elif is_folder:
                    folders.append((entry.name, entry.is_symlink()))
                elif on_unopenable:
                    on_unopenable(prefix + entry.name, _what_it_is(entry))
        for name, is_link in sorted(folders):
            (linked if is_link else pending).append(prefix + name)
        yield Folder(relative, sorted(files))


def _what_it_is(entry: os.DirEntry[str]) -> str:
    return "is a pipe, a socket or a device" if os.path.exists(entry) else "is a link that leads nowhere"
