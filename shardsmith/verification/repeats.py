"""Finds the source ids that stand twice in a split, among all of them or in partitions by their hash."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from shardsmith.verification.results import FAULTS_KEPT_A_FILE, FileReport

# The number of a record in its shard, and its source id.
NumberedId = tuple[int, bytes]


class Repeats(NamedTuple):
    """The records of one shard whose id an earlier record of its split has."""

    # As many as a report keeps.
    first: list[NumberedId]
    total: int


def find_repeats(ids: Iterable[NumberedId], seen: set[bytes]) -> Repeats:
    """Holds a shard's ids against those `seen` in its split so far, and adds them to those."""
    repeated = []
    for number, source_id in ids:
        if source_id in seen:
            repeated.append((number, source_id))
        seen.add(source_id)
    return Repeats(repeated[:FAULTS_KEPT_A_FILE], len(repeated))


def add_repeats(report: FileReport, repeats: Sequence[Repeats]) -> None:
    """Adds what each partition found in a shard to its faults, in the order of the records."""
    for number, source_id in sorted(entry for own in repeats for entry in own.first):
        report.add_fault(number, f"image/source_id {source_id!r} stands twice in {report.split}")
    report.fault_count += sum(own.total - len(own.first) for own in repeats)


def partitioned(ids: Iterable[bytes], count: int) -> dict[int, list[NumberedId]]:
    """A shard's ids by partition. Equal ids have the same one in every process."""
    partitions = defaultdict(list)
    for number, source_id in enumerate(ids):
        # A damaged record may hold a number instead.
        partitions[zlib.crc32(repr(source_id).encode()) % count].append((number, source_id))
    return partitions
