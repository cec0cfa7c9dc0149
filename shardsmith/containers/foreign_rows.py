"""The columns and the rows of another tool's Parquet file, such as a Hugging Face dataset's."""

import json
import marshal
import re
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from shardsmith.containers.columns import PICTURE, Row
from shardsmith.containers.container import CHECKSUM_BYTES
from shardsmith.containers.hub_features import FEATURES_KEY
from shardsmith.labels.features import Features

# By Arrow's name for a type, without its width.
_TYPES = {
    "int": "int64",
    "bool": "int64",
    "float": "float64",
    "double": "float64",
    "string": "string",
    "binary": "binary",
}
_LISTS = ("Sequence", "List", "LargeList")


class Column(NamedTuple):
    """A column of plain values or pictures, which may lie inside structs and lists."""

    path: tuple[str, ...]
    # `PICTURE`, "int64", "float64", "string", "binary" or "other", whatever its width.
    type: str
    # The number of lists around a value. A struct of lists and a list of structs count alike.
    depth: int
    # Of the ids that it holds, where the file declares them.
    class_names: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return ".".join(self.path)

    def of(self, row: Row) -> Any:
        """Its value in a row, inside `depth` lists. Any of them may be None."""
        return _inner(row, self.path)


class ForeignRow(NamedTuple):
    """A row as a record. Its features go by the titles of its columns."""

    row: Row
    columns: tuple[Column, ...]

    @property
    def checksum(self) -> bytes:
        return zlib.crc32(marshal.dumps(self.parse()[0], 2)).to_bytes(CHECKSUM_BYTES)

    @property
    def size(self) -> int:
        return sum(len(value) if isinstance(value, bytes | str) else 8 for value in plain_values(self.row))

    def parse(self) -> tuple[Features, dict[str, str]]:
        features, types = {}, {}
        for column in self.columns:
            values = list(plain_values(column.of(self.row)))
            if column.type == PICTURE:
                values = [value for value in values if isinstance(value, bytes)]
            elif column.type in ("string", "other"):
                values = [str(value).encode() for value in values]
            features[column.title] = values
            types[column.title] = {"int64": "int64", "float64": "float"}.get(column.type, "bytes")
        return features, types


def columns_of(schema: Any) -> tuple[Column, ...]:
    """The columns of an Arrow schema, with the class names of its `huggingface` metadata."""
    try:
        names = dict(_class_names((), json.loads((schema.metadata or {})[FEATURES_KEY])["info"]["features"]))
    except (LookupError, ValueError, TypeError, RecursionError):
        names = {}
    found = (column for field in schema for column in _columns((field.name,), field.type, 0))
    return tuple(column._replace(class_names=names.get(column.path, ())) for column in found)


def plain_values(value: Any) -> Iterator[Any]:
    """All that lies in some lists and structs, but for None."""
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from plain_values(inner)
    elif value is not None:
        yield value


def _columns(path: tuple[str, ...], arrow: Any, depth: int) -> Iterator[Column]:
    import pyarrow as pa

    arrow = getattr(arrow, "storage_type", arrow)
    if pa.types.is_map(arrow):
        yield Column(path, "other", depth)
    elif pa.types.is_dictionary(arrow):
        yield from _columns(path, arrow.value_type, depth)
    elif hasattr(arrow, "value_type"):
        yield from _columns(path, arrow.value_type, depth + 1)
    elif not pa.types.is_struct(arrow):
        word = re.sub(r"^(u|half|large_|fixed_size_)|\d+|_view|\[.*", "", str(arrow))
        yield Column(path, _TYPES.get(word, "other"), depth)
    elif {field.name for field in arrow} in ({"bytes", "path"}, {"bytes"}):
        yield Column(path, PICTURE, depth)
    else:
        yield from (column for field in arrow for column in _columns((*path, field.name), field.type, depth))


def _class_names(path: tuple[str, ...], feature: Any) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    if isinstance(feature, list):
        yield from _class_names(path, feature[0])
    elif not isinstance(feature, dict):
        return
    elif not isinstance(feature.get("_type"), str):
        yield from (found for name, inner in feature.items() for found in _class_names((*path, name), inner))
    elif feature["_type"] in _LISTS:
        yield from _class_names(path, feature["feature"])
    elif feature["_type"] == "ClassLabel" and feature.get("names"):
        yield path, tuple(map(str, feature["names"]))


def _inner(value: Any, path: tuple[str, ...]) -> Any:
    if not path or value is None:
        return value
    return [_inner(item, path) for item in value] if isinstance(value, list) else _inner(value[path[0]], path[1:])
