"""Makes Arrow arrays of the values of `columns`.

`pa.array` would import pandas, which takes longer than writing a shard, and copy the images as its buffer grows.
"""

import itertools
import operator
from array import array
from collections.abc import Sequence, Sized
from typing import Any

import pyarrow as pa

from shardsmith.containers.columns import CLASS, PICTURE, Type


def arrow_type(column: Type) -> Any:
    if isinstance(column, dict):
        return pa.struct([(name, arrow_type(inner)) for name, inner in column.items()])
    if isinstance(column, list):
        return pa.list_(arrow_type(column[0]))
    if column == PICTURE:
        return arrow_type({"bytes": "binary", "path": "string"})
    return pa.type_for_alias("int64" if column == CLASS else column)


def arrow_array(of_type: Any, values: Sequence[Any]) -> Any:
    """An array of a type that `arrow_type` gave. Either all of a column's values are None, or none is."""
    if values and values[0] is None:
        return pa.nulls(len(values), of_type)
    buffers: list[Any] = []
    children = None
    if pa.types.is_struct(of_type):
        children = [arrow_array(field.type, list(map(operator.itemgetter(field.name), values))) for field in of_type]
    elif pa.types.is_list(of_type):
        buffers, children = [_offsets(values)], [arrow_array(of_type.value_type, list(itertools.chain(*values)))]
    elif pa.types.is_primitive(of_type):
        buffers = [array("d" if pa.types.is_floating(of_type) else "q", values)]
    elif pa.types.is_string(of_type):
        buffers = [_offsets(texts := list(map(str.encode, values))), b"".join(texts)]
    else:
        buffers = [_offsets(values), _joined(values)]
    return pa.Array.from_buffers(of_type, len(values), [None, *map(pa.py_buffer, buffers)], children=children)


def _offsets(values: Sequence[Sized]) -> "array[int]":
    return array("i", itertools.accumulate(map(len, values), initial=0))


def _joined(pictures: Sequence[bytes]) -> Any:
    """Arrow's pool keeps its memory. The system's would hand out new pages each time, at ten times the cost."""
    if len(pictures) == 1:
        return pictures[0]
    stream = pa.FixedSizeBufferWriter(buffer := pa.allocate_buffer(sum(map(len, pictures))))
    stream.writelines(pictures)
    return buffer
