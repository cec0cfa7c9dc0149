"""Writes `tf.train.Example` in protobuf's wire format.

The library takes nearly twice as long over one, as it builds sixty objects and copies the image thrice. The
bytes here are also the same in every release, which protobuf promises for no message.
"""

import functools
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from shardsmith.labels.schemas import Schema

# The tags of fields 1, 2 and 3, each with a length and content.
_FIRST, _SECOND, _THIRD = b"\x0a", b"\x12", b"\x1a"
_LIST_TAGS = {"bytes": _FIRST, "float": _SECOND, "int64": _THIRD}


def serialize(schema: Schema, features: Mapping[str, Sequence[Any]]) -> bytes:
    """The bytes of a `tf.train.Example` that has the schema's keys, in its order."""
    parts = [b""]
    for field in schema.fields:
        values = features[field.key]
        if field.type == "float":
            head, pack = _float_entry(field.key, len(values))
            parts += head, pack(*values)
        elif field.type == "bytes" and not field.per and len(values) == 1:
            parts += _entry_head(field.key, "bytes", len(values[0]), 1), values[0]
        elif field.is_picture:  # Pictures do not repeat, and would fill the cache.
            parts.append(_entry.__wrapped__(field.key, field.type, *values))
        else:
            parts.append(_entry(field.key, field.type, *values))
    parts[0] = _FIRST + _varint(sum(map(len, parts)))
    return b"".join(parts)


@functools.lru_cache(maxsize=4096)
def _entry(key: str, value_type: str, *values: Any) -> bytes:
    """The bytes of one key and its values. Sizes, classes and flags mostly repeat those of an earlier example."""
    if value_type == "int64":
        content = b"".join(map(_varint, values))
    elif len(values) == 1:
        content = values[0]
    else:
        content = b"".join([_FIRST + _varint(len(value)) + value for value in values])[1:]
    return _entry_head(key, value_type, len(content), min(len(values), 2)) + content


@functools.lru_cache(maxsize=4096)
def _float_entry(key: str, count: int) -> tuple[bytes, Callable[..., bytes]]:
    return _entry_head(key, "float", 4 * count, min(count, 2)), struct.Struct(f"<{count}f").pack


@functools.lru_cache(maxsize=4096)
def _entry_head(key: str, value_type: str, size: int, count: int) -> bytes:
    """All that stands before the `size` bytes of a feature's values. `count` is 0, 1, or 2 for more."""
    # Numbers are packed under one length. Several strings bring their own lengths.
    values = b"" if not count else _FIRST if value_type == "bytes" and count > 1 else _FIRST + _varint(size)
    feature = _LIST_TAGS[value_type] + _varint(len(values) + size) + values
    entry = _FIRST + _varint(len(key)) + key.encode() + _SECOND + _varint(len(feature) + size) + feature
    return _FIRST + _varint(len(entry) + size) + entry


@functools.lru_cache(maxsize=4096)
def _varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    groups = bytearray()
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    groups.append(number)
    return bytes(groups)
