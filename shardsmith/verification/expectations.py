from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from shardsmith.labels.schemas import Schema


@dataclass
class Expectations:
    schema: Schema
    # Our own records have every key. Other tools' need only the essential ones.
    ours: bool
    # Names by id. Without a label map, the records' own pairs are gathered here, and must agree.
    classes: dict[int, set[str]] = field(default_factory=dict)
    classes_are_known: bool = False
    # The manifest's.
    parameters: Mapping[str, Any] = field(default_factory=dict)


class Remark(str):
    """Something that trips some readers, and is no fault in another tool's file."""
