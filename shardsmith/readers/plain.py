"""Reads a split as NumPy arrays, with no framework."""

import bisect
import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from shardsmith import storage
from shardsmith.dataset.manifest import Manifest
from shardsmith.dataset.shards import IndexedShard, Shard, require_present
from shardsmith.errors import UsageError
from shardsmith.labels.class_weights import class_weights
from shardsmith.labels.kinds import KINDS
from shardsmith.readers.split import Folders, Found, Part, Split, explained, records_of
from shardsmith.statistics import Statistics

WeightScheme = Literal["median_frequency", "inverse_frequency"]

# A split of up to this size is read through when it is opened, which proves its counts and digests at once.
_PROVEN_BYTES = 8_000_000


class Reader:
    """One split of a dataset folder, or of a list of them: iterate over it, or take example N.

    See docs/readers.md for the keys.
    """

    def __init__(self, folder: Folders, split: str = "train") -> None:
        with explained():
            self.split = Split(folder, split)
            for part in self.split.parts:
                require_present(part.shards)
                self._prove_if_small(part)
        # Of several datasets, the first's. The others have its kind, classes and shapes.
        self.manifest: Manifest = self.split.parts[0].manifest
        self._starts = list(itertools.accumulate(self.split.counts, initial=0))
        self._indexed: dict[Shard, IndexedShard] = {}

    def __repr__(self) -> str:
        # Grain restores a checkpoint only if this is the same, so it names the records and not where they lie.
        return f"<Reader of {self.split.name!r}: {len(self)} examples, digest {self.split.digest}>"

    @property
    def paths(self) -> list[str]:
        return [shard.path for shard in self.split.shards]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for position, shard in enumerate(self.split.shards):
            for number, record in enumerate(records_of(shard)):
                yield self.split.example(position, number, record)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.split.example(*self.fetch(index))

    def fetch(self, index: int) -> Found:
        """The record of example N."""
        self._require_random_access()
        index = range(len(self))[operator.index(index)]
        position = bisect.bisect_right(self._starts, index) - 1
        number = index - self._starts[position]
        with explained():
            return Found(position, number, self._with_index(self.split.shards[position]).fetch(number))

    def require_index(self) -> None:
        """Raises unless every example can be taken by its number."""
        self._require_random_access()
        with explained():
            for part in self.split.parts:
                storage.each(part.folder, self._with_index, part.shards)

    def class_weights(self, scheme: WeightScheme = "median_frequency") -> NDArray[np.float32]:
        """A weight for each class id, from the pixels of all training splits. Only datasets of masks have them."""
        train = Statistics()
        for part in self.split.parts:
            if scheme not in part.manifest.parameters.get("class_weights", {}):
                kinds = " or ".join(name for name, kind in KINDS.items() if kind.has_class_weights)
                raise UsageError(f"{part.folder}: has no {scheme} weights. They need {kinds} with a train split.")
            train.merge(Statistics(part.manifest.splits["train"].statistics))
        names = self.manifest.names_by_id
        in_order = [names.get(number, "") for number in range(self.manifest.parameters["num_classes"])]
        return np.array(class_weights(in_order, train)[scheme], np.float32)

    def spell(self, ids: Iterable[int]) -> str:
        """The text that some character ids spell, without nulls and blanks."""
        characters = {entry.id: entry.name for entry in reversed(self.manifest.classes)}
        return "".join(characters.get(int(number), "") for number in ids)

    def _prove_if_small(self, part: Part) -> None:
        if sum(shard.entry.bytes for shard in part.shards) <= _PROVEN_BYTES:
            storage.each(part.folder, lambda shard: sum(1 for _ in records_of(shard)), part.shards)

    def _require_random_access(self) -> None:
        for part in self.split.parts:
            if reason := part.manifest.container.why_only_in_order:
                raise UsageError(f"{part.folder}: {reason}")

    def _with_index(self, shard: Shard) -> IndexedShard:
        if shard not in self._indexed:
            self._indexed[shard] = IndexedShard(shard)
        return self._indexed[shard]


class LazyReader(Reader):
    """A reader that opens no shard before its records are wanted, as a stream that resumes must not."""

    def _prove_if_small(self, part: Part) -> None:
        """A stream proves each shard at its end."""
