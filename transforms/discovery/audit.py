"""Holds what will be read against what was listed, before any work starts."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence

from transforms.config.settings import FormatSettings
from transforms.discovery.account import Account, draw_up, left_over
from transforms.discovery.annotations import Choice
from transforms.discovery.arguments import Listed
from transforms.discovery.coverage import Coverage
from transforms.discovery.label_search import LabelSearch
from transforms.discovery.unread_labels import refuse_lost_labels
from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameList
from transforms.model import names
from transforms.model.source import FileGroup


def audit(
    listed: Listed,
    choices: Sequence[Choice],
    groups: Sequence[FileGroup],
    side_files: Collection[str],
    search: LabelSearch,
    settings: FormatSettings,
) -> Account:
    """Accounts for each listed file as used, ignored or unread.

    Raises `UsageError` if an unread file, or one in the output folder, holds labels that would be lost.
    """
    listing = listed.listing
    used = [(group.folder, group.files) for group in groups if group.use != "unknown"]
    used += ((names.folder_of(path), [names.name_of(path)]) for path in paths_read(listing, choices, side_files))
    left = left_over(listing, used)
    images = {
        group.folder: group.files for group in groups if group.use == "images" and isinstance(group.files, NameList)
    }
    with_images = dataclasses.replace(listing, images=images)
    loose = [entry for choice in choices for entry in choice.readings if not entry.format.holds_images]
    coverage = Coverage(loose, with_images, search.formats, settings)
    other_formats = {
        path: entry.format for choice in choices for entry in choice.others for path in entry.discovery.paths()
    }

    def cure_of(path: str) -> str:
        if path in listing.unopenable:
            return "Fetch it"
        if entry := other_formats.get(path):
            return (
                f"It is {entry.title}, and a source has one format: name each set of annotations as a source of its own"
            )
        if choices[0].format.reads_paths:
            return "Write them as the folders are named, or pass --format csv to take all labels from tables"
        return "Name it as a second source, or write its labels as the others are written"

    tops = [choice.top for choice in choices if choice.argument.is_folder and not choice.is_forced]
    own = {folder: files for folder, files in left.items() if any(names.is_within(folder, top) for top in tops)}
    for path in (entry.path for choice in choices if not choice.is_forced for entry in choice.lists):
        if len(listing.peek(path).strip().partition("\n")[0].split()) > 1:  # A split list may hold labels too.
            files = own.setdefault(names.folder_of(path), {})
            own[names.folder_of(path)] = files | {"txt": [*files.get("txt", ()), names.name_of(path)]}
    refuse_lost_labels(listing, own, coverage, search, settings, cure_of)
    hidden = listed.hidden
    cure = "It lies in the output folder, which is not read: choose another --output"
    refuse_lost_labels(hidden, hidden.files, coverage, search, settings, lambda path: cure)
    noted = {note.path for choice in choices for note in choice.notes}.union(other_formats)
    return draw_up(listing, left, images, len(listed.ignored.paths), noted, search)


def paths_read(listing: Listing, choices: Sequence[Choice], side_files: Collection[str]) -> Iterator[str]:
    """The listed files that are read, and are neither images, annotations nor lists in use."""
    yield from side_files
    for choice in choices:
        yield from choice.repeated_lists
        yield from (path for entry in choice.readings for path in entry.discovery.side_files)
    named = [choice.argument.location for choice in choices if not choice.argument.is_folder]
    yield from (listing.roots.relative(location) for location in named if listing.roots.hold(location))
