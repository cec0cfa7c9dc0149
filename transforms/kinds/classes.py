"""Gives each class its id: from a label map, from the source's own ids, or in the order of the names."""

import bisect
import difflib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from shardsmith.labels.label_map import LabelClass, under_used_names
from shardsmith.text import counted, letters_and_digits
from transforms.config.settings import ClassSettings
from transforms.model.findings import Code, Finding

_LARGEST_ID = (1 << 31) - 2
_NAMES_COMPARED = 4_000
_FEWEST_NEIGHBOURS = 2
_CHARACTERS_COMPARED = 32


class GivenClasses(NamedTuple):
    """A label map that the run must follow."""

    # The file's name, for messages.
    name: str
    classes: tuple[LabelClass, ...]
    # Classes that it lacks get the next ids, and do not fail the run.
    may_grow: bool = False


def choose_classes(
    used: Mapping[str, int],
    declared: Collection[tuple[int, str]],
    label_map: GivenClasses | None,
    settings: ClassSettings,
    findings: list[Finding],
    *,
    first_id: int,
    unit: str,
) -> tuple[LabelClass, ...]:
    """The classes with their ids. `used` counts each name's labels, and `declared` has the source's own ids.

    A class that the label map lacks fails the run, but still gets an id, so that `check` can go on.
    """
    if label_map is None:
        classes = _declared_classes(declared, settings, findings, first_id)
    else:
        classes = under_used_names(label_map.classes, used)
    known = [entry.name for entry in classes]
    unknown = sorted(set(used) - set(known))
    if label_map is None or label_map.may_grow:
        findings += _similar_names([*known, *unknown])
    else:
        for name, nearest in zip(unknown, _nearest_names(unknown, known), strict=True):
            seen = f"lacks the class {name!r} ({counted(used[name], unit)}); its nearest name is {nearest!r}"
            findings.append(Finding(Code.UNKNOWN_CLASS, label_map.name, seen))
    first = max((entry.id for entry in classes), default=first_id - 1) + 1
    return (*classes, *(LabelClass(number, name) for number, name in enumerate(unknown, first)))


def _declared_classes(
    declared: Collection[tuple[int, str]], settings: ClassSettings, findings: list[Finding], first_id: int
) -> tuple[LabelClass, ...]:
    """The classes under the source's own ids, renumbered only where a label map cannot hold those."""
    renames, dropped = settings.renames, settings.dropped
    names_by_id: defaultdict[int, set[str]] = defaultdict(set)
    ids: dict[str, int] = {}
    # A class that others are renamed to keeps its own id.
    for number, name in sorted(declared, key=lambda pair: (pair[1] in renames, pair)):
        if not dropped & {name, final := renames.get(name, name)}:
            names_by_id[number].add(final)
            ids.setdefault(final, number)
    if clash := next(((number, names) for number, names in sorted(names_by_id.items()) if len(names) > 1), None):
        seen = f"Class id {clash[0]} stands for {' and '.join(map(repr, sorted(clash[1])))}"
    elif max(names_by_id, default=0) > _LARGEST_ID:
        seen = f"Class id {max(names_by_id)} is too large for a label map"
    else:
        findings += _several_ids(declared, ids)
        if shift := first_id * (0 in ids.values()):
            seen = "A class has id 0, which is the background, so each id was raised by 1"
            findings.append(Finding(Code.RENUMBERED_CLASSES, "", seen))
        return tuple(sorted(LabelClass(number + shift, name) for name, number in ids.items()))
    findings.append(Finding(Code.RENUMBERED_CLASSES, "", f"{seen}, so the ids follow the sorted names"))
    return tuple(LabelClass(number, name) for number, name in enumerate(sorted(ids), first_id))


def _several_ids(declared: Collection[tuple[int, str]], ids: Mapping[str, int]) -> Iterator[Finding]:
    for number, name in sorted(declared):
        if ids.get(name, number) != number and (ids[name], name) in declared:
            yield Finding(Code.RENUMBERED_CLASSES, "", f"The class {name!r} has the ids {ids[name]} and {number}")


def _similar_names(names: list[str]) -> Iterator[Finding]:
    by_plain: defaultdict[str, list[str]] = defaultdict(list)
    for name in sorted(names):
        by_plain[letters_and_digits(name)].append(name)
    for alike in (alike for alike in by_plain.values() if len(alike) > 1):
        yield Finding(Code.SIMILAR_CLASSES, "", f"The classes {' and '.join(map(repr, alike))} look alike")


def _nearest_names(unknown: list[str], known: list[str]) -> Iterator[str]:
    """For each unknown name, the known one that is most like it.

    Where the pairs are too many to compare, only names that start or end most alike are: a typo spares one end.
    """
    by_plain = {letters_and_digits(name): name for name in known}
    starts, ends = sorted(by_plain), sorted(plain[::-1] for plain in by_plain)
    width = max(_FEWEST_NEIGHBOURS, _NAMES_COMPARED // max(len(unknown), 1))

    def neighbours(ordered: list[str], plain: str) -> list[str]:
        first = max(0, min(bisect.bisect(ordered, plain) - width // 2, len(ordered) - width))
        return ordered[first : first + width]

    for plain in map(letters_and_digits, unknown):
        near = [*neighbours(starts, plain), *(end[::-1] for end in neighbours(ends, plain[::-1]))]
        yield by_plain[max((_likeness(plain, other), other) for other in set(near))[1]]


def _shared_start(first: str, second: str) -> int:
    return bisect.bisect(range(1, len(first) + 1), False, key=lambda length: first[:length] != second[:length])


def _likeness(first: str, second: str) -> float:
    """How alike two names are, from 0 to 1.

    Matching costs the square of the length, so it gets only the start of what differs.
    """
    start = _shared_start(first, second)
    end = _shared_start(first[start:][::-1], second[start:][::-1])
    one, other = (name[start : len(name) - end][:_CHARACTERS_COMPARED] for name in (first, second))
    between = sum(block.size for block in difflib.SequenceMatcher(None, one, other).get_matching_blocks())
    return 2 * (start + between + end) / (len(first) + len(second))
