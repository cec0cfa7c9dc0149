"""One split of one dataset or of several, as all readers see it: a list of shards, and how to decode their records."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from shardsmith import storage
from shardsmith.containers.container import Record
from shardsmith.containers.errors import room_for_record
from shardsmith.dataset.manifest import Manifest, read_manifest
from shardsmith.dataset.shards import Shard
from shardsmith.errors import DataError, UsageError, explain_os_error
from shardsmith.images.decoding import decode_pixels
from shardsmith.labels.features import Features
from shardsmith.labels.kinds import KINDS
from shardsmith.readers.agreement import require_agreement

Folders = storage.StrPath | Iterable[storage.StrPath]

# Each dataset numbers its own images, so each further one gets a range of its own.
_IDS_OF_A_DATASET = 10**10


class Part(NamedTuple):
    """What one dataset adds to the split."""

    folder: str
    manifest: Manifest
    shards: list[Shard]
    image_id_offset: int

    def for_evaluation(self, features: Features) -> dict[str, Any]:
        """The kind's further keys, with an `image_id` that no other dataset's has."""
        further = KINDS[self.manifest.kind].for_evaluation(features)
        if "image_id" in further:
            further["image_id"] += self.image_id_offset
        return further


class Found(NamedTuple):
    """A record that is not yet decoded, with its shard's position in the split and its own in the shard."""

    shard: int
    number: int
    record: Record


class Split:
    """The shards that have one split's name in datasets that agree, in the order of the folders."""

    def __init__(self, folders: Folders, name: str) -> None:
        self.name = name
        datasets = read_manifests(folders)
        for folder, manifest in datasets:
            if name not in manifest.splits:
                choices = ", ".join(manifest.splits) + ", or leave this folder out" * (len(datasets) > 1)
                raise UsageError(f"{folder}: has no split {name!r}. Choose from {choices}.")
        self.parts = [_part(*dataset, name, number) for number, dataset in enumerate(datasets)]
        self.shards = [shard for part in self.parts for shard in part.shards]
        self.counts = [shard.entry.examples for shard in self.shards]
        self._owners = [part for part in self.parts for _ in part.shards]

    @functools.cached_property
    def digest(self) -> str:
        """Tells these records, in this order, from any others, wherever the folders lie."""
        return hashlib.sha256(" ".join(shard.entry.digest for shard in self.shards).encode()).hexdigest()[:16]

    def example(self, shard: int, number: int, record: Record, for_evaluation: bool = False) -> dict[str, Any]:
        """Decodes a record, which is `number` of the shard at that position."""
        part, path = self._owners[shard], self.shards[shard].path
        try:
            with room_for_record(path, number):
                features = record.parse()[0]
                return _decode(features, part.manifest) | (part.for_evaluation(features) if for_evaluation else {})
        except (ValueError, LookupError, OSError, SyntaxError) as error:
            raise DataError(
                f"{path}, record {number}: cannot be decoded ({error}). Run `shardsmith verify`. If that "
                "passes, the source's image is damaged: convert again with --check decode, which rejects it."
            ) from error


def read_manifests(folders: Folders) -> list[tuple[str, Manifest]]:
    """Each folder with its manifest. Raises `UsageError` unless they agree."""
    if isinstance(folders, set | frozenset):
        raise UsageError("The folders are a set, whose order differs from one process to the next. Give a list.")
    names = [os.fspath(folder) for folder in ([folders] if isinstance(folders, str | os.PathLike) else folders)]
    if not names:
        raise UsageError("The list of folders is empty. Name at least one dataset.")
    manifests = list(map(read_manifest, names))
    require_agreement(names, manifests)
    return list(zip(names, manifests, strict=True))


def records_of(shard: Shard) -> Generator[Record, None, None]:
    with explained(), shard.open() as file:
        yield from shard.records(file)


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Gives the system's errors a cause and a cure."""
    try:
        yield
    except OSError as error:
        raise explain_os_error(error) from error


def _part(folder: str, manifest: Manifest, split: str, number: int) -> Part:
    folder = storage.absolute(folder)
    shards = [Shard(folder, entry, manifest.container) for entry in manifest.splits[split].shards]
    return Part(folder, manifest, shards, number * _IDS_OF_A_DATASET)


def _decode(features: Features, manifest: Manifest) -> dict[str, Any]:
    schema = manifest.schema
    data, height, width = (features[key][0] for key in schema.image_keys)
    if schema.layout == "raw":
        pixels = np.frombuffer(data, np.uint8).copy()
    else:
        pixels = decode_pixels(data, "L" if manifest.channels == 1 else "RGB")
    decoded = {"filename": features["image/filename"][0].decode(), "image": pixels.reshape(height, width, -1)}
    return decoded | KINDS[manifest.kind].to_numpy(features, schema, manifest.parameters)
