"""What discovery gathers about a source's record files."""

from collections import defaultdict
from dataclasses import dataclass, field

from transforms.formats.format import Discovery
from transforms.formats.records.record import RecordFile
from transforms.listing.name_lists import NameList, Spool
from transforms.model import names
from transforms.model.findings import Finding


@dataclass
class FoundRecords:
    """Record files by path, with the fields of `Discovery` that go with them."""

    files: dict[str, RecordFile] = field(default_factory=dict)
    contents: dict[str, tuple[int, int]] = field(default_factory=dict)
    side_files: list[str] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)

    def merge(self, other: "FoundRecords") -> None:
        self.files |= other.files
        self.contents |= other.contents
        self.side_files += other.side_files
        self.notes += other.notes

    def discovery(self) -> Discovery:
        by_folder, spool = defaultdict(list), Spool()
        for path in sorted(self.files):
            by_folder[names.folder_of(path)].append(path.rpartition("/")[2])
        return Discovery(
            {folder: NameList(spool, files) for folder, files in by_folder.items()},
            details=self.files,
            notes=tuple(self.notes),
            side_files=tuple(self.side_files),
            contents=self.contents,
        )
