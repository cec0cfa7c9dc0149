"""Spots two copies of one dataset's annotations. Merging those would double every box that was moved."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameList, NameSet
from transforms.model import names

_NAMES_COMPARED = 2000


def rival_folders(listing: Listing, files: dict[str, NameList]) -> list[str]:
    """For formats with a file an image."""
    # Before any name is held, as the frames of many videos would all be.
    if len(files) < 2 or _have_own_images(files, _parallel_folders(listing)):
        return []

    def keys_in(folder: str) -> Iterator[str]:
        return (names.own_key(name) for name in files[folder])

    if not (repeated := NameSet(itertools.chain.from_iterable(map(keys_in, files)), only_repeated=True)):
        return []
    keys = {folder: {key for key in keys_in(folder) if key in repeated} for folder in files}
    return _rivals(
        listing, keys, {folder: folder for folder in files}, {folder: len(files[folder]) for folder in files}
    )


def rival_tables(listing: Listing, splits: dict[str, str], images_in: Callable[[str], Iterable[str]]) -> list[str]:
    """For formats with many images a file. Tables of different splits may overlap: that is leakage."""
    rivals = []
    for split in sorted(set(splits.values())):
        if len(paths := [path for path in splits if splits[path] == split]) > 1:
            keys = {
                path: set(map(names.pairing_key, itertools.islice(images_in(path), _NAMES_COMPARED))) for path in paths
            }
            folders = {path: names.folder_of(path) for path in paths}
            rivals += _rivals(listing, keys, folders, {path: len(keys[path]) for path in paths})
    return rivals


def _rivals(listing: Listing, keys: dict[str, set[str]], folders: dict[str, str], sizes: dict[str, int]) -> list[str]:
    claims = Counter(key for owned in keys.values() for key in owned)
    if max(claims.values(), default=0) < 2:
        return []
    image_keys = (names.pairing_key(name) for files in listing.images.values() for name in files)
    copies = Counter(key for key in image_keys if key in claims)
    claimants: defaultdict[str, list[str]] = defaultdict(list)
    for owner, owned in keys.items():
        for key in owned:
            if claims[key] > max(copies[key], 1):
                claimants[key].append(owner)
    parallel_folders = _parallel_folders(listing)
    rivals: set[str] = set()
    for owners, shared in Counter(map(tuple, claimants.values())).items():
        have_own_images = _have_own_images([folders[owner] for owner in owners], parallel_folders)
        if not have_own_images and shared > 1 and 2 * shared >= min(sizes[owner] for owner in owners):
            rivals.update(owners)
    return sorted(rivals)


def _parallel_folders(listing: Listing) -> set[str]:
    return set(map(names.without_roles, listing.images))


def _have_own_images(folders: Collection[str], parallel_folders: set[str]) -> bool:
    """Such folders only share names, as the frames of several videos do."""
    return len(parallel_folders.intersection(map(names.without_roles, folders))) == len(folders)
