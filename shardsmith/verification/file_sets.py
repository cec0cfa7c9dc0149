"""The files that `verify` is to read, in sets that are judged together. Any process may read any one file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from shardsmith import storage
from shardsmith.dataset.loose_files import by_split, find_records
from shardsmith.dataset.manifest import read_manifest
from shardsmith.errors import DataError, UsageError
from shardsmith.labels.label_map import LabelClass, read_label_map
from shardsmith.verification.files import check_file
from shardsmith.verification.folders import dataset_files
from shardsmith.verification.results import FileReport, Verification, add_faults, add_report


class FileSet(Protocol):
    """A dataset's shards, or all the files that no manifest describes."""

    @property
    def paths(self) -> list[str]: ...

    @property
    def stated_records(self) -> int:
        """How many records a manifest says that the files hold. 0 with no manifest."""

    def check(self, number: int) -> FileReport:
        """Reads one of `paths`, and makes the checks that need no other."""

    def conclude(self, reports: Iterator[FileReport], result: Verification) -> None:
        """Takes the report of each of `paths` in turn, makes the checks that need them all, and adds to `result`."""


def file_sets(paths: Sequence[storage.StrPath], label_map: storage.StrPath | None) -> list[FileSet]:
    """What `verify` is to read for these arguments, in the order of its faults."""
    if not paths:
        raise UsageError("Name a dataset folder or TFRecord files to verify.")
    classes = read_label_map(label_map, first_id=None) if label_map else None
    datasets, loose = find_records(paths)
    return [*(_dataset_in(folder, classes) for folder in datasets), _LooseFiles(loose, classes)]


def _dataset_in(folder: str, classes: tuple[LabelClass, ...] | None) -> FileSet:
    try:
        manifest = read_manifest(folder)
    except DataError as error:
        return _UnreadableDataset(str(error), [])
    return dataset_files(folder, manifest, classes)


@dataclass(frozen=True)
class _UnreadableDataset:
    """A dataset whose manifest is at fault, so that none of its shards is known."""

    error: str
    paths: list[str]
    stated_records = 0

    def check(self, number: int) -> FileReport:
        raise IndexError(number)

    def conclude(self, reports: Iterator[FileReport], result: Verification) -> None:
        path, _, message = self.error.partition(": ")
        add_faults(result, path, [message.rstrip(".")])


@dataclass(frozen=True)
class _LooseFiles:
    """Files of any tool, whose classes are held against the label map, or else against each other."""

    paths: list[str]
    classes: tuple[LabelClass, ...] | None
    stated_records = 0

    def check(self, number: int) -> FileReport:
        report = check_file(self.paths[number], None, self.classes).without_evidence()
        if self.classes is not None:
            report.classes = {}
        return report

    def conclude(self, reports: Iterator[FileReport], result: Verification) -> None:
        first_seen: dict[str, tuple[int, str]] = {}
        splits = {path: split for split, paths in by_split(self.paths).items() for path in paths}
        for report in reports:
            result.loose_splits[splits[report.path]] += report.records
            if report.records == 0 and report.is_whole and len(self.paths) == 1:
                report.add_fault(None, "the file has no record")
            # Files made by separate runs of a script often number their classes differently.
            for label, names in sorted(report.classes.items()):
                name = min(names)
                other_label, other_path = first_seen.setdefault(name, (label, report.path))
                if other_label != label:
                    report.add_fault(None, f"class {name!r} has id {label} here, and {other_label} in {other_path}")
            add_report(result, report)
