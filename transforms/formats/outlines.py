"""Lets `segmentation` read a detection format. The outlines travel as they are, and the writer draws them."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from transforms.config.settings import FormatSettings
from transforms.formats.format import AnnotationFile, Discovery, Divider, Format
from transforms.listing.listing import Listing
from transforms.model.entries import Annotation
from transforms.model.ledger import Ledger
from transforms.model.masks import Layer


def as_outlines(detection: Format, sign: str = "") -> Format:
    """A detection format whose labels are `Layer`s. Mask pictures come first, so it is held in reserve.

    `sign` is for a format that mostly has only boxes: a pattern that the start of a file with outlines matches.
    """
    return dataclasses.replace(
        detection,
        discover=functools.partial(_discover, detection, sign),
        read=functools.partial(_read, detection),
        divider=detection.divider and _divider(detection.divider),
        in_reserve=True,
    )


def _for_class_mask(settings: FormatSettings) -> FormatSettings:
    return dataclasses.replace(settings, include=("masks", "rotated"), for_class_mask=True)


def _discover(detection: Format, sign: str, listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    def has_sign(path: str) -> bool:
        return bool(re.search(sign, listing.peek(path), re.IGNORECASE))

    found = detection.discover(listing, _for_class_mask(settings), descriptor)
    if not sign or settings.format or any(listing.any_passes(*entry, has_sign) for entry in found.files.items()):
        return found
    return Discovery({})


def _read(detection: Format, file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    return _as_layers(detection.read(_with_outlines(file), ledger))


def _divider(detection: Divider) -> Divider:
    return detection._replace(parse=functools.partial(_parse, detection), join=functools.partial(_join, detection))


def _parse(detection: Divider, file: AnnotationFile, *others: Any) -> Mapping[int, Any]:
    return detection.parse(_with_outlines(file), *others)


def _join(detection: Divider, file: AnnotationFile, *others: Any) -> Iterator[Annotation]:
    return _as_layers(detection.join(_with_outlines(file), *others))


def _with_outlines(file: AnnotationFile) -> AnnotationFile:
    return file._replace(settings=_for_class_mask(file.settings))


def _as_layers(annotations: Iterable[Annotation]) -> Iterator[Annotation]:
    for number, annotation in enumerate(annotations):
        position = annotation.object_order[0] if annotation.object_order else number
        label = None if annotation.label is None else Layer(position, annotation.label)
        # The records have neither boxes nor ids of images.
        yield annotation._replace(label=label, boxes_found=0, image_id=None)
