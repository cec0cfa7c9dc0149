"""From `SOURCE...` and `--images` to a listing."""

import dataclasses
import heapq
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.text import printable
from transforms.config.option_text import SPLIT_NAME
from transforms.config.settings import FormatSettings, ListingSettings
from transforms.formats.records.files import is_record_file, is_tar_shard
from transforms.formats.records.shard_sets import is_record_name
from transforms.formats.yolo_descriptors import YAML_EXTENSIONS, described_folder
from transforms.listing.archives import Archives, is_archive_name, parent_and_name, roots_of, without_mounted
from transforms.listing.file_types import holds_no_data, possible_labels
from transforms.listing.folder_parts import Walk, walk_here
from transforms.listing.ignoring import Ignored, without_ignored
from transforms.listing.listing import Listing, list_files
from transforms.listing.name_lists import NameList, Spool
from transforms.listing.output_folder import hidden_by_output, spellings_of, without_dataset
from transforms.listing.reach import Reach
from transforms.model import names

# These describe the folder that they lie in.
_DESCRIPTOR_EXTENSIONS = ("yaml", "yml", "data", "names")
_ANNOTATION_EXTENSIONS = ("xml", "txt", "csv", "tsv", "json", "jsonl")
# VOC and the Oxford pets keep masks here, under the names of their images.
_MASK_FOLDER = re.compile(r"(^|/)(Segmentation(Class|Object)\w*|trimaps)(/|$)")


class Argument(NamedTuple):
    """One `SOURCE`. An archive counts as the folder that it stands for."""

    as_given: str
    location: str
    split: str
    is_folder: bool
    # Where the dataset lies: the folder itself, the file's, or the one that a descriptor points to.
    folder: str
    # It is a file of records.
    holds_images: bool = False

    @property
    def is_descriptor(self) -> bool:
        return not self.is_folder and names.extension(self.location) in _DESCRIPTOR_EXTENSIONS

    @property
    def is_table(self) -> bool:
        return not self.is_folder and not self.is_descriptor


def parse_source(source: storage.StrPath, settings: FormatSettings, archives: Archives) -> Argument:
    """Takes `PATH` or `SPLIT=PATH` apart. Raises `UsageError` if nothing lies there."""
    text = os.fspath(source)
    split, equals, path = text.partition("=")
    if not (equals and SPLIT_NAME.fullmatch(split)) or _exists(storage.absolute(text), archives):
        split, path = "", text
    location = storage.absolute(path)
    if not _exists(location, archives):
        raise UsageError(f"{path}: no such folder or file. Name the dataset's folder, or its annotation file.")
    if is_tar_shard(location):
        return Argument(path, location, split, False, names.folder_of(location) or "/", holds_images=True)
    if top := archives.folder_at(location, keeps_split=True):
        return Argument(path, top, split, True, top)
    _refuse_other_archive(path, location)
    has_paths = names.extension(location) in (*YAML_EXTENSIONS, "data")
    folder = described_folder(location, settings) if has_paths else names.folder_of(location) or "/"
    return Argument(path, location, split, False, folder, is_record_file(location))


def _exists(location: str, archives: Archives) -> bool:
    archives.open(location)
    return storage.exists(location)


def _refuse_other_archive(path: storage.StrPath, location: str) -> None:
    """Raises for a file that is an archive by its name, and is not read as one."""
    if is_archive_name(location) and storage.archive_at(names.folder_of(location)):
        raise UsageError(f"{path}: is an archive inside an archive. Unpack the outer one, and name this one.")
    if names.extension(location) in ("7z", "rar"):
        raise UsageError(f"{path}: only zip and tar archives are read. Unpack it, and name the folder.")


class Listed(NamedTuple):
    """The listing of all sources, and what it leaves out."""

    listing: Listing
    # The folders that the images were taken from, where not the sources themselves.
    image_tops: list[str]
    ignored: Ignored
    # What lies in the output folder, where that is inside a source, and is no part of a dataset.
    hidden: Listing


def list_sources(
    arguments: Sequence[Argument], settings: ListingSettings, output: str, archives: Archives, walk: Walk = walk_here
) -> Listed:
    """Lists the sources, with the folders that `--images` and `--masks` name or that lie beside bare annotations."""
    given = [_folder(path, "images", archives) for path in settings.image_folders]
    masks = [_folder(settings.mask_folder, "masks", archives)] if settings.mask_folder else []
    if masks and len(arguments) > 1:
        raise UsageError("--masks goes with one source. Name the folder that holds all of them.")

    def listed(image_folders: list[str], only_from: list[str]) -> Listed:
        extra_folders = [*image_folders, *masks, *packed]
        # A table may lie in a home folder, so once the images are known, nothing else around it is listed.
        searched = (entry for entry in arguments if not (entry.holds_images or (entry.is_table and only_from)))
        needed = [*extra_folders, *(entry.folder for entry in searched)]
        homes = [names.folder_of(entry.location) or "/" for entry in arguments if not entry.is_folder]
        passed = [*needed, *homes, *(entry.folder for entry in arguments)]
        reach = Reach(needed, passed, outputs := spellings_of(output, passed))

        def with_images(listing: Listing) -> Listing:
            images = {folder: found for folder, found in _pictures(listing).items() if _is_image_source(folder, tops)}
            return dataclasses.replace(listing, images=images, masks=roots.relative(masks[0]) if masks else None)

        roots = roots_of(passed, reach.skips)
        tops = [roots.relative(folder) for folder in only_from]
        listing = without_dataset(without_mounted(list_files(roots, reach.skips, walk)), outputs)
        listing, ignored = without_ignored(listing, settings.ignored)
        hidden, also_ignored = without_ignored(hidden_by_output(roots, outputs, reach.is_far), settings.ignored)
        ignored = ignored._replace(unused=tuple(text for text in ignored.unused if text in also_ignored.unused))
        return Listed(with_images(listing), tops, ignored, with_images(hidden))

    packed: list[str] = []
    first = listed(given, given)
    for folder in (*(entry.folder for entry in arguments if entry.is_folder), *given, *masks):
        packed += filter(None, map(archives.folder_at, _lone_archives(first.listing, folder)))
    if packed:
        first = listed(given, given)
    without_images = [] if given else [entry for entry in arguments if not _has_images(first.listing, entry)]
    if beside := [found for entry in without_images for found in _image_folders_beside(entry, first.listing, archives)]:
        return listed(beside, beside if len(without_images) == len(arguments) else [])
    return first


