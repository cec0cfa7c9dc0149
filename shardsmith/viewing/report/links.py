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
            for path in (*finding.members, *_clues(group.code, finding))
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
        at: dict[Position, str] = {}
        by_name: defaultdict[str, list[ListedImage]] = defaultdict(list)
        by_bare: defaultdict[str, set[str]] = defaultdict(set)
        for image in images:
            if any(self.is_wanted(image.source_name, position) for position in image.positions):
                by_name[name := printable(image.source_name)].append(image)
                by_bare[_bare(name)].add(name)
                at.update(dict.fromkeys(image.positions, name))

        def named(path: str) -> list[ListedImage]:
            if _bare(path) in self._left_out and path not in by_name:
                return []
            if name := _longest_ending(path, by_name):
                return by_name[name]
            names = by_bare.get(_longest_ending(_bare(path), by_bare), ())
            return by_name[next(iter(names))] if len(names) == 1 else []

        def about(code: str, finding: Finding) -> list[ListedImage]:
            if finding.members:
                return [image for path in finding.members for image in named(path)[:1]]
            indexed = {at[position] for position in self._indexed.get(finding.message, ()) if position in at}
            # Two images of one table can have the same message.
            own = by_name[indexed.pop()] if len(indexed) == 1 else []
            own = own or next(filter(None, map(named, _clues(code, finding))), [])
            return [image for image in own if is_in_tile(finding.message, image)] or own

        return [
            LinkedFinding(group.code, finding, about(group.code, finding) if is_of_written_images(group) else [])
            for group in self._groups
            for finding in group.listed
        ]


def is_of_written_images(group: FindingGroup) -> bool:
    """Whether each finding of this code is about an image that the dataset has."""
    return group.level == "repair" or group.code in codes.OF_WRITTEN_IMAGES


def _clues(code: str, finding: Finding) -> list[str]:
    """The paths that may lead to a finding's image, the surest first."""
    seen = finding.message.removeprefix(finding.path)
    if code not in codes.OF_GROUPS and (match := _IMAGE_PATH.search(seen) or _STATED_NAME.search(seen)):
        return [match[1].replace("\\", "/")]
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
