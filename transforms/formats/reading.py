"""Reads one chunk of the listing into entries."""

import itertools
from collections.abc import Iterable, Iterator

from shardsmith.storage import FileRef, ReadAhead
from transforms.formats.format import AnnotationFile, Format, UnreadableFile
from transforms.formats.split_lists import read_rows
from transforms.job import Job
from transforms.model import names
from transforms.model.entries import Annotation, Entries, ImageFile
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.source import FileGroup
from transforms.workdir.progress import Meter

# A table of any length leaves the reader in pieces of this many entries.
_ENTRIES_A_PIECE = 20_000


def read_chunk(number: int, job: Job) -> Iterator[Entries]:
    entries = Entries(ledger=Ledger(list(job.source.notes) if number == 0 else []))
    with Meter(job.work, "read", job.annotation_files) as meter:
        for group in job.work.read_chunk(number):
            if group.use in ("images", "unknown"):
                is_certain, faults = group.use == "images", group.settings or {}
                entries.images += (
                    ImageFile(
                        names.join(group.folder, name),
                        group.role,
                        is_certain,
                        ref,
                        faults.get(name, ""),
                    )
                    for name, ref in itertools.zip_longest(group.files, group.refs)
                )
                continue
            for file in _files(group, job):
                if group.use == "list":
                    _read_list(file, entries)
                    continue
                for annotation in _annotations(file, _format_of(group, job), entries.ledger):
                    entries.annotations.append(
                        annotation._replace(is_fallback=True) if group.is_fallback else annotation
                    )
                    if len(entries.annotations) == _ENTRIES_A_PIECE:
                        yield _counted(Entries(annotations=entries.annotations))
                        entries.annotations = []
                meter.advance()
    yield _counted(entries)


def _files(group: FileGroup, job: Job) -> Iterator[AnnotationFile]:
    folder, limit = job.source.roots.locate(group.folder), job.options.parsed.annotation_bytes
    refs = group.refs or [FileRef(f"{folder}/{name}") for name in group.files]
    files = [
        AnnotationFile(names.join(group.folder, name), ref, group.role, job.options, group.settings)
        for name, ref in zip(group.files, refs, strict=True)
    ]
    if group.use == "list" or not _format_of(group, job).reads_ahead:
        yield from files
        return
    are_small = [not ref.version or ref.version.size <= limit for ref in refs]
    with ReadAhead(itertools.compress(refs, are_small), limit) as ahead:
        for file, is_small in zip(files, are_small, strict=True):
            if is_small:
                content, version = ahead.read(file.ref)
                file = AnnotationFile(file.path, FileRef(file.ref[0], version, file.ref[2]), *file[2:5], content)
            yield file


def _counted(entries: Entries) -> Entries:
    entries.ledger.count("found", boxes=sum(annotation.boxes_found for annotation in entries.annotations))
    return entries


def _format_of(group: FileGroup, job: Job) -> Format:
    return next(entry for entry in job.kind.formats if entry.name == group.format)


def _annotations(file: AnnotationFile, file_format: Format, ledger: Ledger) -> Iterable[Annotation]:
    try:
        is_empty = True
        for annotation in file_format.read(file, ledger):
            is_empty = False
            yield annotation
        if is_empty and not file_format.one_file_an_image:
            ledger.findings.append(Finding(Code.EMPTY_TABLE, file.path, "annotates no image"))
    except UnreadableFile as error:
        if file_format.one_file_an_image:
            finding = Finding(error.code, file.path, error.seen, error.line)
            yield Annotation(file.path, file.role, "", file_format.image_of(file), None, findings=(finding,))
        else:
            ledger.findings.append(_fatal(file, error))


def _read_list(file: AnnotationFile, entries: Entries) -> None:
    try:
        with file.open_text() as lines:
            entries.rows += read_rows(file.settings, lines)
    except UnreadableFile as error:
        entries.ledger.findings.append(_fatal(file, error))


def _fatal(file: AnnotationFile, error: UnreadableFile) -> Finding:
    cure = "" if error.code is Code.MALFORMED_ANNOTATION else f". {error.cure}"
    return Finding(Code.UNREADABLE_FILE, file.path, error.seen + cure.rstrip("."), error.line)
