"""Finds the records of a file name: in the catalogue, or where there is none by the name's hash or a search."""

import bisect
import math
import posixpath
import re
import unicodedata
from collections.abc import Iterator

from shardsmith import storage
from shardsmith.dataset.catalog import read_part
from shardsmith.errors import UsageError
from shardsmith.hashing import seeded_hash
from shardsmith.viewing.dataset import Dataset, File
from shardsmith.viewing.records import FirstRecords, StoredExample, fetch, has_index, open_shard, shard_starts

# With no catalogue, a dataset up to this size is searched for a name that is given only in part.
_SEARCHED_BYTES = 100_000_000


def named(dataset: Dataset, splits: list[str], filename: str, most: int) -> list[StoredExample]:
    """The records of this image/filename, or else up to `most` whose names lack only a folder or an extension."""
    find = _in_catalog if dataset.manifest and dataset.manifest.has_catalog else _in_records
    if found := find(dataset, splits, _composed(filename), most):
        return found
    first = next((stored.filename for split in splits for stored in FirstRecords(dataset, split, 1)), "")
    cure = f"Give it as image/filename has it, such as {first!r}." if first else "Its records have no image/filename."
    raise UsageError(f"{dataset.title}: no record is named {filename!r}. {cure}")


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _is_near(own: str, name: str) -> bool:
    return name in own and any(f"/{form}".endswith(f"/{name}") for form in (own, posixpath.splitext(own)[0]))


def _in_catalog(dataset: Dataset, splits: list[str], name: str, most: int) -> list[StoredExample]:
    """Reads no record but those that it gives. An image's name also leads to its tiles."""

    def candidates(file: File) -> list[tuple[int, bool]]:
        """The position of each record of a shard that may be meant, and whether it has just that name."""
        assert file.shard is not None
        return [
            (position, own == name)
            for position, row in enumerate(read_part(file.shard))
            if _is_near(own := _composed(row.filename), name) or _is_near(_composed(row.image), name)
        ]

    found = []
    for split in splits:
        files = dataset.splits[split]
        for start, own in zip(shard_starts(files), storage.each(dataset.folder or "", candidates, files), strict=False):
            found += [(split, start + position, is_exact) for position, is_exact in own]
    chosen = [entry for entry in found if entry[2]] or found[:most]
    numbers = {split: [number for own, number, _ in chosen if own == split] for split in splits}
    return [stored for split in splits for stored in fetch(dataset, split, numbers[split])]


def _in_records(dataset: Dataset, splits: list[str], name: str, most: int) -> list[StoredExample]:
    seeds = {split: dataset.sample_index[split].seed if dataset.sample_index else None for split in splits}
    hashed = [split for split in splits if seeds[split] is not None]
    exact = [stored for split in hashed for stored in _by_hash(dataset, split, name, seeds[split] or 0)]
    is_small = sum(file.bytes for split in splits for file in dataset.splits[split]) <= _SEARCHED_BYTES
    near: list[StoredExample] = []
    for split in splits if is_small and not exact else (split for split in splits if split not in hashed):
        for stored in FirstRecords(dataset, split, math.inf):
            if (own := _composed(stored.filename)) == name:
                exact.append(stored)
                break
            if len(near) < most and _is_near(own, name):
                near.append(stored)
    return exact or near


def _by_hash(dataset: Dataset, split: str, name: str, seed: int) -> Iterator[StoredExample]:
    """Finds a name without a search: its hash picks its shard, whose records lie in the order of their hashes."""

    def hash_of(text: str) -> int:
        # The hash was taken before bytes that are not UTF-8 were spelt out.
        return seeded_hash(b"shard", seed, re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda m: chr(int(m[1], 16)), text))

    files, wanted = dataset.splits[split], hash_of(name)
    file = files[wanted % len(files)]
    numbers = range(shard_starts([file])[-1])
    with open_shard(dataset, split, file) as read:
        start = (
            bisect.bisect_left(numbers, wanted, key=lambda n: hash_of(read(n).filename)) if has_index(dataset) else 0
        )
        for stored in map(read, numbers[start:]):
            if (found := hash_of(stored.filename)) > wanted:
                return
            if found == wanted:
                yield stored
