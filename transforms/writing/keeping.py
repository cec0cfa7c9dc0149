"""Finds the shard of an earlier run that a writer would only write again."""

import contextlib
import dataclasses
import io
from collections.abc import Generator
from typing import Any, BinaryIO, cast

from shardsmith import storage
from shardsmith.containers.container import Record, ShardEntry
from shardsmith.dataset import shards
from shardsmith.errors import DataError
from shardsmith.labels.features import Features
from transforms.kinds.kind import Kind
from transforms.model.plan import Plan, Shard
from transforms.writing import saved_shards
from transforms.writing.destination import Destination
from transforms.writing.records import encode_shard
from transforms.writing.saved_shards import SavedShard


def find(
    fingerprint: str, shard: Shard, plan: Plan, kind: Kind, destination: Destination
) -> tuple[str, SavedShard] | None:
    """The fingerprint and the receipt of a shard that can be kept as it is, or None."""
    if destination.shards.force:
        return None
    name = destination.container.shard_name(shard.split, shard.number, plan.named_count(shard.split))
    if saved := _untouched(fingerprint, name, destination):
        return fingerprint, saved
    if not (entry := _earlier_entry(shard, plan, destination)):
        return None
    for other in destination.work.read_earlier().fingerprints:
        # Its ids are the ones to keep if it is the very shard that they were taken from.
        is_alike = saved_shards.differ_only_in_ids(fingerprint, other)
        if is_alike and (saved := _untouched(other, name, destination)) and _is_published(saved, entry, destination):
            return other, saved
    if saved := _found_equal(shard, entry, plan, kind, destination):
        saved_shards.save_published(destination, fingerprint, saved, f"{destination.output}/{entry.path}")
        return fingerprint, saved
    return None


def _untouched(fingerprint: str, name: str, destination: Destination) -> SavedShard | None:
    saved = saved_shards.load(destination, fingerprint)
    return saved if saved and saved_shards.find_untouched(destination, fingerprint, saved, name) else None


def _earlier_entry(shard: Shard, plan: Plan, destination: Destination) -> ShardEntry | None:
    """What an incremental run's earlier dataset has in this shard's place, if that may stay."""
    if not plan.extension(shard.split):
        return None
    manifest = destination.work.read_earlier().manifest
    if destination.container.outdates_shards(manifest.schema, manifest.classes, plan.classes):
        return None
    entries = manifest.splits[shard.split].shards
    return entries[shard.number] if shard.number < len(entries) else None


def _is_published(saved: SavedShard, entry: ShardEntry, destination: Destination) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return saved.digest == entry.digest and storage.identity(f"{destination.output}/{entry.path}") == saved.identity
    return False


class _Differs(Exception):
    """A record is not the one that the earlier shard has in its place."""


class _Discard(io.RawIOBase):
    """A file that keeps nothing."""

    def __init__(self) -> None:
        self._size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._size += (size := memoryview(data).nbytes)
        return size

    def tell(self) -> int:
        return self._size


def _found_equal(
    shard: Shard, entry: ShardEntry, plan: Plan, kind: Kind, destination: Destination
) -> SavedShard | None:
    """Encodes the examples beside the earlier shard's records. Gives its receipt if they are the same, and sound.

    This is for a shard whose files were only touched, or that another release wrote, or whose receipt is gone.
    """
    if len(shard.examples) < entry.examples and not kind.images.tiles:
        return None
    assert destination.output is not None
    earlier = shards.Shard(destination.output, entry, destination.container)
    plain = dataclasses.replace(destination.container, compression="none")
    with contextlib.suppress(_Differs, FileNotFoundError):
        identity = storage.identity(earlier.path)
        with (
            contextlib.closing(_checksums(earlier)) as checksums,
            plain.writing(cast(BinaryIO, _Discard()), kind.schema, plan.classes) as write,
        ):

            def compare(features: Features) -> Record:
                if (record := write(features)).checksum != next(checksums, None):
                    raise _Differs
                return record

            saved = encode_shard(shard, plan, kind, destination, compare, lambda _: None)
            if next(checksums, None) is None and identity[0] == entry.bytes:
                return dataclasses.replace(saved, identity=identity, writer="")
    return None


def _checksums(shard: shards.Shard) -> Generator[bytes, None, None]:
    try:
        with shard.open() as file:
            yield from (record.checksum for record in shard.records(file))
            if not shard.container.has_sound_framing(file):
                raise _Differs
    except DataError:  # A damaged shard is written again.
        raise _Differs from None
