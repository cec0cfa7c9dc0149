"""Replaces the dataset in a bucket, so that a publisher which has lost the output can do no harm.

A check before a request cannot ensure that, as a process may freeze between the two. So the store must refuse:

1. Every write to the output is a copy from the work folder, and a later run deletes those sources before it publishes.
2. Each name that changes first gets this publication's placeholder. The slow copy of its file, or its deletion, is
   conditional on that placeholder, whose version no other run can bring back.
3. The manifest comes last, once every file has been seen in its place, and only where there is none.

Attempts at one publish task share the placeholder. Its source is deleted once all names have it, so a late attempt
cannot put it over a finished file.
"""

import contextlib
import io

from shardsmith import layout, storage
from shardsmith.dataset.manifest import read_manifest
from shardsmith.errors import DataError, TransientError
from shardsmith.storage import objects
from shardsmith.storage.client import ABSENT, Conflict, Head
from transforms.publishing.replacement import NewFile, Replacement
from transforms.workdir.work_folder import WorkFolder

# A request is lost only to another attempt at the same task.
_TRIES = 5


def prepare(work: WorkFolder) -> None:
    """Writes the placeholder's source. The launcher does so, as no attempt at the task may bring that back."""
    storage.write_bytes(_placeholder_path(work), _placeholder(work))


def swap(new: Replacement, work: WorkFolder) -> None:
    """Replaces the output's dataset, in the three steps above."""
    arriving = new.arriving()
    _reserve(new, [*arriving, *new.stale], work)
    placeholder = objects.mark_of(io.BytesIO(_placeholder(work)))
    objects.each(lambda name: _fill(new, name, placeholder), arriving)
    # A store that ignores conditions stops no late deletion, so none may be pending during the slow copies.
    work.require_current()
    try:
        objects.each(lambda name: _fill(new, name, placeholder), new.stale)
    finally:
        if new.stale and not work.is_current():
            _withdraw_if_harmed(new)
    work.require_current()
    objects.each(objects.remove, [file.staged for file in arriving.values() if file.staged])
    objects.each(lambda name: _require_in_place(new, name), [*new.files, *new.stale])
    _commit(new, work)


def _reserve(new: Replacement, names: list[str], work: WorkFolder) -> None:
    """Takes the manifest away, and puts the placeholder under each name."""
    manifest, source = _look(f"{new.output}/{layout.MANIFEST}"), _placeholder_path(work)
    if (placeholder := _look(source)) is None:
        return
    # A kept shard may hold a name that another now needs.
    renamed = [file for file in new.arriving().values() if file.staged not in ("", file.path)]
    objects.each(lambda file: _copy(file, file.staged), renamed)
    work.require_current()
    if manifest:
        objects.remove(f"{new.output}/{layout.MANIFEST}", manifest.tag)
    with contextlib.suppress(FileNotFoundError):  # Another attempt has done it, or another run has the output.
        objects.each(lambda name: objects.copy(source, placeholder, f"{new.output}/{name}"), names)
        objects.remove(source)


def _fill(new: Replacement, name: str, placeholder: str) -> None:
    """Replaces a name's placeholder with its file, or with nothing."""
    target, file = f"{new.output}/{name}", new.files.get(name)
    for _ in range(_TRIES):
        if (found := _look(target)) is None or found.mark != placeholder:
            return
        if file is None:
            objects.remove(target, found.tag)
        elif _copy(file._replace(path=file.staged or file.path), target, found.tag):
            new.on_arrival(name)
            return


def _require_in_place(new: Replacement, name: str) -> None:
    found, file = _look(target := f"{new.output}/{name}"), new.files.get(name)
    if (found and found.identity) != (file and file.identity):
        raise TransientError(f"{target}: changed while the dataset was published. Run the command again.")


def _commit(new: Replacement, work: WorkFolder) -> None:
    target = f"{new.output}/{layout.MANIFEST}"
    for _ in range(_TRIES):
        found = _look(target)
        work.require_current()
        if found and found.identity == new.manifest.identity:  # Another attempt was first.
            return
        if found:  # An earlier run's, which was on its way.
            objects.remove(target, found.tag)
        elif _copy(new.manifest, target, ABSENT):
            return
    raise Conflict(f"{target}: could not be written, as something else keeps changing it. Run the command again.")


def _withdraw_if_harmed(new: Replacement) -> None:
    """A store that ignores conditions may just have let this run delete a file of a later run's dataset."""
    with contextlib.suppress(FileNotFoundError, DataError):
        found = objects.head(manifest := f"{new.output}/{layout.MANIFEST}")
        needed = new.stale.intersection(read_manifest(new.output).files())
        if not all(objects.each(lambda name: _look(f"{new.output}/{name}"), needed)):
            objects.remove(manifest, found.tag)


def _copy(file: NewFile, target: str, over: str | None = None) -> bool:
    """Copies a work file to its name. False if the file, or the target, is not as expected any more."""
    with contextlib.suppress(FileNotFoundError, Conflict):
        found = objects.head(file.path)
        if found.identity == file.identity:
            objects.copy(file.path, found, target, over)
            return True
    return False


def _look(url: str) -> Head | None:
    with contextlib.suppress(FileNotFoundError):
        return objects.head(url)
    return None


def _placeholder(work: WorkFolder) -> bytes:
    return f"shardsmith is replacing this file ({work.publication}).\n".encode()


def _placeholder_path(work: WorkFolder) -> str:
    return f"{work.run}/placeholders/{work.publication}"
