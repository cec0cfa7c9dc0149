"""Decides which files of one `SOURCE` are its annotations, and in which format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shardsmith import layout
from shardsmith.errors import DataError, UsageError
from shardsmith.text import counted, printable
from transforms.elements import Ledger, Place
from transforms.findings import Code, Finding
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.label_table import is_submission
from transforms.options import Options
from transforms.sources import names, rivals
from transforms.sources.arguments import Argument
from transforms.sources.listing import Listing
from transforms.sources.split_lists import SplitList, find_lists

_LINES_TRIED = 30

_Found = list[tuple[Format, Discovery]]


class Choice(NamedTuple):
    argument: Argument
    # The argument's folder in the listing.
    top: str
    format: Format
    discovery: Discovery
    lists: list[SplitList]
    notes: list[Finding]


def choose_annotations(argument: Argument, whole: Listing, formats: Sequence[Format], options: Options) -> Choice:
    """`formats` is in order of precedence."""
    top = whole.roots.relative(argument.folder)
    path = whole.roots.relative(argument.location)
    listing = whole.only(path) if argument.is_table else whole.within(top)
    descriptor = path if argument.is_descriptor else ""
    if forced := options.format or ("names" if options.label_pattern else "yolo" if descriptor else ""):
        formats = [_format_called(forced, formats)]
    found = _discover_all(listing, formats, options, descriptor)
    if not (found := found or _by_extension(listing, formats, argument.is_table or bool(options.format))):
        raise UsageError(_nothing_found(argument, listing, formats))
    (chosen, discovery), *others = found
    notes = [
        _not_read(entry, next(seen.paths()), seen.count) for entry, seen in others if seen.files != discovery.files
    ]
    if chosen.reads_paths and not forced:
        _refuse_unread_labels(listing, chosen)

    listing = listing.without_images(discovery.masks)
    has_named_tables = False
    if not chosen.one_file_an_image:
        splits = {table: table_split(names.relative_to(table, top)) for table in discovery.paths()}
        has_named_tables = any(splits.values())
        if spare := _spare_tables(listing, chosen, options, splits):
            notes.append(_not_read(chosen, spare[0], len(spare)))
            discovery = discovery.without(spare)
            splits = {table: split for table, split in splits.items() if table not in spare}
        copies = rivals.rival_tables(listing, splits, lambda table: _images_in(listing, chosen, options, table))
    else:
        copies = rivals.rival_folders(listing, discovery.files)
    if copies:
        raise UsageError(
            _rivals_found(argument, [names.relative_to(copy, top) for copy in copies], bool(discovery.masks))
        )

    lists = [SplitList(list_path, split, top) for list_path, split in discovery.declared_lists]
    # Lists beside the tables of a second format belong to that format.
    lists_apply = chosen.one_file_an_image or not (has_named_tables or others)
    if not lists and not discovery.declared_folders and lists_apply and not argument.split and not options.split:
        folders = [folder if names.is_within(folder, top) else top for folder in discovery.files]
        lists = find_lists(listing, folders, for_masks=bool(discovery.masks))
    return Choice(argument, top, chosen, discovery, lists, [*notes, *discovery.notes])


def table_split(path: str) -> str:
    return names.split_in_file_name(names.name_of(path)) or names.split_in_folders(names.folder_of(path))


def _format_called(name: str, formats: Sequence[Format]) -> Format:
    for entry in formats:
        if entry.name == name.lower():
            return entry
    raise UsageError(f"--format {name}: not known. Choose from {', '.join(entry.name for entry in formats)}.")


def _discover_all(listing: Listing, formats: Sequence[Format], options: Options, descriptor: str) -> _Found:
    found: _Found = []
    for entry in formats:
        if found and entry.reads_paths:
            break
        try:
            found += [(entry, seen)] if (seen := entry.discover(listing, options, descriptor)).files else []
        except DataError:
            if not found:  # A fault in a format that is not read harms nothing.
                raise
    return found


def _by_extension(listing: Listing, formats: Sequence[Format], insists: bool) -> _Found:
    """Lets a reader say what is wrong with files that were surely meant as annotations."""
    for entry in formats:
        files = listing.with_extension(*entry.extensions)
        if files and (insists or (listing.images and entry.claims_any_file)):
            return [(entry, Discovery(files))]
    return []


def _refuse_unread_labels(listing: Listing, chosen: Format) -> None:
    """Where a file has words beside images' names, taking the labels from the paths would be a silent fault."""

    def has_labels(start: str) -> bool:
        for line in start.splitlines()[:_LINES_TRIED]:
            words = re.findall(r"[^\s,;\"']+", line[:1000])
            images = [word for word in words if names.extension(word) in names.IMAGE_EXTENSIONS]
            if any(names.pairing_key(image) in listing.image_keys for image in images):
                return any(word not in images and not word.lstrip("-").isdecimal() for word in words)
        return False

    paths = Discovery(listing.select(("txt", "csv", "tsv", "json", "jsonl"), has_labels)).paths()
    if unread := [path for path in paths if not is_submission(path) and names.name_of(path) != layout.FINDINGS]:
        raise UsageError(
            f"{unread[0]}: seems to label the images, but its form is not understood. Write a file name and its label "
            f"on each row, or pass --format {chosen.name} to take the labels from the {chosen.title}."
        )


