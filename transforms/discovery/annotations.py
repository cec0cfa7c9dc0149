"""Decides which files of one `SOURCE` are its annotations, and in which format."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from shardsmith.errors import DataError, UsageError
from shardsmith.text import counted, printable
from transforms.config.settings import FormatSettings
from transforms.discovery.account import and_others
from transforms.discovery.arguments import Argument
from transforms.discovery.copies import without_copies
from transforms.discovery.label_search import LabelSearch
from transforms.discovery.last_resorts import completed, unread_sentence
from transforms.discovery.lists_in_use import choose_lists
from transforms.discovery.record_sources import find_records, records_come_first, records_sentence
from transforms.discovery.reserves import find_reserves, raise_refusal, with_reserves
from transforms.formats.format import Discovery, Format, Reading
from transforms.formats.split_lists import SplitList
from transforms.formats.tables.box_columns import BoxTable
from transforms.formats.tables.columns import given_column
from transforms.formats.tables.label_columns import LabelTable
from transforms.listing.listing import Listing
from transforms.model.findings import Code, Finding


@dataclass(frozen=True)
class Choice:
    """The annotations and the split lists that are read for one source argument."""

    argument: Argument
    # The argument's folder in the listing.
    top: str
    # The first is the source's own format. Any others label images that it leaves out.
    readings: list[Reading]
    lists: list[SplitList]
    # Lists that only repeat those.
    repeated_lists: list[str]
    # Annotations that are not read, as they are in a second format or repeat others.
    others: list[Reading]
    # The user said which format or file to read.
    is_forced: bool

    @property
    def format(self) -> Format:
        return self.readings[0].format

    @property
    def discovery(self) -> Discovery:
        return self.readings[0].discovery

    @cached_property
    def declared_folders(self) -> dict[str, set[str]]:
        """The splits that the format gives each folder of images."""
        splits: dict[str, set[str]] = {}
        for folder, split in self.discovery.declared_folders:
            splits.setdefault(folder, set()).add(split)
        return splits

    @cached_property
    def declared_splits(self) -> set[str]:
        return {split for _, split in self.discovery.declared_folders}

    @cached_property
    def list_scopes(self) -> set[str]:
        return {entry.scope for entry in self.lists}

    @property
    def notes(self) -> list[Finding]:
        others = (_not_read(other, self.readings) for other in self.others)
        return [*others, *(note for entry in self.readings for note in entry.discovery.notes)]


def choose_annotations(argument: Argument, whole: Listing, search: LabelSearch, settings: FormatSettings) -> Choice:
    """Chooses the files that label one source argument. Raises `UsageError` if it has none."""
    top = whole.roots.relative(argument.folder)
    listing = whole.within(top)
    is_forced = bool(settings.format) and _format_called(settings.format or "", search.formats).holds_images
    comes_first = is_forced or records_come_first(argument, listing)
    records = find_records(argument, listing, search.formats, settings) if comes_first else None
    if not (records or is_forced):
        try:
            if loose := _loose_annotations(argument, whole, search, settings):
                return loose
        except UsageError as error:
            sentence = printable(records_sentence(listing, search.formats))
            if sentence and "\n" in str(error):  # It ends with a list of paths.
                sentence = f"\n{sentence.lstrip()}"
            raise UsageError(f"{error}{sentence}") from None
        records = None if comes_first else find_records(argument, listing, search.formats, settings)
    if records is None:
        raise UsageError(_nothing_found(argument, listing, search.formats, settings))
    return Choice(argument, top, [records], [], [], [], is_forced or not argument.is_folder)


def _loose_annotations(
    argument: Argument, whole: Listing, search: LabelSearch, settings: FormatSettings
) -> Choice | None:
    """The annotations of images that are files of their own."""
    formats = [entry for entry in search.formats if not entry.holds_images]
    top = whole.roots.relative(argument.folder)
    path = whole.roots.relative(argument.location)
    listing = whole.only(path) if argument.is_table else whole.within(top)
    descriptor = path if argument.is_descriptor else ""
    if forced := settings.format or ("names" if settings.label_pattern else "yolo" if descriptor else ""):
        formats = [_format_called(forced, formats)]
    elif settings.columns:
        formats = [entry for entry in formats if entry.interpret or entry.reads_paths or entry.takes(settings.columns)]
    if argument.is_table and not forced:
        formats = [entry for entry in formats if not entry.reads_paths]
    is_forced = bool(forced or settings.columns) or argument.is_table

    in_reserve = [entry for entry in formats if entry.in_reserve and not forced]
    usual = [entry for entry in formats if entry not in in_reserve]
    reserves = find_reserves(listing, in_reserve, settings, descriptor)
    found = _discover_all(reserves.rest, [entry for entry in usual if not entry.reads_paths], settings, descriptor)
    found, only_noted = with_reserves(found, reserves, usual, settings)
    for reading in found[:1]:
        raise_refusal(reading)
    others = [entry for entry in found[1:] if entry.discovery.files != found[0].discovery.files]
    left = reserves.rest.without_files(
        path for entry in others if not entry.format.one_file_an_image for path in entry.discovery.paths()
    )
    readings = completed(found[:1], left, usual, search, settings, is_forced)
    _require_columns(readings, argument, listing, settings)
    if not (readings := readings or _by_extension(listing, usual, argument.is_table or bool(settings.format))):
        return None

    listing = listing.without_images(readings[0].discovery.masks)
    second_formats = list(others)
    for at, reading in enumerate(readings):
        readings[at], spare = without_copies(reading, argument, listing, top, settings)
        others += spare
        if settle := reading.format.settle:
            readings[at] = readings[at]._replace(discovery=settle(readings[at].discovery, listing, settings))
    lists, repeated = choose_lists(readings, second_formats, listing, top, settings, is_divided=bool(argument.split))
    return Choice(argument, top, readings, lists, repeated, [*others, *only_noted], is_forced)


def _require_columns(readings: list[Reading], argument: Argument, listing: Listing, settings: FormatSettings) -> None:
    """A `--column` that changed nothing is a mistake."""
    if readings and readings[0].format.takes(settings.columns):
        return
    details = (found for entry in readings for found in entry.discovery.details.values())
    layouts = [found.table.layout for found in details if isinstance(found, LabelTable | BoxTable)]
    for role, name in settings.columns.items():
        if all(given_column(layout, settings, role) is None for layout in layouts):
            titles = list(dict.fromkeys(layout.title(at) for layout in layouts for at in range(len(layout.header))))
            cure = f"Choose from {', '.join(titles[:40])}." if titles else f"Check its name.{unread_sentence(listing)}"
            raise UsageError(printable(f"--column {role}={name}: no table of {argument.as_given} has it. {cure}"))


def _format_called(name: str, formats: Sequence[Format]) -> Format:
    for entry in formats:
        if entry.name == name.lower():
            return entry
    raise UsageError(f"--format {name}: not known. Choose from {', '.join(entry.name for entry in formats)}.")


def _discover_all(
    listing: Listing, formats: Sequence[Format], settings: FormatSettings, descriptor: str
) -> list[Reading]:
    found: list[Reading] = []
    for entry in formats:
        try:
            found += [entry.reading(seen)] if (seen := entry.discover(listing, settings, descriptor)).files else []
        except (DataError, UsageError):
            if not found:  # A fault in a format that is not read harms nothing.
                raise
    return found


def _by_extension(listing: Listing, formats: Sequence[Format], insists: bool) -> list[Reading]:
    """Lets a reader say what is wrong with files that were surely meant as annotations."""
    for entry in formats:
        files = listing.with_extension(*entry.extensions)
        if files and (insists or (listing.images and entry.claims_any_file)):
            return [Reading(entry, Discovery(files))]
    return []


def _not_read(reading: Reading, read: Sequence[Reading]) -> Finding:
    paths = list(reading.discovery.paths())
    seen = f"holds {reading.format.title} annotations too{and_others(paths, ('as does', 'as do'))}"
    name = reading.format.name
    flag = "" if any(own.format.name == name for own in read) else f" or pass --format {name}"
    return Finding(
        Code.OTHER_ANNOTATIONS, paths[0], seen, cure=f"Not read. To use them, name them as the source{flag}."
    )


def _nothing_found(argument: Argument, listing: Listing, formats: Sequence[Format], settings: FormatSettings) -> str:
    formats = [_format_called(settings.format, formats)] if settings.format else formats
    endings: Counter[str] = Counter()
    for by_extension in listing.files.values():
        endings.update({ending: len(files) for ending, files in by_extension.items()})
    count, most = endings.total(), ", ".join(f"{number:,} .{ending}" for ending, number in endings.most_common(4))
    titles = ", ".join(entry.title for entry in formats)
    if argument.is_table:
        return f"{argument.as_given}: no annotation file that can be read ({titles}). Name the dataset's folder."
    seen = f"no annotations among its {counted(count, 'file')} ({most})" if count else "the folder is empty"
    return printable(
        f"{argument.as_given}: {seen}. Name the folder that holds the annotations ({titles}), "
        f"and pass --images if the images lie elsewhere.{unread_sentence(listing)}"
    )
