"""The records that are exported, and the one pass that turns them into examples."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from shardsmith import storage
from shardsmith.containers import container_called
from shardsmith.containers.errors import DamagedRecord, room_for_record
from shardsmith.dataset.manifest import read_manifest
from shardsmith.dataset.shards import Shard, require_present
from shardsmith.errors import DataError
from shardsmith.exporting.fields import Fields, picture_in
from shardsmith.exporting.labels import LABEL_READERS, Vocabulary
from shardsmith.exporting.model import BadRecord, Description, Example
from shardsmith.exporting.notes import Change, Notes
from shardsmith.labels.keypoints import KeypointSet
from shardsmith.labels.kinds import KINDS
from shardsmith.labels.label_map import LabelClass
from shardsmith.text import printable

# A shard of a dataset, or the path of a loose file.
RecordFile = Shard | str


@dataclass(frozen=True)
class Source:
    """Files of records by split, and what holds for all of them."""

    description: Description
    files: Mapping[str, Sequence[RecordFile]]
    vocabulary: Vocabulary
    # Only a manifest can say so. Other tools' bare pixels are told by their length.
    is_raw: bool = False

    def examples(self, notes: Notes) -> Iterator[Example]:
        read_labels, unread = LABEL_READERS[KINDS[self.description.kind].label_form], set[str]()
        for split, files in self.files.items():
            for file in files:
                path = file.path if isinstance(file, Shard) else file
                for number, record in enumerate(records_in(file, notes)):
                    with naming_record(path, number):
                        image = picture_in(record, self.is_raw)
                        labels = read_labels(record, image.size, self.vocabulary)
                    source_id = next(iter(record.texts("image/source_id") or record.numbers("image/id")), "")
                    if source_id == record.name:  # As the usual scripts write it.
                        source_id = ""
                    unread.update(record.unread_keys())
                    yield Example(split, record.name, image, labels, str(source_id), path, number)
        for key in sorted(unread):
            notes.add(Change.UNREAD_KEY, key)


def dataset_source(folder: str) -> Source:
    """A dataset of ours, whose manifest says all that is needed."""
    manifest = read_manifest(folder)
    files = {
        name: [Shard(folder, entry, manifest.container) for entry in split.shards]
        for name, split in manifest.splits.items()
    }
    require_present([shard for shards in files.values() for shard in shards])
    by_id = {entry.id: entry for entry in manifest.classes}

    def class_of(number: int | None, name: str) -> LabelClass:
        if number not in by_id:
            raise BadRecord(f"has the class id {number}, which the manifest lacks")
        return by_id[number]

    description = Description(
        manifest.kind,
        manifest.classes,
        {name: split.examples for name, split in manifest.splits.items()},
        tuple(manifest.parameters.get("include", ())),
        KeypointSet.of(manifest.parameters),
        manifest.parameters,
    )
    return Source(description, files, Vocabulary(class_of, {}), manifest.layout == "raw")


def records_in(file: RecordFile, notes: Notes) -> Iterator[Fields]:
    path = file.path if isinstance(file, Shard) else file
    with file.open() if isinstance(file, Shard) else storage.open_bytes(file) as raw:
        records = file.records(raw) if isinstance(file, Shard) else container_called().records(raw, path)
        for number, record in enumerate(records):
            try:
                with room_for_record(path, number):
                    features, types = record.parse()
            except ValueError as error:
                raise DamagedRecord(path, number, str(error)) from None
            yield Fields(features, types, notes)


@contextlib.contextmanager
def naming_record(path: str, number: int) -> Iterator[None]:
    """Turns a `BadRecord` of its block into an error that says where the record lies."""
    try:
        with room_for_record(path, number):
            yield
    except BadRecord as error:
        cure = "`shardsmith convert` repairs such records or leaves them out: export the dataset that it writes."
        raise DataError(printable(f"{path}, record {number}: {error}. {cure}")) from None
