"""Reads one shard through, checking its framing and each of its examples."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from shardsmith import storage
from shardsmith.containers import container_of_file
from shardsmith.containers.container import Record
from shardsmith.containers.errors import DamagedRecord, room_for_record
from shardsmith.dataset.manifest import Manifest
from shardsmith.labels.checks import Expectations
from shardsmith.labels.features import Features
from shardsmith.labels.kinds import KINDS, schema_of_record
from shardsmith.labels.label_map import LabelClass
from shardsmith.verification.examples import check_example

FAULTS_KEPT_A_FILE = 20


class Fault(NamedTuple):
    path: str
    # Counted from 0. None for a fault of the whole file.
    record: int | None
    message: str

    def __str__(self) -> str:
        where = self.path if self.record is None else f"{self.path}, record {self.record}"
        return f"{where}: {self.message}"


@dataclass
class FileReport:
    path: str
    records: int = 0
    is_whole: bool = True
    digest: str = ""
    index: bytes = b""
    faults: list[Fault] = field(default_factory=list)
    fault_count: int = 0
    remarks: Counter[str] = field(default_factory=Counter)
    source_ids: list[bytes] = field(default_factory=list)
    boxes_by_class: Counter[str] = field(default_factory=Counter)
    classes: dict[int, set[str]] = field(default_factory=dict)

    def add_fault(self, record: int | None, message: str) -> None:
        self.fault_count += 1
        if len(self.faults) < FAULTS_KEPT_A_FILE:
            self.faults.append(Fault(self.path, record, message))


def check_file(path: str, manifest: Manifest | None, classes: tuple[LabelClass, ...] | None) -> FileReport:
    """Checks every record of a file. `manifest` is None for a file that none describes."""
    report = FileReport(path)
    for entry in classes or ():
        report.classes.setdefault(entry.id, set()).update((entry.name, entry.display_name or entry.name))
    container = manifest.container if manifest else container_of_file(path)
    contents = container.contents()
    try:
        with storage.open_bytes(path) as file:
            for number, record in enumerate(container.records(file, path)):
                contents.add(record)
                with room_for_record(path, number):
                    _check_record(record, number, manifest, classes is not None, report)
    except DamagedRecord as error:
        report.add_fault(error.number, error.cause)
        report.is_whole = False
    report.records, report.digest, report.index = contents.records, contents.digest(), contents.index()
    return report


def _check_record(
    record: Record, number: int, manifest: Manifest | None, classes_are_known: bool, report: FileReport
) -> None:
    try:
        features, types = record.parse()
    except ValueError as error:
        report.add_fault(number, str(error))
        return
    if (schema := manifest.schema if manifest else schema_of_record(features)) is None:
        report.remarks["the keys are not those of an image dataset, so only checksums were tested"] += 1
        return
    parameters = manifest.parameters if manifest else {}
    expected = Expectations(schema, manifest is not None, report.classes, classes_are_known, parameters)
    for message, is_minor in check_example(features, types, expected):
        if is_minor and not expected.ours:
            report.remarks[message] += 1
        else:
            report.add_fault(number, f"{message}{_named(features)}")
    if manifest:
        report.source_ids += features.get("image/source_id", ())
        report.boxes_by_class.update(KINDS[manifest.kind].box_classes(features))


def _named(features: Features) -> str:
    names = features.get("image/filename")
    return f" ({names[0].decode(errors='replace')})" if names and isinstance(names[0], bytes) else ""
