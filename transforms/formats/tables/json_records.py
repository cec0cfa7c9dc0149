"""JSON as a table: a list of objects or of rows, an object that maps names to labels or labels to names, JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

from transforms.formats.table import Layout

# Stands for a value that is itself an object, or a list of lists or objects.
NESTED = "{...}"

# By field, or by position for a value that has no field. Position -1 is the key that the record stood under.
Record = dict[str | int, str]


def in_document(text: str) -> list[Record] | None:
    """The records of a JSON document, or None if it is no table."""
    root = _parsed(text)
    if isinstance(root, list):
        return list(map(_record, root))
    if not isinstance(root, tuple):
        return None
    lists = [(key, value) for key, value in root if isinstance(value, list)]
    if len(lists) == 1 and len(lists[0][1]) > 1:  # Beside it stand only a version or a description.
        return list(map(_record, lists[0][1]))
    if len(root) == 1 and isinstance(root[0][1], tuple) and "." not in root[0][0]:
        root = root[0][1]
    records = list(_under_keys(lists or root))
    fields = {frozenset(_record(value[0])) for _, value in lists if value}
    return records if len(fields) < 2 else None


def in_line(line: str) -> Record | None:
    """The record on one line of JSON Lines, or None if the line is no object."""
    return _record(value) if isinstance(value := _parsed(line), tuple) else None


def columns_of(records: list[Record]) -> tuple[str, ...]:
    """The header: an empty title for each column that has only a position, and then the fields."""
    keys = dict.fromkeys(key for record in records for key in record)
    return (*("" for key in keys if isinstance(key, int)), *(key for key in keys if isinstance(key, str) and key))


def cells_of(record: Record, layout: Layout) -> list[str]:
    unnamed = (value for key, value in record.items() if isinstance(key, int))
    return [record.get(title, "") if title else next(unnamed, "") for title in layout.header]


def _parsed(text: str) -> Any:
    """Parses JSON, or gives None. Numbers stay text, and an object is a tuple of pairs, to keep repeated keys."""
    try:
        return json.loads(text, object_pairs_hook=tuple, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return None


def _under_keys(pairs: Any) -> Iterator[Record]:
    for key, value in pairs:
        is_box = isinstance(value, list) and len(value) == 4 and all(map(_is_number, value))
        for entry in value if isinstance(value, list) and not is_box else [value]:
            yield {-1: key} | _record(entry)


def _record(value: Any) -> Record:
    pairs = value if isinstance(value, tuple) else enumerate(value if isinstance(value, list) else [value])
    return {key: _cell(entry) for key, entry in pairs}


def _cell(value: Any) -> str:
    if isinstance(value, list) and not any(isinstance(entry, list | tuple) for entry in value):
        return _cell(value[0]) if len(value) == 1 else f"[{', '.join(map(_cell, value))}]"
    if isinstance(value, bool):
        return json.dumps(value)
    return NESTED if isinstance(value, list | tuple) else value if isinstance(value, str) else ""


def _is_number(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip("-").replace(".", "", 1).isdecimal()
