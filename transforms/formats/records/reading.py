"""Reads a file of records into annotations, each with a reference to its image."""

import hashlib
import marshal
from collections.abc import Iterator
from typing import NamedTuple

from shardsmith import storage
from shardsmith.containers.container import Damage, Salvaged
from shardsmith.images.png import PNG_SIGNATURE
from shardsmith.labels import record_keys
from shardsmith.labels.features import TypedFeatures
from transforms.formats import unused_labels
from transforms.formats.format import AnnotationFile, UnreadableFile
from transforms.formats.records import pictures
from transforms.formats.records.losses import Losses
from transforms.formats.records.parquet.roles import UnclearColumns
from transforms.formats.records.parsing import Parser
from transforms.formats.records.record import LabelReader, PictureLabel, RecordFile, SourceRecord
from transforms.formats.records.references import Picture, References
from transforms.model.entries import Annotation, EmbeddedImage
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Drawing

_RECORDS_AT_ONCE = 5_000
_SOURCE_ID = "image/source_id"


class _Pending(NamedTuple):
    """An annotation that waits for the references to its pictures."""

    annotation: Annotation
    # Those of `EmbeddedImage`. None where the image is a file of its own.
    digests: tuple[bytes, bytes] | None


def read(reader: LabelReader, file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    annotations = _annotations(reader, file, ledger)
    # In a table, an image with no box has an empty list, and one that was not labelled has none.
    return _with_negatives(annotations) if reader.has_negatives and not file.details.dataset.table else annotations


def _annotations(reader: LabelReader, file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    assert file.new_scratch_file is not None
    references = References(file.ref._replace(version=file.version), file.new_scratch_file)
    details: RecordFile = file.details
    file = file._replace(role=file.role._replace(named_split=details.split))
    pending: list[_Pending] = []
    notes: dict[Code, str] = {}
    for number, record, features, salvaged in _records(file, ledger):
        if entry := _pending(reader, file, number, record, features, salvaged, references, ledger):
            pending.append(entry)
        notes |= record.file_notes
        ledger.declared_classes |= record.classes
        unused_labels.count_keys(ledger.counts, record.unread_keys())
        if references.is_full or len(pending) == _RECORDS_AT_ONCE:
            yield from _completed(pending, references.take())
            pending = []
    yield from _completed(pending, references.take())
    ledger.findings += (Finding(code, file.path, seen) for code, seen in notes.items())
    # A class that no record shows keeps its id too.
    ledger.declared_classes.update((entry.id, entry.name) for entry in details.dataset.classes)


def _records(file: AnnotationFile, ledger: Ledger) -> Iterator[tuple[int, SourceRecord, TypedFeatures, Salvaged]]:
    """The sound records with their numbers. The others are accounted for at the end."""
    dataset, losses = file.details.dataset, Losses(file.path, file.details)
    parser = Parser(dataset.table)
    # Where characters share an id, the first spells it.
    class_names = {entry.id: entry.name for entry in reversed(dataset.classes)}
    with storage.open_bytes(file.ref) as opened:
        for number, found in enumerate(dataset.container.salvage(opened, file.path)):
            if isinstance(found, Damage):
                losses.add_damage(number, found)
                continue
            try:
                features = parser.features(found.record)
            except UnclearColumns as error:
                raise UnreadableFile(str(error)) from None
            except ValueError:
                losses.add_damage(number, Damage("is no tf.train.Example", 0))
                continue
            losses.add_sound(found.record)
            path = f"{file.path}[{number}]"
            record = SourceRecord(features, path, dataset, class_names, file.settings.include, ledger.counts)
            yield number, record, features, found
    losses.settle(ledger)
    ledger.declared_classes.update(parser.declared_classes)
    unused_labels.count_keys(ledger.counts, parser.unused)


def _pending(
    reader: LabelReader,
    file: AnnotationFile,
    number: int,
    record: SourceRecord,
    features: TypedFeatures,
    salvaged: Salvaged,
    references: References,
    ledger: Ledger,
) -> _Pending | None:
    """A record's annotation, with its pictures added to `references`. None for one that is rejected here."""
    images, name, found = pictures.images_in(record), pictures.stated_name(record), reader.read(record)
    label, boxes = (found, 0) if isinstance(found, PictureLabel) else found
    is_loose = not any(images) and bool(name) and file.settings.has_image_folders
    if not is_loose and (len(images) != 1 or not images[0]):
        fault = f"holds {len(images):,} images, and an example has one" if any(images) else "holds no image bytes"
        ledger.findings.append(Finding(Code.NOT_AN_IMAGE if any(images) else Code.MISSING_IMAGE, record.path, fault))
        for outcome in ("found", "rejected"):
            ledger.count(outcome, 1, boxes)
        return None
    digests = None
    if not is_loose:
        references.add(Picture(images[0], salvaged.stored))
        digests = hashlib.sha256(images[0]).digest(), _label_digest(features)
        name = name or f"{file.path}/{number:06d}.{'png' if images[0].startswith(PNG_SIGNATURE) else 'jpg'}"
    if isinstance(label, PictureLabel):
        references.add(Picture(label.data, salvaged.stored))
        label = label._replace(data=b"")
    findings, image_id = tuple(record.findings), _image_id(record)
    return _Pending(Annotation(record.path, file.role, name, "", label, boxes, findings, image_id=image_id), digests)


def _completed(pending: list[_Pending], files: Iterator[storage.FileRef]) -> Iterator[Annotation]:
    for annotation, digests in pending:
        embedded = EmbeddedImage(next(files), *digests) if digests else None
        label = annotation.label
        if isinstance(label, PictureLabel):
            label = label.with_file(next(files))
        yield annotation._replace(label=label, embedded=embedded)


def _with_negatives(annotations: Iterator[Annotation]) -> Iterator[Annotation]:
    """Some scripts leave out the keys of an image with no box. In a file where none has them, nothing is labelled."""
    waiting: list[Annotation] = []
    has_labels = False
    for annotation in annotations:
        if annotation.label is None and not annotation.findings:
            waiting.append(annotation)
        else:
            has_labels = True
            yield annotation
    for annotation in waiting:
        yield annotation._replace(label=Drawing(annotation.path, 0, None, ())) if has_labels else annotation


def _label_digest(stored: TypedFeatures) -> bytes:
    """A hash of all but the image and its id, which each split counts for itself."""
    rest = sorted(entry for entry in stored.features.items() if entry[0] not in (_SOURCE_ID, *record_keys.IMAGE))
    return hashlib.sha256(marshal.dumps(rest, 2)).digest()


def _image_id(record: SourceRecord) -> int | None:
    """Most scripts put the file's name here, and that is no id."""
    text = next(iter(record.texts(_SOURCE_ID)), "")
    return (
        int(text)
        if text.isascii() and text.isdecimal() and len(text) < 19
        else next(iter(record.integers("image/id")), None)
    )