def _lone_archives(listing: Listing, folder: str) -> list[str]:
    """The archives in a folder that holds no other data. Beside other data, an archive is read only if it is named."""
    own = dataclasses.replace(listing, masks=None).within(listing.roots.relative(folder))
    found = []
    for path in own.all_paths():
        if is_archive_name(path):
            found.append(listing.roots.locate(path))
        elif not holds_no_data(names.name_of(path)):
            return []
    if any(map(is_tar_shard, found)):
        return []
    for location in found:
        if outer := storage.archive_at(names.folder_of(location)):
            raise UsageError(
                printable(
                    f"{folder}: holds only archives, such as {location}. An archive inside an archive is not read. "
                    f"Unpack {outer.location}, and name the inner one."
                )
            )
    return found


def _has_images(listing: Listing, argument: Argument) -> bool:
    """Whether a source has images of its own, as files or in records that are all of its data."""
    top = listing.roots.relative(argument.folder)
    if argument.holds_images or any(names.is_within(own, top) for own in listing.images):
        return True
    own = listing.within(top)
    others = (name for _, files in possible_labels(own, own.files) for name in files)
    labels = (name for name in others if names.extension(name) in _ANNOTATION_EXTENSIONS)
    records = (is_record_name(names.name_of(p)) or is_tar_shard(listing.roots.locate(p)) for p in own.all_paths())
    return argument.is_folder and not any(labels) and any(records)


def _pictures(listing: Listing) -> dict[str, NameList]:
    """The image files, with entries under an image's name that cannot be opened, so that those are rejected."""
    pictures = listing.with_extension(*names.IMAGE_EXTENSIONS)
    broken: defaultdict[str, list[str]] = defaultdict(list)
    for folder, _, name in (path.rpartition("/") for path in listing.unopenable):
        if names.extension(name) in names.IMAGE_EXTENSIONS:
            broken[folder].append(name)
    spool = Spool()
    pictures |= {
        folder: NameList(spool, heapq.merge(pictures.get(folder, ()), more)) for folder, more in broken.items()
    }
    return dict(sorted(pictures.items()))


def _folder(path: storage.StrPath, content: str, archives: Archives) -> str:
    if folder := archives.folder_at(location := storage.absolute(path)):
        return folder
    if storage.exists(location):
        _refuse_other_archive(path, location)
    raise UsageError(f"{path}: no such folder. Name the folder or the archive that holds the {content}.")


def _is_image_source(folder: str, tops: list[str]) -> bool:
    below = [names.relative_to(folder, top) for top in tops or [""] if names.is_within(folder, top)]
    return any(not _MASK_FOLDER.search(path) for path in below)


def _image_folders_beside(argument: Argument, listing: Listing, archives: Archives) -> list[str]:
    """The image folders beside a source: `images` for `annotations`, and `val2017` for `instances_val2017.json`.

    Beside an archive, archives of such names serve where there is no such folder.
    """
    own = listing.within(listing.roots.relative(argument.folder))
    tables = own.paths("json", "csv") if argument.is_folder else iter([argument.location])
    parent, own_name = parent_and_name(argument.folder)
    if not own.files or parent.endswith(":/"):  # Nothing lies beside a bucket.
        return []
    splits = {names.split_in_file_name(names.name_of(path)) for path in tables} - {""}
    stems = {f"{parent}/{name}": storage.without_archive_extension(name) for name in storage.names_in(parent)}
    fitting = [entry for entry, stem in stems.items() if stem != own_name and _may_hold_images(stem, own_name, splits)]
    folders = list(filter(storage.is_folder, fitting))
    if folders or not storage.archive_at(argument.folder):
        return folders
    others = (entry for entry in fitting if is_archive_name(entry) and not names.is_within(argument.folder, entry))
    return list(filter(None, map(archives.folder_at, others)))


def _may_hold_images(name: str, annotation_folder: str, splits: set[str]) -> bool:
    is_parallel = names.without_roles(name) in ("", names.without_roles(annotation_folder))
    return (is_parallel and names.is_image_folder_name(name)) or names.split_called(name) in splits
