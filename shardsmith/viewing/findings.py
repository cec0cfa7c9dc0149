"""The first few findings of each code, without reading all of `findings.jsonl`."""

import itertools
import json
from typing import Any, BinaryIO, NamedTuple

from shardsmith import layout, storage
from shardsmith.errors import RESTORE, DataError
from shardsmith.viewing.dataset import Dataset

# Below this, reading on is quicker than seeking.
_WINDOW = 1 << 18
_MOST_MEMBERS = 12


class Finding(NamedTuple):
    """One line of `findings.jsonl`."""

    message: str
    path: str
    # The name of its image. Not every finding has one, nor does every dataset name them.
    image: str
    # Of a group: the paths of its first few images, and how many it has. Not every dataset names them.
    members: tuple[str, ...]
    group_size: int


class FindingGroup(NamedTuple):
    """The findings of one code: their number, and the first few."""

    level: str
    code: str
    total: int
    # Empty where the manifest has none. Each message then ends with it.
    cure: str
    listed: list[Finding]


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
                others = map(json.loads, itertools.islice(file, min(total, most_a_code) - 1))
                listed = [_finding(fields, cure) for fields in itertools.chain([first], others)]
                groups.append(FindingGroup(str(first["level"]), code, total, cure, listed))
                if remaining and total > len(listed):
                    _pass_over(file, code, size)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise DataError(f"{path}: is not what the manifest counts. {RESTORE}") from None
    return groups


def _finding(fields: dict[str, Any], cure: str) -> Finding:
    members = tuple(dict.fromkeys(str(member["path"]) for member in fields.get("members", ())))
    message = fields["message"].removesuffix(cure).rstrip()
    path, image = (str(fields.get(key) or "") for key in ("path", "image"))
    return Finding(message, path, image, members[:_MOST_MEMBERS], len(members))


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
