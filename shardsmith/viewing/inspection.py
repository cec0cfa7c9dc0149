"""`inspect`: a dataset's splits, classes and keys, and a few records."""

import contextlib
import itertools
import math
from typing import Any

from shardsmith import images, storage
from shardsmith.errors import UsageError
from shardsmith.viewing import lookup
from shardsmith.viewing.dataset import Dataset, open_dataset
from shardsmith.viewing.records import FirstRecords, StoredExample
from shardsmith.viewing.survey import survey

# What is read of records that no manifest describes.
_QUICK_BYTES = 20_000_000
_LONGEST_TEXT_BYTES = 1_000
_RECORDS_FOR_SCHEMA = 20


def inspect(
    *paths: storage.StrPath,
    filename: str | None = None,
    split: str | None = None,
    count: int = 2,
    label_map: storage.StrPath | None = None,
    charset: storage.StrPath | None = None,
) -> dict[str, Any]:
    """Describes a dataset folder, or TFRecord files of any tool, as plain data. See docs/viewing.md for the keys."""
    if count < 0:
        raise UsageError(f"--count {count}: is negative. Pass 0 or more.")
    with open_dataset(paths, label_map, charset, split) as dataset:
        splits = dataset.chosen_splits(split)
        found = survey(dataset, 0 if dataset.manifest else _QUICK_BYTES)
        stream = (stored for name in splits for stored in FirstRecords(dataset, name, math.inf))
        first = list(itertools.islice(stream, count if dataset.manifest else max(count, _RECORDS_FOR_SCHEMA)))
        shown = first[:count] if filename is None else lookup.named(dataset, splits, filename, max(count, 1))
    counters = {name: entry.statistics[f"{found.kind.unit}_by_class"] for name, entry in found.splits.items()}
    return {
        "name": dataset.title,
        "kind": found.kind.name,
        "has_manifest": dataset.manifest is not None,
        "splits": {
            name: {
                "examples": entry.examples,
                "is_estimate": entry.is_estimate,
                "counted": entry.measured,
                "shards": len(dataset.splits[name]),
                "bytes": sum(file.bytes for file in dataset.splits[name]),
            }
            for name, entry in found.splits.items()
        },
        "unit": found.kind.unit,
        "classes": [
            {"id": number, "name": name, "counts": {part: counter[name] for part, counter in counters.items()}}
            for number, name in found.classes
        ],
        "conflicts": found.conflicts,
        "parameters": dataset.manifest.parameters if dataset.manifest else {},
        "findings": dataset.manifest.findings if dataset.manifest else {},
        "schema": _schema(dataset, first),
        "examples": [_abbreviated(stored) for stored in shown],
    }


def _schema(dataset: Dataset, records: list[StoredExample]) -> list[dict[str, Any]]:
    if dataset.manifest:
        declared = sorted(dataset.manifest.schema.fields, key=lambda field: field.key)
        return [
            {"key": field.key, "type": field.type, "values": f"one a {field.per}" if field.per else "one"}
            for field in declared
        ]
    rows = []
    for key in sorted({key for stored in records for key in stored.features}):
        types = sorted({stored.types[key] for stored in records if key in stored.types})
        lengths = [len(stored.features.get(key, ())) for stored in records]
        least, most = min(lengths), max(lengths)
        values = f"{least} to {most}" if least < most else "one" if most == 1 else str(most)
        rows.append({"key": key, "type": " or ".join(types) or "none", "values": values})
    return rows


def _abbreviated(stored: StoredExample) -> dict[str, Any]:
    features = {key: list(map(_plain, values)) for key, values in sorted(stored.features.items())}
    return {"split": stored.split, "file": stored.path, "record": stored.number, "features": features}


def _plain(value: bytes | float) -> Any:
    if isinstance(value, float):
        # As many digits as 32 bits hold. JSON has no NaN.
        return float(f"{value:.7g}") if math.isfinite(value) else str(value)
    if not isinstance(value, bytes):
        return value
    if len(value) <= _LONGEST_TEXT_BYTES and b"\0" not in value:
        with contextlib.suppress(UnicodeError):
            return value.decode()
    try:
        header = images.inspect(value)
    except images.DamagedImage:
        return {"bytes": len(value), "content": "a damaged image"}
    content = f"{header.format.upper()} {header.width}x{header.height}" if header else f"{value[:8].hex(' ')} ..."
    return {"bytes": len(value), "content": content}
