"""Finds the files of records that no manifest describes, and tells their splits apart by their paths."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shardsmith import layout, storage
from shardsmith.containers import CONTAINERS, DEFAULT_CONTAINER, container_of_file
from shardsmith.errors import DataError, UsageError

# Beyond this, the names are not those of splits.
_MOST_SPLITS = 8
_SHARD_ENDING = re.compile(r"[-_.]?\d+-of-\d+.*|\.(tfrec|record).*|\.(parquet|tar)$")
_SURELY_RECORDS = re.compile(r"(\.(tfrec|(tf)?records?)([-_.]?\d+)?|\d-of-\d+)(\.(gz|gzip|zlib|zz?))?$")
_NUMBER = re.compile(r"[-_.]?\d[-_\d]*$")


class Found(NamedTuple):
    """What some paths name or hold."""

    # Folders with a manifest, or with a run's work and no manifest yet.
    datasets: list[str]
    loose: list[str]


def find_records(paths: Sequence[storage.StrPath]) -> Found:
    """The datasets and the loose files at these paths and below them, each once. A zip counts as a folder."""
    found = Found([], [])
    for path in map(storage.absolute, paths):
        if not storage.exists(path):
            raise UsageError(f"{path}: no such file or folder. Check the path.")
        if storage.is_folder(path) and {layout.MANIFEST, layout.WORK_FOLDER} & set(storage.names_in(path)):
            found.datasets.append(path)
        elif storage.is_folder(path) or (path.lower().endswith(".zip") and storage.archive_at(path)):
            datasets, loose = _search(path)
            found.datasets.extend(datasets)
            found.loose.extend(loose)
        else:
            found.loose.append(path)
    return Found(list(dict.fromkeys(found.datasets)), list(dict.fromkeys(found.loose)))


def _search(top: str) -> Found:
    def refuse_if_shard(path: str, fault: str) -> None:
        if _is_shard(*posixpath.split(path)):
            raise DataError(f"{top}/{path}: {fault}. Fetch the file, or delete the entry.")

    # The folders that have each of a dataset's own files. Another tool's manifest.json stands alone.
    holders: dict[str, set[str]] = {layout.MANIFEST: set(), layout.FINDINGS: set()}
    by_container: defaultdict[str, list[str]] = defaultdict(list)
    for folder, names, _ in storage.walk(top, _is_passed_over, refuse_if_shard):
        location = f"{top}/{folder}".rstrip("/")
        for name in names:
            if name in holders:
                holders[name].add(location)
            elif _is_shard(folder, name):
                by_container[container_of_file(name).name].append(f"{location}/{name}")
    datasets = set.intersection(*holders.values())
    described = tuple(f"{dataset}/" for dataset in datasets)
    candidates = ([path for path in by_container[name] if not path.startswith(described)] for name in CONTAINERS)
    # Beside TFRecords, a tar or a Parquet file is something else.
    loose = next(filter(None, candidates), [])
    if not datasets and not loose:
        raise UsageError(f"{top}: holds no {layout.MANIFEST} and no TFRecord files. Name the output folder.")
    return Found(sorted(datasets), sorted(loose))


def _is_passed_over(path: str) -> bool:
    return posixpath.basename(path).startswith((".", "__MACOSX", "lost+found"))


def _is_shard(folder: str, name: str) -> bool:
    container = container_of_file(name)
    if not container.is_shard_name(name) or layout.only_resembles_records(name):
        return False
    # Other folders may hold anything, such as `herd-of-cows.jpg`.
    is_usual_place = folder in ("", layout.DATA_FOLDER)
    return is_usual_place or container.name != DEFAULT_CONTAINER or _SURELY_RECORDS.search(name) is not None


def set_name(file_name: str) -> str:
    """A file's name without its shard's number and its extension."""
    return _SHARD_ENDING.sub("", file_name) or file_name


def by_split(files: Sequence[str]) -> dict[str, list[str]]:
    """Groups files by what differs in their paths: `train.record` and `train/cars.tfrecord` are both of `train`."""
    namings: tuple[Callable[[str], str], ...] = set_name, _unnumbered, lambda name: ""
    # Where folders tell the splits apart, the numbers in the names are those of shards.
    for naming in namings[len(set(map(posixpath.dirname, files))) > 1 :]:
        paths = [(*folders, naming(name)) for *folders, name in (file.split("/") for file in files)]
        names = _telling_names(list(dict.fromkeys(paths)))
        if len(names) <= _MOST_SPLITS and all(names.values()):
            splits = defaultdict(list)
            for file, path in zip(files, paths, strict=True):
                splits[names[path]].append(file)
            return dict(splits)
    return {"records": list(files)}


def _unnumbered(file_name: str) -> str:
    return _NUMBER.sub("", set_name(file_name))


def _telling_names(paths: list[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """A name for each of these distinct paths, without the start and the end that all share."""
    if len(paths) < 2:
        return {path: path[-1] for path in paths}
    start = len(posixpath.commonprefix(paths))
    # The deepest common folder names the files that lie in it, where their own names do not.
    rests = [path[start:] or path[-1:] for path in paths]
    end = len(posixpath.commonprefix([rest[::-1] for rest in rests]))
    parts = [rest[: len(rest) - end] or ("",) for rest in rests]
    names = ["/".join(filter(None, own)) or path[start - 1] for own, path in zip(parts, paths, strict=True)]
    # As `train/train-00000-of-00004`.
    short = ["/".join(dict.fromkeys(name.split("/"))) for name in names]
    return dict(zip(paths, short if len(set(short)) == len(short) else names, strict=True))
