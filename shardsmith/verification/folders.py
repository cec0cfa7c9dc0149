"""Checks a dataset folder against its manifest: the shards, the side files and the counts."""

import json
import operator
import posixpath
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shardsmith import layout, storage
from shardsmith.dataset.catalog import Row, read_part
from shardsmith.dataset.manifest import TILED, Manifest, SplitEntry
from shardsmith.dataset.sample_index import read_sample_index
from shardsmith.dataset.shards import Shard
from shardsmith.errors import DataError, UsageError
from shardsmith.labels.charset import read_charset
from shardsmith.labels.kinds import KINDS
from shardsmith.labels.label_map import LabelClass, read_label_map, same_classes
from shardsmith.text import counted
from shardsmith.verification.files import check_file
from shardsmith.verification.results import Fault, FileReport, Verification, add_faults, add_report


@dataclass(frozen=True)
class DatasetFiles:
    """The shards of a dataset folder, as a `FileSet`."""

    folder: str
    manifest: Manifest
    classes: tuple[LabelClass, ...] | None
    missing: frozenset[str]
    # Those that are there, each after the name of its split.
    shards: tuple[tuple[str, Shard], ...]
    # Of all but the shards and the catalogue.
    side_faults: tuple[Fault, ...]

    @property
    def paths(self) -> list[str]:
        return [f"{self.folder}/{shard.entry.path}" for _, shard in self.shards]

    @property
    def stated_records(self) -> int:
        return sum(shard.entry.examples for _, shard in self.shards)

    def check(self, number: int) -> FileReport:
        split, shard = self.shards[number]
        report = check_file(f"{self.folder}/{shard.entry.path}", self.manifest, self.classes)
        for message in _check_shard(shard, report):
            report.add_fault(None, message)
        if self.manifest.has_catalog and layout.catalog_part(shard.entry.path) not in self.missing:
            report.catalog_faults += _check_part(shard, report)
        return replace(report.without_evidence(), split=split, classes={})

    def conclude(self, reports: Iterator[FileReport], result: Verification) -> None:
        result.faults += self.side_faults
        result.fault_count += len(self.side_faults)
        for name, split in self.manifest.splits.items():
            boxes: Counter[str] = Counter()
            earlier_faults = result.fault_count
            for shard in (shard for shard in split.shards if shard.path not in self.missing):
                report = next(reports)
                add_faults(result, f"{self.folder}/{layout.catalog_part(shard.path)}", report.catalog_faults)
                boxes += report.boxes_by_class
                add_report(result, report)
            if not self.missing and result.fault_count == earlier_faults:
                add_faults(result, f"{self.folder}/{layout.MANIFEST}", _check_split(name, split, boxes))
        add_faults(result, f"{self.folder}/{layout.MANIFEST}", _check_accounts(self.manifest))


def dataset_files(folder: str, manifest: Manifest, classes: tuple[LabelClass, ...] | None) -> DatasetFiles:
    """Checks a dataset's side files, and finds the shards that are there to be read."""
    names = list(manifest.files())
    are_there = storage.each(folder, storage.exists, [f"{folder}/{name}" for name in names])
    missing = frozenset(name for name, is_there in zip(names, are_there, strict=True) if not is_there)
    shards = tuple(
        (name, Shard(folder, shard, manifest.container))
        for name, split in manifest.splits.items()
        for shard in split.shards
        if shard.path not in missing
    )
    side_faults = tuple(_check_side_files(folder, manifest, missing))
    return DatasetFiles(folder, manifest, classes or manifest.classes, missing, shards, side_faults)


def _check_side_files(folder: str, manifest: Manifest, missing: frozenset[str]) -> list[Fault]:
    result = Verification()
    for name in sorted(missing):
        add_faults(result, f"{folder}/{name}", ["the manifest lists this file, but it is missing"])
    for name in _strays(folder, manifest):
        add_faults(result, f"{folder}/{name}", ["not in the manifest, but a glob for its split would read it"])
    for name in sorted({layout.LABEL_MAP, layout.CHARSET}.intersection(manifest.side_files) - missing):
        add_faults(result, f"{folder}/{name}", _check_class_file(f"{folder}/{name}", manifest))
    container = manifest.container
    for name in container.side_file_names:
        is_there = name in manifest.side_files and name not in missing
        if is_there and not container.is_side_file_right(
            manifest.outline, name, storage.read_bytes(f"{folder}/{name}")
        ):
            add_faults(result, f"{folder}/{name}", ["it does not describe the manifest's shards"])
    if layout.SAMPLE_INDEX not in missing:
        add_faults(result, f"{folder}/{layout.SAMPLE_INDEX}", _check_sample_index(folder, manifest))
    if layout.FINDINGS not in missing:
        add_faults(result, f"{folder}/{layout.FINDINGS}", _check_findings(folder, manifest))
    return result.faults


