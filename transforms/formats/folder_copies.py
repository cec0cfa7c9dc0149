"""Under --multi-label, an image that was copied into several class folders is one image with all of those classes."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from shardsmith import storage
from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameList, NameSet
from transforms.model import names

_LARGEST_COMPARED = 1 << 28


class Copies(NamedTuple):
    """What is known of one folder's images that have copies, by their names."""

    # The classes of all its copies, for an image that is written.
    classes: dict[str, list[str]]
    # The path of the copy that is written, for one that is not.
    written: dict[str, str]


def find_copies(
    listing: Listing, files: Mapping[str, NameList], labels: Mapping[str, tuple[str, str]]
) -> dict[str, Copies]:
    """Finds the files of one name, split and content. `labels` has each folder's class and split.

    It reads only those whose name and size recur.
    """
    repeated = NameSet((name for own in files.values() for name in own), only_repeated=True)
    alike: defaultdict[tuple[str, str, int], list[str]] = defaultdict(list)
    for folder in sorted(files):
        own = [name for name in files[folder] if name in repeated]
        for name, ref in zip(own, listing.refs(folder, own), strict=True):
            if 0 < (size := _size(ref)) <= _LARGEST_COMPARED:
                alike[name, labels[folder][1], size].append(folder)
    found: defaultdict[str, Copies] = defaultdict(lambda: Copies({}, {}))
    for (name, _, _), folders in alike.items():
        if len({labels[folder][0] for folder in folders}) == 1:
            continue
        by_content = defaultdict(list)
        for folder in folders:
            by_content[_digest(listing.ref(names.join(folder, name))) or folder].append(folder)
        for first, *others in (same for same in by_content.values() if len(same) > 1):
            found[first].classes[name] = [labels[folder][0] for folder in (first, *others)]
            for folder in others:
                found[folder].written[name] = names.join(first, name)
    return dict(found)


def _size(ref: storage.FileRef) -> int:
    try:
        return (ref.version or storage.file_version(ref.location)).size
    except OSError:  # The image's own checks report it.
        return 0


def _digest(ref: storage.FileRef) -> str:
    try:
        return hashlib.sha256(storage.read_bytes(ref)).hexdigest()
    except (OSError, storage.DamagedFile):
        return ""
