"""The account of files: each listed one is used, ignored or unread, and the unread ones get a note."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from shardsmith import layout
from shardsmith.dataset.manifest import FileAccount
from shardsmith.statistics import Statistics
from shardsmith.text import counted
from transforms.discovery.label_search import LabelSearch
from transforms.listing.archives import is_archive_name
from transforms.listing.file_types import ARCHIVES, SPREADSHEETS, holds_no_data
from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameSet
from transforms.model import names
from transforms.model.findings import Code, Finding

# Counts, by `group_of`, the files under an odd extension that an annotation named as its image.
ODD_IMAGES = "odd images"

_NAMES_SHOWN = 12
_SPLIT_LISTS = ("train.txt", "val.txt", "test.txt")

# The names of some files, by folder and by extension.
Files = dict[str, dict[str, list[str]]]


class _Group(NamedTuple):
    """The files of one folder and extension that the launcher found no use for."""

    ignored: int
    unread: int
    note: Finding | None


class Account(NamedTuple):
    """The launcher's count. The pipeline finds the images under odd extensions, and files of the wrong format."""

    found: int
    # By `--ignore`.
    ignored: int
    groups: dict[str, _Group]

    def settled(self, counts: Statistics) -> tuple[FileAccount, list[Finding]]:
        ignored, unread, notes = self.ignored, counts["files"]["unread"], []
        for key, group in self.groups.items():
            images = counts[ODD_IMAGES][key]
            left = max(0, group.unread - images)
            ignored += max(0, group.ignored - max(0, images - group.unread))
            unread += left
            if left and group.note:
                folder, _, ending = key.rpartition("/")
                seen = f"{left:,} of its {counted(group.unread, f'.{ending} file')} no annotation names as its image"
                notes.append(Finding(Code.UNREAD_FILE, folder or ".", seen) if images else group.note)
        return FileAccount(self.found, self.found - ignored - unread, ignored, unread), notes


def group_of(path: str) -> str:
    return f"{names.folder_of(path)}/{names.extension(names.name_of(path))}"


def left_over(listing: Listing, used: Iterable[tuple[str, Sequence[str]]]) -> Files:
    """The listed files that are not among `used`, which has names with their folder."""
    by_folder: defaultdict[str, list[Sequence[str]]] = defaultdict(list)
    for folder, files in used:
        by_folder[folder].append(files)
    left: Files = {}
    for folder, by_extension in listing.files.items():
        own = by_folder.get(folder, [])
        # Most lists are used whole, and then no name need be looked at.
        partial = {ending: files for ending, files in by_extension.items() if not any(files is entry for entry in own)}
        known = NameSet(name for files in own for name in files) if partial else NameSet(())
        left[folder] = {
            ending: found for ending, files in partial.items() if (found := [n for n in files if n not in known])
        }
    return left


def draw_up(
    listing: Listing,
    left: Files,
    images: Mapping[str, Sequence[str]],
    ignored: int,
    noted: Collection[str],
    search: LabelSearch,
) -> Account:
    """Counts the files, with a note for the unread ones. `noted` has the paths that another finding speaks for."""
    listed = sum(len(files) for by_extension in listing.files.values() for files in by_extension.values())
    groups = {}
    for folder, by_extension in left.items():
        for ending, files in by_extension.items():
            unread = [name for name in files if not holds_no_data(name)]
            silent = [name for name in unread if names.join(folder, name) not in noted]
            note = _note(folder, silent, _how_to_read(folder, silent, search)) if silent else None
            groups[f"{folder}/{ending}"] = _Group(len(files) - len(unread), len(unread), note)
    broken: defaultdict[str, list[str]] = defaultdict(list)
    for path in listing.unopenable:
        if names.extension(names.name_of(path)) not in names.IMAGE_EXTENSIONS or names.folder_of(path) not in images:
            broken[names.folder_of(path)].append(names.name_of(path))
    for folder, files in broken.items():
        fault = listing.unopenable[names.join(folder, files[0])]
        groups[f"{folder}//"] = _Group(0, len(files), _note(folder, files, f"It {fault}"))
    return Account(listed + len(listing.unopenable) + ignored, ignored, groups)


def and_others(files: Sequence[str], verb: tuple[str, str]) -> str:
    """The rest of a sentence about the first of some files: ", nor were b.txt, c.txt and 7 more"."""
    others = files[1 : _NAMES_SHOWN + 1]
    more = f" and {len(files) - 1 - len(others):,} more" if len(files) - 1 > len(others) else ""
    return f", {verb[len(files) > 2]} {', '.join(others)}{more}" if others else ""


def _note(folder: str, files: list[str], how: str) -> Finding:
    seen = f"was not read{and_others(files, ('nor was', 'nor were'))}"
    return Finding(Code.UNREAD_FILE, names.join(folder, files[0]), f"{seen}. {how}" if how else seen)


def _how_to_read(folder: str, files: list[str], search: LabelSearch) -> str:
    ending = names.extension(files[0])
    if (wanted := search.class_file) and (name := next(filter(wanted.name.fullmatch, files), None)):
        return f"With {wanted.flag}, {name} would give {wanted.gives}"
    if ending in names.IMAGE_EXTENSIONS:
        flags = "--masks or --images" if search.labels_are_pictures else "--images"
        return (
            f"Such pictures are taken for masks or drawings, or lie outside the image folders; {flags} reads a folder"
        )
    if ending in SPREADSHEETS:
        return "Saved as CSV, a table is read"
    if is_archive_name(files[0]):
        return "An archive is read where it is named, as a source or with --images"
    if ending in ARCHIVES:
        return "Such a file is read once it is unpacked"
    if layout.looks_like_records(files[0]):
        return "Records are read where their file is named as a source, or with --format records"
    if name := next(filter(_SPLIT_LISTS.__contains__, files), None):
        return (
            f"A split's list, as {name} may be, is not read where it names no image, or where the splits are given "
            "otherwise, as by --split. If it holds labels, name it as the source"
        )
    if ending in ("csv", "tsv", "json", "jsonl", "txt") and any(entry.interpret for entry in search.formats):
        as_list = "; a split's list is called train.txt, val.txt or test.txt" if ending == "txt" else ""
        return f"To take labels from a table, name it as the source, with --column if asked{as_list}"
    return ""
