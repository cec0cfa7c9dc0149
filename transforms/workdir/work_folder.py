"""The folder through which the launcher and the workers of a run exchange files."""

import contextlib
import functools
import itertools
import json
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import filelock

from shardsmith import layout, storage
from shardsmith.errors import TransientError
from shardsmith.storage.client import REQUESTS_AT_ONCE
from shardsmith.verification.file_sets import FileSet
from transforms.discovery.account import Account
from transforms.model.growth import Earlier
from transforms.model.plan import Plan
from transforms.model.source import FileGroup
from transforms.workdir import bucket_owner, packing

RUN_PREFIX = "run-"
FIRST_CHUNK = "chunks/0"
_OUTCOME = "outcome.json"
PUBLISHING_LOCK = "publishing.lock"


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
        return f"{self.path}/{RUN_PREFIX}{self.run_id}"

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
        return storage.exists(f"{self.run}/{FIRST_CHUNK}") and not self.is_taken_over()

    def is_taken_over(self) -> bool:
        return self.is_shared and not bucket_owner.is_owner(self.path, self.run_id)

    def require_current(self) -> None:
        if not self.is_current():
            raise taken_over_error(self)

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
        storage.write_bytes(f"{self.run}/{FIRST_CHUNK}", packing.pack(file_sets))

    def read_file_sets(self) -> list[FileSet]:
        return _read_file_sets(f"{self.run}/{FIRST_CHUNK}")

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
        with publishing_lock(self.run):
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


def taken_over_error(work: WorkFolder) -> TransientError:
    return TransientError(f"{work.path}: a later run has taken this output over. Leave it to that one.")


def publishing_lock(run: str, seconds: float = -1) -> contextlib.AbstractContextManager[object]:
    return contextlib.nullcontext() if storage.is_url(run) else filelock.FileLock(f"{run}/{PUBLISHING_LOCK}", seconds)
