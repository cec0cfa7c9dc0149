"""A dataset of ours as a source: its manifest says which shards it has, and their splits and classes."""

from collections.abc import Collection

from shardsmith import layout, storage
from shardsmith.dataset.manifest import Manifest, read_manifest
from shardsmith.errors import DataError, UsageError
from shardsmith.text import printable
from transforms.config.option_text import SPLIT_NAME
from transforms.formats.records.found import FoundRecords
from transforms.formats.records.record import LabelReader, RecordFile, SourceDataset
from transforms.listing.listing import Listing
from transforms.model import names


def manifest_in(listing: Listing, folder: str) -> Manifest | None:
    """The folder's manifest. None where it is missing, damaged or another tool's: shards are then read without it."""
    try:
        manifest = read_manifest(listing.roots.locate(folder))
    except DataError:
        return None
    # The names of splits become those of files.
    return manifest if all(map(SPLIT_NAME.fullmatch, manifest.splits)) else None


def own_shards(
    listing: Listing, folder: str, manifest: Manifest, listed: Collection[str], reader: LabelReader, *, is_whole: bool
) -> FoundRecords:
    """The manifest's shards among the `listed` paths. With `is_whole`, the others are lost unless they were ignored."""
    where = printable(listing.roots.locate(folder))
    if manifest.kind not in reader.kinds:
        raise UsageError(f"{where}: is a {manifest.kind} dataset, with no {reader.noun}. Run convert {manifest.kind}.")
    parameters = {key: value for key, value in manifest.parameters.items() if key != "class_weights"}
    dataset = SourceDataset(folder, manifest.container, manifest.classes, manifest.kind, manifest.layout, parameters)
    found, missing = FoundRecords(), []
    for split, entry in ((split, entry) for split, own in manifest.splits.items() for entry in own.shards):
        path = names.join(folder, entry.path)
        if entry.examples and path in listed:
            found.files[path] = RecordFile(dataset, split, entry)
            found.contents[path] = entry.examples, entry.bytes
        elif entry.examples and is_whole and not _is_ignored(listing, path):
            missing.append(entry)
    if missing and not found.files:
        raise UsageError(f"{where}: has none of the shards that its {layout.MANIFEST} lists. Copy or fetch them.")
    if missing:
        first = next(iter(found.files))
        found.files[first] = found.files[first]._replace(missing=tuple(missing))
    paths = (names.join(folder, name) for name in (layout.MANIFEST, *manifest.files()))
    found.side_files += (path for path in paths if path not in found.files)
    return found


def _is_ignored(listing: Listing, path: str) -> bool:
    return path not in listing.unopenable and storage.exists(listing.roots.locate(path))
