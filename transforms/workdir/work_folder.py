"""The folder through which the launcher and the workers of a run exchange files."""

import contextlib
import functools
import itertools
import json
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import filelock

from shardsmith import layout, storage
from shardsmith.errors import ShardsmithError, TransientError, UsageError
from shardsmith.storage.client import REQUESTS_AT_ONCE
from shardsmith.verification.file_sets import FileSet
from transforms.discovery.account import Account
from transforms.model.growth import Earlier
from transforms.model.plan import Plan
from transforms.model.source import FileGroup
from transforms.workdir import bucket_owner, packing

_RUN_PREFIX = "run-"
_FIRST_CHUNK = "chunks/0"
_OUTCOME = "outcome.json"
_PUBLISHING_LOCK = "publishing.lock"
_SECONDS_FOR_A_PUBLISHER = 20


@dataclass(frozen=True)
class WorkFolder:
    """The paths in a work folder, as one run sees them."""

    path: str
    run_id: str
    # It belongs to an output in a bucket, where no lock keeps other runs away.
    is_shared: bool = False
    # In a pipeline's last step, an id that all attempts at that step share. A job may have several pipelines.
    publication: str = ""

    @property
    def run(self) -> str:
        """The folder of the files that only this run needs. It is deleted when the run ends."""
        return f"{self.path}/{_RUN_PREFIX}{self.run_id}"

    @property
    def staged(self) -> str:
        """The folder of finished shards that are not published yet."""
        return f"{self.path}/staged"

    @property
    def receipts(self) -> str:
        return f"{self.path}/receipts"

    @property
    def paired(self) -> str:
        """The folder of the examples that the last run paired."""
        return f"{self.path}/paired"

    @property
    def snapshot(self) -> str:
        """The folder that describes the earlier dataset while an incremental run replaces it."""
        return f"{self.path}/earlier"

    @property
    def findings(self) -> str:
        return f"{self.run}/{layout.FINDINGS}"

    @property
    def outcome(self) -> str:
        """The file with the last run's summary, which stays when that run ends."""
        return f"{self.path}/{_OUTCOME}"

    @property
    def last_findings(self) -> str:
        """The file with the last run's findings, if that run failed."""
        return f"{self.path}/{layout.FINDINGS}"

    def is_current(self) -> bool:
        """Whether this run may still write: it has not been stopped, no later one has begun, and its folder is seen."""
        return storage.exists(f"{self.run}/{_FIRST_CHUNK}") and not self.is_taken_over()

    def is_taken_over(self) -> bool:
        return self.is_shared and not bucket_owner.is_owner(self.path, self.run_id)

    def require_current(self) -> None:
        if not self.is_current():
            raise _taken_over(self)

    def new_file(self, purpose: str) -> str:
        """A path that no other attempt at the same work can have."""
        return f"{self.run}/{purpose}/{uuid.uuid4().hex}"

    def write_chunk(self, number: int, groups: list[FileGroup]) -> None:
        storage.write_bytes(f"{self.run}/chunks/{number}", packing.pack(groups))

    def write_chunks(self, chunks: Iterable[list[FileGroup]]) -> int:
        """Saves them from number 0 on, many at once in a bucket, and gives their count."""
        files, count = ((f"{self.run}/chunks/{n}", packing.pack(chunk)) for n, chunk in enumerate(chunks)), 0
        while some := list(itertools.islice(files, REQUESTS_AT_ONCE if storage.is_url(self.run) else 1)):
            count += len(storage.each(self.run, lambda file: storage.write_bytes(*file), some))
        return count

    def read_chunk(self, number: int) -> list[FileGroup]:
        groups: list[FileGroup] = packing.unpack(storage.read_bytes(f"{self.run}/chunks/{number}"))
        return groups

    def write_table(self, number: int, group: FileGroup) -> None:
        """Saves a large table, which is in no chunk."""
        storage.write_bytes(f"{self.run}/tables/{number}", packing.pack(group))

    def read_table(self, number: int) -> FileGroup:
        return _read_table(f"{self.run}/tables/{number}")

    def write_file_sets(self, file_sets: list[FileSet]) -> None:
        """Saves what a run of `verify` is to read, which is its one chunk."""
        storage.write_bytes(f"{self.run}/{_FIRST_CHUNK}", packing.pack(file_sets))

    def read_file_sets(self) -> list[FileSet]:
        return _read_file_sets(f"{self.run}/{_FIRST_CHUNK}")

    def write_account(self, account: Account) -> None:
        """Saves the account of the source's files for the last step. It may be too large to travel in the job."""
        storage.write_bytes(f"{self.run}/files", packing.pack(account))

    def read_account(self) -> Account:
        account: Account = packing.unpack(storage.read_bytes(f"{self.run}/files"))
        return account

    def write_earlier(self, earlier: Earlier) -> None:
        storage.write_bytes(f"{self.run}/earlier", packing.pack(earlier))

    def read_earlier(self) -> Earlier:
        """The dataset that this run brings up to date. It lists every shard, so it does not travel in the job."""
        return _read_earlier(f"{self.run}/earlier")

    def write_plan(self, plan: Plan) -> str:
        """Saves a plan, and gives its path. A job may have several pipelines, each with its own."""
        storage.write_bytes(path := self.new_file("plans"), packing.pack(plan))
        return path

    def read_plan(self, path: str) -> Plan:
        return _read_plan(path)

    @contextlib.contextmanager
    def publishing(self) -> Iterator[None]:
        """Makes attempts at the last step take turns on a disk. In a bucket, they can go on side by side."""
        self.require_current()
        with _publishing_lock(self.run):
            self.require_current()
            yield

    def write_outcome(self, summary: dict[str, object]) -> None:
        outcome = json.dumps(summary | {"run": self.run_id, "publication": self.publication}, indent=2).encode()
        storage.write_bytes(f"{self.run}/{_OUTCOME}", outcome)
        storage.write_bytes(self.outcome, outcome)

    def has_failed(self) -> bool:
        """Whether this run has judged its data, and found against it."""
        return (outcome := self.read_outcome()) is not None and not outcome["ok"]

    def read_outcome(self) -> dict[str, Any] | None:
        """The summary that this run wrote. In a pipeline's last step, only one that the same step wrote."""
        for path in (f"{self.run}/{_OUTCOME}", self.outcome):
            with contextlib.suppress(FileNotFoundError):
                outcome: dict[str, Any] = json.loads(storage.read_bytes(path))
                run_id, publication = outcome.pop("run", ""), outcome.pop("publication", "")
                if run_id == self.run_id and self.publication in ("", publication):
                    return outcome
        return None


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
                raise _taken_over(work) from None
            raise
        finally:
            with contextlib.suppress(ShardsmithError):  # The next run cleans up. The error that ended this one matters.
                _remove_run(work.run)
                _remove_temporary_files(work)
                if work.is_shared:
                    bucket_owner.release(work.path, run_id)


