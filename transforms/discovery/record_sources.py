"""When a source is read as records. Old records often lie beside their images, so loose annotations come first."""

from collections.abc import Sequence

from shardsmith import layout, storage
from shardsmith.errors import UsageError
from transforms.config.settings import FormatSettings
from transforms.discovery.arguments import Argument
from transforms.formats.format import Format, Reading
from transforms.formats.records.shard_sets import is_record_name
from transforms.listing.file_types import possible_labels
from transforms.listing.listing import Listing, paths_of
from transforms.listing.output_folder import is_data_image, spellings_of
from transforms.model import names


def records_come_first(argument: Argument, listing: Listing) -> bool:
    """Whether it is a file of records, or a folder in which no loose annotation could find an image."""
    if not argument.is_folder:
        return argument.holds_images
    if not listing.images:
        return True
    has_manifest = any(layout.MANIFEST in files.get("json", ()) for files in listing.files.values())
    own = map(listing.roots.locate, paths_of(listing.own_images()))
    return has_manifest and not any(map(is_data_image, own))


def find_records(
    argument: Argument, listing: Listing, formats: Sequence[Format], settings: FormatSettings
) -> Reading | None:
    """The source's files that hold their own images. `listing` has all of its folder."""
    if not (argument.is_folder or argument.holds_images):
        return None
    named = "" if argument.is_folder else listing.roots.relative(argument.location)
    readings = (Reading(entry, entry.discover(listing, settings, named)) for entry in formats if entry.holds_images)
    return next((reading for reading in readings if reading.discovery.files), None)


def records_sentence(listing: Listing, formats: Sequence[Format]) -> str:
    """A sentence for an error about loose annotations, where the source has records too."""
    path = next((path for path in listing.all_paths() if is_record_name(names.name_of(path))), None)
    is_offered = path and any(entry.holds_images for entry in formats)
    return f" To read records such as {path} instead, pass --format records." if is_offered else ""


def refuse_own_records(arguments: Sequence[Argument], listing: Listing, output: str) -> None:
    """Raises `UsageError` if the dataset in the output folder is a source. Its rejects would be gone for good."""
    outputs = spellings_of(output, [argument.folder for argument in arguments])
    for argument in (entry for entry in arguments if entry.folder in outputs):
        own = listing.within(listing.roots.relative(argument.folder))
        if argument.is_folder:  # The listing has left the dataset out, so any data in it is something else.
            images = map(listing.roots.locate, paths_of(own.own_images()))
            if any(possible_labels(own, own.files)) or any(map(is_data_image, images)):
                continue
        if (argument.is_folder or argument.holds_images) and storage.exists(f"{argument.folder}/{layout.MANIFEST}"):
            raise UsageError(
                f"{argument.as_given}: is the dataset in the output folder, which this run would replace. "
                "Choose another --output."
            )
