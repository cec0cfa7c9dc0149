"""Segmentation masks: pictures in a folder such as `labels`, or beside their images under a suffix."""

import re
from collections.abc import Iterable, Iterator, Mapping

from transforms.config.settings import FormatSettings
from transforms.formats import cityscapes
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameList, NameSet
from transforms.model import names
from transforms.model.entries import Annotation
from transforms.model.ledger import Ledger
from transforms.model.masks import Mask

_SUFFIX = re.compile(r"[_.-](L|P|(?i:masks?|labels?|gt|seg|segmentation|annot))$")
# VOC's instance masks, which number objects and not classes.
_INSTANCES = re.compile(r"(^|/)SegmentationObject")
_OBJECT_WORDS = re.compile(r"panoptic|instance|(?<![a-z])inst(?![a-z])", re.IGNORECASE)
_CLASS_WORDS = re.compile(r"sem(antic|seg)|stuff|class", re.IGNORECASE)
# The details of a folder whose masks are named so. Any other's say whether its masks have a suffix.
_CITYSCAPES = "cityscapes"


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    files, masks = cityscapes.find_masks(listing)
    if files:
        return Discovery(files, dict.fromkeys(files, _CITYSCAPES), masks=masks)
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
        if len(others := listing.images.keys() - files.keys()) == 1:  # It has all the images, whatever its name.
            masks.pop(others.pop(), None)
    files = {folder: files[folder] for folder in sorted(files) if listing.masks or not _INSTANCES.search(folder)}
    photos = listing.without_images(masks | files).images
    if listing.masks is None:
        copies = _copies(files, photos)
        files = {folder: found for folder, found in files.items() if folder not in copies}
        masks |= copies
    if not settings.has_image_folders:
        masks |= _shown_labels(listing, photos, files)
    image_keys = listing.without_images(files | masks).image_keys

    def has_suffix(folder: str) -> bool:
        """Whether the folder's masks add a suffix to their images' names. Those may end in `_mask` themselves."""
        stems = NameList(files[folder].spool, map(names.without_extension, files[folder]))
        with_suffix = sum(names.pairing_key(_SUFFIX.sub("", stem)) in image_keys for stem in stems)
        return with_suffix >= sum(names.pairing_key(stem) in image_keys for stem in stems)

    return Discovery(files, {folder: has_suffix(folder) for folder in files}, masks=files | masks)


def instance_folder(folders: Iterable[str], listing: Listing) -> str:
    """The first folder whose name says that its masks number objects, or an empty string.

    A name that images also lie under says nothing.
    """
    above_images = {
        top for other in listing.images if not names.is_mask_folder(other) for top in names.ancestors(other)
    }
    for folder in folders:
        if any(top not in above_images and _is_of_objects(names.name_of(top)) for top in names.ancestors(folder)):
            return folder
    return ""


def _is_of_objects(name: str) -> bool:
    return bool(_INSTANCES.search(name) or (_OBJECT_WORDS.search(name) and not _CLASS_WORDS.search(name)))


def _marks(folder: str) -> set[str]:
    """The parts of a path which say that its pictures are drawings, or masks of objects."""
    parts = (part for part in folder.split("/") if names.is_drawing_folder(part) or _is_of_objects(part))
    return {names.without_roles(part) or part for part in parts}


def _keys(files: NameList) -> Iterator[str]:
    """The pairing key of the image that each mask is named after."""
    return (names.pairing_key(_SUFFIX.sub("", names.without_extension(name))) for name in files)


def _copies(folders: Mapping[str, NameList], partners: Mapping[str, NameList]) -> dict[str, NameList]:
    """Those of the mask folders, or of the image folders, that only show again what the others have.

    A name is not enough. `vis` may be the visible light, and `drawings` may be what was labelled: then the
    `partners` have a folder of that name too, or no other folder has pictures for them.
    """
    if not (marked := {folder: marks for folder in folders if (marks := _marks(folder))}):
        return {}
    subsets = {mark for folder in partners for mark in _marks(folder)}
    marked = {folder: marks for folder, marks in marked.items() if marks - subsets}
    wanted = NameSet(key for files in partners.values() for key in _keys(files))
    served = NameSet(key for folder, files in folders.items() if folder not in marked for key in _keys(files))

    def is_copy(files: NameList) -> bool:
        return sum(1 if key in served else -1 for key in _keys(files) if key in wanted) >= 0

    return {folder: folders[folder] for folder in marked if served and is_copy(folders[folder])}


def _shown_labels(listing: Listing, photos: dict[str, NameList], files: dict[str, NameList]) -> dict[str, NameList]:
    """The folders among `photos` that hold drawings, or masks of objects."""
    shown = {folder: listing.images[folder] for folder in _copies(photos, files) if folder in listing.files}
    parallel_folders = {names.without_roles(folder) for folder in files}
    if not shown or any(names.without_roles(folder) in parallel_folders for folder in photos.keys() - shown.keys()):
        return shown
    # With no parallel folder, image/filename is relative to all image folders. So only those go that tie with images.
    parents = {names.folder_of(folder) for folder in photos.keys() - shown.keys()}
    wanted = NameSet(key for found in files.values() for key in _keys(found))
    return {
        folder: found
        for folder, found in shown.items()
        if names.folder_of(folder) in parents
        and names.name_of(folder).lower() != "vis"
        and any(names.pairing_key(name) in wanted for name in found)
    }


def _beside_images(files: NameList) -> NameList:
    """The masks among a folder's images: `a_mask.png` beside `a.png`, or else `a.png` beside `a.jpg`."""
    stem_of = names.without_extension
    known = NameSet(map(stem_of, files))
    suffixed = files.where(lambda name: _SUFFIX.search(stem_of(name)))
    if any(_SUFFIX.sub("", stem_of(name)) in known for name in suffixed):
        return suffixed
    photos = NameSet(stem_of(name) for name in files if names.extension(name) in ("jpg", "jpeg"))
    return files.where(lambda name: names.extension(name) == "png" and stem_of(name) in photos)


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    mask = Mask(file.path, file.ref._replace(version=file.version))
    yield Annotation(file.path, file.role, "", _image_of(file), mask)


def _image_of(file: AnnotationFile) -> str:
    if file.details == _CITYSCAPES:
        return cityscapes.image_of(file.own_name)
    return _SUFFIX.sub("", file.own_name) if file.details else file.own_name


FORMAT = Format("masks", "mask", (), _discover, _read, one_file_an_image=True, image_of=_image_of)
