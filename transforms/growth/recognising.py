"""Tells which image of the source is which image of the earlier dataset.

Its name decides. But a name gains a folder when images arrive beside today's image folder, and changes with the folder
of its split, so where names leave a doubt the bytes decide.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from transforms.growth.known import Known, across_splits
from transforms.model import names
from transforms.model.packed import PackedExample

# Gives the SHA-256 of each image's file, or "" for one that cannot be read.
Hasher = Callable[[Sequence[PackedExample]], list[str]]
Pair = tuple[PackedExample, Known]


@dataclass
class Recognition:
    """The images that are on both sides, and those that are left on each."""

    pairs: list[Pair] = field(default_factory=list)
    new: list[PackedExample] = field(default_factory=list)
    gone: list[Known] = field(default_factory=list)

    def pair(self, of_new: Callable[[PackedExample], Hashable], of_gone: Callable[[Known], Hashable]) -> None:
        """Pairs what is left, wherever the keys are equal. None equals nothing."""
        waiting: defaultdict[Hashable, list[Known]] = defaultdict(list)
        for known in reversed(self.gone):
            waiting[of_gone(known)].append(known)
        left = []
        for example in self.new:
            if (key := of_new(example)) is not None and waiting.get(key):
                self.pairs.append((example, waiting[key].pop()))
            else:
                left.append(example)
        self.new, self.gone = left, [known for same in waiting.values() for known in reversed(same)]


def by_file_name(examples: Iterable[PackedExample], earlier: Iterable[Known], hasher: Hasher) -> Recognition:
    """Recognises images whose last name is as it was. All of one such name must come in one call."""
    groups: defaultdict[str, tuple[list[PackedExample], list[Known]]] = defaultdict(lambda: ([], []))
    for example in examples:
        groups[names.name_of(example.name)][0].append(example)
    for known in earlier:
        groups[names.name_of(known.name)][1].append(known)
    result, doubtful = Recognition(), []
    for new, gone in groups.values():
        if len(new) == len(gone) == 1 and new[0].name == gone[0].name:
            result.pairs.append((new[0], gone[0]))
        else:
            doubtful.append(_beyond_doubt(sorted(new, key=lambda example: example.key), across_splits(gone)))
    unread = [example for group in doubtful if group.gone for example in group.new]
    hashes = dict(zip((example.key for example in unread), hasher(unread), strict=True))
    for group in doubtful:
        if group.new and group.gone:
            _by_bytes_and_name(group, hashes)
        result.pairs += group.pairs
        result.new += group.new
        result.gone += group.gone
    return result


def by_bytes(new: list[PackedExample], gone: list[Known], hasher: Hasher) -> Recognition:
    """Recognises files that were renamed: one new image has the bytes of one that is gone, and no other has."""
    left = Recognition([], new, gone)
    if new and gone:
        hashes = dict(zip((example.key for example in new), hasher(new), strict=True))
        unique = _unique(hashes.values()) & _unique(known.sha256 for known in gone)
        left.pair(lambda example: hashes[example.key], lambda known: known.sha256 in unique and known.sha256)
    return left


def _beyond_doubt(new: list[PackedExample], gone: list[Known]) -> Recognition:
    """Pairs the names that stand once on each side, unless one may be another that has gained or lost a folder."""
    now, before = [example.name for example in new], [known.name for known in gone]
    one_sided = set(now) ^ set(before)
    endings = {ending for name in one_sided for ending in _endings(name)}
    sure = {name for name in _unique(now) & _unique(before) - endings if one_sided.isdisjoint(_endings(name))}
    group = Recognition([], new, gone)
    group.pair(lambda example: example.name if example.name in sure else None, lambda known: known.name)
    return group


def _by_bytes_and_name(group: Recognition, hashes: dict[tuple[str, str], str]) -> None:
    """Pairs images of one last name, the surest first."""
    group.pair(lambda new: (new.name, hashes[new.key], new.splits), lambda old: (old.name, old.sha256, old.splits))
    group.pair(lambda new: (new.name, hashes[new.key]), lambda old: (old.name, old.sha256))
    group.pair(lambda new: hashes[new.key], lambda old: old.sha256)
    group.pair(lambda new: (new.name, new.splits), lambda old: (old.name, old.splits))
    group.pair(lambda new: new.name, lambda old: old.name)
    # Other pixels, or none to compare, under a name that has gained or lost folders.
    old_of = _longer_names([new.name for new in group.new], [old.name for old in group.gone])
    new_of = _longer_names([old.name for old in group.gone], [new.name for new in group.new])
    old_of |= {name: old for old, name in new_of.items()}
    group.pair(lambda new: old_of.get(new.name), lambda old: old.name)


def _longer_names(longer: list[str], shorter: list[str]) -> dict[str, str]:
    """The shorter name that each longer one ends with, where no other does."""
    wanted = set(shorter)
    found = [(name, ending) for name in longer for ending in _endings(name) if ending in wanted]
    unique = _unique(ending for _, ending in found)
    return {name: ending for name, ending in reversed(found) if ending in unique}


def _endings(name: str) -> list[str]:
    """`b/c` and `c` for `a/b/c`."""
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(1, len(parts))]


def _unique(values: Iterable[str]) -> set[str]:
    return {value for value, count in Counter(values).items() if count == 1}
