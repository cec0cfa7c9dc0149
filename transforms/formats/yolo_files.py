"""Tells YOLO's label files from other text files, and which image each is for."""

import itertools
import re
import urllib.parse
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from shardsmith import storage
from transforms.listing.listing import SAMPLE, Listing, sample_of
from transforms.listing.name_lists import NameList, NameSet, in_blocks
from transforms.model import names
from transforms.model.findings import Code, Finding

_ROW = r"\d+(\.0+(e\+0+)?)?([ \t]+[-+]?[\d.,]+(e[-+]?\d+)?){4}"
_FIRST_ROW = re.compile(rf"\s*(#.*\n\s*)*{_ROW}", re.IGNORECASE)
# Below an odd first row, only shares count: other formats have a header and then rows of pixels.
_ANY_ROW = re.compile(r"^[ \t]*\d+(\.0+)?([ \t]+[01]?[.,]\d+){4}", re.MULTILINE)
# Larger folders that share their images are rivals, which the choice among annotations reports.
_SMALL_FOLDER = 2


def starts(listing: Listing, folder: str, files: NameList) -> Iterator[tuple[str, str]]:
    """The name and start of each file that is not empty, with an even sample first. They are read a few at a time."""
    sample = sample_of(files)
    sampled = set(sample)
    ordered = itertools.chain(sample, (name for name in files if name not in sampled))
    refs = listing.refs(folder, ordered)
    not_empty = (names.name_of(ref.location) for ref in refs if not ref.version or ref.version.size)
    first = list(itertools.islice(not_empty, 1))  # It often settles the question alone.
    for block in itertools.chain([first], in_blocks(not_empty, SAMPLE - 1)):
        texts = storage.each(listing.roots.locate(folder), listing.peek, [names.join(folder, name) for name in block])
        yield from ((name, text) for name, text in zip(block, texts, strict=True) if text.strip())


def _has_rows(listing: Listing, folder: str, texts: NameList) -> bool:
    """Whether a folder has YOLO rows. Empty files tell nothing, so it looks until it has seen some with text."""
    return any(
        _FIRST_ROW.match(start) or (names.own_key(name) in listing.image_keys and _ANY_ROW.search(start))
        for name, start in itertools.islice(starts(listing, folder, texts), 2 * SAMPLE)
    )


