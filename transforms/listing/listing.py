"""Lists the source once. Paths in a listing are relative, so nothing depends on where the source lies."""

import contextlib
import dataclasses
import functools
import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from shardsmith import storage
from shardsmith.errors import ShardsmithError, UsageError
from shardsmith.text import shortened
from transforms.listing.folder_parts import Walk, is_listed, walk_here
from transforms.listing.listed_refs import ListedRefs
from transforms.listing.name_lists import NameList, NameSet, Spool, in_blocks
from transforms.model import names
from transforms.model.roots import Roots

_IGNORED_FOLDERS = {
    "__MACOSX",
    "__pycache__",
    "node_modules",
    "$RECYCLE.BIN",
    "@eaDir",
    "site-packages",
    "lost+found",
    "System Volume Information",
}
_DEEPEST_FOLDER = 100
PEEK_BYTES = 1 << 16
SAMPLE = 24
_TESTED_AT_ONCE = 64
_CHARACTERS_REMEMBERED = 4 << 20
# A folder with more files keeps enough requests busy by itself.
_FILES_OF_A_SMALL_FOLDER = 12


class _Starts:
    """The starts of the first files that were looked at. Each format looks at the same sample of a folder."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}
        self._ahead: dict[str, str] = {}
        self._room = _CHARACTERS_REMEMBERED

    def read_ahead(self, locations: list[str]) -> None:
        """Reads these at once, and holds them until the next call. A fault is left for whoever needs the file."""

        def read(location: str) -> None:
            with contextlib.suppress(OSError, ShardsmithError):
                self._ahead[location] = self.of(location)

        self._ahead = {}
        if locations:
            storage.each(locations[0], read, locations)

    def of(self, location: str) -> str:
        if (start := self._known.get(location, self._ahead.get(location))) is None:
            data = storage.peek(location, PEEK_BYTES)
            start = data.replace(b"\0", b"").decode(errors="replace").lstrip("\ufeff\ufffd")
            if self._room > 0:
                self._known[location] = start
                self._room -= len(location) + len(start)
        return start


@dataclass(frozen=True)
class Listing:
    """The files of a source."""

    roots: Roots
    # The sorted names of the files, by folder and by extension.
    files: dict[str, dict[str, NameList]]
    # The image files of the whole source, also in a listing that is narrowed to a part of it.
    images: dict[str, NameList]
    # The folder that --masks names. It stays in a listing that is narrowed to a folder.
    masks: str | None = None
    # What each entry that cannot be opened is, by path. None is among `files`, but one may be among `images`.
    unopenable: dict[str, str] = field(default_factory=dict)
    listed_refs: ListedRefs = field(default_factory=ListedRefs)
    starts: _Starts = field(default_factory=_Starts, repr=False, compare=False)

    def with_extension(self, *extensions: str) -> dict[str, NameList]:
        found = {}
        for folder, by_extension in self.files.items():
            if lists := [by_extension[ending] for ending in extensions if ending in by_extension]:
                found[folder] = lists[0] if len(lists) == 1 else NameList(lists[0].spool, heapq.merge(*lists))
        return found

    def paths(self, *extensions: str) -> Iterator[str]:
        return paths_of(self.with_extension(*extensions))

    def all_paths(self) -> Iterator[str]:
        for folder, by_extension in self.files.items():
            yield from (names.join(folder, name) for files in by_extension.values() for name in files)

    def within(self, top: str) -> "Listing":
        tops = [top] if self.masks is None else [top, self.masks]
        files = {folder: files for folder, files in self.files.items() if any(names.is_within(folder, t) for t in tops)}
        return dataclasses.replace(self, files=files)

    def without_images(self, unwanted: Mapping[str, NameList]) -> "Listing":
        if not unwanted:
            return self
        kept = {
            folder: _difference(files, unwanted[folder]) if folder in unwanted else files
            for folder, files in self.images.items()
        }
        return dataclasses.replace(self, images={folder: files for folder, files in kept.items() if files})

    def without_files(self, paths: Iterable[str]) -> "Listing":
        unwanted: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for folder, _, name in (path.rpartition("/") for path in paths):
            unwanted[folder, names.extension(name)].add(name)
        files = dict(self.files)
        for (folder, ending), gone in unwanted.items():
            if listed := files.get(folder, {}).get(ending):
                kept = NameList(listed.spool, (name for name in listed if name not in gone))
                files[folder] = {key: found for key, found in (files[folder] | {ending: kept}).items() if found}
        return dataclasses.replace(self, files=files)

    def without_names(self, unwanted: Mapping[str, NameList]) -> "Listing":
        """As `without_files`, for any number of names by folder."""
        files = dict(self.files)
        for folder, gone in unwanted.items():
            endings = set(map(names.extension, gone))
            kept = {key: _difference(own, gone) if key in endings else own for key, own in files[folder].items()}
            files[folder] = {key: own for key, own in kept.items() if own}
        return dataclasses.replace(self, files=files)

    def own_images(self) -> dict[str, NameList]:
        return {folder: files for folder, files in self.images.items() if folder in self.files}

    def only(self, path: str) -> "Listing":
        name = path.rpartition("/")[2]
        files = {names.folder_of(path): {names.extension(name): NameList(Spool(), [name])}}
        return Listing(self.roots, files, self.images, listed_refs=self.listed_refs, starts=self.starts)

    def ref(self, path: str) -> storage.FileRef:
        """The reference to a file, with its version and extent where the listing gave them."""
        folder, _, name = path.rpartition("/")
        return next(self.refs(folder, [name]))

    def refs(self, folder: str, files: Iterable[str]) -> Iterator[storage.FileRef]:
        """As `ref`, for many files of one folder."""
        return self.listed_refs.find(folder, files, self.roots.locate(folder))

    @property
    def has_versions(self) -> bool:
        """Whether the listing gave the version of each file, as a disk's does not."""
        return all(map(self.listed_refs.covers, (folder for folder, files in self.files.items() if files)))

    def peek(self, path: str) -> str:
        """The start of a file, good for spotting ASCII keywords in whatever encoding it has."""
        return self.starts.of(self.roots.locate(path))

    def in_turn(self, files: Mapping[str, NameList]) -> Iterator[tuple[str, NameList]]:
        """Each folder with its files, for a loop that peeks at them. In a bucket, the next folders are read ahead."""
        waiting: list[tuple[str, NameList]] = []
        locations: list[str] = []
        for count, (folder, own) in enumerate(files.items(), 1):
            waiting.append((folder, own))
            if storage.is_url(self.roots.locate(folder)):
                first = own if len(own) <= _FILES_OF_A_SMALL_FOLDER else own[:1]
                locations += (self.roots.locate(names.join(folder, name)) for name in first)
            if len(locations) >= _TESTED_AT_ONCE or count == len(files):
                self.starts.read_ahead(locations)
                yield from waiting
                waiting, locations = [], []

    def any_passes(self, folder: str, files: Sequence[str], test: Callable[[str], object]) -> bool:
        """Whether the path of any file in a sample of a folder passes a test."""
        paths = [names.join(folder, name) for name in sample_of(files)]
        return any(map(test, paths[:1])) or any(storage.each(self.roots.locate(folder), test, paths[1:]))

    def passing(self, folder: str, files: NameList, test: Callable[[str], object]) -> NameList:
        """All the files of a folder whose path passes a test."""
        location, kept = self.roots.locate(folder), NameList(files.spool)
        for block in in_blocks(files, _TESTED_AT_ONCE):
            results = storage.each(location, test, [names.join(folder, name) for name in block])
            kept.extend(name for name, result in zip(block, results, strict=True) if result)
        return kept

    def select(self, extensions: Sequence[str], test: Callable[[str], object]) -> dict[str, NameList]:
        """As `select_paths`, with a test of each file's start."""
        return self.select_paths(extensions, lambda path: test(self.peek(path)))

    def select_paths(
        self, extensions: Sequence[str], test: Callable[[str], object], *, peeks: bool = True
    ) -> dict[str, NameList]:
        """The files whose path passes a test, which `peeks` or not. A large folder is read only if a sample passes."""
        found = self.with_extension(*extensions)
        return {
            folder: self.passing(folder, files, test)
            for folder, files in (self.in_turn(found) if peeks else found.items())
            if self.any_passes(folder, files, test)
        }

    @cached_property
    def image_keys(self) -> NameSet:
        return NameSet(names.pairing_key(name) for files in self.images.values() for name in files)


