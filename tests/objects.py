"""Reads one annotation file without a pipeline, and the shapes of a detection record."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from shardsmith.storage import FileRef, FileVersion
from transforms.config.options import Options
from transforms.formats import unused_labels
from transforms.formats.format import AnnotationFile
from transforms.model.entries import FolderRole
from transforms.model.ledger import Ledger


class Read(NamedTuple):
    boxes: tuple
    found: int
    codes: list
    # Those of the findings, and then of the notes about what was not used.
    messages: list


def read(file_format, text, *include, details=None):
    """What a format makes of a file that annotates one image."""
    data, ledger = text.encode(), Ledger()
    ref = FileRef("a", FileVersion(len(data), 0, 0, 0))
    file = AnnotationFile("a", ref, FolderRole(), Options(include=include).settings.formats, details, data)
    (annotation,) = file_format.read(file, ledger)
    findings = [*annotation.findings, *unused_labels.notes(ledger.counts)]
    codes = [finding.code.public for finding in annotation.findings]
    return Read(annotation.label.boxes, annotation.boxes_found, codes, [finding.seen for finding in findings])


def pixel_corners(record):
    """The corners of a record's rotated boxes, as objects x 4 x 2."""
    shares = np.stack([record["image/object/rbox/x"], record["image/object/rbox/y"]], axis=-1).reshape(-1, 4, 2)
    return shares * (record["image/width"][0], record["image/height"][0])


def instance_masks(record):
    return [np.asarray(Image.open(io.BytesIO(png))) for png in record["image/object/mask"]]
