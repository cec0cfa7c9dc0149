"""What a viewer was pointed at: one dataset folder, or loose TFRecord files of any tool."""

import contextlib
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from shardsmith import storage
from shardsmith.dataset.loose_files import by_split, find_records
from shardsmith.dataset.manifest import Manifest, read_manifest
from shardsmith.dataset.sample_index import SampleIndex, read_sample_index
from shardsmith.dataset.shards import Shard, require_present
from shardsmith.errors import DataError, ShardsmithError, UsageError, explain_os_error
from shardsmith.labels.charset import read_charset
from shardsmith.labels.label_map import LabelClass, read_label_map


class File(NamedTuple):
    """A shard, or a loose file of records."""

    path: str
    bytes: int
    # None where no manifest describes it.
    shard: Shard | None = None

    @property
    def examples(self) -> int | None:
        return self.shard.entry.examples if self.shard else None


@dataclass(frozen=True)
class Dataset:
    """The files to show, by split, and what is known of them before any is read."""

    title: str
    splits: dict[str, list[File]]
    # Empty where only the records can name them.
    classes: tuple[LabelClass, ...]
    # Both are None for loose files.
    folder: str | None = None
    manifest: Manifest | None = None

    @cached_property
    def by_id(self) -> dict[int, LabelClass]:
        return {entry.id: entry for entry in reversed(self.classes)}

    @cached_property
    def sample_index(self) -> dict[str, SampleIndex]:
        return read_sample_index(self.folder, self.manifest) if self.folder and self.manifest else {}

    def chosen_splits(self, split: str | None) -> list[str]:
        if split is not None and split not in self.splits:
            raise UsageError(f"{self.title}: has no split {split!r}. Choose from {', '.join(self.splits)}.")
        return list(self.splits) if split is None else [split]


@contextlib.contextmanager
def open_dataset(
    paths: Sequence[storage.StrPath],
    label_map: storage.StrPath | None = None,
    charset: storage.StrPath | None = None,
    split: str | None = None,
) -> Iterator[Dataset]:
    """Opens a dataset folder or loose files, and explains the system's faults in its block.

    A folder's shards, or those of `split`, are first held against its manifest.
    """
    if not paths:
        raise UsageError("Name a dataset folder or TFRecord files.")
    if label_map and charset:
        raise UsageError("Records have classes or characters, not both. Pass one of --label-map and --charset.")
    try:
        classes = read_label_map(label_map, first_id=None) if label_map else read_charset(charset) if charset else ()
        folders, loose = find_records(paths)
        datasets = list(map(_dataset_in, folders))
        if len(datasets) > 1 or loose:
            dataset = _joined(_title(paths), datasets, loose, classes)
        elif classes:
            raise UsageError(f"{paths[0]}: its manifest names its classes. Leave out --label-map and --charset.")
        else:
            dataset = datasets[0]
        require_present(
            [file.shard for name in dataset.chosen_splits(split) for file in dataset.splits[name] if file.shard]
        )
        yield dataset
    except MemoryError:
        raise UsageError(f"{paths[0]}: what is to be shown does not fit in memory. Give this process more.") from None
    except FileNotFoundError as error:
        raise UsageError(f"{error.filename}: no such file or folder. `shardsmith verify` lists what is lost.") from None
    except OSError as error:
        raise explain_os_error(error) from error


def _title(paths: Sequence[storage.StrPath]) -> str:
    first, *others = dict.fromkeys(map(storage.absolute, paths))
    return posixpath.basename(first.rstrip("/")) + (f" and {len(others):,} more" if others else "")


def _dataset_in(folder: str) -> Dataset:
    manifest = read_manifest(folder)
    shards = {
        name: [
            File(f"{folder}/{shard.path}", shard.bytes, Shard(folder, shard, manifest.container))
            for shard in split.shards
        ]
        for name, split in manifest.splits.items()
    }
    return Dataset(_title([folder]), shards, manifest.classes, folder, manifest)


def _classes_beside(files: list[File]) -> tuple[LabelClass, ...]:
    """The classes of the datasets whose shards these files are, if they all are and those agree."""
    names: defaultdict[str, set[str]] = defaultdict(set)
    for file in files:
        folder, name = posixpath.split(file.path)
        names[folder].add(name)
    classes = set()
    for folder in names:
        try:
            manifest = read_manifest(folder)
        except ShardsmithError:
            return ()
        classes.add(manifest.classes if names[folder] <= {shard.path for shard in manifest.shards()} else ())
    return classes.pop() if len(classes) == 1 else ()


def _joined(title: str, datasets: list[Dataset], loose: list[str], classes: tuple[LabelClass, ...]) -> Dataset:
    kinds = {dataset.manifest.kind: dataset.folder for dataset in datasets if dataset.manifest}
    if len(kinds) > 1:
        both = " and ".join(f"{folder} is {kind}" for kind, folder in kinds.items())
        raise UsageError(f"{both}, so they cannot be shown together. Name one at a time.")
    splits: defaultdict[str, list[File]] = defaultdict(list)
    for dataset in datasets:
        for name, files in dataset.splits.items():
            splits[f"{dataset.title}/{name}"] += files
    for name, paths in by_split(loose).items():
        splits[name] += (File(path, storage.file_version(path).size) for path in paths)
    files = [file for listed in splits.values() for file in listed]
    if not any(file.bytes for file in files):
        raise DataError(f"{files[0].path}: is empty. Write or copy the file again.")
    return Dataset(title, dict(splits), classes or _classes_beside(files))
