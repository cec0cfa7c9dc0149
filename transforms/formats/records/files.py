"""Which files of a source hold records."""

from collections.abc import Iterator

from shardsmith import layout, storage
from shardsmith.containers import CONTAINERS
from shardsmith.containers.webdataset_container import WebDataset
from shardsmith.errors import UsageError
from shardsmith.text import printable
from transforms.config.settings import FormatSettings
from transforms.formats.format import Discovery
from transforms.formats.records import shard_sets
from transforms.formats.records.foreign_files import foreign_files
from transforms.formats.records.found import FoundRecords
from transforms.formats.records.own_datasets import manifest_in, own_shards
from transforms.formats.records.record import LabelReader
from transforms.listing.file_types import holds_no_data
from transforms.listing.listing import Listing, paths_of
from transforms.model import names

_START_BYTES = 4096
_NO_RECORDS = names.IMAGE_EXTENSIONS | {
    "xml",
    "txt",
    "csv",
    "tsv",
    "json",
    "jsonl",
    "yaml",
    "yml",
    "pbtxt",
    "tfindex",
    "rows",
}


def is_record_file(location: str) -> bool:
    """Whether a file's name or its first bytes show that it holds examples."""
    name = names.name_of(location)
    if shard_sets.is_record_name(name):
        return True
    if names.extension(name) in _NO_RECORDS or holds_no_data(name) or shard_sets.is_tensorflows_own(name):
        return False
    start = storage.peek(location, _START_BYTES)
    return any(container.starts_a_shard(start) for container in CONTAINERS.values())


def is_tar_shard(location: str) -> bool:
    """Whether a tar is a WebDataset shard of ours, and so no archive of loose files."""
    is_tar = WebDataset.is_shard_name(names.name_of(location)) and not storage.is_folder(location)
    return is_tar and WebDataset.starts_a_shard(storage.peek(location, _START_BYTES))


def discover(reader: LabelReader, listing: Listing, settings: FormatSettings, named: str) -> Discovery:
    """The record files of a folder, or else the one that is `named`. The listing has the files beside that one."""
    found, paths = FoundRecords(), {named} if named else set(_record_paths(listing))
    for folder in [names.folder_of(named)] if named else listing.files:
        has_manifest = layout.MANIFEST in listing.files.get(folder, {}).get("json", ())
        if has_manifest and (manifest := manifest_in(listing, folder)):
            shards = {names.join(folder, shard.path) for shard in manifest.shards()}
            if not named or named in shards:
                listed = paths if named else set(listing.within(folder).all_paths())
                found.merge(own_shards(listing, folder, manifest, listed, reader, is_whole=not named))
                homes = {folder, *map(names.folder_of, shards)}
                # Any other is left over from another run, or was put there. The account of files names it.
                paths = {path for path in paths - shards if names.folder_of(path) not in homes}
    if not named:
        _refuse_unopenable(listing)
        found.notes += shard_sets.missing_shards(paths)
    if paths:
        found.merge(foreign_files(listing, sorted(paths), reader, settings))
    return found.discovery()


def _record_paths(listing: Listing) -> Iterator[str]:
    endings = sorted({ending for files in listing.files.values() for ending in files} - _NO_RECORDS)
    yield from (path for path in listing.paths(*endings) if shard_sets.is_record_name(names.name_of(path)))
    # Those under other names are looked for in a sample of each folder.
    found = listing.select_paths(endings, lambda path: is_record_file(listing.roots.locate(path)), peeks=False)
    yield from paths_of(found)


def _refuse_unopenable(listing: Listing) -> None:
    for path, fault in listing.unopenable.items():
        if names.folder_of(path) in listing.files and shard_sets.is_record_name(names.name_of(path)):
            raise UsageError(printable(f"{path}: {fault}, so its records would be lost. Fetch it, or delete it."))
