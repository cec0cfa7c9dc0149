"""Reads groups of listed files into entries."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from shardsmith.storage import DamagedFile, FileRef, ReadAhead
from transforms.config.settings import FormatSettings
from transforms.formats import large_tables
from transforms.formats.format import AnnotationFile, Format, UnreadableFile
from transforms.formats.large_tables import LargeTable, Parsed
from transforms.formats.split_lists import read_rows
from transforms.model import names
from transforms.model.entries import Annotation, Entries, ImageFile
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.roots import Roots
from transforms.model.source import FileGroup

# A table of any length leaves the reader in pieces of this many entries.
_ENTRIES_A_PIECE = 20_000
_BURST_FILES, _BURST_BYTES = 32, 1 << 19


class SourceReader(NamedTuple):
    """Reads the file groups of a chunk into images, annotations and list rows."""

    formats: Sequence[Format]
    roots: Roots
    settings: FormatSettings
    new_scratch_file: Callable[[], str] | None = None

    def read(self, groups: Iterable[FileGroup], ledger: Ledger, on_file: Callable[[], None]) -> Iterator[Entries]:
        """The last of the entries has `ledger`. `on_file` is called after each annotation file."""
        entries = Entries(ledger=ledger)
        for group in groups:
            if group.use in ("images", "unknown"):
                entries.images += _images(group)
                continue
            if group.use == "list":
                for file in self._files(group):
                    _read_list(file, entries)
                continue
            file_format, files = self._format(group), self._files(group)
            for file in _in_bursts(self._read_ahead(files)) if file_format.reads_ahead else files:
                for annotation in _annotations(file, file_format, ledger):
                    if annotation.embedded and not file_format.holds_images:
                        # It stands in for a file beside the annotation, so that names and splits are as with that.
                        path = names.join(group.folder, annotation.image)
                        entries.images.append(ImageFile(path, group.role, file=annotation.embedded.file))
                        annotation = annotation._replace(embedded=None)
                    entries.annotations.append(
                        annotation._replace(is_fallback=True) if group.is_fallback else annotation
                    )
                    if len(entries.annotations) == _ENTRIES_A_PIECE:
                        yield _counted(Entries(annotations=entries.annotations))
                        entries.annotations = []
                on_file()
        yield _counted(entries)

    def is_large(self, group: FileGroup, ref_of: Callable[[str], FileRef]) -> bool:
        """Whether a group is one table that is worth reading in parts. `ref_of` takes a path."""
        if group.use != "annotations" or len(group.files) != 1 or not self._format(group).divider:
            return False
        return large_tables.is_large(ref_of(names.join(group.folder, group.files[0])))

    def large_table(self, group: FileGroup) -> LargeTable:
        (file,), divider = self._files(group), self._format(group).divider
        assert divider
        return LargeTable(file, divider)

    def read_partition(self, group: FileGroup, partition: int, pieces: Sequence[Parsed | None]) -> Iterator[Entries]:
        """The last round for a large table. If any met a fault, the first partition reads the file whole."""
        if len(parsed := [piece for piece in pieces if piece]) < len(pieces):
            yield from () if partition else self.read([group], Ledger(), lambda: None)
            return
        table, ledger = self.large_table(group), Ledger()
        try:
            annotations = iter(table.join(partition, parsed, ledger))
            while some := list(itertools.islice(annotations, _ENTRIES_A_PIECE)):
                some = [entry._replace(is_fallback=True) for entry in some] if group.is_fallback else some
                yield _counted(Entries(annotations=some))
        except UnreadableFile as fault:
            ledger.findings.append(_fatal(table.file, fault))
        yield Entries(ledger=ledger)

    def _format(self, group: FileGroup) -> Format:
        return next(entry for entry in self.formats if entry.name == group.format)

    def _files(self, group: FileGroup) -> list[AnnotationFile]:
        folder = self.roots.locate(group.folder)
        refs = group.refs or [FileRef(f"{folder}/{name}") for name in group.files]
        shared = group.role, self.settings, group.details, None, self.new_scratch_file
        return [
            AnnotationFile(names.join(group.folder, name), ref, *shared)
            for name, ref in zip(group.files, refs, strict=True)
        ]

    def _read_ahead(self, files: list[AnnotationFile]) -> Iterator[AnnotationFile]:
        limit = self.settings.file_limit.bytes
        are_small = [not file.ref.version or file.ref.version.size <= limit for file in files]
        with ReadAhead((file.ref for file in itertools.compress(files, are_small)), limit) as ahead:
            for file, is_small in zip(files, are_small, strict=True):
                try:
                    content, version = ahead.read(ref := file.ref) if is_small else (None, None)
                except DamagedFile:  # Its format reads it again, and reports it.
                    content = None
                if content is None:
                    yield file
                else:
                    yield file._replace(ref=FileRef(ref.location, version, ref.extent), content=content)


def _in_bursts(files: Iterator[AnnotationFile]) -> Iterator[AnnotationFile]:
    """The same files, taken a few at a time: parsing is a fifth faster with no system calls in between."""
    burst, size = [], 0
    for file in files:
        burst.append(file)
        size += len(file.content or b"")
        if len(burst) == _BURST_FILES or size > _BURST_BYTES:
            yield from burst
            burst, size = [], 0
    yield from burst


def _images(group: FileGroup) -> Iterator[ImageFile]:
    is_certain = group.use == "images"
    for name, ref in itertools.zip_longest(group.files, group.refs):
        yield ImageFile(names.join(group.folder, name), group.role, is_certain, ref, group.faults.get(name, ""))


def _counted(entries: Entries) -> Entries:
    entries.ledger.count("found", boxes=sum(annotation.boxes_found for annotation in entries.annotations))
    return entries


def _annotations(file: AnnotationFile, file_format: Format, ledger: Ledger) -> Iterable[Annotation]:
    try:
        is_empty = True
        for annotation in file_format.read(file, ledger):
            is_empty = False
            yield annotation
        if is_empty and not (file_format.one_file_an_image or file_format.holds_images):
            ledger.findings.append(Finding(Code.EMPTY_TABLE, file.path, "annotates no image"))
    except (UnreadableFile, DamagedFile) as fault:
        if file_format.one_file_an_image:
            error = _as_unreadable(fault)
            finding = Finding(error.code, file.path, error.seen, error.line)
            yield Annotation(file.path, file.role, "", file_format.image_of(file), None, findings=(finding,))
        else:
            ledger.findings.append(_fatal(file, fault))


def _read_list(file: AnnotationFile, entries: Entries) -> None:
    try:
        with file.open_text() as lines:
            entries.rows += read_rows(file.details, lines)
    except (UnreadableFile, DamagedFile) as fault:
        entries.ledger.findings.append(_fatal(file, fault))


def _as_unreadable(fault: UnreadableFile | DamagedFile) -> UnreadableFile:
    return UnreadableFile(fault.cause) if isinstance(fault, DamagedFile) else fault


def _fatal(file: AnnotationFile, fault: UnreadableFile | DamagedFile) -> Finding:
    error = _as_unreadable(fault)
    cure = "" if error.code is Code.MALFORMED_ANNOTATION else f". {error.cure}"
    return Finding(Code.UNREADABLE_FILE, file.path, error.seen + cure.rstrip("."), error.line)
