"""Reads one TFRecord file through, checking its framing and each of its examples."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from shardsmith.containers import example
from shardsmith.containers.tfrecord import Contents, DamagedRecord, read_records, room_for_record
from shardsmith.dataset.manifest import Manifest
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import IMAGE_ONLY, MASK, SCHEMAS, Schema
from shardsmith.verification.examples import check_example
from shardsmith.verification.expectations import Expectations, Remark

FAULTS_KEPT_A_FILE = 20
_TELLING_KEYS = {MASK: "segmentation", "image/class/label": "classification", "image/class": "fsns"}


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
    """`manifest` is None for a file that none describes."""
    report = FileReport(path)
    for entry in classes or ():
        report.classes.setdefault(entry.id, set()).update((entry.name, entry.display_name or entry.name))
    contents = Contents()
    try:
        for number, record in enumerate(read_records(path)):
            contents.add(record)
            with room_for_record(path, number):
                _check_record(record.payload, number, manifest, classes is not None, report)
    except DamagedRecord as error:
        report.add_fault(error.number, error.cause)
        report.is_whole = False
    report.records, report.digest, report.index = contents.records, contents.digest(), contents.index()
    return report


def _check_record(
    payload: bytes, number: int, manifest: Manifest | None, classes_are_known: bool, report: FileReport
) -> None:
    try:
        features, types = example.parse(payload)
    except ValueError as error:
        report.add_fault(number, str(error))
        return
    if (schema := manifest.schema if manifest else _schema_of(features)) is None:
        report.remarks["the keys are not those of an image dataset, so only checksums were tested"] += 1
        return
    parameters = manifest.parameters if manifest else {}
    expected = Expectations(schema, manifest is not None, report.classes, classes_are_known, parameters)
    for message in check_example(features, types, expected):
        if isinstance(message, Remark) and not expected.ours:
            report.remarks[str(message)] += 1
        else:
            report.add_fault(number, f"{message}{_named(features)}")
    if expected.ours:
        report.source_ids += features.get("image/source_id", ())
        texts = features.get("image/object/class/text", ())
        report.boxes_by_class.update(t.decode(errors="replace") for t in texts if isinstance(t, bytes))


def _schema_of(features: example.Features) -> Schema | None:
    """That of another tool's record, by its most telling key."""
    if any(key.startswith("image/object/") for key in features):
        return SCHEMAS["detection", "encoded"]
    if "image/encoded" not in features:
        return None
    kind = next((kind for key, kind in _TELLING_KEYS.items() if key in features), None)
    if features.get("image/format") in ([b"raw"], [b"RAW"]):
        return SCHEMAS[kind, "raw"] if kind == "fsns" else None
    return SCHEMAS[kind, "encoded"] if kind else IMAGE_ONLY


def _named(features: example.Features) -> str:
    names = features.get("image/filename")
    return f" ({names[0].decode(errors='replace')})" if names and isinstance(names[0], bytes) else ""
