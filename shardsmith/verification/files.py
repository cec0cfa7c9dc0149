"""Reads one shard through, checking its framing and each of its examples."""

from shardsmith import storage
from shardsmith.containers import container_of_file
from shardsmith.containers.container import Record
from shardsmith.containers.errors import DamagedRecord, room_for_record
from shardsmith.dataset.catalog import row_of_record
from shardsmith.dataset.manifest import Manifest
from shardsmith.labels.checks import Expectations
from shardsmith.labels.features import Features
from shardsmith.labels.kinds import KINDS, schema_of_record
from shardsmith.labels.label_map import LabelClass
from shardsmith.verification.examples import check_example
from shardsmith.verification.results import FileReport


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
            if not container.has_sound_framing(file):
                report.add_fault(
                    None, "its records are sound, but bytes around them were changed that other tools read"
                )
    except DamagedRecord as error:
        report.add_fault(error.number, error.cause)
        report.is_whole = False
    for excuse, number, message in report.doubts:
        if excuse not in report.learnt:
            report.add_fault(number, message)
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
    expected = Expectations(schema, manifest is not None, report.classes, classes_are_known, parameters, report.learnt)
    earlier_faults = report.fault_count
    for problem in dict.fromkeys(check_example(features, types, expected)):
        message = f"{problem.message}{_named(features)}{problem.cure and f'. {problem.cure}'}"
        if problem.is_minor and not expected.ours:
            report.remarks[problem.message] += 1
        elif problem.unless:
            report.doubts.append((problem.unless, number, message))
        else:
            report.add_fault(number, message)
    if manifest:
        report.source_ids += features.get("image/source_id", ())
        report.boxes_by_class.update(KINDS[manifest.kind].box_classes(features))
    if manifest and manifest.has_catalog and report.fault_count == earlier_faults:
        try:
            report.rows[number] = row_of_record(features, manifest)
        except ValueError as error:
            report.add_fault(number, str(error))


def _named(features: Features) -> str:
    names = features.get("image/filename")
    return f" ({names[0].decode(errors='replace')})" if names and isinstance(names[0], bytes) else ""
