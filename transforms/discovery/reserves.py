"""Formats in reserve: a labelling tool's own files, which often lie beside the dataset that was exported from them."""

from collections.abc import Sequence
from typing import NamedTuple

from shardsmith.errors import DataError, UsageError
from shardsmith.text import printable
from transforms.config.settings import FormatSettings
from transforms.formats.format import Format, Reading
from transforms.listing.listing import Listing
from transforms.listing.mentions import names_an_image


class Reserves(NamedTuple):
    """What the formats in reserve found in a listing."""

    # In order of precedence.
    readings: list[Reading]
    # The listing without their files, which no other format may take for its own.
    rest: Listing
    # What a format that comes before all of `readings` raised. It harms nothing while the reserves are not read.
    fault: DataError | UsageError | None


def find_reserves(listing: Listing, formats: Sequence[Format], settings: FormatSettings, descriptor: str) -> Reserves:
    readings: list[Reading] = []
    fault = None
    for entry in formats:
        try:
            discovery = entry.discover(listing, settings, descriptor)
        except (DataError, UsageError) as error:
            fault = fault or (None if readings else error)
            continue
        if discovery.files:
            readings.append(entry.reading(discovery))
            listing = listing.without_names(discovery.files)
    return Reserves(readings, listing, fault)


def with_reserves(
    found: list[Reading], reserves: Reserves, formats: Sequence[Format], settings: FormatSettings
) -> tuple[list[Reading], list[Reading]]:
    """The readings to choose from, the best first, and those that only get a note.

    The reserves are chosen from only where neither `found` nor the images' paths give sound labels.
    """
    if not (reserves.readings or reserves.fault) or _has_sound_labels(found, reserves.rest, formats, settings):
        return found, reserves.readings
    if reserves.fault:
        raise reserves.fault
    first, *others = reserves.readings
    return [first], [*others, *(entry for entry in found if not entry.discovery.masks)]


def raise_refusal(reading: Reading) -> None:
    """Raises `UsageError` if a format has found files that it cannot read as the options stand."""
    if reading.discovery.refusal:
        raise UsageError(printable(f"{reading.discovery.refusal}."))


def _has_sound_labels(
    found: list[Reading], listing: Listing, formats: Sequence[Format], settings: FormatSettings
) -> bool:
    if not found:
        by_path = (entry.discover(listing, settings, "") for entry in formats if entry.reads_paths)
        return not settings.columns and any(paths.files.keys() - paths.doubtful for paths in by_path)
    file_format, discovery, _ = found[0]
    if file_format.one_file_an_image:  # Photographs in a folder called `labels` pass for masks, of no image.
        return not discovery.masks or bool(listing.without_images(discovery.masks).images)
    return not listing.images or any(
        names_an_image(listing, path, settings.text_encoding) for path in discovery.paths()
    )
