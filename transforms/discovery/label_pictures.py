"""Pictures that show labels and are no photographs: masks, panoptic PNGs and drawings beside another kind's images."""

import io
import re
from collections import defaultdict
from collections.abc import Collection

from PIL import Image

from shardsmith import storage
from transforms.listing.exports import exports_in
from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameList, NameSet
from transforms.model import names

_MASK_SUFFIX = re.compile(r"[_.-](masks?|labels?|gt|seg|segmentation|annot)(_\d)?$", re.IGNORECASE)
_GROUND_TRUTH = re.compile(r"ground[_ -]?truths?", re.IGNORECASE)
_PICTURES_OPENED = 3
_MOST_COLOURS = 64
_LARGEST_MASK = 4 << 20


def label_pictures(listing: Listing, named_folders: Collection[str]) -> dict[str, NameList]:
    """Each has a photograph of its name elsewhere, as a folder's name alone proves nothing: `mask` may be a class.

    `named_folders` are those that the user gave as the images'.
    """

    def below_named(folder: str) -> str:
        return names.relative_to(folder, next((top for top in names.ancestors(folder) if top in named_folders), ""))

    exported = [names.join(top, name) for top in exports_in(listing) for name in ("images", "JPEGImages")]
    unsure = {
        folder: files
        for folder, files in listing.images.items()
        if not any(names.is_within(folder, top) for top in exported)
    }
    suspects = {folder for folder in unsure if _is_suspect(below_named(folder))}
    found = _label_folders(listing, suspects) if suspects else {}
    for folder, files in unsure.items():
        if folder not in found and (beside := _beside_their_images(listing, folder, files)):
            found[folder] = beside
    return found


def _is_suspect(folder: str) -> bool:
    is_mask = names.is_mask_folder(folder) or _is_panoptic(folder) or _GROUND_TRUTH.search(folder)
    return bool(is_mask) or names.is_drawing_folder(folder)


def _label_folders(listing: Listing, suspects: set[str]) -> dict[str, NameList]:
    others = listing.images.keys() - suspects
    photos = _keys(listing, others)
    image_folders: defaultdict[str, list[str]] = defaultdict(list)
    for folder in filter(_is_image_folder, others):
        image_folders[names.without_roles(folder)].append(folder)
    # Photographs of face masks may lie in `images/mask`, with their boxes in `labels/mask`.
    annotated = {names.name_of(folder) for folder in listing.with_extension("xml", "txt") if "/" in folder}

    def holds_labels(folder: str, files: NameList) -> bool:
        if _is_panoptic(folder) and all(names.extension(name) == "png" for name in files):
            return True
        if _has_annotations(listing, folder) or (_is_image_folder(folder) and names.name_of(folder) in annotated):
            return False
        home = names.without_roles("/".join(part for part in folder.split("/") if not names.is_drawing_folder(part)))
        parallel_folders = () if _is_image_folder(names.name_of(folder)) else image_folders.get(home, ())
        if _mirrors(files, _keys(listing, parallel_folders)):
            return True
        return _mirrors(files, photos) and _are_flat(listing, folder, files)

    return {
        folder: files for folder, files in listing.images.items() if folder in suspects and holds_labels(folder, files)
    }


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
        data = storage.peek(listing.roots.locate(path), _LARGEST_MASK)
        try:
            with Image.open(io.BytesIO(data), formats=["PNG", "BMP", "GIF", "TIFF"]) as picture:
                if picture.width * picture.height > 16 * _LARGEST_MASK or not picture.getcolors(_MOST_COLOURS):
                    return False
        except Exception:  # Pillow's decoders raise all kinds. The writer says what is wrong with it.
            return False
    return True
