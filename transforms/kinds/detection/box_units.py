"""Tells whether coordinates are pixels or shares of the image's size, which is a fact of a table or a folder.

`guess` judges one image and counts what it saw, `decide` weighs the counts of each table or folder, and `correct`
changes the guesses that the rest contradicts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from shardsmith.statistics import Statistics
from transforms.kinds.detection.box_rules import box_finding, has_area, in_order
from transforms.model import names
from transforms.model.findings import Code, Finding
from transforms.model.objects import Box, Drawing

# What the boxes of one image suggest. Each is also the name of a counter of images, by table or folder.
_WHOLE_PIXELS = "images in whole pixels"
_FINE_PIXELS = "images in fractions of pixels"
_SEVERAL_SHARES = "images with several boxes in 0..1"
_ONE_SHARE = "images with one box in 0..1"
_OVERSHOOT = "images with one box well past 0..1"
_UNIT_BOX = "images with only the box 0, 0, 1, 1"
_PIXELS = (_WHOLE_PIXELS, _FINE_PIXELS)
_SHARES = (_SEVERAL_SHARES, _ONE_SHARE, _OVERSHOOT)

# In "shares", 0, 0, 1, 1 is the whole image. In "pixels", a box in 0..1 is a stray click. "mixed" has both units.
Unit = Literal["shares", "pixels", "mixed"]


def guess(stated: Sequence[Drawing], cleaned: tuple[Drawing, ...], counts: Statistics) -> tuple[Drawing, ...]:
    """Marks the drawings of one image whose boxes lie in 0..1, and counts the evidence for `decide`.

    It returns `cleaned` with those marks. `stated` has the same drawings as they were read, because boxes that an
    option drops are evidence too.
    """
    if len(stated) == 1 and stated[0] is cleaned[0]:  # As for nearly every image.
        only = cleaned[0]
        if only.is_normalised or not only.boxes:
            return cleaned
        if (evidence := _evidence(only.boxes)) in _PIXELS:
            counts[evidence][_table_or_folder(only)] += 1
            return cleaned
    for origin, boxes in _by_table_or_folder(stated).items():
        if boxes := list(filter(has_area, map(in_order, boxes))):
            counts[_evidence(boxes)][origin] += 1
    by_evidence = {origin: _evidence(boxes) for origin, boxes in _by_table_or_folder(cleaned).items() if boxes}
    return tuple(
        drawing
        if drawing.is_normalised or (evidence := by_evidence.get(_table_or_folder(drawing), _WHOLE_PIXELS)) in _PIXELS
        else drawing._replace(is_normalised=evidence in _SHARES, unit_is_guessed=True)
        for drawing in cleaned
    )


def decide(counts: Statistics, findings: list[Finding]) -> dict[str, Unit]:
    """The unit of each table or folder in which one image alone may be misjudged."""
    seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for evidence in (*_PIXELS, *_SHARES, _UNIT_BOX):
        for origin, images in counts[evidence].items():
            seen[origin][evidence] = images
    whole_source = Counter({evidence: counts[evidence].total() for evidence in (*_PIXELS, *_SHARES)})
    units: dict[str, Unit] = {}
    for origin, by_evidence in sorted(seen.items()):
        if by_evidence.keys() != {_UNIT_BOX}:
            unit = _unit(by_evidence, is_folder=origin.endswith("/"))
        elif whole_source.total():
            unit = _unit(whole_source, is_folder=True)
        else:
            readings = "has only the box 0, 0, 1, 1, which is the whole image in shares, or its first pixel in pixels"
            cure = "For the whole image, write its width and height as xmax and ymax"
            findings.append(Finding(Code.AMBIGUOUS_LABELS, origin.rstrip("/") or ".", f"{readings}. {cure}"))
            continue
        is_doubtful = by_evidence.keys() - _PIXELS and (by_evidence[_UNIT_BOX] or by_evidence.keys() - _SHARES)
        if is_doubtful and (unit != "pixels" or by_evidence.keys() & _SHARES):
            units[origin] = unit
    return units


def correct(drawings: Sequence[Drawing], units: Mapping[str, Unit], findings: list[Finding]) -> Sequence[Drawing]:
    """The drawings in the units that `decide` gave their table or folder."""
    corrected = [_corrected(drawing, units) if drawing.unit_is_guessed else drawing for drawing in drawings]
    for drawing in corrected:
        if drawing.unit_is_guessed and drawing.is_normalised:
            findings.append(Finding(Code.NORMALISED_BOXES, drawing.path, "all coordinates lie in 0..1", drawing.line))
            break
    if units:
        findings += (
            note for drawing in corrected if _table_or_folder(drawing) in units for note in _tiny_boxes(drawing)
        )
    return corrected


def _corrected(drawing: Drawing, units: Mapping[str, Unit]) -> Drawing:
    unit = units.get(_table_or_folder(drawing), "mixed")
    # A step of the user's own may have moved the boxes since the guess.
    if unit == "mixed" or not drawing.boxes or _evidence(drawing.boxes) in _PIXELS:
        return drawing
    return drawing._replace(is_normalised=unit == "shares")


def _tiny_boxes(drawing: Drawing) -> Iterator[Finding]:
    """A finding for each box that is under a pixel wide or high, if it is read in pixels."""
    for box in () if drawing.is_normalised else drawing.boxes:
        if _evidence([box]) not in _PIXELS or min(box.xmax - box.xmin, box.ymax - box.ymin) < 1:
            fault = "was read in pixels, as others near it are. If it is in shares, write it in pixels"
            yield box_finding(Code.TINY_BOX, drawing, box, fault)._replace(cure="Written, though no model can see it.")


def _unit(by_evidence: Counter[str], is_folder: bool) -> Unit:
    """The unit of one table or folder, from how many of its images give each kind of evidence."""
    pixels, shares = (sum(by_evidence[evidence] for evidence in group) for group in (_PIXELS, _SHARES))
    if shares > 2 * pixels:
        return "shares"
    # A click in the first pixel is rare. The files of a folder come from many hands, so there it also takes a
    # tool that writes fractions of pixels.
    may_be_clicks = pixels > 1 and by_evidence[_FINE_PIXELS] if is_folder else pixels
    most_clicks = max(1, pixels // 100) if may_be_clicks else 0
    return "mixed" if by_evidence[_SEVERAL_SHARES] or by_evidence[_ONE_SHARE] > most_clicks else "pixels"


def _evidence(boxes: Sequence[Box]) -> str:
    """What the boxes of one image suggest about their unit, as one of the counters' names."""
    for box in boxes:
        # Some overshoot is allowed: read as pixels, a box that ends at 1.002 would shrink to a dot.
        if box.xmax > 1.5 or box.ymax > 1.5 or box.xmin < -0.5 or box.ymin < -0.5:
            return _FINE_PIXELS if box.xmin % 1 or box.ymin % 1 or box.xmax % 1 or box.ymax % 1 else _WHOLE_PIXELS
    distinct = {box[1:5] for box in boxes}
    if not any(value % 1 for corners in distinct for value in corners):
        return _UNIT_BOX
    if len(distinct) > 1:
        return _SEVERAL_SHARES
    return _ONE_SHARE if all(-0.1 <= value <= 1.1 for value in distinct.pop()) else _OVERSHOOT


def _table_or_folder(drawing: Drawing) -> str:
    """The table or the folder whose unit a drawing shares. A folder's path ends in a slash."""
    return drawing.path if drawing.line or drawing.image else names.folder_of(drawing.path) + "/"


def _by_table_or_folder(drawings: Sequence[Drawing]) -> dict[str, list[Box]]:
    boxes: defaultdict[str, list[Box]] = defaultdict(list)
    for drawing in drawings:
        if not drawing.is_normalised:
            boxes[_table_or_folder(drawing)] += drawing.boxes
    return boxes
