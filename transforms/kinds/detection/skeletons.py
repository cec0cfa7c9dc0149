"""Makes one list of keypoints of the skeletons that a source's objects have, since all boxes of a dataset share one."""

import functools
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shardsmith.errors import UsageError
from shardsmith.labels.keypoints import KeypointSet, Pairs
from shardsmith.statistics import Statistics
from shardsmith.text import canonical, counted, printable
from transforms.model.findings import Code, Finding
from transforms.model.objects import Box, Skeleton

# Each box holds all of them, so they multiply the size of every record.
MOST_KEYPOINTS = 2_000

_SKELETONS = "skeletons by class"
_LEFT = re.compile(r"left|Left|LEFT|^[lL](?=[_\-. ]|[A-Z][a-z])|(?<=[_\-. ])[lL]$")
_RIGHT = {"left": "right", "Left": "Right", "LEFT": "RIGHT", "l": "r", "L": "R"}


class Keypoints(NamedTuple):
    """The keypoints of a whole dataset."""

    written: KeypointSet = KeypointSet()
    # The commonest skeleton of each class, for its objects that have points and name none.
    by_class: dict[str, Skeleton] = {}  # noqa: RUF012


def count(box: Box, counts: Statistics) -> None:
    """Counts the skeleton of an object that has one, or has keypoints, for `decide`."""
    stated = box.skeleton or Skeleton(tuple(map(str, range(len(box.keypoints)))))
    counts[_SKELETONS][_key(box.name, bool(box.skeleton), distinct_names(stated), *map(_pairs, stated[1:]))] += 1


def decide(counts: Statistics, findings: list[Finding]) -> Keypoints:
    """Joins the counted skeletons by their points' names. The longest gives the order. Raises `UsageError`."""
    ranked = []
    for key, objects in counts[_SKELETONS].items():
        class_name, is_named, names, edges, flip_pairs = json.loads(key)
        skeleton = Skeleton(tuple(names), _pairs(edges), _pairs(flip_pairs))
        ranked.append((is_named, objects, len(names), class_name, skeleton))
    by_class = {class_name: skeleton for *_, class_name, skeleton in sorted(ranked)}
    used = {entry[4] for entry in ranked if entry[0]} | set(by_class.values())
    skeletons = sorted(used, key=lambda skeleton: (-len(skeleton.names), skeleton))
    names = tuple(dict.fromkeys(name for skeleton in skeletons for name in skeleton.names))
    if len(names) > MOST_KEYPOINTS:
        raise UsageError(
            f"The source's keypoints have {len(names):,} different names, and the limit is {MOST_KEYPOINTS:,}. "
            "Give the same point the same name in all objects, or leave out --include keypoints."
        )
    edges, flip_pairs = [], []
    for skeleton in skeletons:
        edges += _renumbered(skeleton.edges, skeleton, names, findings)
        flip_pairs += _renumbered(skeleton.flip_pairs, skeleton, names, findings)
    written = KeypointSet(names, tuple(dict.fromkeys(edges)), _disjoint([*flip_pairs, *_mirrored(names, skeletons)]))
    return Keypoints(written, dict(sorted(by_class.items())))


def distinct_names(skeleton: Skeleton) -> tuple[str, ...]:
    """A skeleton's names as the records spell them. One that is empty or stands twice gets its position."""
    return _distinct(tuple(skeleton.names))


@functools.lru_cache(maxsize=256)
def positions(own: tuple[str, ...], names: tuple[str, ...]) -> tuple[int, ...]:
    """Where each of an object's own keypoints stands among the dataset's."""
    return tuple(map({name: position for position, name in enumerate(names)}.__getitem__, own))


@functools.lru_cache(maxsize=256)
def _distinct(stated: tuple[str, ...]) -> tuple[str, ...]:
    names = [printable(canonical(str(name))) for name in stated]
    uses = Counter(names)
    return tuple(name if name and uses[name] == 1 else f"{name} {at}".lstrip() for at, name in enumerate(names))


@functools.lru_cache(maxsize=256)
def _key(*fields: object) -> str:
    return json.dumps(fields)


def _pairs(stated: Sequence[Sequence[int]]) -> Pairs:
    return tuple((int(first), int(second)) for first, second in stated)


def _renumbered(
    pairs: Pairs, skeleton: Skeleton, names: tuple[str, ...], findings: list[Finding]
) -> list[tuple[int, int]]:
    places = positions(skeleton.names, names)
    known = [(places[a], places[b]) for a, b in pairs if 0 <= min(a, b) <= max(a, b) < len(places)]
    if unknown := len(pairs) - len(known):
        seen = f"A skeleton has {counted(unknown, 'pair')} with a point that is none of its {len(places):,}"
        findings.append(Finding(Code.UNUSED_LABELS, "", seen))
    return known


def _mirrored(names: tuple[str, ...], skeletons: list[Skeleton]) -> Iterator[tuple[int, int]]:
    """The pairs that names such as left_eye and right_eye tell, where their skeleton states none."""
    places = {name: position for position, name in enumerate(names)}
    for name in dict.fromkeys(name for skeleton in skeletons if not skeleton.flip_pairs for name in skeleton.names):
        if (opposite := _LEFT.sub(lambda side: _RIGHT[side[0]], name)) in places:
            yield places[name], places[opposite]


def _disjoint(pairs: list[tuple[int, int]]) -> Pairs:
    """The pairs of two points that no earlier pair has, as a mirror gives each point one place."""
    kept, taken = [], set[int]()
    for pair in pairs:
        if pair[0] != pair[1] and taken.isdisjoint(pair):
            kept.append(pair)
            taken.update(pair)
    return tuple(kept)