@functools.lru_cache(maxsize=1)
def _read_earlier(path: str) -> Earlier:
    earlier: Earlier = packing.unpack(storage.read_bytes(path))
    return earlier


@functools.lru_cache(maxsize=4)
def _read_table(path: str) -> FileGroup:
    group: FileGroup = packing.unpack(storage.read_bytes(path))
    return group


@functools.lru_cache(maxsize=1)
def _read_plan(path: str) -> Plan:
    plan: Plan = packing.unpack(storage.read_bytes(path))
    return plan


@functools.lru_cache(maxsize=1)
def _read_file_sets(path: str) -> list[FileSet]:
    file_sets: list[FileSet] = packing.unpack(storage.read_bytes(path))
    return file_sets


def _is_known_to_be_taken_over(work: WorkFolder) -> bool:
    with contextlib.suppress(ShardsmithError):
        return work.is_taken_over()
    return False


def _taken_over(work: WorkFolder) -> TransientError:
    return TransientError(f"{work.path}: a later run has taken this output over. Leave it to that one.")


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


def _publishing_lock(run: str, seconds: float = -1) -> contextlib.AbstractContextManager[object]:
    return contextlib.nullcontext() if storage.is_url(run) else filelock.FileLock(f"{run}/{_PUBLISHING_LOCK}", seconds)


def _remove_earlier_runs(work: WorkFolder) -> None:
    """Removes what earlier runs left. One that still goes on can then publish nothing."""
    runs = [name for name in storage.names_in(work.path) if name.startswith(_RUN_PREFIX)]
    if work.is_taken_over():  # Else all that were listed are earlier runs.
        raise _taken_over(work)
    for name in runs:
        _remove_run(f"{work.path}/{name}")
    _remove_temporary_files(work)
    storage.remove(work.outcome)
    storage.remove(work.last_findings)


def _remove_run(run: str) -> None:
    storage.remove(f"{run}/{_FIRST_CHUNK}")
    if not storage.is_url(run) and storage.exists(f"{run}/{_PUBLISHING_LOCK}"):
        try:  # A cluster's job can outlive its launcher.
            with _publishing_lock(run, _SECONDS_FOR_A_PUBLISHER):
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
