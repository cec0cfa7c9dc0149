"""Opens a work folder for one run, keeps other runs out of it, and removes what runs leave behind."""

import contextlib
import re
import tempfile
import uuid
from collections.abc import Iterator

import filelock

from shardsmith import layout, storage
from shardsmith.errors import ShardsmithError, TransientError, UsageError
from transforms.workdir import bucket_owner
from transforms.workdir.work_folder import (
    FIRST_CHUNK,
    PUBLISHING_LOCK,
    RUN_PREFIX,
    WorkFolder,
    publishing_lock,
    taken_over_error,
)

_SECONDS_FOR_A_PUBLISHER = 20


@contextlib.contextmanager
def open_work_folder(output: str | None, parent: storage.StrPath | None) -> Iterator[WorkFolder]:
    """Opens a run's work folder: the output's own, locked or taken over, or a temporary one under `parent`."""
    run_id = uuid.uuid4().hex[:12]
    if output is None:
        place = storage.absolute(parent or tempfile.gettempdir())
        _remove_abandoned(place)
        work = WorkFolder(f"{place}/{layout.WORK_FOLDER}-{run_id}", run_id)
        _make(work.path, place, private=not parent)
        try:
            with _locked(work, place):
                yield work
        finally:
            storage.remove_tree(work.path)
        return
    work = WorkFolder(f"{output}/{layout.WORK_FOLDER}", run_id, is_shared=storage.is_url(output))
    _make(work.path, output)
    with _locked(work, output):
        if work.is_shared:
            bucket_owner.claim(work.path, run_id)
        try:
            _remove_earlier_runs(work)
            yield work
        except (OSError, TransientError, UsageError):
            if _is_known_to_be_taken_over(work):  # Then that is why a file is missing.
                raise taken_over_error(work) from None
            raise
        finally:
            with contextlib.suppress(ShardsmithError):  # The next run cleans up. The error that ended this one matters.
                _remove_run(work.run)
                _remove_temporary_files(work)
                if work.is_shared:
                    bucket_owner.release(work.path, run_id)


def _is_known_to_be_taken_over(work: WorkFolder) -> bool:
    with contextlib.suppress(ShardsmithError):
        return work.is_taken_over()
    return False


def _make(folder: str, output: str, private: bool = False) -> None:
    try:
        storage.make_folder(folder, private=private)
    except FileNotFoundError as error:  # As under /proc, or through a broken link.
        raise UsageError(
            f"{output}: cannot be made ({error.strerror}). Choose a place that can be written to."
        ) from None


def _remove_abandoned(place: str) -> None:
    """Removes the temporary work folders of killed runs. A live run holds its lock before it writes anything."""
    for name in () if storage.is_url(place) else storage.names_in(place):
        if temporary := re.fullmatch(rf"\{layout.WORK_FOLDER}-([0-9a-f]{{12}})", name):
            work = WorkFolder(f"{place}/{name}", temporary[1])
            with contextlib.suppress(UsageError, OSError):
                if storage.exists(work.run):
                    with _locked(work, place):
                        storage.remove_tree(work.path)


def _locked(work: WorkFolder, output: str) -> contextlib.AbstractContextManager[object]:
    """Locks the work folder on a disk. In a bucket, a killed run would keep its lock, so the later run wins."""
    if storage.is_url(output):
        return contextlib.nullcontext()
    try:
        return filelock.FileLock(f"{work.path}/lock").acquire(blocking=False)
    except filelock.Timeout:
        raise _in_use(output) from None


def _in_use(folder: str) -> UsageError:
    return UsageError(f"{folder}: another run is writing here. Wait for it, or choose another output.")


def _remove_earlier_runs(work: WorkFolder) -> None:
    """Removes what earlier runs left. One that still goes on can then publish nothing."""
    runs = [name for name in storage.names_in(work.path) if name.startswith(RUN_PREFIX)]
    if work.is_taken_over():  # Else all that were listed are earlier runs.
        raise taken_over_error(work)
    for name in runs:
        _remove_run(f"{work.path}/{name}")
    _remove_temporary_files(work)
    storage.remove(work.outcome)
    storage.remove(work.last_findings)


def _remove_run(run: str) -> None:
    storage.remove(f"{run}/{FIRST_CHUNK}")
    if not storage.is_url(run) and storage.exists(f"{run}/{PUBLISHING_LOCK}"):
        try:  # A cluster's job can outlive its launcher.
            with publishing_lock(run, _SECONDS_FOR_A_PUBLISHER):
                pass
        except filelock.Timeout:
            raise _in_use(run) from None
    storage.remove_tree(run)


def _remove_temporary_files(work: WorkFolder) -> None:
    for folder in () if storage.is_url(work.path) else (work.path, work.staged, work.receipts):
        for name in storage.names_in(folder):
            if name.endswith(".tmp"):
                storage.remove(f"{folder}/{name}")
    storage.remove_if_empty(work.staged)
