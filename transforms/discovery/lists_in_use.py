"""Decides which split lists divide a source's annotations."""

import itertools
from collections.abc import Iterator, Sequence

from shardsmith.dataset.export_log import SPLIT_LISTS
from transforms.config.settings import FormatSettings
from transforms.formats.format import Reading
from transforms.formats.split_lists import SplitList, find_lists, read_rows
from transforms.listing.exports import exports_in
from transforms.listing.listing import Listing
from transforms.listing.mentions import names_an_image, text_blocks
from transforms.listing.name_lists import NameSet
from transforms.model import names


def choose_lists(
    readings: Sequence[Reading],
    second_formats: Sequence[Reading],
    listing: Listing,
    top: str,
    settings: FormatSettings,
    *,
    is_divided: bool,
) -> tuple[list[SplitList], list[str]]:
    """The lists, and the paths of those that only repeat them. `is_divided` says that the user gave the split."""
    if not (is_divided or settings.replaces_splits) and (exported := _lists_of_export(listing, top)):
        return exported, []
    main = readings[0].discovery
    lists = [SplitList(path, split, top) for path, split in main.declared_lists]
    if lists or main.declared_folders or is_divided or settings.replaces_splits:
        return lists, []
    if not readings[0].format.one_file_an_image:
        has_named_tables = any(names.table_split(names.relative_to(table, top)) for table in main.paths())
        # Lists beside the annotations of a second format belong to that format.
        if has_named_tables or any(_names_an_image(entry, listing, settings) for entry in second_formats):
            return [], []
    folders = [f if names.is_within(f, top) else top for entry in readings for f in entry.discovery.files]
    known = _Known(readings[0], listing, settings)
    while lists := find_lists(listing, folders, for_masks=bool(main.masks)):
        # A log or a note may be called `test.txt`.
        if not (strays := [entry.path for entry in lists if not known.is_named_by(entry)]):
            break
        listing = listing.without_files(strays)
    tables = {path for entry in readings[1:] for path in entry.discovery.paths()}
    if tables.issuperset(entry.path for entry in lists) and not _divide_class_folders(lists, readings[0], known):
        return [], []
    return lists, _repeated(lists, listing, known)


def _lists_of_export(listing: Listing, top: str) -> list[SplitList]:
    """The lists that an export has where a split is none of train, val and test."""
    folder = names.join(top, SPLIT_LISTS)
    files = listing.files.get(folder, {}).get("txt", ())
    if not files or top not in exports_in(listing):
        return []
    return [SplitList(names.join(folder, name), names.without_extension(name), top) for name in files]


class _Known:
    """The names that a list may give: those of images, and of annotations that lead to an image of another name."""

    def __init__(self, reading: Reading, listing: Listing, settings: FormatSettings) -> None:
        self._reading, self._listing, self._encoding = reading, listing, settings.text_encoding
        self._annotations: NameSet | None = None

    def keys_in(self, split_list: SplitList) -> Iterator[str]:
        blocks = text_blocks(self._listing.roots.locate(split_list.path), self._encoding)
        rows = read_rows(split_list, itertools.chain.from_iterable(block.split("\n") for block in blocks))
        return (names.pairing_key(name) for row in rows for name in (row.image, row.first_word) if name)

    def is_named_by(self, split_list: SplitList) -> bool:
        # One in an encoding that was not named is kept, for its reader to say so.
        if any(key in self._listing.image_keys or "\ufffd" in key for key in self.keys_in(split_list)):
            return True
        if self._annotations is None:
            own_names = (
                names.without_extension(name) for files in self._reading.discovery.files.values() for name in files
            )
            self._annotations = NameSet(
                map(names.pairing_key, own_names if self._reading.format.one_file_an_image else ())
            )
        return any(map(self._annotations.__contains__, self.keys_in(split_list)))


def _names_an_image(reading: Reading, listing: Listing, settings: FormatSettings) -> bool:
    paths, encoding = reading.discovery.paths(), settings.text_encoding
    return reading.format.one_file_an_image or any(names_an_image(listing, path, encoding) for path in paths)


def _divide_class_folders(lists: list[SplitList], folders: Reading, known: _Known) -> bool:
    """Whether lists that label the other images also name those of class folders that lie in no split."""
    undivided = (files for folder, files in folders.discovery.files.items() if not names.split_in_folders(folder))
    keys = NameSet(names.pairing_key(name) for files in undivided for name in files) if lists else NameSet(())
    return any(key in keys for entry in lists for key in known.keys_in(entry))


def _repeated(lists: list[SplitList], listing: Listing, known: _Known) -> list[str]:
    """VOC's `trainval.txt`, where it has no more than the lists beside it."""
    by_folder: dict[str, list[SplitList]] = {}
    for entry in lists:
        by_folder.setdefault(names.folder_of(entry.path), []).append(entry)
    found = []
    for folder, own in by_folder.items():
        both = own[0]._replace(path=names.join(folder, "trainval.txt"))
        if "trainval.txt" in listing.files[folder].get("txt", ()) and all(both.path != entry.path for entry in own):
            listed = NameSet(key for entry in own for key in known.keys_in(entry))
            found += [both.path] if all(map(listed.__contains__, known.keys_in(both))) else []
    return found