class LabelFiles:
    """The label files of a listing."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._texts = listing.with_extension("txt")
        self._with_rows = {folder for folder, own in listing.in_turn(self._texts) if _has_rows(listing, folder, own)}
        self._image_homes = {names.without_roles(folder) for folder in listing.images}

    def by_folder(self, is_described: bool) -> dict[str, NameList]:
        """The label files. `is_described` says that a file names YOLO classes, so rows need not prove the format."""
        homes = {names.without_roles(folder) for folder in self._with_rows}
        beside_images = {folder in self._listing.images for folder in self._with_rows}
        found = {}
        for folder, texts in self._texts.items():
            home = names.without_roles(folder)
            # `labels/val` is to `images/val` what `labels/train` is to `images/train`, whatever its files hold.
            is_parallel = home in self._image_homes and home not in homes
            is_parallel = is_parallel and (folder in self._listing.images) in beside_images
            if (folder in self._with_rows or is_described or is_parallel) and (labels := self._labels(folder, texts)):
                found[folder] = labels
        paired = {
            folder
            for folder, labels in found.items()
            if any(names.own_key(n) in self._listing.image_keys for n in labels)
        }
        # A log of numbers beside the dataset is no label. A folder of labels may have lost its images.
        logs = {folder for folder in found.keys() - paired if paired and self._may_hold_logs(folder, found[folder])}
        return {folder: labels for folder, labels in found.items() if folder not in logs}

    def _may_hold_logs(self, folder: str, files: NameList) -> bool:
        is_for_labels = names.without_roles(folder) != folder.replace("-", "_") or names.split_in_folders(folder)
        return len(files) <= _SMALL_FOLDER and not is_for_labels and not self.respelled(files)

    def respelled(self, files: NameList) -> dict[str, str]:
        """The image's stem for each label file whose name differs from it only by escapes."""
        return {name: stem for name in files if (stem := self._respelling(name))}

    def without_strays(self, files: dict[str, NameList], findings: list[Finding]) -> dict[str, NameList]:
        """Leaves out a small folder that labels images otherwise than their own folder of labels does."""
        small = {names.own_key(name) for own in files.values() if len(own) <= _SMALL_FOLDER for name in own}
        if len(files) < 2 or not small:
            return files
        images = (names.pairing_key(name) for own in self._listing.images.values() for name in own)
        copies = Counter(key for key in images if key in small)
        claims: defaultdict[str, list[str]] = defaultdict(list)
        for folder, own in files.items():
            for name in own:
                if copies[key := names.own_key(name)] == 1:
                    claims[key].append(names.join(folder, name))
        strays = set()
        for paths in claims.values():
            first, *others = sorted(paths, key=lambda path: not self._is_home(names.folder_of(path)))
            for other in (other for other in others if self._disagree(first, other)):
                folder = names.folder_of(other)
                if self._is_home(names.folder_of(first)) and not self._is_home(folder) and len(files[folder]) == 1:
                    strays.add(folder)
                    seen, cure = f"labels the image of {first} otherwise", "Not read. Keep the one that is right."
                    findings.append(Finding(Code.OTHER_ANNOTATIONS, other, seen, cure=cure))
                elif min(len(files[folder]), len(files[names.folder_of(first)])) == 1:
                    seen = f"labels the image of {first} otherwise. Join the two files, or move one out of the source"
                    findings.append(Finding(Code.AMBIGUOUS_LABELS, other, seen))
        return {folder: own for folder, own in files.items() if folder not in strays}

    def _is_home(self, folder: str) -> bool:
        return names.without_roles(folder) in self._image_homes

    def _disagree(self, first: str, second: str) -> bool:
        """Whether two files of one name are about one image, and differ."""
        one, other = names.folder_of(first), names.folder_of(second)
        have_own_images = self._is_home(one) and self._is_home(other)
        if one == other or (have_own_images and names.without_roles(one) != names.without_roles(other)):
            return False
        if len({names.split_in_folders(one), names.split_in_folders(other)} - {""}) == 2:
            return False
        rows, other_rows = (
            {tuple(row.split()) for row in self._listing.peek(path).splitlines()} - {()} for path in (first, second)
        )
        return bool(other_rows) and rows != other_rows

    def _labels(self, folder: str, texts: NameList) -> NameList:
        """Leaves out split lists, class names and READMEs."""

        def is_label(name: str) -> bool:
            if names.own_key(name) in self._listing.image_keys or self._respelling(name):
                return True
            return folder in self._with_rows and bool(_FIRST_ROW.match(self._listing.peek(names.join(folder, name))))

        return texts.where(is_label)

    def _respelling(self, name: str) -> str:
        if names.own_key(name) in self._listing.image_keys:
            return ""
        stems = self._unclaimed_images.get(_loose_key(names.without_extension(name)), set())
        # Of `a b` and `a_b`, `a%20b` is the first.
        stems = {stem for stem in stems if names.folded(stem) == names.own_key(urllib.parse.unquote(name))} or stems
        return next(iter(stems)) if len(stems) == 1 else ""

    @cached_property
    def _unclaimed_images(self) -> dict[str, set[str]]:
        """The stems of the images that no text file is named after, where one's name is theirs but for escapes."""
        claimed = NameSet(names.own_key(name) for own in self._texts.values() for name in own)
        unpaired = (
            name for own in self._texts.values() for name in own if names.own_key(name) not in self._listing.image_keys
        )
        wanted = NameSet(_loose_key(names.without_extension(name)) for name in unpaired)
        stems: defaultdict[str, set[str]] = defaultdict(set)
        for name in (name for own in self._listing.images.values() for name in own):
            if names.pairing_key(name) not in claimed and (key := _loose_key(name)) in wanted:
                stems[key].add(names.stem(name))
        return stems


def _loose_key(name: str) -> str:
    """A key that is the same for a name as it is, in a URL, in the URL of that, and with other signs for spaces."""
    return re.sub("[+_]", " ", names.folded(urllib.parse.unquote(urllib.parse.unquote(names.stem(name)))))