def paths_of(files: Mapping[str, Iterable[str]]) -> Iterator[str]:
    return (names.join(folder, name) for folder, file_names in files.items() for name in file_names)


def sample_of(files: Sequence[str]) -> Sequence[str]:
    """All of a few files, and a few dozen of many."""
    return files[:: max(1, len(files) // SAMPLE)]


def is_ignored_folder(location: str) -> bool:
    name = location.rpartition("/")[2]
    return name.startswith(".") or name in _IGNORED_FOLDERS


def is_litter(location: str) -> bool:
    """Whether it is a file or a folder that no listing has."""
    return is_ignored_folder(location) or not is_listed(location.rpartition("/")[2])


def list_files(roots: Roots, skip: Callable[[str], bool], walk: Walk = walk_here) -> Listing:
    """A listing with no images chosen yet. The names go to a temporary file as they arrive."""
    spool, listed_refs = Spool(), ListedRefs()
    files: defaultdict[str, dict[str, NameList]] = defaultdict(dict)
    unopenable: dict[str, str] = {}
    unsorted = set()

    def note_unopenable(label: str, path: str, fault: str) -> None:
        if is_listed(names.name_of(path)):
            unopenable[names.join(label, path)] = fault
            files.setdefault(names.join(label, names.folder_of(path)), {})

    for label, root in sorted((roots.by_label | roots.mounts).items()):
        for relative, by_extension, refs in walk(root, skip, functools.partial(note_unopenable, label)):
            if relative.count("/") >= _DEEPEST_FOLDER:
                raise UsageError(
                    f"{root}/{shortened(relative, 200)}: lies more than {_DEEPEST_FOLDER} folders deep. "
                    "Move it out of the source, or name a folder nearer to it."
                )
            folder = names.join(label, relative)
            if refs:
                listed_refs.add(folder, refs)
            for ending, arrived in by_extension.items():
                known = files[folder].setdefault(ending, NameList(spool))
                if known and arrived[0] <= known[-1]:
                    unsorted.add((folder, ending))
                known.extend(arrived)
    for folder, ending in unsorted:  # Not every store lists in order, or goes on where it is asked to.
        files[folder][ending] = NameList(spool, sorted(set(files[folder][ending])))
    return Listing(roots, dict(sorted(files.items())), {}, None, dict(sorted(unopenable.items())), listed_refs)


def _difference(files: NameList, unwanted: NameList) -> NameList:
    known = NameSet(unwanted)
    return files.where(lambda name: name not in known)
