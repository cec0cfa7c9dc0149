"""Shows the archives that a command names as the folders that they would be unpacked to."""

import contextlib
import dataclasses
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from shardsmith import storage
from shardsmith.storage import settings
from transforms.listing.listing import Listing, is_litter
from transforms.model import names
from transforms.model.findings import Code, Finding
from transforms.model.roots import Roots, is_reached


class Archives:
    """The archives that one run reads. One that is compressed as a whole gets a plain copy when it is first met."""

    def __init__(self, new_file: Callable[[], str]) -> None:
        self._new_file = new_file
        self.opened: dict[str, storage.Archive] = {}

    def open(self, location: str) -> storage.Archive | None:
        """The archive that a location is or lies in, ready to be read."""
        archive = storage.archive_at(location)
        if archive and archive.location not in self.opened:
            self.opened[archive.location] = archive
            if archive.needs_copy:
                archive.unpack(self._new_file())
        return archive

    def folder_at(self, location: str, *, keeps_split: bool = False) -> str | None:
        """The folder that a location stands for, or None if it is neither a folder nor an archive.

        An archive with one top folder stands for that. With `keeps_split`, the `val` of `data.zip` stays a split.
        """
        archive = self.open(location)
        if archive is None or archive.location != location:
            return location if storage.is_folder(location) else None
        top = _top_of(archive)
        is_split = names.name_of(top) != _stem(archive) and names.split_called(names.name_of(top))
        return location if keeps_split and is_split else top

    def notes(self) -> Iterator[Finding]:
        for location, archive in self.opened.items():
            own_name = names.name_of(location)
            if archive.needs_copy:
                yield Finding(Code.UNPACKED_ARCHIVE, own_name, "is compressed as a whole")
            if name := archive.guessed_name:
                yield Finding(Code.NAME_ENCODING, own_name, f"has names that are not UTF-8, such as {name}")


@contextlib.contextmanager
def reading_archives(name_encoding: str, new_file: Callable[[], str]) -> Iterator[Archives]:
    """Sets the storage settings of a run. `new_file` gives a location in its work folder."""
    own = settings.ArchiveSettings(name_encoding, run_id=uuid.uuid4().hex)
    with settings.using(settings.CURRENT.get()._replace(archives=own)):
        yield Archives(new_file)


def is_archive_name(name: str) -> bool:
    """Whether a file of this name is read as an archive, once a command names it."""
    return storage.without_archive_extension(name) != name


def parent_and_name(folder: str) -> tuple[str, str]:
    """Where a folder lies and what it is called. An archive's top folder lies beside the archive."""
    archive = storage.archive_at(folder)
    if archive and folder in (archive.location, _top_of(archive)):
        name = _stem(archive) if folder == archive.location else names.name_of(folder)
        return names.folder_of(archive.location), name
    return folder.rpartition("/")[::2]


def roots_of(folders: Sequence[str], skip: Callable[[str], bool]) -> Roots:
    """The roots that the folders would have if each archive were unpacked where it lies."""
    archives = {folder: archive for folder in folders if (archive := storage.archive_at(folder))}
    plain = [folder for folder in dict.fromkeys(folders) if folder not in archives]
    inner = {
        folder: archive
        for folder, archive in archives.items()
        if any(is_reached(names.folder_of(archive.location), outer, skip) for outer in plain)
    }
    roots = Roots.of((folder for folder in folders if folder not in inner), skip, _as_unpacked)
    return dataclasses.replace(roots, mounts=_mounts(inner, roots))


def without_mounted(listing: Listing) -> Listing:
    """Takes out the archives whose members are listed in their place."""
    archives = filter(None, map(storage.archive_at, listing.roots.mounts.values()))
    return listing.without_files(Roots(listing.roots.by_label).relative(archive.location) for archive in archives)


def _mounts(inner: dict[str, storage.Archive], roots: Roots) -> dict[str, str]:
    """The paths in the listing of some folders of archives, which themselves lie within the roots."""
    tops = {archive: _top_of(archive) for archive in inner.values()}
    for folder, archive in inner.items():
        if not names.is_within(folder, tops[archive]):
            tops[archive] = archive.location
    # Each archive takes the first of its places that no other entry of its folder has or wants.
    choices = {archive: _places(archive, top) for archive, top in tops.items()}
    wanted = Counter(place for places in choices.values() for place in {place for place, _ in places})
    mounts = {}
    for folder, archive in inner.items():
        if not any(above in inner for above in names.ancestors(folder)[1:]):
            free = (entry for entry in choices[archive] if wanted[entry[0]] == 1 and not storage.exists(entry[0]))
            place, top = next(free, (archive.location, archive.location))
            mounts[names.join(roots.relative(place), names.relative_to(folder, top))] = folder
    return mounts


def _places(archive: storage.Archive, top: str) -> list[tuple[str, str]]:
    """Where an archive may be shown, each with the folder of it that then lies there."""
    beside = names.folder_of(archive.location)
    own = f"{beside}/{_stem(archive)}", archive.location
    return [own] if top == archive.location else [(f"{beside}/{names.name_of(top)}", top), own]


def _as_unpacked(folder: str) -> str:
    if archive := storage.archive_at(folder):
        return storage.without_archive_extension(archive.location) + folder.removeprefix(archive.location)
    return folder


def _top_of(archive: storage.Archive) -> str:
    return archive.top_folder(is_litter) or archive.location


def _stem(archive: storage.Archive) -> str:
    return storage.without_archive_extension(names.name_of(archive.location))
