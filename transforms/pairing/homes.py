"""Spreads the images of one stem over several partitions, where very many folders each have a `0001.jpg`.

A folder's home is the end of its path, without words such as `images` and `labels`. So a folder shares its home with
its parallel folders, and with any path to it that a table is likely to write.
"""

import functools
import math
import posixpath
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from transforms.model import names
from transforms.model.entries import Annotation, ListRow
from transforms.model.source import FileGroup
from transforms.pairing.candidates import Trait, written_folder

_IMAGES_A_SLICE = 1_000
_MOST_SLICES = 256
_FOLDERS_SAMPLED, _NAMES_SAMPLED = 2_000, 20


class Homes(NamedTuple):
    """How a source's common stems are divided. It never affects the output."""

    # The number of partitions that share each stem.
    slices: int
    # The number of a path's last parts that make its home.
    depth: int
    # No annotation can take an image out of the reach of a split list, or into it.
    has_one_scope: bool

    def of_folder(self, folder: str) -> tuple[str, ...]:
        return _telling_parts(folder)[-self.depth :]

    def of_annotation(self, annotation: Annotation) -> tuple[str, ...]:
        folder = names.folder_of(annotation.path)
        if annotation.own_name or not (written := written_folder(annotation.image)):
            return self.of_folder(folder)
        return self.of_folder(posixpath.normpath(f"/{folder}/{written}"))

    def of_row(self, row: ListRow) -> tuple[str, ...]:
        return self.of_folder(written_folder(row.image))

    def confines(self, trait: Trait, home: tuple[str, ...]) -> bool:
        """Whether every image with the trait has this home."""
        kind, *parts = trait
        if kind not in ("folder", "parallel", "below", "tail"):
            return False
        is_whole_path = kind in ("folder", "parallel")
        return (is_whole_path or len(home) == self.depth) and self.of_folder("/".join(map(str, parts))) == home


def choose_homes(groups: Sequence[FileGroup]) -> Homes | None:
    """None unless a sample of the folders shows a stem with too many images for one partition."""
    # Where no image lies loose, the annotations hold them.
    folders = [group for group in groups if group.use == "images"] or [g for g in groups if g.use == "annotations"]
    if len(folders) <= 2 * _IMAGES_A_SLICE:
        return None
    sample = folders[:: math.ceil(len(folders) / _FOLDERS_SAMPLED)]
    stems = Counter(stem for group in sample for stem in set(map(names.own_key, group.files[:_NAMES_SAMPLED])))
    found = max(stems.values(), default=0)
    if found < 2 or (namesakes := found * len(folders) / len(sample)) <= 2 * _IMAGES_A_SLICE:
        return None
    slices = min(math.ceil(namesakes / _IMAGES_A_SLICE), _MOST_SLICES)
    scopes = {group.role.list_scope for group in groups if group.use in ("images", "annotations")}
    has_lists = any(group.use == "list" for group in groups)
    return Homes(slices, _depth([group.folder for group in sample], slices), len(scopes) == 1 or not has_lists)


def _depth(folders: list[str], slices: int) -> int:
    """The fewest last parts that tell the folders well apart. The fewer, the shorter a table's paths may be."""
    paths = set(map(_telling_parts, folders))
    for depth in range(1, deepest := max(1, *map(len, paths))):
        if max(Counter(path[-depth:] for path in paths).values()) <= max(1, len(paths) // (4 * slices)):
            return depth
    return deepest


@functools.lru_cache(maxsize=4096)
def _telling_parts(folder: str) -> tuple[str, ...]:
    return tuple(filter(None, names.without_roles(names.folded(folder)).split("/")))
