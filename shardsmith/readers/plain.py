"""Reads a split as NumPy arrays, with no framework."""

import bisect
import contextlib
import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from shardsmith import storage
from shardsmith.containers.container import Record
from shardsmith.containers.errors import room_for_record
from shardsmith.dataset.manifest import Manifest, read_manifest
from shardsmith.dataset.shards import IndexedShard, Shard, require_present
from shardsmith.errors import DataError, UsageError, explain_os_error
from shardsmith.images.decoding import decode_pixels
from shardsmith.labels.features import Features
from shardsmith.labels.kinds import KINDS

WeightScheme = Literal["median_frequency", "inverse_frequency"]

# A split of up to this size is read through when it is opened, which proves its counts and digests at once.
_PROVEN_BYTES = 8_000_000


class Reader:
    """One split of a dataset folder: iterate over it, or take example N. See docs/readers.md for the keys."""

    def __init__(self, folder: storage.StrPath, split: str = "train") -> None:
        with _explained():
            self.manifest: Manifest = read_manifest(folder)
            if split not in self.manifest.splits:
                raise UsageError(f"{folder}: has no split {split!r}. Choose from {', '.join(self.manifest.splits)}.")
            self._folder = storage.absolute(folder)
            entries = self.manifest.splits[split].shards
            self._shards = [Shard(self._folder, entry, self.manifest.container) for entry in entries]
            require_present(self._shards)
            if sum(entry.bytes for entry in entries) <= _PROVEN_BYTES:
                storage.each(self._folder, lambda shard: sum(1 for _ in _records(shard)), self._shards)
        self._starts = list(itertools.accumulate((entry.examples for entry in entries), initial=0))
        self._indexed: dict[Shard, IndexedShard] = {}

    @property
    def paths(self) -> list[str]:
        return [shard.path for shard in self._shards]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        with _explained():
            for shard in self._shards:
                for number, record in enumerate(_records(shard)):
                    yield self._example(shard, number, record)

    def __getitem__(self, index: int) -> dict[str, Any]:
        self._require_random_access()
        index = range(len(self))[operator.index(index)]
        position = bisect.bisect_right(self._starts, index) - 1
        shard, number = self._shards[position], index - self._starts[position]
        with _explained():
            return self._example(shard, number, self._with_index(shard).fetch(number))

    def require_index(self) -> None:
        """Raises unless every example can be taken by its number."""
        self._require_random_access()
        with _explained():
            storage.each(self._folder, self._with_index, self._shards)

    def class_weights(self, scheme: WeightScheme = "median_frequency") -> NDArray[np.float32]:
        """A weight for each class id, from the pixels of the training split. Only datasets of masks have them."""
        weights = self.manifest.parameters.get("class_weights", {})
        if scheme not in weights:
            kinds = " or ".join(name for name, kind in KINDS.items() if kind.has_class_weights)
            raise UsageError(f"{self._folder}: has no {scheme} weights. They need {kinds} with a train split.")
        return np.array(weights[scheme], np.float32)

    def spell(self, ids: Iterable[int]) -> str:
        """The text that some character ids spell, without nulls and blanks."""
        characters = {entry.id: entry.name for entry in reversed(self.manifest.classes)}
        return "".join(characters.get(int(number), "") for number in ids)

    def _require_random_access(self) -> None:
        if reason := self.manifest.container.why_only_in_order:
            raise UsageError(f"{self._folder}: {reason}")

    def _with_index(self, shard: Shard) -> IndexedShard:
        if shard not in self._indexed:
            self._indexed[shard] = IndexedShard(shard)
        return self._indexed[shard]

    def _example(self, shard: Shard, number: int, record: Record) -> dict[str, Any]:
        try:
            with room_for_record(shard.path, number):
                return _decode(record.parse()[0], self.manifest)
        except (ValueError, LookupError, OSError, SyntaxError) as error:
            raise DataError(
                f"{shard.path}, record {number}: cannot be decoded ({error}). Run `shardsmith verify`. If that "
                "passes, the source's image is damaged: convert again with --check decode, which rejects it."
            ) from error


def _records(shard: Shard) -> Iterator[Record]:
    with shard.open() as file:
        yield from shard.records(file)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise explain_os_error(error) from error


def _decode(features: Features, manifest: Manifest) -> dict[str, Any]:
    schema = manifest.schema
    data, height, width = (features[key][0] for key in schema.image_keys)
    if schema.layout == "raw":
        pixels = np.frombuffer(data, np.uint8).copy()
    else:
        pixels = decode_pixels(data, "L" if manifest.channels == 1 else "RGB")
    decoded = {"filename": features["image/filename"][0].decode(), "image": pixels.reshape(height, width, -1)}
    return decoded | KINDS[manifest.kind].to_numpy(features, schema, manifest.parameters)