def _strays(folder: str, manifest: Manifest) -> list[str]:
    """The shards that the manifest does not list, and that a glob for one of its splits would read."""
    listed = {shard.path for shard in manifest.shards()}
    prefixes = tuple(f"{split}-" for split in manifest.splits)
    paths = [
        posixpath.join(inner, name)
        for inner in sorted({"", *map(posixpath.dirname, listed)})
        for name in storage.names_in(f"{folder}/{inner}" if inner else folder)
        if name.startswith(prefixes)
    ]
    return [path for path in paths if path not in listed and manifest.container.is_shard_name(path)]


def _check_class_file(path: str, manifest: Manifest) -> Iterator[str]:
    try:
        if path.endswith(layout.CHARSET):
            classes = read_charset(path)
        else:
            classes = read_label_map(path, first_id=KINDS[manifest.kind].first_id) if manifest.classes else ()
    except UsageError as error:
        yield str(error).removeprefix(f"{path}: ").rstrip(".")
    else:
        if not same_classes(classes, manifest.classes):
            yield "its classes are not the manifest's"


def _check_sample_index(folder: str, manifest: Manifest) -> Iterator[str]:
    try:
        read_sample_index(folder, manifest)
    except DataError:
        yield "it does not point into the manifest's splits"


def _check_findings(folder: str, manifest: Manifest) -> Iterator[str]:
    try:
        with storage.open_bytes(f"{folder}/{layout.FINDINGS}") as lines:
            if Counter(json.loads(line)["code"] for line in lines) != Counter(manifest.findings):
                yield "its findings are not those that the manifest counts"
    except (ValueError, KeyError, TypeError, RecursionError):
        yield "a line is no finding"


def _check_shard(shard: Shard, report: FileReport) -> Iterator[str]:
    folder, entry, container = shard
    if (size := storage.file_version(report.path).size) != entry.bytes:
        yield f"has {counted(size, 'byte')}, but the manifest says {entry.bytes:,}"
    if not report.is_whole:
        return
    if report.records != entry.examples:
        yield f"has {counted(report.records, 'record')}, but the manifest says {entry.examples:,}"
    if report.digest != entry.digest:
        yield "its digest is not the manifest's, so its records were changed or reordered"
    index = container.index_name(entry.path)
    if index and storage.exists(f"{folder}/{index}") and storage.read_bytes(f"{folder}/{index}") != report.index:
        yield f"{index} does not match its records"


def _check_part(shard: Shard, report: FileReport) -> Iterator[str]:
    """Holds a shard's part of the catalogue against its records, unless those are at fault themselves."""
    if report.fault_count:
        return
    try:
        rows = read_part(shard)
    except DataError:
        yield "it is damaged, or is not the catalogue of its shard"
        return
    for number, row in enumerate(rows):
        # No record tells the hash of the source's file.
        found = report.rows[number]._replace(source_sha256=row.source_sha256)
        if wrong := [name for name, own, real in zip(Row._fields, row, found, strict=True) if own != real]:
            yield f"its {wrong[0]} for record {number} ({found.filename}) is not that record's"


def _check_split(name: str, split: SplitEntry, boxes: Counter[str]) -> Iterator[str]:
    if (examples := sum(shard.examples for shard in split.shards)) != split.examples:
        yield f"{name} is said to have {counted(split.examples, 'example')}, but its shards have {examples:,}"
    if boxes != Counter(split.statistics.get("boxes_by_class", {})):
        yield f"the boxes a class of {name} are not those in its records"


def _check_accounts(manifest: Manifest) -> Iterator[str]:
    splits = manifest.splits.values()
    if manifest.source_files and not manifest.source_files.balances:
        yield "files found are not the sum of those used, ignored and unread"
    for unit, account, in_splits in (
        ("images", manifest.images, [split.examples for split in splits]),
        (
            "boxes",
            manifest.boxes,
            [sum(split.statistics.get("boxes_by_class", {}).values()) for split in splits],
        ),
    ):
        if not account.balances:
            yield f"{unit} found are not the sum of those written, rejected and skipped"
        if any(TILED in split.statistics for split in splits):
            in_tiles, in_splits = in_splits, [split.statistics.get(TILED, {}).get(unit, 0) for split in splits]
            if any(map(operator.lt, in_tiles, in_splits)):
                yield f"the tiles of a split are too few to hold the {unit} that are said to be tiled"
        # An image may be in several splits, and is counted once.
        if not max(in_splits, default=0) <= account.written <= sum(in_splits):
            yield f"{account.written:,} {unit} are said to be written, but the splits hold {sum(in_splits):,}"
