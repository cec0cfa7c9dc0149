"""Sets aside the annotations that only repeat others or belong to no image, and refuses rival ones."""

from collections.abc import Iterator

from shardsmith.errors import UsageError
from shardsmith.text import printable
from transforms.config.settings import FormatSettings
from transforms.discovery import rivals
from transforms.discovery.arguments import Argument
from transforms.formats.format import Reading, UnreadableFile, listed_file
from transforms.listing.listing import Listing
from transforms.listing.mentions import names_an_image
from transforms.model import names


def without_copies(
    reading: Reading, argument: Argument, listing: Listing, top: str, settings: FormatSettings
) -> tuple[Reading, list[Reading]]:
    """Also gives the tables that only repeat others. Raises `UsageError` where two sets compete."""
    discovery, spare = reading.discovery, []
    if reading.format.one_file_an_image:
        copies = rivals.rival_folders(listing, discovery.files)
    else:
        splits = {table: names.table_split(names.relative_to(table, top)) for table in discovery.paths()}
        if not reading.format.in_reserve and (strays := _stray_tables(listing, settings, splits)):
            splits = {table: split for table, split in splits.items() if table not in strays}
            discovery = discovery.without(strays)
        if paths := _spare_tables(listing, reading, settings, splits):
            splits = {table: split for table, split in splits.items() if table not in paths}
            spare = [reading._replace(discovery=discovery.without(splits))]
            discovery = discovery.without(paths)
        copies = rivals.rival_tables(listing, splits, lambda table: _images_in(listing, reading, settings, table))
    if copies:
        below = [names.relative_to(copy, top) for copy in copies]
        raise UsageError(_rivals_found(argument, below, bool(discovery.masks)))
    return reading._replace(discovery=discovery), spare


def _stray_tables(listing: Listing, settings: FormatSettings, splits: dict[str, str]) -> set[str]:
    """Those that name no image, beside others that do. One that is named for a split has lost its images instead."""
    if len(splits) < 2 or all(splits.values()):
        return set()
    idle = {path for path in splits if not names_an_image(listing, path, settings.text_encoding)}
    return {path for path in idle if not splits[path]} if len(idle) < len(splits) else set()


def _spare_tables(listing: Listing, reading: Reading, settings: FormatSettings, splits: dict[str, str]) -> set[str]:
    """`labels.csv` beside the `train.csv` and `test.csv` that were cut from it, and `trainval` beside `train`."""
    named = set(splits.values())
    spare = {path for path, split in splits.items() if split == "trainval" and "train" in named}
    if any(named) and not all(named):
        in_splits = {
            names.pairing_key(image)
            for path, split in splits.items()
            if split
            for image in _images_in(listing, reading, settings, path)
        }
        for path in (path for path, split in splits.items() if not split):
            if in_splits.issuperset(map(names.pairing_key, _images_in(listing, reading, settings, path))):
                spare.add(path)
    return spare


def _images_in(listing: Listing, reading: Reading, settings: FormatSettings, path: str) -> Iterator[str]:
    file = listed_file(listing, path, settings, reading.discovery.details_of(path))
    try:
        yield from reading.format.images_in(file)
    except UnreadableFile:
        yield path  # Unlike any other table, so that the pipeline reads it and reports it.


def _rivals_found(argument: Argument, copies: list[str], are_masks: bool) -> str:
    choices = "".join(f"\n  {printable(names.join(argument.as_given.rstrip('/'), copy))}" for copy in copies)
    cure = "Choose one with --masks" if are_masks else "Name one as the source, with --images, or several to merge them"
    return f"{argument.as_given}: holds rival annotations of the same images. {cure}:{choices}"
