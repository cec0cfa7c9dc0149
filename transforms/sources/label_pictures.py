"""Pictures that show labels and are no photographs: masks, panoptic PNGs and drawings beside another kind's images."""

import io
import re
from collections.abc import Collection

from PIL import Image

from shardsmith import storage
from transforms.sources import names
from transforms.sources.listing import Listing
from transforms.sources.name_lists import NameList, NameSet

_MASK_SUFFIX = re.compile(r"[_.-](masks?|labels?|gt|seg|segmentation|annot)(_\d)?$", re.IGNORECASE)
_GROUND_TRUTH = re.compile(r"ground[_ -]?truths?", re.IGNORECASE)
_PICTURES_OPENED = 3
_MOST_COLOURS = 64
_LARGEST_MASK = 4 << 20


def label_pictures(listing: Listing, named_folders: Collection[str]) -> dict[str, NameList]:
    """Each has a photograph of its name elsewhere, as a folder's name alone proves nothing: `mask` may be a class.

    `named_folders` are those that the user gave as the images'.
    """

    def is_suspect(folder: str) -> bool:
        own = names.relative_to(
            folder, max((top for top in named_folders if names.is_within(folder, top)), key=len, default="")
        )
        return (
            names.is_mask_folder(own)
            or names.is_drawing_folder(own)
            or bool(_is_panoptic(own) or _GROUND_TRUTH.search(own))
        )

    suspects = [folder for folder in listing.images if is_suspect(folder)]
    found = {}
    if suspects:
        others = listing.images.keys() - set(suspects)
        photos = _keys(listing, others)
        in_image_folders = _keys(listing, [folder for folder in others if _is_image_folder(folder)])
        for folder in suspects:
            files = listing.images[folder]
            if _is_panoptic(folder) and all(names.extension(name) == "png" for name in files):
                is_labels = True
            elif _has_annotations(listing, folder):
                is_labels = False
            else:
                is_labels = _mirrors(files, in_image_folders) or (
                    _mirrors(files, photos) and _are_flat(listing, folder, files)
                )
            if is_labels:
                found[folder] = files
    for folder, files in listing.images.items():
        if folder not in found and (beside := _beside_their_images(listing, folder, files)):
            found[folder] = beside
    return found


def _is_panoptic(folder: str) -> bool:
    return "panoptic" in names.name_of(folder).lower() and not names.is_image_folder_name(names.name_of(folder))


def _is_image_folder(folder: str) -> bool:
    return any(names.is_plain_folder_name(part, strictly=True) for part in folder.split("/"))


def _has_annotations(listing: Listing, folder: str) -> bool:
    """Photographs of face masks may lie in `masks`, each beside its XML."""
    return any(
        2 * len(files) >= len(listing.images[folder])
        for ending, files in listing.files[folder].items()
        if ending in ("xml", "txt")
    )


def _keys(listing: Listing, folders: Collection[str]) -> NameSet:
    return NameSet(names.pairing_key(name) for folder in folders for name in listing.images[folder])


def _mirrors(files: NameList, photos: NameSet) -> bool:
    keys = (names.pairing_key(name) for name in files)
    return 2 * sum(key in photos or _MASK_SUFFIX.sub("", key) in photos for key in keys) >= len(files)


def _beside_their_images(listing: Listing, folder: str, files: NameList) -> NameList | None:
    """`a_mask.png` beside `a.png`."""
    if "png" not in listing.files[folder]:
        return None
    suffixed = listing.files[folder]["png"].where(lambda name: _MASK_SUFFIX.search(name[:-4]))
    if not suffixed:
        return None
    photos = NameSet(map(names.pairing_key, files))
    suffixed = suffixed.where(lambda name: names.pairing_key(_MASK_SUFFIX.sub("", name[:-4])) in photos)
    return suffixed if suffixed and _are_flat(listing, folder, suffixed) else None


def _are_flat(listing: Listing, folder: str, files: NameList) -> bool:
    """Whether the first few have only a few colours, as no photograph has."""
    for path in (names.join(folder, name) for name in files[:_PICTURES_OPENED]):
        if path in listing.unopenable:
            return False
        data = storage.read_start(listing.roots.locate(path), _LARGEST_MASK)
        try:
            with Image.open(io.BytesIO(data), formats=["PNG", "BMP", "GIF", "TIFF"]) as picture:
                if picture.width * picture.height > 16 * _LARGEST_MASK or not picture.getcolors(_MOST_COLOURS):
                    return False
        except Exception:  # Pillow's decoders raise all kinds. The writer says what is wrong with it.
            return False
    return True
