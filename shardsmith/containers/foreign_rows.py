"""The rows of another tool's Parquet file, such as a Hugging Face dataset's, as features under their columns' names.

A column inside a struct is called `objects.bbox`. A picture's bytes go by its column's name, and its file's name by
`image.path`. A column of class ids that are declared with names also gives those, as `label.names`.
"""

import json
import marshal
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from shardsmith.containers.columns import Row
from shardsmith.containers.container import CHECKSUM_BYTES
from shardsmith.containers.parquet_footer import FEATURES_KEY
from shardsmith.labels.features import Features

# The names of the classes, by the column that has their ids.
Declared = Mapping[str, tuple[str, ...]]

_LISTS = ("Sequence", "List", "LargeList")


class ForeignRow(NamedTuple):
    row: Row
    declared: Declared

    @property
    def checksum(self) -> bytes:
        return zlib.crc32(marshal.dumps(self.parse()[0], 2)).to_bytes(CHECKSUM_BYTES)

    @property
    def size(self) -> int:
        return sum(len(value) if isinstance(value, bytes | str) else 8 for _, value in _leaves("", self.row))

    def parse(self) -> tuple[Features, dict[str, str]]:
        features: Features = {}
        types: dict[str, str] = {}
        for key, value in _leaves("", self.row):
            values = features.setdefault(key, [])
            if value is not None:
                types[key], stored = _typed(value)
                values.append(stored)
        return features, types


def declared_in(schema: Any) -> Declared:
    """The class names in the `huggingface` metadata of an Arrow schema."""
    try:
        return dict(_class_names("", json.loads((schema.metadata or {})[FEATURES_KEY])["info"]["features"]))
    except (LookupError, ValueError, TypeError, RecursionError):
        return {}


def _class_names(key: str, feature: Any) -> Iterator[tuple[str, tuple[str, ...]]]:
    if isinstance(feature, list):
        yield from _class_names(key, feature[0])
    elif isinstance(feature, dict) and not isinstance(feature.get("_type"), str):
        for name, inner in feature.items():
            yield from _class_names(f"{key}.{name}" if key else name, inner)
    elif isinstance(feature, dict) and feature["_type"] in _LISTS:
        yield from _class_names(key, feature["feature"])
    elif isinstance(feature, dict) and feature["_type"] == "ClassLabel" and feature.get("names"):
        yield key, tuple(map(str, feature["names"]))


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Each plain value with its column. An empty list gives None."""
    if isinstance(value, dict):
        for name, inner in value.items():
            is_picture = name == "bytes" and "path" in value
            yield from _leaves(key if is_picture else f"{key}.{name}" if key else name, inner)
    elif isinstance(value, list | tuple):
        for inner in value or [None]:
            yield from _leaves(key, inner)
    else:
        yield key, value


def _typed(value: Any) -> tuple[str, Any]:
    if isinstance(value, int):
        return "int64", int(value)
    if isinstance(value, float):
        return "float", value
    return "bytes", value if isinstance(value, bytes) else str(value).encode()
