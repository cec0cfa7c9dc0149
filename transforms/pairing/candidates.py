"""Chooses among images that share a name, by narrowing them with hints, the strongest first."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from transforms.model import names
from transforms.model.entries import Annotation, ImageFile, ListRow

_USUAL_IMAGE_FOLDERS = {"Annotations": "JPEGImages", "SegmentationClass": "JPEGImages", "labels": "images"}

Trait = tuple[object, ...]
# An image follows a hint if it has any of its traits.
Hint = Sequence[Trait]


class Candidates:
    """The images with one pairing key. They are indexed, since a thousand videos may each have a `0001.jpg`."""

    def __init__(self, images: Sequence[ImageFile], image_folder: str) -> None:
        self.images = images
        self._image_folder = image_folder
        # A thousand annotations that tie among the same thousand images must not each do the work.
        self._narrowed: dict[tuple[frozenset[int], tuple[Trait, ...]], frozenset[int]] = {}
        self._pools: dict[frozenset[int], frozenset[int]] = {}
        self._ordered: dict[frozenset[int], list[ImageFile]] = {}

    def for_annotation(self, annotation: Annotation) -> Sequence[ImageFile]:
        """The images that fit it best. More than one is a tie. Equal ties are one object, here and in `for_row`."""
        return self.images if len(self.images) < 2 else self._narrow(annotation_hints(annotation))

    def for_row(self, row: ListRow) -> Sequence[ImageFile]:
        return self.images if len(self.images) < 2 else self._narrow(row_hints(row))

    def _narrow(self, hints: Iterable[Hint]) -> list[ImageFile]:
        pool = self._everything
        for hint in hints:
            if traits := tuple(trait for trait in hint if trait in self._index):
                pool = self._following(pool, traits)
            if len(pool) == 1:
                break
        if pool not in self._ordered:
            self._ordered[pool] = sorted(self.images[position] for position in pool)
        return self._ordered[pool]

    def _following(self, pool: frozenset[int], traits: tuple[Trait, ...]) -> frozenset[int]:
        """Those of the pool that have any of the traits, or all if none has."""
        if (pool, traits) not in self._narrowed:
            found = frozenset().union(*(pool & self._index[trait] for trait in traits))
            # Equal pools are one object, so that looking one up does not compare its members.
            self._narrowed[pool, traits] = self._pools.setdefault(found, found) if 0 < len(found) < len(pool) else pool
        return self._narrowed[pool, traits]

    @cached_property
    def _everything(self) -> frozenset[int]:
        certain = frozenset(position for position, image in enumerate(self.images) if image.is_certain)
        return certain or frozenset(range(len(self.images)))

    @cached_property
    def _index(self) -> dict[Trait, set[int]]:
        index: defaultdict[Trait, set[int]] = defaultdict(set)
        for position, image in enumerate(self.images):
            for trait in traits_of(image, self._image_folder):
                index[trait].add(position)
        return dict(index)


def traits_of(image: ImageFile, image_folder: str) -> Iterator[Trait]:
    """All that a hint can ask of an image."""
    folder = names.folder_of(image.path)
    yield from place_traits(folder, image_folder)
    yield "among masks", names.is_mask_folder(folder)
    yield "split", image.role.named_split or None
    yield from _one_level_differs(folder)
    yield from (trait for hint in _name_hints(image.path) for trait in hint)


def place_traits(folder: str, image_folder: str) -> Iterator[Trait]:
    """The traits of an image that say where it lies."""
    yield "folder", folder
    yield "parallel", names.without_roles(folder)
    yield "below", names.relative_to(folder, image_folder)
    yield from (trait for hint in _tail_hints(folder) for trait in hint)


def written_folder(image: str) -> str:
    return names.folder_of(image.replace("\\", "/").removeprefix("./"))


def is_near(annotation: Annotation, image: ImageFile) -> bool:
    """Whether the image lies where this annotation would have it."""
    folder = names.folder_of(image.path)
    if not annotation.own_name and (written := written_folder(annotation.image)):
        return names.folded(names.name_of(written)) == names.folded(names.name_of(folder))
    if names.without_roles(names.folder_of(annotation.path)) == names.without_roles(folder):
        return True
    split = annotation.role.named_split
    return not annotation.role.has_images and split != "" and split == image.role.named_split


def annotation_hints(annotation: Annotation) -> Iterator[Hint]:
    folder, written = names.folder_of(annotation.path), written_folder(annotation.image)
    parallel_folder = [("parallel", names.without_roles(folder))]
    split = [("split", split) for split in annotation.role.given_splits or (annotation.role.named_split,)]
    if annotation.own_name:  # The folder in a tag is often stale, so the file's own place comes first.
        yield from ([("folder", folder)], parallel_folder, *_tail_hints(written), split)
    else:
        yield [("folder", posixpath.normpath(f"/{folder}/{written}").lstrip("/"))]
        yield from (
            ([("below", written)], *_tail_hints(written)) if written else (parallel_folder, split, [("below", "")])
        )
        yield from (parallel_folder, split)
    yield _one_level_differs(folder)
    yield [("among masks", False)]
    yield from _name_hints(annotation.image or annotation.own_name)
    # A conversion to YOLO leaves `images` beside `JPEGImages`, and both are parallel.
    yield [("folder", "/".join(_USUAL_IMAGE_FOLDERS.get(part, part) for part in folder.split("/")))]


def row_hints(row: ListRow) -> list[Hint]:
    folder = written_folder(row.image)
    own_folder = [[("below", "")]] if not folder else []
    return [*_tail_hints(folder), [("split", row.split)], *own_folder, *_name_hints(row.image)]


def _tail_hints(folder: str) -> list[Hint]:
    parts = names.folded(folder).split("/") if folder else []
    return [[("tail", *parts[start:])] for start in range(len(parts))]


def _one_level_differs(folder: str) -> Hint:
    """Parallel folders under names that we do not know: the paths differ in one part."""
    parts = folder.split("/")
    return [("one level differs", at, *parts[:at], *parts[at + 1 :]) for at in range(len(parts))]


def _name_hints(path: str) -> list[Hint]:
    name = names.name_of(path)
    return [[("name", name)], [("stem", names.stem(name))], [("folded", names.folded(name))]]
