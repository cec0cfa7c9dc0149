"""Labels for the images that no plain format covers: other tables, and then the images' own paths."""

from collections.abc import Sequence

from shardsmith.errors import UsageError
from shardsmith.text import printable
from transforms.config.settings import FormatSettings
from transforms.discovery.coverage import Coverage
from transforms.discovery.label_search import LabelSearch
from transforms.discovery.other_tables import tables_by_content
from transforms.discovery.unread_labels import refuse_senseless_labels
from transforms.formats.format import Discovery, Format, Reading
from transforms.formats.table import Certainty
from transforms.listing.file_types import possible_labels
from transforms.listing.listing import Listing
from transforms.model import names

_FILES_NAMED = 5


def completed(
    found: list[Reading],
    listing: Listing,
    formats: Sequence[Format],
    search: LabelSearch,
    settings: FormatSettings,
    is_forced: bool,
) -> list[Reading]:
    """With the labels of tables that only their content tells, and as a last resort those of the images' paths."""
    if found and not found[0].format.interpret:
        return found
    fallback = next((entry for entry in formats if entry.reads_paths), None)
    has_tables = bool(found or settings.columns)
    by_path = (
        fallback.discover(listing, settings, "")
        if fallback and (fallback.adds_to_tables or not has_tables)
        else Discovery({})
    )
    sound = by_path.only_in(by_path.files.keys() - by_path.doubtful)
    readings = [Reading(fallback, sound)] if fallback and sound.files and not has_tables else found
    if any(entry.interpret for entry in formats):
        # A column of licences is a poor label, but better than none.
        least = Certainty.POSSIBLE if by_path.files and not (by_path.refusal or has_tables) else Certainty.INCIDENTAL
        readings = [*readings, *tables_by_content(readings, listing, formats, settings, least, is_forced)]
    if fallback is None:
        return readings
    if any(not entry.format.reads_paths for entry in readings):
        return _with_class_folders(readings, Reading(fallback, by_path), listing, formats, settings)
    if has_tables:  # No table has the columns that were named.
        return []
    if not readings and (by_path.files or by_path.refusal) and not is_forced:
        refuse_senseless_labels(listing, Coverage([], listing, formats, settings), fallback, search, settings)
    if by_path.refusal:
        raise UsageError(printable(f"{_root_of(listing)}: {by_path.refusal}.{unread_sentence(listing)}"))
    return [Reading(fallback, by_path)] if by_path.files else []


def _with_class_folders(
    readings: list[Reading], folders: Reading, listing: Listing, formats: Sequence[Format], settings: FormatSettings
) -> list[Reading]:
    """Adds the class folders that the tables leave out whole, as where only the test images have a table."""
    by_path = folders.discovery
    if not by_path.classes:
        return readings
    coverage = Coverage(readings, listing, formats, settings)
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
    classes = set(kept.classes.values())
    is_a_split = len(classes) > 1 and all(map(names.split_in_folders, left))
    if not coverage.classes.isdisjoint(classes) or (is_a_split and settings.columns):
        return [folders._replace(discovery=kept), *readings]
    if is_a_split:
        raise UsageError(
            printable(
                f"{next(readings[0].discovery.paths())}: has none of the classes of folders such as {min(left)}, whose "
                "images it leaves out. Write its labels as the folders are named, or pass --format folders or "
                "--format csv to read only one of the two."
            )
        )
    return readings


def _root_of(listing: Listing) -> str:
    return listing.roots.locate(min(listing.files, key=len))


def unread_sentence(listing: Listing) -> str:
    """A sentence on the files that may have been meant as labels."""
    paths = [names.join(folder, name) for folder, files in possible_labels(listing, listing.files) for name in files]
    more = f" and {len(paths) - _FILES_NAMED:,} more" if len(paths) > _FILES_NAMED else ""
    return f" No labels of these images were recognised in {', '.join(paths[:_FILES_NAMED])}{more}." if paths else ""
