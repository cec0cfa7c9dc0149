"""Decides which files of one `SOURCE` are its annotations, and in which format."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from shardsmith.errors import DataError, UsageError
from shardsmith.text import counted, printable
from transforms.elements import Ledger
from transforms.findings import Code, Finding
from transforms.formats.format import Discovery, Format, Reading, UnreadableFile, listed_file
from transforms.formats.tables.box_columns import BoxTable
from transforms.formats.tables.columns import given_column
from transforms.formats.tables.label_columns import LabelTable
from transforms.formats.tables.table import Certainty
from transforms.options import Options
from transforms.sources import names, rivals
from transforms.sources.account import and_others
from transforms.sources.arguments import Argument
from transforms.sources.coverage import Coverage
from transforms.sources.file_types import possible_labels
from transforms.sources.listing import Listing
from transforms.sources.lists_in_use import choose_lists
from transforms.sources.other_tables import tables_by_content
from transforms.sources.split_lists import SplitList
from transforms.sources.unread_labels import refuse_senseless_labels

_FILES_NAMED = 5


@dataclass(frozen=True)
class Choice:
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
        return [*map(_not_read, self.others), *(note for entry in self.readings for note in entry.discovery.notes)]


def choose_annotations(
    argument: Argument, whole: Listing, formats: Sequence[Format], unit: str, options: Options
) -> Choice:
    """`formats` is in order of precedence."""
    top = whole.roots.relative(argument.folder)
    path = whole.roots.relative(argument.location)
    listing = whole.only(path) if argument.is_table else whole.within(top)
    descriptor = path if argument.is_descriptor else ""
    by_columns = "csv" if options.parsed.columns else ""
    if forced := options.format or ("names" if options.label_pattern else "yolo" if descriptor else by_columns):
        formats = [_format_called(forced, formats)]
    elif argument.is_table:
        formats = [entry for entry in formats if not entry.reads_paths]
    is_forced = bool(forced) or argument.is_table

    found = _discover_all(listing, [entry for entry in formats if not entry.reads_paths], options, descriptor)
    others = [entry for entry in found[1:] if entry.discovery.files != found[0].discovery.files]
    left = listing.without_files(
        path for entry in others if not entry.format.one_file_an_image for path in entry.discovery.paths()
    )
    readings = _completed(found[:1], left, formats, unit, options, is_forced)
    _require_columns(readings, argument, listing, options)
    if not (readings := readings or _by_extension(listing, formats, argument.is_table or bool(options.format))):
        raise UsageError(_nothing_found(argument, listing, formats))

    listing = listing.without_images(readings[0].discovery.masks)
    second_formats = list(others)
    for at, reading in enumerate(readings):
        readings[at], spare = _without_copies(reading, argument, listing, top, options)
        others += spare
    lists, repeated = choose_lists(readings, second_formats, listing, top, options, is_divided=bool(argument.split))
    return Choice(argument, top, readings, lists, repeated, others, is_forced)


def _completed(
    found: list[Reading], listing: Listing, formats: Sequence[Format], unit: str, options: Options, is_forced: bool
) -> list[Reading]:
    """With the labels of tables that only their content tells, and as a last resort those of the images' paths."""
    if found and not found[0].format.interpret:
        return found
    fallback = next((entry for entry in formats if entry.reads_paths), None)
    by_path = (
        fallback.discover(listing, options, "") if fallback and not (found and unit != "images") else Discovery({})
    )
    sound = by_path.only_in(by_path.files.keys() - by_path.doubtful)
    readings = found or ([Reading(fallback, sound)] if fallback and sound.files else [])
    if any(entry.interpret for entry in formats):
        # A column of licences is a poor label, but better than none.
        least = Certainty.POSSIBLE if by_path.files and not by_path.refusal else Certainty.INCIDENTAL
        readings = [*readings, *tables_by_content(readings, listing, formats, options, least, is_forced)]
    if fallback is None:
        return readings
    if any(not entry.format.reads_paths for entry in readings):
        return _with_class_folders(readings, Reading(fallback, by_path), listing, formats, options)
    if not readings and (by_path.files or by_path.refusal) and not is_forced:
        refuse_senseless_labels(listing, Coverage([], listing, formats, options), fallback, unit, options)
    if by_path.refusal:
        raise UsageError(printable(f"{_root_of(listing)}: {by_path.refusal}.{_unread(listing)}"))
    return [Reading(fallback, by_path)] if by_path.files else []


def _with_class_folders(
    readings: list[Reading], folders: Reading, listing: Listing, formats: Sequence[Format], options: Options
) -> list[Reading]:
    """Adds the class folders that the tables leave out whole, as where only the test images have a table."""
    by_path = folders.discovery
    if not by_path.classes:
        return readings
    coverage = Coverage(readings, listing, formats, options)
    left = {
        folder
        for folder, files in by_path.files.items()
        if len(coverage.unlabelled_files.get(folder, ())) == len(files)
    }
    if readings[0].format.reads_paths:
        kept = by_path.only_in(left | readings[0].discovery.files.keys())
        return [folders._replace(discovery=kept), *readings[1:]]
    # A table that names some images of class folders has chosen among them.
    if not left or by_path.files.keys() - by_path.doubtful - left:
        return readings
    kept = by_path.only_in(left)
    return (
        readings
        if coverage.classes.isdisjoint(kept.classes.values())
        else [folders._replace(discovery=kept), *readings]
    )


