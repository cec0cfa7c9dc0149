"""Segmentation masks: pictures in a folder such as `labels`, or beside their images under a suffix."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from shardsmith import storage
from transforms.elements import Annotation, Ledger
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.options import Options
from transforms.sources import names
from transforms.sources.listing import Listing
from transforms.sources.name_lists import NameList, NameSet

_SUFFIX = re.compile(r"[_.-](L|P|(?i:masks?|labels?|gt|seg|segmentation|annot))$")
# VOC's instance masks, which number objects and not classes.
_INSTANCES = re.compile(r"(^|/)SegmentationObject")


class Mask(NamedTuple):
    path: str
    stamp: storage.Stamp


def _discover(listing: Listing, options: Options, descriptor: str) -> Discovery:
    pictures = listing.with_extension(*names.IMAGE_EXTENSIONS)
    masks = {folder: files for folder, files in pictures.items() if names.is_mask_folder(folder)}
    if masks.keys() == pictures.keys() and listing.images.keys() <= masks.keys():
        # The whole dataset lies in a folder with such a name.
        masks = {folder: files for folder, files in masks.items() if names.is_mask_folder(names.name_of(folder))}
    beside = {folder: own for folder in pictures.keys() - masks.keys() if (own := _beside_images(pictures[folder]))}
    if listing.masks is None:
        files = masks or beside
    else:
        inside = [folder for folder in pictures if names.is_within(folder, listing.masks)]
        files = {folder: beside.get(folder, pictures[folder]) for folder in inside}
        masks = {folder: found for folder, found in masks.items() if not _has_all_images(folder, listing, files)}
    files = {folder: files[folder] for folder in sorted(files) if listing.masks or not _INSTANCES.search(folder)}
    image_keys = listing.without_images(masks | files).image_keys

    def has_suffix(folder: str) -> bool:
        """Not where the images' own names end so."""
        stems = NameList(files[folder].spool, map(names.without_extension, files[folder]))
        with_suffix = sum(names.pairing_key(_SUFFIX.sub("", stem)) in image_keys for stem in stems)
        return with_suffix >= sum(names.pairing_key(stem) in image_keys for stem in stems)

    return Discovery(files, {folder: has_suffix(folder) for folder in files}, masks=masks | files)


def _has_all_images(folder: str, listing: Listing, chosen: dict[str, NameList]) -> bool:
    return listing.images.keys() - chosen.keys() == {folder}


def _beside_images(files: NameList) -> NameList:
    """`a_mask.png` beside `a.png`, or else `a.png` beside `a.jpg`."""
    stem_of = names.without_extension
    known = NameSet(map(stem_of, files))
    suffixed = files.where(lambda name: _SUFFIX.search(stem_of(name)))
    if any(_SUFFIX.sub("", stem_of(name)) in known for name in suffixed):
        return suffixed
    photos = NameSet(stem_of(name) for name in files if names.extension(name) in ("jpg", "jpeg"))
    return files.where(lambda name: names.extension(name) == "png" and stem_of(name) in photos)


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    name = _SUFFIX.sub("", file.own_name) if file.settings else file.own_name
    yield Annotation(file.path, file.place, "", name, Mask(file.path, file.stamp))


FORMAT = Format("masks", "mask", (), _discover, _read, one_file_an_image=True)
