"""Cityscapes' file names: `x_leftImg8bit.png` has several `x_gtFine_*.png`, of which one is its mask."""

import re

from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameList, NameSet
from transforms.model import names

_LABEL_FILE = re.compile(r"(?P<frame>.+)_gt(?P<quality>Fine|Coarse)_(?P<content>[a-z]+)", re.IGNORECASE)
# The best first. The others, such as instanceIds, number objects.
_CLASS_CONTENTS = ("labelids", "labeltrainids", "color")


def image_of(stem: str) -> str:
    """The name of the image that a label file belongs to, both without an extension. Empty for any other file."""
    return f"{found['frame']}_leftImg8bit" if (found := _LABEL_FILE.fullmatch(stem)) else ""


def find_masks(listing: Listing) -> tuple[dict[str, NameList], dict[str, NameList]]:
    """The masks to read, and all pictures of labels, by folder. Both are empty if the source is not named so."""
    pngs = listing.with_extension("png")
    pictures = {
        folder: found
        for folder, files in pngs.items()
        if (found := files.where(lambda name: "_gt" in name and image_of(names.without_extension(name))))
    }
    allowed = {folder: files for folder, files in pictures.items() if names.is_within(folder, listing.masks or "")}
    if not any(_image_key(name) in listing.image_keys for files in allowed.values() for name in files):
        return {}, {}
    # One content for the whole source, as each numbers the classes in its own way.
    present = {_part(name, "content") for files in allowed.values() for name in files}
    content = next(filter(present.__contains__, _CLASS_CONTENTS), "")
    chosen = [name for files in allowed.values() for name in files if _part(name, "content") == content]
    has_fine = NameSet(_image_key(name) for name in chosen if _part(name, "quality") == "fine")

    def is_mask(name: str) -> bool:
        is_best = _part(name, "quality") == "fine" or _image_key(name) not in has_fine
        return is_best and _part(name, "content") == content

    return {folder: found for folder in sorted(allowed) if (found := allowed[folder].where(is_mask))}, pictures


def _image_key(name: str) -> str:
    return names.pairing_key(image_of(names.without_extension(name)))


def _part(name: str, part: str) -> str:
    found = _LABEL_FILE.fullmatch(names.without_extension(name))
    return found[part].lower() if found else ""
