"""A copy of the earlier dataset's manifest and catalogue, from which a run that was killed in publishing goes on."""

import contextlib

from shardsmith import layout, storage
from shardsmith.containers.container import ShardEntry
from shardsmith.dataset.catalog import Row, format_part, read_part, rows_in_records
from shardsmith.dataset.manifest import Manifest, read_manifest
from shardsmith.dataset.sample_index import read_sample_index
from shardsmith.dataset.shards import Shard
from shardsmith.errors import DataError, UsageError
from transforms.model.growth import Earlier
from transforms.workdir.work_folder import WorkFolder


def take(output: str, manifest: Manifest, work: WorkFolder) -> Earlier:
    """Starts the snapshot of the dataset in `output`. The workers add the catalogue, in `rows`."""
    with contextlib.suppress(FileNotFoundError):
        index = storage.read_bytes(f"{output}/{layout.SAMPLE_INDEX}")
        storage.write_bytes(f"{work.snapshot}/{layout.SAMPLE_INDEX}", index)
    storage.write_bytes(f"{work.snapshot}/{layout.MANIFEST}", manifest.to_bytes(), durable=True)
    storage.sync_folder(work.snapshot)
    return _earlier(manifest, work)


def resume(work: WorkFolder) -> Earlier | None:
    """The dataset that a killed run was bringing up to date, or None if that run was a plain one."""
    is_there = storage.exists(f"{work.snapshot}/{layout.MANIFEST}")
    return _earlier(read_manifest(work.snapshot), work) if is_there else None


def discard(work: WorkFolder) -> None:
    if storage.names_in(work.snapshot) and not work.is_taken_over():
        storage.remove(f"{work.snapshot}/{layout.MANIFEST}")
        storage.remove_tree(work.snapshot)


def rows(entry: ShardEntry, manifest: Manifest, output: str, work: WorkFolder) -> list[Row]:
    """The catalogue of one earlier shard, which is then safe in the snapshot. Raises `UsageError` if it is lost."""
    with contextlib.suppress(DataError):
        return read_part(Shard(work.snapshot, entry, manifest.container))
    shard, name = Shard(output, entry, manifest.container), layout.catalog_part(entry.path)
    try:
        found = read_part(shard)
        content = storage.read_bytes(f"{output}/{name}")
    except DataError:  # The first release wrote no catalogue.
        found = _rows_in_records(shard, manifest)
        content = format_part(found, entry.digest)
    storage.write_bytes(path := f"{work.snapshot}/{name}", content, durable=True)
    storage.sync_folder(path.rpartition("/")[0])
    return found


def _rows_in_records(shard: Shard, manifest: Manifest) -> list[Row]:
    try:
        return rows_in_records(shard, manifest)
    except DataError as error:
        raise UsageError(
            f"{shard.path}: cannot be read, so --incremental cannot keep the ids and splits of its images. "
            "Restore it, or leave out --incremental to number and divide all images anew."
        ) from error


def _earlier(manifest: Manifest, work: WorkFolder) -> Earlier:
    seeds = {}
    with contextlib.suppress(DataError):
        seeds = {split: index.seed for split, index in read_sample_index(work.snapshot, manifest).items()}
    return Earlier(manifest, tuple(storage.names_in(work.receipts)), seeds)
