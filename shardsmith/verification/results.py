"""What `verify` found: in one record, in one file, and in all."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from shardsmith.dataset.catalog import Row

FAULTS_KEPT_A_FILE = 20


class Fault(NamedTuple):
    """One thing that is wrong, and where."""

    path: str
    # Counted from 0. None for a fault of the whole file.
    record: int | None
    message: str

    def __str__(self) -> str:
        where = self.path if self.record is None else f"{self.path}, record {self.record}"
        return f"{where}: {self.message}"


@dataclass
class FileReport:
    """What reading one file through has shown."""

    path: str
    records: int = 0
    is_whole: bool = True
    digest: str = ""
    index: bytes = b""
    faults: list[Fault] = field(default_factory=list)
    fault_count: int = 0
    remarks: Counter[str] = field(default_factory=Counter)
    # Of a dataset's shard: its split, and the faults of its part of the catalogue.
    split: str = ""
    catalog_faults: list[str] = field(default_factory=list)
    source_ids: list[bytes] = field(default_factory=list)
    # The catalogue's row of each sound record, by its number.
    rows: dict[int, Row] = field(default_factory=dict)
    boxes_by_class: Counter[str] = field(default_factory=Counter)
    classes: dict[int, set[str]] = field(default_factory=dict)
    # For `Expectations.earlier`.
    learnt: dict[str, Any] = field(default_factory=dict)
    # Faults that a later record may excuse: the key of `learnt` that would, the record's number and the message.
    doubts: list[tuple[str, int, str]] = field(default_factory=list)

    def add_fault(self, record: int | None, message: str) -> None:
        self.fault_count += 1
        if len(self.faults) < FAULTS_KEPT_A_FILE:
            self.faults.append(Fault(self.path, record, message))

    def without_evidence(self) -> "FileReport":
        """The report without what only the checks of this one file needed."""
        return replace(self, index=b"", rows={}, learnt={}, doubts=[])


@dataclass
class Verification:
    """The result of `verify`."""

    files: int = 0
    records: int = 0
    # Each file's first faults. `fault_count` counts them all.
    faults: list[Fault] = field(default_factory=list)
    fault_count: int = 0
    # What trips some readers in other tools' files, and how many records have it.
    remarks: Counter[str] = field(default_factory=Counter)
    # The records of the files that no manifest describes, by the split that their paths show.
    loose_splits: Counter[str] = field(default_factory=Counter)

    @property
    def ok(self) -> bool:
        return self.fault_count == 0

    def to_json(self) -> dict[str, Any]:
        return {"ok": self.ok, **vars(self), "faults": [fault._asdict() for fault in self.faults]}


def from_json(saved: dict[str, Any]) -> Verification:
    """The result whose `to_json` this is."""
    faults = [Fault(**fault) for fault in saved["faults"]]
    remarks, splits = Counter(saved["remarks"]), Counter(saved["loose_splits"])
    return Verification(saved["files"], saved["records"], faults, saved["fault_count"], remarks, splits)


def add_report(result: Verification, report: FileReport) -> None:
    result.files += 1
    result.records += report.records
    result.faults += report.faults
    result.fault_count += report.fault_count
    result.remarks += report.remarks


def add_faults(result: Verification, path: str, messages: Iterable[str]) -> None:
    """Adds faults of a whole file."""
    for message in messages:
        result.faults.append(Fault(path, None, message))
        result.fault_count += 1
