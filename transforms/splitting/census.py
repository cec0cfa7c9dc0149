"""The profiles of many examples as arrays, so that one task can hold those of a whole dataset."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from transforms.splitting.components import Numbers
from transforms.splitting.profiles import Profile
from transforms.workdir.packing import pack, unpack

# The class of an image that has none, so that negatives get their shares too.
_NO_CLASS = ""
_ROW = np.dtype(
    [
        ("part", "u4"),
        ("position", "u4"),
        ("splits", "u4"),
        ("is_fixed", "?"),
        ("rank", "u8"),
        ("image_key", "u8"),
        ("group_key", "u8"),
        ("digest", "u8"),
        ("classes", "u4"),
        ("hashes", "u1"),
    ]
)

_Value = TypeVar("_Value", bound=Hashable)


@dataclass
class Census:
    """A row for each example. Its `splits` is a position in `splits`, and its `classes` and `hashes` are counts."""

    rows: NDArray[Any]
    splits: list[tuple[str, ...]]
    class_names: list[str]
    # Those of all rows, one after another. A class is a position in `class_names`.
    classes: NDArray[np.uint32]
    hashes: bytes
    # For each part of the dataset, the packed paths of its examples by their positions. Only findings need them.
    paths: dict[int, bytes]

    @classmethod
    def of(cls, part: int, profiles: Sequence[Profile]) -> "Census":
        splits: dict[tuple[str, ...], int] = {}
        names: dict[str, int] = {}
        rows, classes = [], []
        for entry in profiles:
            classes += (own := _numbered(entry.classes or [_NO_CLASS], names))
            place = part, entry.position, *_numbered([entry.splits], splits), entry.is_fixed
            keys = entry.rank, entry.image_key, entry.group_key, entry.digest
            rows.append((*place, *keys, len(own), len(entry.hashes)))
        hashes = b"".join(found for entry in profiles for found in entry.hashes)
        paths = {part: pack({entry.position: entry.path for entry in profiles})}
        return cls(np.array(rows, _ROW), list(splits), list(names), np.array(classes, np.uint32), hashes, paths)

    @classmethod
    def joined(cls, parts: Iterable["Census"]) -> "Census":
        splits: dict[tuple[str, ...], int] = {}
        names: dict[str, int] = {}
        rows, classes, hashes, paths = [], [], [], {}
        for part in parts:
            rows.append(part.rows.copy())
            rows[-1]["splits"] = np.array(_numbered(part.splits, splits), np.uint32)[part.rows["splits"]]
            classes.append(np.array(_numbered(part.class_names, names), np.uint32)[part.classes])
            hashes.append(part.hashes)
            paths.update(part.paths)
        return cls(np.concatenate(rows), list(splits), list(names), np.concatenate(classes), b"".join(hashes), paths)

    def owners(self, column: str) -> Numbers:
        """The row of each of `classes`, or of `hashes`."""
        return np.repeat(np.arange(len(self.rows)), self.rows[column])

    def by_part(self, rows: Numbers) -> Iterator[tuple[int, dict[int, int]]]:
        """Each part that has some of these rows, with those by the positions of their examples."""
        rows = rows[np.argsort(self.rows["part"][rows], kind="stable")]
        parts, starts = np.unique(self.rows["part"][rows], return_index=True)
        for part, own in zip(parts.tolist(), np.split(rows, starts)[1:], strict=True):
            yield part, dict(zip(self.rows["position"][own].tolist(), own.tolist(), strict=True))

    def paths_of(self, rows: Numbers) -> dict[int, str]:
        found = {}
        for part, by_position in self.by_part(rows):
            paths = unpack(self.paths[part])
            found.update({row: paths[position] for position, row in by_position.items()})
        return found


def _numbered(values: Iterable[_Value], numbers: dict[_Value, int]) -> list[int]:
    """The number of each value. A new one gets the next."""
    return [numbers.setdefault(value, len(numbers)) for value in values]