def _require_columns(readings: list[Reading], argument: Argument, listing: Listing, options: Options) -> None:
    """A `--column` that changed nothing is a mistake."""
    settings = (found for entry in readings for found in entry.discovery.settings.values())
    layouts = [found.table.layout for found in settings if isinstance(found, LabelTable | BoxTable)]
    for role, name in options.parsed.columns.items():
        if all(given_column(layout, options, role) is None for layout in layouts):
            titles = list(dict.fromkeys(layout.title(at) for layout in layouts for at in range(len(layout.header))))
            cure = f"Choose from {', '.join(titles[:40])}." if titles else f"Check its name.{_unread(listing)}"
            raise UsageError(printable(f"--column {role}={name}: no table of {argument.as_given} has it. {cure}"))


def _without_copies(
    reading: Reading, argument: Argument, listing: Listing, top: str, options: Options
) -> tuple[Reading, list[Reading]]:
    """Also gives the tables that only repeat others. Raises `UsageError` where two sets compete."""
    discovery, spare = reading.discovery, []
    if reading.format.one_file_an_image:
        copies = rivals.rival_folders(listing, discovery.files)
    else:
        splits = {table: names.table_split(names.relative_to(table, top)) for table in discovery.paths()}
        if paths := _spare_tables(listing, reading, options, splits):
            splits = {table: split for table, split in splits.items() if table not in paths}
            spare = [reading._replace(discovery=discovery.without(splits))]
            discovery = discovery.without(paths)
        copies = rivals.rival_tables(listing, splits, lambda table: _images_in(listing, reading, options, table))
    if copies:
        below = [names.relative_to(copy, top) for copy in copies]
        raise UsageError(_rivals_found(argument, below, bool(discovery.masks)))
    return reading._replace(discovery=discovery), spare


def _format_called(name: str, formats: Sequence[Format]) -> Format:
    for entry in formats:
        if entry.name == name.lower():
            return entry
    raise UsageError(f"--format {name}: not known. Choose from {', '.join(entry.name for entry in formats)}.")


def _discover_all(listing: Listing, formats: Sequence[Format], options: Options, descriptor: str) -> list[Reading]:
    found: list[Reading] = []
    for entry in formats:
        try:
            found += [Reading(entry, seen)] if (seen := entry.discover(listing, options, descriptor)).files else []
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


def _spare_tables(listing: Listing, reading: Reading, options: Options, splits: dict[str, str]) -> set[str]:
    """`labels.csv` beside the `train.csv` and `test.csv` that were cut from it, and `trainval` beside `train`."""
    named = set(splits.values())
    spare = {path for path, split in splits.items() if split == "trainval" and "train" in named}
    if any(named) and not all(named):
        in_splits = {
            names.pairing_key(image)
            for path, split in splits.items()
            if split
            for image in _images_in(listing, reading, options, path)
        }
        for path in (path for path, split in splits.items() if not split):
            if in_splits.issuperset(map(names.pairing_key, _images_in(listing, reading, options, path))):
                spare.add(path)
    return spare


def _images_in(listing: Listing, reading: Reading, options: Options, path: str) -> Iterator[str]:
    file = listed_file(listing, path, options, reading.discovery.settings_of(path))
    try:
        for annotation in reading.format.read(file, Ledger()):
            yield annotation.image
    except UnreadableFile:
        yield path  # Unlike any other table, so that the pipeline reads it and reports it.


def _not_read(reading: Reading) -> Finding:
    paths = list(reading.discovery.paths())
    seen = f"holds {reading.format.title} annotations too{and_others(paths, ('as does', 'as do'))}"
    return Finding(Code.OTHER_ANNOTATIONS, paths[0], seen)


def _root_of(listing: Listing) -> str:
    return listing.roots.locate(min(listing.files, key=len))


def _unread(listing: Listing) -> str:
    """A sentence on the files that may have been meant as labels."""
    paths = [names.join(folder, name) for folder, files in possible_labels(listing, listing.files) for name in files]
    more = f" and {len(paths) - _FILES_NAMED:,} more" if len(paths) > _FILES_NAMED else ""
    return f" No labels of these images were recognised in {', '.join(paths[:_FILES_NAMED])}{more}." if paths else ""


def _nothing_found(argument: Argument, listing: Listing, formats: Sequence[Format]) -> str:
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
        f"and pass --images if the images lie elsewhere.{_unread(listing)}"
    )


def _rivals_found(argument: Argument, copies: list[str], are_masks: bool) -> str:
    choices = "".join(f"\n  {printable(names.join(argument.as_given.rstrip('/'), copy))}" for copy in copies)
    cure = "Choose one with --masks" if are_masks else "Name one as the source, with --images, or several to merge them"
    return f"{argument.as_given}: holds rival annotations of the same images. {cure}:{choices}"
