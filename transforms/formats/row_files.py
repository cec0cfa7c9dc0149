"""Finds the text files of formats that have a file an image and a row an object, by the form of their rows."""

import itertools
import re
from collections.abc import Callable

from transforms.formats.yolo_files import starts
from transforms.listing.listing import SAMPLE, Listing
from transforms.listing.name_lists import NameList
from transforms.model import names

_ROWS_TESTED = 50
_SHARES = re.compile(r"\s*\d+([ \t]+[01]?\.\d+){4}")

# Whether a file's rows, from its start, are the format's. It gets the file's path too.
RowTest = Callable[[str, list[str]], bool]


def find(listing: Listing, has_rows: RowTest, *, insists: bool) -> dict[str, NameList]:
    """The files by folder. With `insists`, a folder's files need only be named after images."""
    texts = listing.with_extension("txt")

    def is_named_as_image(name: str) -> bool:
        return names.own_key(name) in listing.image_keys

    def passes(path: str, start: str) -> bool:
        return has_rows(path, [row for row in start.splitlines() if row.strip()][:_ROWS_TESTED])

    def verdict(folder: str) -> bool | None:
        """Whether most of the first few files with text pass. None where all are empty."""
        votes: list[bool] = []
        has_text = False
        for name, start in itertools.islice(starts(listing, folder, texts[folder]), SAMPLE):
            has_text, passed = True, passes(names.join(folder, name), start)
            if not (passed or votes) and _SHARES.match(start):  # It spares a folder of YOLO's all further reads.
                return False
            if passed or is_named_as_image(name):  # A list or a README beside the labels has no say.
                votes.append(passed)
        return (any(votes) and 2 * sum(votes) >= len(votes)) if has_text else None

    def labels(folder: str) -> NameList:
        paths = {name: names.join(folder, name) for name in texts[folder] if not is_named_as_image(name)}
        others = {name for name, path in paths.items() if not passes(path, listing.peek(path))}
        return texts[folder].where(lambda name: name not in others)

    verdicts = {folder: verdict(folder) for folder, _ in listing.in_turn(texts)}
    folders = [folder for folder, found in verdicts.items() if found]
    # A model's output has the same rows.
    folders = [folder for folder in folders if not names.holds_predictions(folder)] or folders
    roles = set(map(_without_splits, folders))
    # `val/labelTxt` is to its images what `train/labelTxt` is, also where none of them shows an object.
    empty = [folder for folder, found in verdicts.items() if found is None and _without_splits(folder) in roles]
    if insists and not folders:
        folders = [folder for folder, files in texts.items() if any(map(is_named_as_image, files))]
    return {folder: files for folder in sorted({*folders, *empty}) if (files := labels(folder))}


def _without_splits(folder: str) -> str:
    return "/".join(part for part in folder.split("/") if not names.split_called(part))
