"""`export`, and the table of its formats."""

import dataclasses
import itertools
import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from shardsmith import layout, storage
from shardsmith.dataset.export_log import CONVERT_OPTIONS, SPLIT_LISTS, log_line
from shardsmith.errors import UsageError, explain_os_error
from shardsmith.exporting import file_names, loose_files
from shardsmith.exporting.coco import Coco
from shardsmith.exporting.folders import ClassFolders, ImagesAndMasks, TextList
from shardsmith.exporting.model import Description, Example
from shardsmith.exporting.notes import Change, Note, Notes
from shardsmith.exporting.output import require_free, writing
from shardsmith.exporting.source import Source, dataset_source, naming_record
from shardsmith.exporting.survey import loose_source
from shardsmith.exporting.voc import VocBoxes, VocMasks
from shardsmith.exporting.writer import SHAPE_LOSSES, USUAL_SPLITS, Place, Writer
from shardsmith.exporting.yolo import Yolo
from shardsmith.labels.kind import LabelForm
from shardsmith.labels.kinds import KINDS
from shardsmith.machine import usable_cores

# For each format, the writer of each form of label that it holds.
FORMATS: dict[str, dict[LabelForm | None, type[Writer]]] = {
    "coco": {LabelForm.OBJECTS: Coco},
    "yolo": {LabelForm.OBJECTS: Yolo},
    "voc": {LabelForm.OBJECTS: VocBoxes, LabelForm.MASK: VocMasks},
    "folders": {LabelForm.CLASSES: ClassFolders, LabelForm.MASK: ImagesAndMasks, LabelForm.TEXT: TextList},
}

_BATCH_EXAMPLES, _BATCH_BYTES = 64, 4 << 20
_MOST_THREADS = 4

_Batch = list[tuple[Example, Place]]


@dataclasses.dataclass(frozen=True)
class Export:
    """What `export` wrote, and what it lost or changed on the way."""

    output: str
    format: str
    kind: str
    # The number of examples in each.
    splits: dict[str, int]
    objects: int
    notes: list[Note]

    def to_json(self) -> dict[str, Any]:
        return {"ok": True, **vars(self), "notes": [note._asdict() for note in self.notes]}


def export(
    *paths: storage.StrPath,
    to: str,
    output: storage.StrPath,
    include: str | Collection[str] = (),
    label_map: storage.StrPath | None = None,
    charset: storage.StrPath | None = None,
) -> Export:
    """Writes a dataset, or any tool's TFRecords, as the files of `coco`, `yolo`, `voc` or `folders`.

    `output` is a new or empty folder. `include` names the shapes to write, or is "none". By default it is all that fit.
    """
    if to not in FORMATS:
        raise UsageError(f"--to {to}: no such format. Choose from {', '.join(FORMATS)}.")
    if storage.is_url(folder := storage.absolute(output)):
        raise UsageError(f"{folder}: a bucket cannot show an export all at once. Export to a disk, and copy it there.")
    notes = Notes()
    try:
        require_free(folder)
        source = _open(list(dict.fromkeys(map(storage.absolute, paths))), folder, label_map, charset, notes)
        source = _with_safe_splits(source, notes)
        dataset = _chosen(source.description, to, [include] if isinstance(include, str) else include)
        with writing(folder) as files:
            writer = FORMATS[to][KINDS[dataset.kind].label_form](dataset, files, notes)
            objects = _write_examples(source, writer)
            writer.finish()
            writer.write_split_lists()
            result = Export(folder, to, dataset.kind, dict(dataset.splits), objects, notes.listed())
            summary = {key: value for key, value in result.to_json().items() if key != "output"}
            first_line = log_line(summary | {CONVERT_OPTIONS: writer.convert_options})
            files.join(layout.EXPORT_LOG, first_line, files.spool(layout.EXPORT_LOG))
    except OSError as error:
        error.filename = error.filename or folder
        raise explain_os_error(error) from error
    return result


def _open(
    paths: Sequence[str], output: str, label_map: storage.StrPath | None, charset: storage.StrPath | None, notes: Notes
) -> Source:
    if not paths:
        raise UsageError("Name a dataset folder or TFRecord files to export.")
    for path in paths:
        if not storage.exists(path):
            raise UsageError(f"{path}: no such file or folder. Check the path.")
        if loose_files.can_be_listed(path) and {layout.MANIFEST, layout.WORK_FOLDER} & set(storage.names_in(path)):
            if len(paths) > 1:
                raise UsageError(f"{path}: a dataset is exported alone. `shardsmith convert` merges it with others.")
            if label_map or charset:
                raise UsageError(f"{path}: its manifest names its classes. Leave out --label-map and --charset.")
            if f"{os.path.realpath(output)}{os.sep}".startswith(f"{os.path.realpath(path)}{os.sep}"):
                raise UsageError(f"{output}: lies inside the dataset. Give --output a folder outside it.")
            return dataset_source(path)
    return loose_source(paths, label_map, charset, notes)