def _spare_tables(listing: Listing, chosen: Format, options: Options, splits: dict[str, str]) -> list[str]:
    """`labels.csv` beside the `train.csv` and `test.csv` that were cut from it, and `trainval` beside `train`."""
    spare = [path for path, split in splits.items() if split == "trainval" and "train" in splits.values()]
    if any(splits.values()) and not all(splits.values()):
        in_splits = {
            names.pairing_key(image)
            for path, split in splits.items()
            if split
            for image in _images_in(listing, chosen, options, path)
        }
        for path in (path for path, split in splits.items() if not split):
            if in_splits.issuperset(map(names.pairing_key, _images_in(listing, chosen, options, path))):
                spare.append(path)
    return sorted(spare)


def _images_in(listing: Listing, chosen: Format, options: Options, path: str) -> Iterator[str]:
    file = AnnotationFile(path, listing.roots.locate(path), Place(), options, None)
    try:
        for annotation in chosen.read(file, Ledger()):
            yield annotation.image
    except UnreadableFile:
        yield path  # Unlike any other table, so that the pipeline reads it and reports it.


def _not_read(entry: Format, first: str, count: int) -> Finding:
    more = f", as {'does' if count == 2 else 'do'} {counted(count - 1, 'other file')}" if count > 1 else ""
    return Finding(Code.OTHER_ANNOTATIONS, first, f"holds {entry.title} annotations too{more}")


def _nothing_found(argument: Argument, listing: Listing, formats: Sequence[Format]) -> str:
    endings: Counter[str] = Counter()
    for by_extension in listing.files.values():
        endings.update({ending: len(files) for ending, files in by_extension.items()})
    count, most = endings.total(), ", ".join(f"{number:,} .{ending}" for ending, number in endings.most_common(4))
    titles = ", ".join(entry.title for entry in formats)
    if argument.is_table:
        return f"{argument.as_given}: no annotation file that can be read ({titles}). Name the dataset's folder."
    seen = f"no annotations among its {counted(count, 'file')} ({most})" if count else "the folder is empty"
    return (
        f"{argument.as_given}: {seen}. Name the folder that holds the annotations ({titles}), "
        "and pass --images if the images lie elsewhere."
    )


def _rivals_found(argument: Argument, copies: list[str], are_masks: bool) -> str:
    choices = "".join(f"\n  {printable(names.join(argument.as_given.rstrip('/'), copy))}" for copy in copies)
    cure = "Choose one with --masks" if are_masks else "Name one as the source, with --images, or several to merge them"
    return f"{argument.as_given}: holds rival annotations of the same images. {cure}:{choices}"
