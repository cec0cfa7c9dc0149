"""Writes `tf.train.Example` in protobuf's wire format.

The library takes nearly twice as long over one, as it builds sixty objects and copies the image thrice. The
bytes here are also the same in every release, which protobuf promises for no message.
"""

import functools
import struct
from collections.abc import Mapping, Sequence
from typing import Any

from shardsmith.schemas import Schema

# The tags of fields 1, 2 and 3, each with a length and content.
_FIRST, _SECOND, _THIRD = b"\x0a", b"\x12", b"\x1a"
_LIST_TAGS = {"bytes": _FIRST, "float": _SECOND, "int64": _THIRD}


def serialize(schema: Schema, features: Mapping[str, Sequence[Any]]) -> bytes:
    parts, size = [b""], 0
    for field in schema.fields:
        values = features[field.key]
        if field.type == "float":
            content = struct.pack(f"<{len(values)}f", *values)
        elif field.type == "int64":
            content = b"".join(map(_varint, values))
        elif len(values) == 1:
            content = values[0]
        else:
            content = b"".join([_FIRST + _varint(len(value)) + value for value in values])[1:]
        head = _entry_head(field.key, field.type, len(content), min(len(values), 2))
        parts += head, content
        size += len(head) + len(content)
    parts[0] = _FIRST + _varint(size)
    return b"".join(parts)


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
    groups = [number >> shift & 0x7F | 0x80 for shift in range(0, max(number.bit_length(), 1), 7)]
    groups[-1] &= 0x7F
    return bytes(groups)
