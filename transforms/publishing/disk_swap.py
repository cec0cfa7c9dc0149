"""Replaces the dataset in a folder on a disk, where a lock keeps other publishers away."""

from shardsmith import layout, storage
from transforms.model import names
from transforms.publishing.replacement import Replacement


def swap(new: Replacement) -> None:
    """Removes the manifest, moves the files into place, and writes the new manifest last."""
    output = new.output
    storage.remove(f"{output}/{layout.MANIFEST}")
    storage.sync_folder(output)
    arriving = new.arriving()
    for file in arriving.values():
        if file.staged not in ("", file.path):  # A kept shard may hold a name that another now needs.
            storage.move(file.path, file.staged)
    for name, file in arriving.items():
        storage.move(file.staged or file.path, f"{output}/{name}")
        new.on_arrival(name)
    for name in new.stale:
        storage.remove(f"{output}/{name}")
    for folder in sorted({names.folder_of(name) for name in (*new.files, *new.stale)} - {""}):
        storage.remove_if_empty(f"{output}/{folder}")
        storage.sync_folder(f"{output}/{folder}")
    storage.sync_folder(output)
    storage.move(new.manifest.path, f"{output}/{layout.MANIFEST}")
    storage.sync_folder(output)