def _with_safe_splits(source: Source, notes: Notes) -> Source:
    """The source, with splits whose names can be those of files and folders."""
    unique, names = file_names.UniqueNames(), {}
    for taken in (SPLIT_LISTS, "images", "charset"):  # The formats give these a meaning.
        unique.claim(taken)
    for split in sorted(source.files, key=lambda name: name != name.lower()):
        names[split] = unique.claim(file_names.safe_part(re.sub(r"\W", "_", split[:50]))).replace("-", "_")
        notes.add(Change.RENAMED_SPLIT, f"{split} as {names[split]}", names[split] != split)
        notes.add(Change.OTHER_SPLIT, names[split], split not in USUAL_SPLITS)
    counts = {names[split]: count for split, count in source.description.splits.items()}
    files = {names[split]: own for split, own in source.files.items()}
    return dataclasses.replace(source, description=dataclasses.replace(source.description, splits=counts), files=files)


def _chosen(dataset: Description, to: str, include: Collection[str]) -> Description:
    """The dataset with the shapes that are asked for. Raises `UsageError` where the format cannot hold it."""
    if (form := KINDS[dataset.kind].label_form) not in FORMATS[to]:
        fitting = " or ".join(f"--to {name}" for name, forms in FORMATS.items() if form in forms)
        raise UsageError(f"These are {dataset.kind} records, which --to {to} cannot hold. Use {fitting}.")
    if not include:
        return dataset
    asked = set(include) - {"none"}
    if unknown := sorted(asked - SHAPE_LOSSES.keys()):
        raise UsageError(f"--include {unknown[0]}: no such shape. Choose from {', '.join(SHAPE_LOSSES)} and none.")
    if lacking := sorted(asked - set(dataset.shapes)):
        raise UsageError(f"--include {lacking[0]}: the records have none. Convert their source with that flag first.")
    if to == "yolo" and len(asked) > 1:
        raise UsageError("A row of YOLO holds one sort of shape. Give one --include, and export again for another.")
    return dataclasses.replace(dataset, shapes=tuple(shape for shape in dataset.shapes if shape in asked))


def _write_examples(source: Source, writer: Writer) -> int:
    """Writes all examples, and gives the number of their objects. Only a few batches are in memory at a time."""
    threads = min(usable_cores(), _MOST_THREADS)
    pending: deque[tuple[_Batch, Future[tuple[list[Any], Notes]]]] = deque()
    objects = 0

    def write(batch: _Batch) -> tuple[list[Any], Notes]:
        written, notes = [], Notes()
        for example, place in batch:
            with naming_record(example.path, example.number):
                written.append(writer.write(example, place, notes))
        return written, notes

    with ThreadPoolExecutor(threads) as pool:
        for batch in itertools.chain(_batches(source.examples(writer.notes), writer), [None]):
            if batch:
                pending.append((batch, pool.submit(write, batch)))
            while len(pending) > (threads if batch else 0):
                done, future = pending.popleft()
                written, notes = future.result()
                writer.notes.merge(notes)
                for (example, place), own in zip(done, written, strict=True):
                    writer.add(example, place, own)
                    writer.enlist(example, place)
                    _trace(example, place, writer)
                    objects += len(example.labels.objects)
    return objects


def _batches(examples: Iterable[Example], writer: Writer) -> Iterator[_Batch]:
    batch, size = _Batch(), 0
    for example in examples:
        batch.append((example, writer.place(example)))
        size += len(example.image.data) + sum(len(instance.mask) for instance in example.labels.objects)
        if len(batch) >= _BATCH_EXAMPLES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _trace(example: Example, place: Place, writer: Writer) -> None:
    """Notes an image that has lost its name or its id."""
    if not writer.keeps_image_ids and example.source_id:
        writer.notes.add(Change.LOST_IMAGE_ID, place.path)
    if not (example.name and f"/{place.path}".endswith(f"/{example.name}")):
        writer.notes.add(Change.RENAMED_FILE, f"{example.name or 'no name'} as {place.path}")
        origin = {"records": example.path.rpartition("/")[2], "record": example.number, "split": example.split}
        writer.output.spool(layout.EXPORT_LOG).write(log_line(origin | {"name": example.name, "path": place.path}))
