"""The rules for boxes that need no image."""

import dataclasses
import math
from collections.abc import Sequence

from shardsmith.statistics import Statistics
from transforms.config.settings import BoxSettings, ClassSettings
from transforms.formats import values
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.objects import Box, Drawing


def clean_drawings(
    drawings: list[Drawing], classes: ClassSettings, settings: BoxSettings, findings: list[Finding], counts: Statistics
) -> tuple[Drawing, ...]:
    """Renames classes, drops unwanted and empty boxes, and swaps or rejects inverted ones. Raises `Rejected`."""
    cleaned, rejects = [], []
    keeps_all = not (classes.renames or classes.dropped or settings.skip_difficult)
    for drawing in drawings:
        if keeps_all and all(map(has_area, drawing.boxes)):  # As for nearly every image.
            cleaned.append(drawing)
            continue
        boxes = []
        for box in drawing.boxes:
            if (chosen := _renamed_or_dropped(box, drawing, classes, settings, findings, counts)) is None:
                continue
            box = chosen
            if is_inverted(box) and settings.inverted == "reject":
                rejects.append(box_finding(Code.INVERTED_BOX, drawing, box, "has a minimum above its maximum"))
                continue
            if is_inverted(box):
                findings.append(box_finding(Code.SWAPPED_BOX, drawing, box, "has a minimum above its maximum"))
                box = in_order(box)
            if has_area(box):
                boxes.append(box)
            else:
                findings.append(box_finding(Code.EMPTY_BOX, drawing, box, "has no area"))
        kept = tuple(boxes)
        cleaned.append(drawing if kept == drawing.boxes else drawing._replace(boxes=kept))
    if rejects:
        raise Rejected(*rejects)
    return tuple(cleaned)


def check_drawings(drawings: Sequence[Drawing], settings: BoxSettings, findings: list[Finding]) -> tuple[Drawing, ...]:
    """The rules of the formats and of `clean_drawings`, for boxes from a step of the user's own. Raises `Rejected`."""
    rejects = [
        box_finding(Code.UNREADABLE_BOX, drawing, box, f"is unusable: {fault}")
        for drawing in drawings
        for box in drawing.boxes
        if (fault := _unreadable(box))
    ]
    if rejects:
        raise Rejected(*rejects)
    settings = dataclasses.replace(settings, skip_difficult=False)
    return clean_drawings(list(drawings), ClassSettings({}, frozenset()), settings, findings, Statistics())


def _unreadable(box: Box) -> str:
    if not isinstance(box.name, str):
        return "its class name is no text"
    try:
        values.class_name(box.name)
    except values.BadBox as error:
        return error.seen
    return "" if all(map(math.isfinite, box[1:5])) else "a coordinate is no finite number"


def is_inverted(box: Box) -> bool:
    return box.xmin > box.xmax or box.ymin > box.ymax


def in_order(box: Box) -> Box:
    (xmin, xmax), (ymin, ymax) = sorted((box.xmin, box.xmax)), sorted((box.ymin, box.ymax))
    return box._replace(xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax)


def has_area(box: Box) -> bool:
    # A stray click in a labelling tool leaves a point, which makes the loss NaN. So does a sliver that
    # the record's 32-bit floats round to nothing.
    return box.xmax - box.xmin > 1e-6 * (1 + abs(box.xmax)) and box.ymax - box.ymin > 1e-6 * (1 + abs(box.ymax))


def box_finding(code: Code, drawing: Drawing, box: Box, fault: str) -> Finding:
    # A file of many images does not tell by its path which one is meant.
    owner = f" of {drawing.image}" if drawing.image else ""
    return Finding(code, drawing.path, f"{box}{owner} {fault}", box.line)


def _renamed_or_dropped(
    box: Box,
    drawing: Drawing,
    classes: ClassSettings,
    settings: BoxSettings,
    findings: list[Finding],
    counts: Statistics,
) -> Box | None:
    """The box under its final name, or None where an option leaves it out."""
    renames, dropped = classes.renames, classes.dropped
    name = renames.get(box.name, box.name)
    if box.name in renames:
        counts["--rename"][box.name] += 1
    if unwanted := dropped and dropped & {box.name, name}:
        counts["--drop-class"].update(unwanted)
        findings.append(box_finding(Code.SKIPPED_LABEL, drawing, box, "is of a dropped class"))
        return None
    if box.difficult and settings.skip_difficult:
        findings.append(box_finding(Code.SKIPPED_LABEL, drawing, box, "is marked difficult"))
        return None
    return box if name == box.name else box._replace(name=name)
