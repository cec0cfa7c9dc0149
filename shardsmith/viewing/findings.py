"""The first few findings of each code, without reading all of `findings.jsonl`."""

import itertools
import json
from typing import BinaryIO, NamedTuple

from shardsmith import layout, storage
from shardsmith.errors import RESTORE, DataError
from shardsmith.viewing.dataset import Dataset

# Below this, reading on is quicker than seeking.
_WINDOW = 1 << 18


class FindingGroup(NamedTuple):
    """The findings of one code: their number, and the first messages."""

    level: str
    code: str
    total: int
    # Empty where the manifest has none. Each message then ends with it.
    cure: str
    messages: list[str]


def read_findings(dataset: Dataset, most_a_code: int) -> list[FindingGroup]:
    if dataset.manifest is None or not dataset.manifest.findings:
        return []
    path, groups = f"{dataset.folder}/{layout.FINDINGS}", []
    remaining = dict(dataset.manifest.findings)
    size = storage.file_version(path).size
    try:
        with storage.open_bytes(path) as file:
            while remaining:
                first = json.loads(file.readline())
                code = first["code"]
                total, cure = remaining.pop(code), dataset.manifest.cures.get(code, "")
                shown = [first, *map(json.loads, itertools.islice(file, min(total, most_a_code) - 1))]
                messages = [finding["message"].removesuffix(cure).rstrip() for finding in shown]
                groups.append(FindingGroup(str(first["level"]), code, total, cure, messages))
                if remaining and total > len(shown):
                    _pass_over(file, code, size)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise DataError(f"{path}: is not what the manifest counts. {RESTORE}") from None
    return groups


def _pass_over(file: BinaryIO, code: str, size: int) -> None:
    """Moves to the first line of the next code. The lines of one code lie together."""
    low, high = file.tell(), size
    while high - low > _WINDOW:
        file.seek(middle := (low + high) // 2)
        file.readline()
        if (line := file.readline()) and json.loads(line)["code"] == code:
            low = file.tell()
        else:
            high = middle
    file.seek(low)
    while (line := file.readline()) and json.loads(line)["code"] == code:
        low += len(line)
    file.seek(low)
