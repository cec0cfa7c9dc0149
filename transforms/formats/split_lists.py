"""Finds and reads the lists that put images into splits."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.entries import ListRow

_IMAGE_SETS = re.compile(r"(?:^|(.*)/)ImageSets(?:/([^/]+))?", re.IGNORECASE)
# One more column, or the three numbers of the Oxford pets' lists.
_MORE_COLUMNS = re.compile(r"( +-?\d+){3,}$| +\S+$")


class SplitList(NamedTuple):
    """A text file that lists the images of one split."""

    path: str
    split: str
    # The folder whose annotations it divides.
    scope: str


def find_lists(listing: Listing, annotation_folders: Collection[str], for_masks: bool) -> list[SplitList]:
    """Finds the split lists of these annotation folders: VOC's `ImageSets`, or files such as `train.txt` nearby."""
    preferred = ("segmentation", "", "main") if for_masks else ("main", "", "segmentation")
    covering = {above for folder in annotation_folders for above in names.ancestors(folder)}
    ranked: dict[str, list[tuple[int, dict[str, str]]]] = {}
    for folder, files in listing.with_extension("txt").items():
        if match := _IMAGE_SETS.fullmatch(folder):
            scope, kind = match[1] or "", (match[2] or "").lower()
            if kind not in preferred or scope not in covering:
                continue
            rank, splits = preferred.index(kind), _image_set_splits(listing, folder, files)
        else:
            scope = next(above for above in names.ancestors(folder) if above in covering)
            # A list further off than `splits/train.txt` is something else, such as a log.
            if scope not in (folder, names.folder_of(folder)):
                continue
            rank, splits = len(preferred) + (scope != folder), _plain_splits(listing, folder, files)
        if splits:
            ranked.setdefault(scope, []).append((rank, splits))
    found = []
    nearest = {
        next((above for above in names.ancestors(folder) if above in ranked), None) for folder in annotation_folders
    }
    for scope, choices in ranked.items():
        if scope not in nearest:  # Such as Darknet's 2007_train.txt above a VOC2007 with lists of its own.
            continue
        best = min(rank for rank, _ in choices)
        splits = {path: split for rank, by_path in choices if rank == best for path, split in by_path.items()}
        has_train = "train" in splits.values()
        for path, split in splits.items():
            if split != "trainval" or not has_train:
                found.append(SplitList(path, names.as_split(split), scope))
    return found


def _plain_splits(listing: Listing, folder: str, files: Sequence[str]) -> dict[str, str]:
    """The split of each file that is named after one, by its path."""
    # In YOLO, `train.txt` may be the boxes of `train.jpg`, and `train_7.txt` surely is no list.
    likely = [name for name in files if re.search("train|val|test|dev", name, re.IGNORECASE)]
    named = {name: names.split_called(names.without_extension(name)) for name in likely}
    return {
        names.join(folder, name): split
        for name, split in named.items()
        if split and names.own_key(name) not in listing.image_keys and _has_rows(listing, names.join(folder, name))
    }


def _image_set_splits(listing: Listing, folder: str, files: Sequence[str]) -> dict[str, str]:
    """The split of each list in a folder of `ImageSets`, by its path."""
    # VOC has a class called train, whose `train_val.txt` is no list of a split.
    has_train_class = "train_train.txt" in files or "train_trainval.txt" in files
    whole = [name for name in files if not (has_train_class and name.startswith("train_"))]
    if plain := _plain_splits(listing, folder, whole):
        return plain
    files = [name for name in files if not name.lower().startswith("readme")]
    paths = [path for name in files if _has_rows(listing, path := names.join(folder, name))]
    # `car_train.txt` lists the whole split, and marks which images have a car.
    by_class = {path: names.split_called(names.without_extension(path).rpartition("_")[2]) for path in paths}
    if any(by_class.values()):
        return {path: split for path, split in by_class.items() if split}
    return {paths[0]: "train"} if len(paths) == 1 else {}


def _has_rows(listing: Listing, path: str) -> bool:
    return bool(listing.peek(path).strip())


def read_rows(split_list: SplitList, lines: Iterator[str]) -> Iterator[ListRow]:
    """Yields a row for each line that names an image, without any further columns."""
    for number, line in enumerate(lines, 1):
        row = line.strip().lstrip('"')
        if named := names.UP_TO_EXTENSION.match(row):
            image, first_word = named[0], ""
        else:
            image = row.partition("\t")[0].rstrip('" ').removesuffix(".xml")
            first_word = _MORE_COLUMNS.sub("", image) if " " in image else ""
        if image:
            yield ListRow(split_list.path, number, image, split_list.split, split_list.scope, first_word)
