"""Gives the images that no format labels the labels of tables that are known only by their content."""

from collections import defaultdict
from collections.abc import Sequence

from shardsmith.errors import UsageError
from shardsmith.text import printable
from transforms.config.settings import FormatSettings
from transforms.discovery.coverage import Coverage, OtherTable
from transforms.formats.format import Discovery, Format, Reading
from transforms.formats.table import Certainty, Interpretation
from transforms.formats.tables.sampling import TABLE_EXTENSIONS
from transforms.listing.file_types import possible_labels
from transforms.listing.ignoring import ignore_flag
from transforms.listing.listing import Listing, sample_of
from transforms.listing.name_lists import NameList, Spool
from transforms.model import names
from transforms.model.findings import Code, Finding

_Table = tuple[str, Format, Interpretation]


def tables_by_content(
    readings: Sequence[Reading],
    listing: Listing,
    formats: Sequence[Format],
    settings: FormatSettings,
    least: Certainty,
    is_named: bool,
) -> list[Reading]:
    """The surest tables first, then those that add to them. With no `readings`, one of `least` certainty will do.

    `is_named` says that the user named the table or its columns. Raises `UsageError` where the only labels are in a
    table that cannot be told.
    """
    added: list[Reading] = []
    while True:
        have_labels = bool(readings or added)
        left = listing.without_files(path for entry in (*readings, *added) for path in _tables(entry))
        coverage = Coverage([*readings, *added], listing, formats, settings)
        tables = [
            (table.sample.path, table.format, table.interpretation)
            for table in _naming_tables(left, coverage)
            if table.format and table.interpretation
        ]
        if have_labels:
            chosen = [table for table in tables if _adds_to(table[2], coverage, readings)]
        else:
            chosen = _surest([table for table in tables if table[2].certainty >= least], is_named)
        if not chosen:
            return added
        added += _readings(chosen, is_fallback=have_labels)


def _tables(reading: Reading) -> list[str]:
    return [] if reading.format.one_file_an_image else list(reading.discovery.paths())


def _naming_tables(left: Listing, coverage: Coverage) -> list[OtherTable]:
    groups = {
        folder: {ending: files for ending, files in by_extension.items() if ending in TABLE_EXTENSIONS}
        for folder, by_extension in left.files.items()
    }
    found: list[OtherTable] = []
    for folder, files in possible_labels(left, groups):
        tables = {name: coverage.other_table(names.join(folder, name)) for name in sample_of(files)}
        if any(tables.values()):  # A folder with a file for each image is not read through.
            tables |= {name: coverage.other_table(names.join(folder, name)) for name in files if name not in tables}
        found += filter(None, tables.values())
    return found


def _surest(tables: list[_Table], is_named: bool) -> list[_Table]:
    highest = max((found.certainty for _, _, found in tables), default=None)
    best = [table for table in tables if table[2].certainty == highest]
    told = [table for table in best if table[2].details]
    if told and (highest is not Certainty.POSSIBLE or is_named):
        return told
    if best:
        path, _, found = best[0]
        seen = "names the images, and may hold a model's predictions. To use it, name it as the source"
        flag = ignore_flag(names.folder_of(path), [names.name_of(path)])
        raise UsageError(
            printable(f"{path}: {seen if found.details else found.remark}. If it holds no labels, pass {flag}.")
        )
    return []


def _adds_to(found: Interpretation, coverage: Coverage, readings: Sequence[Reading]) -> bool:
    """Classes that nothing else has, such as numbers beside named folders, would not be the same classes."""
    if not found.details or found.certainty < Certainty.LIKELY:
        return False
    has_folders = any(entry.discovery.classes for entry in readings)
    is_declared = found.certainty is Certainty.NAMED and not has_folders
    return not found.classes or is_declared or not found.classes.isdisjoint(coverage.classes)


def _readings(tables: list[_Table], is_fallback: bool) -> list[Reading]:
    spool, readings = Spool(), []
    for entry in dict.fromkeys(table[1] for table in tables):
        own = {path: found for path, table_format, found in sorted(tables, key=lambda t: t[0]) if table_format is entry}
        by_folder: defaultdict[str, list[str]] = defaultdict(list)
        for path in own:
            by_folder[names.folder_of(path)].append(names.name_of(path))
        discovery = Discovery(
            {folder: NameList(spool, files) for folder, files in by_folder.items()},
            {path: found.details for path, found in own.items()},
            notes=tuple(
                Finding(Code.INFERRED_COLUMNS, path, found.remark) for path, found in own.items() if found.remark
            ),
        )
        readings.append(Reading(entry, discovery, is_fallback))
    return readings
