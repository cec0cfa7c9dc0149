"""Reads the rows of the user's own PCollection into annotations, each with a reference to its image."""

import errno
import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.storage import FileRef
from shardsmith.text import printable, shortened
from transforms.config.option_text import SPLIT_NAME
from transforms.formats import unused_labels
from transforms.formats.records.references import Picture, References
from transforms.formats.row_labels import BadRow, Labelled, RowLabel, as_fields, as_name, shown
from transforms.model import names
from transforms.model.entries import Annotation, EmbeddedImage, Entries, FolderRole
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger

BYTES = (bytes, bytearray, memoryview)
_NO_SUCH_FILE = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)

_Row = Mapping[Any, Any]


class _File(NamedTuple):
    """A picture that a row holds or names."""

    ref: FileRef
    # Of its bytes or of its location, to tell whether two rows mean the same.
    digest: bytes


@dataclass(frozen=True)
class RowReader:
    """Reads the rows of one kind."""

    label: RowLabel
    # Relative paths start here.
    folder: str
    new_scratch_file: Callable[[], str]

    def read(self, rows: Iterable[object]) -> Entries:
        """An annotation for each row that has a name. Bytes go to a scratch file, and only references go on."""
        entries = Entries()
        named = [found for row in rows if (found := self._named(row, entries.ledger))]
        keys = ("image", *(self.label.keys if self.label.is_picture else ()))
        files = self._files([(key, _picture(row.get(key))) for _, row in named for key in keys])
        for number, (name, row) in enumerate(named):
            own = dict(zip(keys, files[number * len(keys) : (number + 1) * len(keys)], strict=True))
            entries.annotations.append(self._annotation(name, row, own, entries.ledger))
        return entries

    def _named(self, stated: Any, ledger: Ledger) -> tuple[str, _Row] | None:
        """A row with its name, or None for one that is rejected here as it has none."""
        row = as_fields(stated)
        try:
            if not isinstance(row, Mapping):
                raise BadRow(f"it is {shown(row)}, and must be a dict")
            name = as_name(row.get("name"), "its name")
            if not name.strip() or printable(name) != name:
                raise BadRow(f"its name {shown(name)} is empty or is not text")
            return name, row
        except BadRow as error:
            stated_values = row.items() if isinstance(row, Mapping) else ()
            content = shortened(", ".join(f"{key} {shown(value)}" for key, value in stated_values), 300)
            subject = f"The row with {content}" if content else "A row"
            ledger.findings.append(Finding(error.code, "", f"{subject} cannot be used: {error.seen}"))
            for outcome in ("found", "rejected"):
                ledger.count(outcome, 1)
            return None

    def _annotation(self, name: str, row: _Row, files: Mapping[str, _File | BadRow], ledger: Ledger) -> Annotation:
        role, labelled, image = FolderRole(), Labelled(), files["image"]
        faults = [image] if isinstance(image, BadRow) else []
        try:
            labelled = self._labelled(name, row, files)
            role = FolderRole(given_splits=(_split(row.get("split")),))
        except BadRow as error:
            faults.append(error)
        others = map(str, row.keys() - {"name", "image", "split", *self.label.keys})
        unused_labels.count_keys(ledger.counts, [*others, *labelled.other_keys])
        findings = (*labelled.findings, *(Finding(fault.code, name, fault.seen) for fault in faults))
        embedded = None
        if isinstance(image, _File):
            # A scratch file's name differs from run to run.
            pictures = [file.digest for key, file in files.items() if key != "image" and isinstance(file, _File)]
            embedded = EmbeddedImage(*image, _digest(ascii(pictures or labelled.label).encode()))
        return Annotation(name, role, name, "", labelled.label, labelled.boxes, findings, embedded=embedded)

    def _labelled(self, name: str, row: _Row, files: Mapping[str, _File | BadRow]) -> Labelled:
        if missing := [key for key in self.label.keys if key not in row]:
            raise BadRow(f"has no {missing[0]!r}, only {shortened(', '.join(sorted(map(str, row))), 200)}")
        if all(row[key] is None for key in self.label.keys):
            return Labelled()
        stated = [files.get(key, row[key]) for key in self.label.keys]
        for fault in (value for value in stated if isinstance(value, BadRow)):
            raise fault
        return self.label.read(name, *(value.ref if isinstance(value, _File) else value for value in stated))

    def _files(self, stated: Sequence[tuple[str, Any]]) -> list[_File | BadRow]:
        """The picture under each key, or what is wrong with it."""
        held = {at: bytes(value) for at, (_, value) in enumerate(stated) if isinstance(value, BYTES) and len(value)}
        references = References(FileRef(""), self.new_scratch_file)
        for data in held.values():
            references.add(Picture(data, None))
        files: dict[int, _File | BadRow] = {
            at: _File(ref, _digest(data)) for (at, data), ref in zip(held.items(), references.take(), strict=True)
        }
        others = [at for at in range(len(stated)) if at not in held]
        # Requests to a bucket overlap.
        place = next((value for _, value in stated if isinstance(value, str) and storage.is_url(value)), self.folder)
        files.update(zip(others, storage.each(place, lambda at: self._named_file(*stated[at]), others), strict=True))
        return [files[at] for at in range(len(stated))]

    def _named_file(self, key: str, value: object) -> _File | BadRow:
        if not isinstance(value, str | os.PathLike) or not (path := os.fspath(value)) or "\0" in path:
            what = "empty" if isinstance(value, BYTES) else shown(value)
            return BadRow(f"its {key} is {what}, and must be a path, a URL or a file's bytes")
        try:
            is_absolute = ":/" in path or os.path.isabs(os.path.expanduser(path))
            location = storage.absolute(path if is_absolute else f"{self.folder}/{path}")
        except UsageError as error:
            return BadRow(f"its {key} cannot be used: {str(error).removesuffix('.')}")
        if not storage.is_url(location) and os.path.exists(location) and not os.path.isfile(location):
            return BadRow(f"its {key} {shortened(path, 200)!r} is no file")
        try:
            return _File(FileRef(location, storage.file_version(location)), _digest(ascii(location).encode()))
        except OSError as error:
            if not isinstance(error, FileNotFoundError) and error.errno not in _NO_SUCH_FILE:
                raise
            return BadRow(f"its {key} {shortened(path, 200)!r} was not found", Code.MISSING_IMAGE)


def _picture(stated: object) -> object:
    """The bytes of Hugging Face's `{"bytes": ..., "path": ...}`, or else its path. Any other value as it is."""
    fields = as_fields(stated)
    if not isinstance(fields, Mapping) or not fields.keys() & {"bytes", "path"}:
        return stated
    return fields.get("path") if fields.get("bytes") is None else fields["bytes"]


def _split(stated: object) -> str:
    """The split's name as a table's would be read, so that `validation` is `val`."""
    if stated is None or (isinstance(stated, str) and not stated):
        return "train"
    split = isinstance(stated, str) and (names.as_split(names.split_called(stated)) or str(stated))
    if not split or not SPLIT_NAME.fullmatch(split):
        raise BadRow(f"its split is {shown(stated)}, and must be letters, digits and _, with a letter first")
    return split


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
