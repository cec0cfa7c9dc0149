"""What the kinds' checks for `verify` take and give, and the check of class ids that several share."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shardsmith.labels.schemas import Schema


@dataclass
class Expectations:
    """What a record is checked against."""

    schema: Schema
    # Our own records have every key. Other tools' need only the essential ones.
    ours: bool
    # Names by id. Without a label map, the records' own pairs are gathered here, and must agree.
    classes: dict[int, set[str]] = field(default_factory=dict)
    classes_are_known: bool = False
    # The manifest's `parameters`.
    parameters: Mapping[str, Any] = field(default_factory=dict)
    # What the checks have learnt from the file's earlier records, such as the number of keypoints.
    earlier: dict[str, Any] = field(default_factory=dict)


class Problem(NamedTuple):
    """Something that is wrong with a record."""

    message: str
    # It only trips some readers, so in another tool's file it is a remark and no fault.
    is_minor: bool = False
    cure: str = ""
    # It is no fault if any record of the file puts this key into `Expectations.earlier`.
    unless: str = ""


def check_classes(labels: list[int], texts: list[str], expected: Expectations, first_id: int) -> Iterator[Problem]:
    """Checks a record's class ids and names against the label map, or else against the records before it."""
    if expected.classes_are_known and not labels:
        for text in dict.fromkeys(texts):
            if not any(text in names for names in expected.classes.values()):
                yield Problem(f"class {text!r} is not in the label map")
    for label, name in dict.fromkeys(itertools.zip_longest(labels, texts) if labels else ()):
        names = expected.classes.get(label)
        if label < first_id:
            yield Problem(f"class id {label} is below {first_id}")
        elif names is None and expected.classes_are_known:
            yield Problem(f"class id {label} is not in the label map")
        elif name is not None and names is None:
            expected.classes[label] = {name}
        elif name is not None and names is not None and name not in names:
            where = "the label map" if expected.classes_are_known else "an earlier record"
            yield Problem(f"class id {label} is {name!r} here, and {min(names)!r} in {where}")
