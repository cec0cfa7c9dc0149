"""Tells which images of the dataset a finding is about. Where that is in doubt, it names none."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from shardsmith.text import printable
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.findings import Finding, FindingGroup
from shardsmith.viewing.report import codes
from shardsmith.viewing.report.boxes import is_in_tile
from shardsmith.viewing.report.images import ListedImage, Position

# How a message about an annotation names its image: by its path, or as the annotation does.
_IMAGE_PATH = re.compile(r"(?:outside|, but|, and) (.+?) (?:\(|is )\d+x\d+")
_STATED_NAME = re.compile(r" box \([-+.,\de ]+\) of (.+?) (?:has|lies|stands|is|does|covers) ")
# Such a folder says what its files are, and so differs between an annotation's path and its image's.
_ROLE_FOLDER = re.compile(r"(jpeg)?images?|imgs?|labels?(txt)?|annotations?|masks?|segmentationclass", re.IGNORECASE)
_IMAGE_EXTENSION = re.compile(r"\.(jpe?g|png|bmp|gif|tiff?|webp)$", re.IGNORECASE)
_MASK_SUFFIX = re.compile(r"[-_.][A-Za-z]+(?=\.\w+$)")


class LinkedFinding(NamedTuple):
    """A finding, with the listed images that it is about."""

    code: str
    finding: Finding
    images: list[ListedImage]


class Linker:
    """Links the findings that were read. It first says which images it needs, so that those get listed."""

    def __init__(self, dataset: Dataset, groups: list[FindingGroup]) -> None:
        self._groups = groups
        self._indexed: defaultdict[str, list[Position]] = defaultdict(list)
        for split, index in dataset.sample_index.items():
            for number, _, message in index.repairs:
                self._indexed[message].append(Position(split, number))
        self._positions = {position for own in self._indexed.values() for position in own}
        self._stems = {
            _stem(path)
            for group in groups
            for finding in (group.listed if is_of_written_images(group) else ())
            for path in (*finding.members, *([finding.image] if finding.image else _clues(group.code, finding)))
        }
        # A note may outlive its image, and must not be taken for one about another image of that name.
        self._left_out = {
            _bare(finding.path)
            for group in groups
            for finding in (group.listed if group.level == "reject" or group.code in codes.SKIPS else ())
        }

    def is_wanted(self, name: str, position: Position) -> bool:
        return position in self._positions or (bool(self._stems) and _stem(printable(name)) in self._stems)

    def link(self, images: Iterable[ListedImage]) -> list[LinkedFinding]:
        wanted = [image for image in images if any(self.is_wanted(image.source_name, at) for at in image.positions)]
        names = _Names(wanted, self._left_out)
        return [
            LinkedFinding(group.code, own, self._about(group.code, own, names) if is_of_written_images(group) else [])
            for group in self._groups
            for own in group.listed
        ]

    def _about(self, code: str, finding: Finding, names: "_Names") -> list[ListedImage]:
        if finding.members:
            return [image for path in finding.members for image in names.images_at(path)[:1]]
        positions = self._indexed.get(finding.message, [])
        indexed = {names.at[position] for position in positions if position in names.at}
        if finding.image in names.images:
            own = names.images[finding.image]
        elif len(indexed) == 1:  # Two images of one table can have the same message.
            own = names.images[indexed.pop()]
        else:
            own = [] if finding.image else next(filter(None, map(names.images_at, _clues(code, finding))), [])
        if len({image.filename for image in own}) < len(own):  # Splits may have different images of one name.
            own = [image for image in own if any(position in positions for position in image.positions)]
        return [image for image in own if is_in_tile(finding.message, image)] or own


class _Names:
    """Some images by their names as messages print them. A name has several where it was cut into tiles."""

    def __init__(self, images: list[ListedImage], left_out: set[str]) -> None:
        self.images: defaultdict[str, list[ListedImage]] = defaultdict(list)
        self.at: dict[Position, str] = {}
        self._by_bare: defaultdict[str, set[str]] = defaultdict(set)
        self._by_stem: defaultdict[str, set[str]] = defaultdict(set)
        self._left_out, self._left_out_stems = left_out, {bare.rpartition("/")[2] for bare in left_out}
        for image in images:
            self.images[name := printable(image.source_name)].append(image)
            self.at.update(dict.fromkeys(image.positions, name))
            self._by_bare[_bare(name)].add(name)
            self._by_stem[_stem(name)].add(name)

    def images_at(self, path: str) -> list[ListedImage]:
        """Those of the one name that the path of an image or of its annotation leads to."""
        if _bare(path) in self._left_out and path not in self.images:
            return []
        if name := _longest_ending(path, self.images):
            return self.images[name]
        names = self._by_bare.get(_longest_ending(_bare(path), self._by_bare), set())
        # A table may lie anywhere, and name an image without its folders.
        if not names and _IMAGE_EXTENSION.search(path) and _stem(path) not in self._left_out_stems:
            names = self._by_stem.get(_stem(path), set())
        return self.images[next(iter(names))] if len(names) == 1 else []


def is_of_written_images(group: FindingGroup) -> bool:
    """Whether each finding of this code is about an image that the dataset has."""
    return group.level == "repair" or group.code in codes.OF_WRITTEN_IMAGES


def _clues(code: str, finding: Finding) -> list[str]:
    """The paths that may lead to the image of a finding that does not name it, the surest first."""
    seen = finding.message.removeprefix(finding.path)
    if code not in codes.OF_GROUPS:
        if match := _IMAGE_PATH.search(seen):
            return [match[1]]
        if match := _STATED_NAME.search(seen):
            return [posixpath.join(posixpath.dirname(finding.path), match[1].replace("\\", "/"))]
    return [finding.path, *([_MASK_SUFFIX.sub("", finding.path)] if code in codes.OF_MASK_FILES else ())]


def _stem(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def _bare(path: str) -> str:
    """What an image's path and its annotation's have in common."""
    folders = [folder for folder in posixpath.dirname(path).split("/") if folder and not _ROLE_FOLDER.fullmatch(folder)]
    return "/".join([*folders, _stem(path)])


def _longest_ending(path: str, names: Mapping[str, object]) -> str:
    """The longest of `names` with which the path ends, or "". An image's name starts at the folder of the images."""
    parts = path.split("/")
    return next((name for start in range(len(parts)) if (name := "/".join(parts[start:])) in names), "")
