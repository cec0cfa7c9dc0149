"""Stand-ins for the buffers in which Beam's engine keeps a PCollection between two stages. These spill."""

import copy
import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Self

from apache_beam.coders.coder_impl import create_InputStream, create_OutputStream
from apache_beam.runners.portability.fn_api_runner.execution import ListBuffer

from beam_pipelines.runners.local.spill import Spill

# What is decoded at once. Small elements then take twenty times as much.
BYTES_A_PORTION = 8 << 20


class SpilledList:
    """Blocks of encoded elements. `empty` is the buffer that Beam would have filled."""

    def __init__(self, empty: Any, spill: Spill) -> None:
        self._empty, self._spill = empty, spill
        self._blocks: list[tuple[Spill, int]] = []

    def append(self, block: bytes) -> None:
        if block:
            self._spill.append(key := len(self._spill.sizes), block)
            self._blocks.append((self._spill, key))

    def extend(self, other: Any) -> None:
        if isinstance(other, SpilledList):
            self._blocks = [*self._blocks, *other._blocks]
        else:
            for block in other:
                self.append(block)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._blocks = list(self._blocks)
        return twin

    def __iter__(self) -> Iterator[bytes]:
        return itertools.chain.from_iterable(self.portions())

    def partition(self, count: int) -> list[list[bytes]]:
        """All elements in memory, which only Beam's own workers ask for."""
        blocks = [block for portion in self.portions() for part in portion.partition(count) for block in part]
        return [blocks[start::count] for start in range(count)]

    def portions(self) -> Iterator[Any]:
        """The elements, as one of Beam's own buffers after another."""
        portion, size = self._empty.copy(), 0
        for block in self._read():
            if size and size + len(block) > BYTES_A_PORTION:
                yield portion
                portion, size = self._empty.copy(), 0
            portion.append(block)
            size += len(block)
        yield portion

    def _read(self) -> Iterator[bytes]:
        return (spill.read(key) for spill, key in self._blocks)


class SpilledGroups(SpilledList):
    """The input of a GroupByKey. Beam groups each portion, which has all the values of its keys."""

    def portions(self) -> Iterator[Any]:
        count = math.ceil(sum(spill.sizes[key] for spill, key in self._blocks) / BYTES_A_PORTION)
        if count <= 1:
            yield self._grouped(self._read())
            return
        partitions = self._partitioned(count)
        for number in sorted(partitions.sizes):
            yield self._grouped([partitions.read(number)])
        partitions.close()

    def _partitioned(self, count: int) -> Spill:
        coder, key_coder = self._empty._pre_grouped_coder.get_impl(), self._empty._key_coder.get_impl()
        partitions = Spill()
        for block in self._read():
            source, targets = create_InputStream(block), defaultdict[int, Any](create_OutputStream)
            while source.size():
                element = coder.decode_from_stream(source, True)
                coder.encode_to_stream(element, targets[zlib.crc32(key_coder.encode(element.value[0])) % count], True)
            for number, target in targets.items():
                partitions.append(number, target.get())
        return partitions

    def _grouped(self, blocks: Iterable[bytes]) -> Any:
        groups = copy.copy(self._empty)
        groups._table = defaultdict(list)
        for block in blocks:
            groups.append(block)
        return groups


def spilled(empty: Any) -> SpilledList:
    """The stand-in for a buffer that Beam has just made."""
    return (SpilledList if isinstance(empty, ListBuffer) else SpilledGroups)(empty, Spill())
