"""The `Writer` interface: how one kind of dataset lies in one format's files."""

import abc
import struct
from collections.abc import Collection, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

from shardsmith import layout
from shardsmith.dataset.export_log import SPLIT_LISTS
from shardsmith.exporting import file_names
from shardsmith.exporting.model import Description, Example, Instance
from shardsmith.exporting.notes import Change, Notes
from shardsmith.exporting.output import Output
from shardsmith.labels.label_map import format_label_map

USUAL_SPLITS = ("train", "val", "test")
_FLOAT32 = struct.Struct("f")
# Whether an object has what each loss takes from it.
_HAS = {
    Change.LOST_CROWD: lambda instance: instance.crowd,
    Change.LOST_DIFFICULT: lambda instance: instance.difficult,
    Change.LOST_TRUNCATED: lambda instance: instance.truncated,
    Change.LOST_VIEW: lambda instance: instance.view,
    Change.LOST_AREA: lambda instance: instance.area,
    Change.LOST_MASK: lambda instance: instance.mask,
    Change.LOST_KEYPOINTS: lambda instance: instance.has_keypoints,
    Change.LOST_CORNERS: lambda instance: instance.corners,
}
SHAPE_LOSSES = {"masks": Change.LOST_MASK, "keypoints": Change.LOST_KEYPOINTS, "rotated": Change.LOST_CORNERS}


class Place(NamedTuple):
    """Where an example's image is written."""

    # The format's folder for it, and the name in there, which may have folders of its own.
    folder: str
    stem: str
    extension: str
    # The same image with the same labels is there already, for another split.
    is_written: bool = False

    @property
    def name(self) -> str:
        return f"{self.stem}.{self.extension}"

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.name}"


class Writer(abc.ABC):
    """Each example goes through `place`, `write` and `add`. Only `write` runs in threads, and in any order."""

    # Its folders say nothing of splits or labels, so a name keeps all of its own.
    keeps_all_folders: ClassVar[bool] = False
    # An image's labels are in a file of its stem, so `a.jpg` and `a.png` are namesakes.
    pairs_by_stem: ClassVar[bool] = True
    # All splits have one folder of images.
    shares_images: ClassVar[bool] = False
    keeps_image_ids: ClassVar[bool] = False
    # Only a list tells `convert` of a split that is none of the usual ones.
    lists_other_splits: ClassVar[bool] = True

    def __init__(self, dataset: Description, output: Output, notes: Notes) -> None:
        self.dataset, self.output, self.notes = dataset, output, notes
        # What `convert` needs to give the same records again, by the names of its options.
        self.convert_options: dict[str, Any] = {}
        self._has_lists = self.lists_other_splits and not set(USUAL_SPLITS).issuperset(dataset.splits)
        self._names = file_names.UniqueNames()
        self._shared: dict[int, tuple[Place, set[str]]] = {}

    @abc.abstractmethod
    def folder(self, example: Example) -> str:
        """The folder for an example's image."""

    def write(self, example: Example, place: Place, notes: Notes) -> Any:
        """Writes an example's own files, and returns what `add` needs. Raises `BadRecord`."""
        self.write_file(place, place.path, example.image.data)

    def add(self, example: Example, place: Place, written: Any) -> None:  # noqa: B027
        """Adds an example to the lists of its split."""

    @abc.abstractmethod
    def finish(self) -> None:
        """Writes the files that describe all examples."""

    def enlist(self, example: Example, place: Place) -> None:
        if self._has_lists:
            self.output.spool(f"{SPLIT_LISTS}/{example.split}").write(f"{place.path}\n".encode())

    def write_split_lists(self) -> None:
        """Writes a list of each split's images, if the names of files and folders do not tell all splits."""
        for split in self.dataset.splits if self._has_lists else ():
            self.output.join(f"{SPLIT_LISTS}/{split}.txt", self.output.spool(f"{SPLIT_LISTS}/{split}"))

    def place(self, example: Example) -> Place:
        """A place that no other example has."""
        if not self.shares_images or len(self.dataset.splits) == 1:
            return self._new_place(example)
        content = hash((example.name, example.image.data, example.labels))
        place, splits = self._shared.get(content, (None, set()))
        if place is None or example.split in splits:
            self._shared[content] = (place := self._new_place(example)), {example.split}
            return place
        splits.add(example.split)
        return place._replace(is_written=True)

    def _new_place(self, example: Example) -> Place:
        folders, stem, extension = file_names.name_parts(example.name, example.image.format)
        stem = stem or f"{example.split}-{example.number}"
        if self.pairs_by_stem:
            stem = file_names.listable(stem)
        stem = "/".join((*self.kept_folders(example, folders), self.fit_stem(stem)))
        scope = "" if self.shares_images else f"{self.name_scope(example)}/"
        unique = self._names.claim(scope + stem, "" if self.pairs_by_stem else f".{extension}")
        return Place(self.folder(example), unique.removeprefix(scope), extension)

    def name_scope(self, example: Example) -> str:
        """The folder within which an example's name must be the only one."""
        return self.folder(example)

    def kept_folders(self, example: Example, folders: list[str]) -> list[str]:
        """Those of a name's own folders that stay below the format's."""
        if self.keeps_all_folders:
            return folders
        return [name for name in folders if name != example.split and not file_names.is_telling(name)]

    def fit_stem(self, stem: str) -> str:
        """A file's stem, changed if it has a meaning in this format."""
        return stem

    def write_file(self, place: Place, path: str, data: bytes) -> None:
        if not place.is_written:
            self.output.write(path, data)

    def keep_class_ids(self, implied: Sequence[str], first_id: int) -> None:
        """Writes a label map, unless the classes that the files imply, in their order, are the dataset's own."""
        ids = {name: number for number, name in enumerate(implied, first_id)}
        changed = [entry for entry in self.dataset.classes if ids.get(entry.name) != entry.id]
        for entry in changed:
            self.notes.add(Change.RENUMBERED_CLASS if entry.name in ids else Change.UNUSED_CLASS, entry.name)
        if changed:
            self.output.write(layout.LABEL_MAP, format_label_map(self.dataset.classes).encode())
            if self.dataset.classes[0].id >= first_id:
                self.convert_options["label_map"] = layout.LABEL_MAP

    def unwritten_shapes(self, written: Collection[str]) -> list[Change]:
        return [loss for shape, loss in SHAPE_LOSSES.items() if shape not in written]


def count_losses(losses: Iterable[Change], objects: Sequence[Instance], name: str, notes: Notes) -> None:
    for loss in losses:
        notes.add(loss, name, sum(map(bool, map(_HAS[loss], objects))))


def in_pixels(share: float, side: int) -> float:
    """A coordinate in pixels, with just the decimals that give the record's 32-bit share again."""
    exact = share * side
    for pixels in (round(exact), round(exact, 2), round(exact, 4)):
        if _FLOAT32.unpack(_FLOAT32.pack(pixels / side))[0] == share:
            return pixels
    return round(exact, 7)
