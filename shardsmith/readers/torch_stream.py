"""A split as an iterable PyTorch dataset. `stream.py` has the logic, which this ties to ranks and workers."""

import contextlib
import functools
import random
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from shardsmith.errors import UsageError
from shardsmith.hashing import seeded_hash
from shardsmith.readers import division
from shardsmith.readers.division import Share
from shardsmith.readers.epoch import StreamSettings
from shardsmith.readers.plain import LazyReader
from shardsmith.readers.split import Folders, Found
from shardsmith.readers.stream import CELLS, Stream
from shardsmith.readers.torch_pairs import Pair, Pairs, Transform


class StreamingDataset(Pairs, torch.utils.data.IterableDataset[Pair]):
    """The items of `Dataset`, read shard by shard, divided among ranks and loader workers, and resumable.

    `batch_size` is the loader's. `num_replicas` and `rank` default to `torch.distributed`'s. See docs/readers.md.
    """

    def __init__(
        self,
        folder: Folders,
        split: str = "train",
        transform: Transform | None = None,
        *,
        shuffle: bool = False,
        seed: int = 0,
        shuffle_buffer: int = 1024,
        batch_size: int = 1,
        equal_steps: bool = True,
        num_replicas: int | None = None,
        rank: int | None = None,
    ) -> None:
        settings = StreamSettings(shuffle, seed, shuffle_buffer, batch_size, equal_steps)
        super().__init__(LazyReader(folder, split), transform)
        # In shared memory, so that `set_epoch` reaches workers that are running already.
        self._stream = Stream(self.reader.split, settings, _shared(torch.zeros(CELLS, dtype=torch.int64)))
        self._stated = rank, num_replicas
        # The rank and the size of the process group, once there is one. A spawned worker cannot ask for them.
        self._group: tuple[int, int] | None = None
        if None not in self._stated:
            self._share()

    @property
    def epoch(self) -> int:
        """The epoch that `set_epoch` or a loaded state has named."""
        return self._stream.epoch

    @property
    def remainder(self) -> int:
        """How many examples no rank gets in an epoch. Which they are changes with the epoch."""
        return len(self.reader) % self._share().num_replicas if self._stream.settings.equal_steps else 0

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order and the remainder of the next pass. Call it on every rank, before each pass."""
        self._stream.set_epoch(epoch, self._share())

    def state_dict(self) -> dict[str, Any]:
        """The epoch and the place in it, as a few plain values. With loader workers, ask `StatefulDataLoader`."""
        return self._stream.state_dict(self._share())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass give what was still to come. Raises `UsageError` for other data or settings."""
        self._stream.load_state_dict(state, self._share())

    def __len__(self) -> int:
        """This rank's examples in a whole epoch."""
        return self._stream.length(self._share()._replace(worker=0, num_workers=0))

    def __iter__(self) -> Iterator[Pair]:
        # No generator: the pass begins here, and an error in one example's transform does not end it.
        records = self._stream.start(self._share())
        return map(functools.partial(self._decoded, self.epoch), records)

    def __getstate__(self) -> dict[str, Any]:
        self._find_group()
        return vars(self)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        _shared(self._stream.cells)  # A copy needs memory of its own that its workers share.

    def _decoded(self, epoch: int, found: Found) -> Pair:
        settings = self._stream.settings
        if not (settings.shuffle and self.transform):
            return self._pair(found)
        with _seeded(seeded_hash(b"transform", settings.seed, f"{epoch}/{found.shard}/{found.number}")):
            return self._pair(found)

    def _find_group(self) -> None:
        # Asked at each use, as a trainer may start the group after it has made its datasets.
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            self._group = torch.distributed.get_rank(), torch.distributed.get_world_size()

    def _share(self) -> Share:
        self._find_group()
        if self._group is None and self._stated.count(None) == 1 and self._stated not in ((0, None), (None, 1)):
            raise UsageError("torch.distributed has no process group. Give both rank and num_replicas, or neither.")
        rank, num_replicas = (
            found if stated is None else stated
            for stated, found in zip(self._stated, self._group or (0, 1), strict=True)
        )
        division.require_rank(rank, num_replicas)
        if self._stream.settings.equal_steps:
            division.require_an_example_each(len(self.reader), num_replicas)
        worker = torch.utils.data.get_worker_info()
        return Share(rank, num_replicas, worker.id, worker.num_workers) if worker else Share(rank, num_replicas)


def _shared(cells: torch.Tensor) -> Any:
    return cells.share_memory_()  # type: ignore[no-untyped-call]


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seeds the generators that transforms draw from, and puts them back afterwards."""
    of_torch, of_numpy, of_python = torch.get_rng_state(), np.random.get_state(), random.getstate()
    torch.default_generator.manual_seed(seed)
    np.random.seed(seed >> 32)
    random.seed(seed)
    try:
        yield
    finally:
        torch.set_rng_state(of_torch)
        np.random.set_state(of_numpy)
        random.setstate(of_python)
