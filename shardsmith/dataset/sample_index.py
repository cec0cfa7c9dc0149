"""The sample index, `places.json`: where some records lie, so that a viewer need not search for them."""

import dataclasses
import json
from dataclasses import dataclass, field
from typing import NamedTuple

from shardsmith import layout, storage
from shardsmith.dataset.manifest import Manifest
from shardsmith.errors import RESTORE, DataError


class Repair(NamedTuple):
    """An example that was mended, with the code and the message of its finding."""

    example: int
    code: str
    message: str


@dataclass(frozen=True)
class SampleIndex:
    """Where some of a split's examples lie. An example's number counts through the split's shards, from 0."""

    # None where a name's hash does not tell its shard.
    seed: int | None = None
    # The first few examples of each class.
    classes: dict[str, list[int]] = field(default_factory=dict)
    # The first few examples of each repair.
    repairs: list[Repair] = field(default_factory=list)


def format_sample_index(by_split: dict[str, SampleIndex]) -> bytes:
    fields = {split: dataclasses.asdict(entry) for split, entry in by_split.items()}
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def read_sample_index(folder: str, manifest: Manifest) -> dict[str, SampleIndex]:
    """Each split's sample index. Empty for a dataset that was written without one."""
    if layout.SAMPLE_INDEX not in manifest.side_files:
        return {}
    path = f"{folder}/{layout.SAMPLE_INDEX}"
    try:
        fields = json.loads(storage.read_bytes(path))
        by_split = {}
        for name, split in manifest.splits.items():
            entry, numbers = fields[name], range(split.examples)
            by_split[name] = SampleIndex(
                None if entry["seed"] is None else int(entry["seed"]),
                {label: [numbers[number] for number in listed] for label, listed in entry["classes"].items()},
                [Repair(numbers[number], str(code), str(message)) for number, code, message in entry["repairs"]],
            )
        return by_split
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise DataError(f"{path}: missing or damaged. {RESTORE}") from None
