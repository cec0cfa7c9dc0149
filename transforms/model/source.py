"""What the launcher found in the source, frozen so that no worker guesses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from shardsmith.storage import FileRef
from transforms.model import names
from transforms.model.entries import FolderRole, ImageFile
from transforms.model.findings import Finding
from transforms.model.roots import Roots


class FileGroup(NamedTuple):
    """Files of one folder that are read alike."""

    use: Literal["images", "unknown", "annotations", "list"]
    folder: str
    files: Sequence[str]
    role: FolderRole = FolderRole()
    format: str = ""
    # What the format's `Discovery` gave its reader, or the `SplitList`.
    details: Any = None
    is_fallback: bool = False
    # For images: what is wrong with each that cannot be opened, by name.
    faults: Mapping[str, str] = {}
    # For a file that holds its images: about how many, and their bytes.
    images_inside: int = 0
    bytes_inside: int = 0
    # In a chunk, one for each of `files`, where the listing gave more than names. Asking again would cost a request.
    refs: Sequence[FileRef] = ()


@dataclass(frozen=True)
class Source:
    """The folders of a source, and what holds for all its images."""

    roots: Roots
    # image/filename is relative to this.
    image_folder: str
    image_count: int
    # The split of an image that nothing puts in one. Empty where the source divides its images itself.
    fallback_split: str
    # What was found, for the summary.
    description: tuple[str, ...]
    notes: tuple[Finding, ...]

    def image_name(self, image: ImageFile) -> str:
        return image.name or names.relative_to(image.path, self.image_folder)
