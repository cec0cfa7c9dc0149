"""The `records` format of each kind. They differ only in how a record's label is read."""

import functools

from transforms.formats.format import Format
from transforms.formats.records import captions, masks, objects
from transforms.formats.records.files import discover
from transforms.formats.records.reading import read
from transforms.formats.records.record import LabelReader


def records_format(reader: LabelReader) -> Format:
    find, read_file = functools.partial(discover, reader), functools.partial(read, reader)
    return Format("records", "TFRecord", (), find, read_file, holds_images=True)


DETECTION = records_format(objects.READER)
SEGMENTATION = records_format(masks.READER)
CLASSIFICATION = records_format(captions.CLASS_READER)
TEXT = records_format(captions.TEXT_READER)
