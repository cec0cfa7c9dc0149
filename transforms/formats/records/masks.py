"""The mask of a segmentation record."""

from shardsmith.labels import record_keys
from transforms.formats.records import classes
from transforms.formats.records.pictures import as_file
from transforms.formats.records.record import LabelReader, PictureLabel, RecordLabel, SourceRecord
from transforms.model.findings import Code
from transforms.model.masks import Mask


def _read(record: SourceRecord) -> RecordLabel | PictureLabel:
    record.pass_over("image/segmentation/class/format")
    masks, path, folder = record.strings(*record_keys.MASK), f"{record.path}/mask", record.dataset.folder
    if len(masks) > 1:
        record.note(Code.CONFLICTING_LABELS, f"has {len(masks):,} masks, and an image has one")
    if len(masks) != 1:
        return RecordLabel()
    return PictureLabel(as_file(masks[0], record, [1, 3]), lambda file: Mask(path, file, folder))


READER = LabelReader(("segmentation",), "masks", record_keys.MASK, _read, classes.OF_PIXELS)
