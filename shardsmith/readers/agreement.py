"""Whether several datasets can be read as one, and how they differ where they cannot."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from shardsmith.dataset.manifest import Manifest
from shardsmith.errors import UsageError
from shardsmith.labels.kinds import KINDS
from shardsmith.text import shortened

# These say how a dataset was made, or what it counted. They change no example's keys, shapes or meaning.
_FREE_PARAMETERS = ("class_weights", "tile", "tile_step")
# These follow from the classes, so they say nothing new where those differ.
_OF_CLASSES = ("num_classes", "blank_id", "null_id")
_MOST_LISTED = 8


def require_agreement(folders: Sequence[str], manifests: Sequence[Manifest]) -> None:
    """Raises `UsageError` unless all datasets have the first one's kind, classes, ids and shapes of label."""
    for folder, manifest in zip(folders[1:], manifests[1:], strict=True):
        if lines := differences(manifests[0], manifest):
            raise UsageError("\n  ".join([f"{folders[0]} and {folder} cannot be read as one dataset.", *lines]))


def differences(first: Manifest, second: Manifest) -> list[str]:
    """A sentence for each way in which two datasets disagree, and then the cure. Empty where they agree."""
    if first.kind != second.kind:
        return [f"The first is of the kind {first.kind}, and the second {second.kind}. Read each on its own."]
    classes = list(_class_differences(first, second))
    ones, others = (_parameters(manifest, _OF_CLASSES if classes else ()) for manifest in (first, second))
    parameters = [
        f"{name} is {_shown(ones.get(name))} in the first, and {_shown(others.get(name))} in the second."
        for name in ones | others
        if ones.get(name) != others.get(name)
    ]
    if classes:
        classes.append(f"Convert both with the same {KINDS[first.kind].vocabulary.option}, which fixes the ids.")
    if parameters:
        parameters.append("Convert both with the same options, from labels of the same form.")
    return classes + parameters


def _class_differences(first: Manifest, second: Manifest) -> Iterator[str]:
    ones, others = _ids_by_name(first), _ids_by_name(second)
    plural = KINDS[first.kind].vocabulary.plural
    for which, own, other in (("first", ones, others), ("second", others, ones)):
        if alone := [_shown(name) for name in own if name not in other]:
            yield f"Only the {which} has these {plural}: {_listed(alone)}."
    moved = [name for name in ones if name in others and ones[name] != others[name]]
    if pairs := [f"{_shown(name)} is {_ids(ones[name])} and {_ids(others[name])}" for name in moved]:
        yield f"The ids differ between the first and the second: {_listed(pairs)}."


def _ids_by_name(manifest: Manifest) -> dict[str, set[int]]:
    ids = defaultdict(set)
    for entry in manifest.classes:
        ids[entry.name].add(entry.id)
    return dict(ids)


def _parameters(manifest: Manifest, left_out: Sequence[str]) -> dict[str, Any]:
    """The parameters that must agree. A part of one, such as the keypoints' names, stands on its own."""
    flat: dict[str, Any] = {}
    for name, value in manifest.parameters.items():
        if name not in (*_FREE_PARAMETERS, *left_out):
            flat |= {f"{name}.{key}": part for key, part in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _ids(ids: set[int]) -> str:
    return "/".join(map(str, sorted(ids)))


def _shown(value: Any) -> str:
    return "absent" if value is None else shortened(json.dumps(value, ensure_ascii=False), 400)


def _listed(words: Sequence[str]) -> str:
    more = len(words) - _MOST_LISTED
    return ", ".join(words[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
