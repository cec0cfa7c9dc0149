"""Another tool's record files as a source: a sample shows what they hold, and a file beside them names their ids."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from shardsmith import layout, storage
from shardsmith.containers import container_of_file
from shardsmith.containers.container import Container
from shardsmith.containers.parquet_container import Parquet
from shardsmith.errors import UsageError
from shardsmith.labels import record_keys
from shardsmith.labels.kinds import KINDS, kind_of_record
from shardsmith.labels.label_map import under_used_names
from shardsmith.text import printable, shortened
from transforms.config.settings import FormatSettings
from transforms.formats.format import UnreadableFile
from transforms.formats.records import parquet_files, shard_sets
from transforms.formats.records.found import FoundRecords
from transforms.formats.records.pictures import stated_name
from transforms.formats.records.record import Classes, LabelReader, RecordFile, SourceDataset, SourceRecord
from transforms.formats.records.sampling import Sampled, first_records, some_files
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.findings import Code, Finding

# The ids and the names that records give their classes.
_Stated = Collection[tuple[int, str]]

_KEYS_SHOWN = 12


def foreign_files(
    listing: Listing, paths: Sequence[str], reader: LabelReader, settings: FormatSettings
) -> FoundRecords:
    """Gives each file its split and classes. Raises `UsageError` if the records lack images, or this kind's labels."""
    found, by_set = FoundRecords(), defaultdict(list)
    for path in paths:
        by_set[names.folder_of(path), container_of_file(path)].append(path)
    datasets = {}
    for (folder, container), own in by_set.items():
        is_table = isinstance(container, Parquet)
        if is_table and not settings.has_image_folders:  # Those of metadata are left to the account of files.
            with_images = _with_images(listing, own, container)
            own = with_images if with_images or len(by_set) > 1 else own
        if own:
            table = parquet_files.table_reading(listing, own, container, reader, settings, found) if is_table else None
            datasets[tuple(own)] = SourceDataset(folder, container, table=table)
    splits = shard_sets.splits_of([path for own in datasets for path in own])
    samples = {own: _sample(listing, own, dataset) for own, dataset in datasets.items()}
    records = [entry.record for sample in samples.values() for entry in sample]
    _require_labelled_images([record for record in records if not record.dataset.table], reader, listing)
    given = reader.class_files.given(settings)
    for files, dataset in datasets.items():
        sample = samples[files]
        stated = _stated_classes([entry.record for entry in sample], reader)
        classes = _classes_beside(listing, files, reader, stated, found) or _classes_inside(listing, files, dataset)
        # Where the records contradict the label map that is given, it only says which ids to write.
        dataset = dataset._replace(classes=classes or (() if _conflict(given, stated) else given))
        record_bytes = sum(entry.size for entry in sample) // max(1, len(sample))
        for path in files:
            size = (listing.ref(path).version or storage.file_version(listing.roots.locate(path))).size
            found.files[path] = RecordFile(dataset, splits[path])
            found.contents[path] = max(1, size // (record_bytes or size or 1)), size
    return found


def _with_images(listing: Listing, paths: list[str], container: Container) -> list[str]:
    """The Parquet files that hold images. The first of a numbered set answers for all."""
    firsts = {shard_sets.set_name(path): path for path in reversed(paths)}
    wanted = {name for name, path in firsts.items() if parquet_files.has_images(listing, path, container)}
    return [path for path in paths if shard_sets.set_name(path) in wanted]


def _sample(listing: Listing, paths: Sequence[str], dataset: SourceDataset) -> list[Sampled]:
    return [entry for path in some_files(paths) for entry in first_records(listing.ref(path), path, dataset)]


def _classes_inside(listing: Listing, paths: Sequence[str], dataset: SourceDataset) -> Classes:
    if not dataset.container.declares_classes:
        return ()
    with contextlib.suppress(storage.DamagedFile), storage.open_bytes(listing.ref(paths[0])) as file:
        return dataset.container.declared_classes(file)
    return ()


def _require_labelled_images(records: Sequence[SourceRecord], reader: LabelReader, listing: Listing) -> None:
    if not records:  # The reader says what is wrong with each file.
        return
    first = records[0]
    if not any(record.has_any(record_keys.IMAGE) or stated_name(record) for record in records):
        lacking, cure = "image", f"An image must be under one of {', '.join(record_keys.IMAGE)}"
    elif not any(record.has_any(reader.keys) for record in records):
        kind = kind_of_record({key: [] for key in first.keys}).name
        lacking, cure = reader.noun, f"They must be under keys such as {reader.keys[0]}"
        if kind in KINDS and kind not in reader.kinds:
            cure = f"They look like {kind} records: run convert {kind}"
    else:
        return
    keys = ", ".join(shortened(key, 40) for key in first.keys[:_KEYS_SHOWN]) + ", ..." * (len(first.keys) > _KEYS_SHOWN)
    file = listing.roots.locate(first.path.rpartition("[")[0])
    raise UsageError(printable(f"{file}: its records have no {lacking}. Their keys are {keys or 'none'}. {cure}."))


def _stated_classes(records: Sequence[SourceRecord], reader: LabelReader) -> _Stated:
    for record in records:
        with contextlib.suppress(UnreadableFile):  # Whoever reads the file in earnest reports it.
            reader.read(record)
    return {(number, name) for record in records for number, name in record.classes if name != str(number)}


def _classes_beside(
    listing: Listing, paths: Sequence[str], reader: LabelReader, stated: _Stated, found: FoundRecords
) -> Classes:
    """The classes of the label map or the charset in the files' folder, if there is just one that fits them."""
    folder = names.folder_of(paths[0])
    # Parquet shards lie a folder below their label map.
    is_below = names.name_of(folder) == layout.DATA_FOLDER and Parquet.is_shard_name(names.name_of(paths[0]))
    folders = [folder, names.folder_of(folder)] if is_below else [folder]
    listed = ((own, name) for own in folders for files in listing.files.get(own, {}).values() for name in files)
    fitting = {}
    for path in (names.join(own, name) for own, name in listed if re.fullmatch(reader.class_files.name, name)):
        with contextlib.suppress(UsageError):  # The account of files says that it was not read.
            classes = under_used_names(
                reader.class_files.read(listing.roots.locate(path)), {name for _, name in stated}
            )
            if conflict := _conflict(classes, stated):
                found.notes.append(Finding(Code.UNUSED_LABELS, path, f"{conflict}, so it was not used"))
            else:
                fitting[path] = classes
    # As `cars_label_map.pbtxt` is for `cars.tfrecord`.
    sets = {shard_sets.set_name(path) for path in paths}
    own = {path: classes for path, classes in fitting.items() if all(map(names.name_of(path).startswith, sets))}
    if len(set((chosen := own or fitting).values())) != 1:
        return ()
    found.side_files += chosen
    return next(iter(chosen.values()))


def _conflict(classes: Classes, stated: _Stated) -> str:
    """How a file of classes contradicts the records, as the rest of a sentence about it. Empty if it does not."""
    by_id, by_name = {entry.id: entry.name for entry in classes}, {entry.name: entry.id for entry in classes}
    for number, name in sorted(stated):
        if by_id.get(number, name) != name:
            return f"calls the id {number} {by_id[number]!r}, and the records call it {name!r}"
        if by_name.get(name, number) != number:
            return f"gives {name!r} the id {by_name[name]}, and the records give it {number}"
    return ""
