"""The folder through which the launcher and the workers of a run exchange files."""

import contextlib
import json
import re
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

import filelock

from shardsmith import layout, storage
from shardsmith.errors import ShardsmithError, TransientError, UsageError
from transforms.output import packing
from transforms.sources.source import FileGroup

_RUN_PREFIX = "run-"
_FIRST_CHUNK = "chunks/0"


@dataclass(frozen=True)
class WorkFolder:
    path: str
    run_id: str

    @property
    def run(self) -> str:
        """What only this run needs. It goes when the run ends."""
        return f"{self.path}/{_RUN_PREFIX}{self.run_id}"

    @property
    def staged(self) -> str:
        """Finished shards that are not published yet."""
        return f"{self.path}/staged"

    @property
    def receipts(self) -> str:
        return f"{self.path}/receipts"

    @property
    def outcome(self) -> str:
        return f"{self.path}/outcome.json"

    @property
    def findings(self) -> str:
        return f"{self.path}/{layout.FINDINGS}"

    def is_current(self) -> bool:
        """False once the run has been stopped or a later one has begun, and where the folder cannot be seen."""
        return storage.exists(f"{self.run}/{_FIRST_CHUNK}")

    def require_current(self) -> None:
        if not self.is_current():
            raise TransientError(f"{self.path}: a later run has taken this output over. Leave it to that one.")

    def new_file(self, purpose: str) -> str:
        """A name that no other attempt at the same work can have."""
        return f"{self.run}/{purpose}/{uuid.uuid4().hex}"

    def write_chunk(self, number: int, groups: list[FileGroup]) -> None:
        storage.write_bytes(f"{self.run}/chunks/{number}", packing.pack(groups))

    def read_chunk(self, number: int) -> list[FileGroup]:
        groups: list[FileGroup] = packing.unpack(storage.read_bytes(f"{self.run}/chunks/{number}"))
        return groups

    def write_outcome(self, outcome: dict[str, object]) -> None:
        storage.write_bytes(self.outcome, json.dumps(outcome, indent=2).encode())


@contextlib.contextmanager
def open_work_folder(output: str | None, parent: storage.StrPath | None) -> Iterator[WorkFolder]:
    """The output's own work folder, locked, or else a temporary one under `parent`."""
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
    work = WorkFolder(f"{output}/{layout.WORK_FOLDER}", run_id)
    _make(work.path, output)
    with _locked(work, output):
        _sweep(work)
        storage.remove(work.outcome)
        storage.remove(work.findings)
        try:
            yield work
        finally:
            with contextlib.suppress(ShardsmithError):  # The next run sweeps. The error that ended this one matters.
                storage.remove_tree(work.run)
                _remove_temporary_files(work)


def _make(folder: str, output: str, private: bool = False) -> None:
    try:
        storage.make_folder(folder, private=private)
    except FileNotFoundError as error:  # As under /proc, or through a broken link.
        raise UsageError(
            f"{output}: cannot be made ({error.strerror}). Choose a place that can be written to."
        ) from None


def _remove_abandoned(place: str) -> None:
    """The temporary folders of killed runs. A run takes its lock before it writes anything else."""
    for name in () if storage.is_url(place) else storage.names_in(place):
        if temporary := re.fullmatch(rf"\{layout.WORK_FOLDER}-([0-9a-f]{{12}})", name):
            work = WorkFolder(f"{place}/{name}", temporary[1])
            with contextlib.suppress(UsageError, OSError):
                if storage.exists(work.run):
                    with _locked(work, place):
                        storage.remove_tree(work.path)


def _locked(work: WorkFolder, output: str) -> contextlib.AbstractContextManager[object]:
    """A bucket has no lock that a killed run would give back. There, the sweep lets the later run win."""
    if storage.is_url(output):
        return contextlib.nullcontext()
    try:
        return filelock.FileLock(f"{work.path}/lock").acquire(blocking=False)
    except filelock.Timeout:
        raise UsageError(f"{output}: another run is writing here. Wait for it, or choose another output.") from None


def _sweep(work: WorkFolder) -> None:
    """Removes what earlier runs left. One that still goes on, on a cluster, can then publish nothing."""
    for name in storage.names_in(work.path):
        if name.startswith(_RUN_PREFIX):
            storage.remove(f"{work.path}/{name}/{_FIRST_CHUNK}")
            storage.remove_tree(f"{work.path}/{name}")
    _remove_temporary_files(work)


def _remove_temporary_files(work: WorkFolder) -> None:
    for folder in () if storage.is_url(work.path) else (work.path, work.staged, work.receipts):
        for name in storage.names_in(folder):
            if name.endswith(".tmp"):
                storage.remove(f"{folder}/{name}")
    storage.remove_if_empty(work.staged)
