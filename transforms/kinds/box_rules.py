"""The rules for boxes that need no image."""

from shardsmith.statistics import Statistics
from transforms.drawings import Box, Drawing
from transforms.findings import Code, Finding, Rejected
from transforms.options import Options


def clean_drawings(
    drawings: list[Drawing], options: Options, findings: list[Finding], counts: Statistics
) -> tuple[Drawing, ...]:
    cleaned, rejects = [], []
    for drawing in drawings:
        boxes = []
        for box in drawing.boxes:
            if (chosen := _chosen(box, drawing, options, findings, counts)) is None:
                continue
            box = chosen
            if is_inverted(box) and options.inverted == "reject":
                rejects.append(box_finding(Code.INVERTED_BOX, drawing, box, "has a minimum above its maximum"))
                continue
            if is_inverted(box):
                findings.append(box_finding(Code.SWAPPED_BOX, drawing, box, "has a minimum above its maximum"))
                (xmin, xmax), (ymin, ymax) = sorted((box.xmin, box.xmax)), sorted((box.ymin, box.ymax))
                box = box._replace(xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax)
            if has_area(box):
                boxes.append(box)
            else:
                findings.append(box_finding(Code.EMPTY_BOX, drawing, box, "has no area"))
        kept = tuple(boxes)
        cleaned.append(drawing if kept == drawing.boxes else drawing._replace(boxes=kept))
    if rejects:
        raise Rejected(*rejects)
    if are_normalised(cleaned):
        first = cleaned[0]
        findings.append(Finding(Code.NORMALISED_BOXES, first.path, "all coordinates lie in 0..1", first.line))
        return tuple(drawing._replace(is_normalised=True) for drawing in cleaned)
    return tuple(cleaned)


def is_inverted(box: Box) -> bool:
    return box.xmin > box.xmax or box.ymin > box.ymax


def has_area(box: Box) -> bool:
    # A stray click in a labelling tool leaves a point, which makes the loss NaN. So does a sliver that
    # the record's 32-bit floats round to nothing.
    return box.xmax - box.xmin > 1e-6 * (1 + abs(box.xmax)) and box.ymax - box.ymin > 1e-6 * (1 + abs(box.ymax))


def are_normalised(drawings: list[Drawing]) -> bool:
    is_fractional = False
    for drawing in drawings:
        for box in drawing.boxes:
            # Some overshoot is allowed: read as pixels, a box that ends at 1.002 would shrink to a dot.
            if drawing.is_normalised or max(box.xmax, box.ymax) > 1.5 or min(box.xmin, box.ymin) < -0.5:
                return False
            is_fractional = is_fractional or any(value % 1 for value in box[1:5])
    return is_fractional


def box_finding(code: Code, drawing: Drawing, box: Box, fault: str) -> Finding:
    # COCO has no lines to point at, so its findings name the image.
    owner = f" of {drawing.image}" if drawing.image else ""
    return Finding(code, drawing.path, f"{box}{owner} {fault}", box.line)


def _chosen(box: Box, drawing: Drawing, options: Options, findings: list[Finding], counts: Statistics) -> Box | None:
    """The box under its final name, or None where an option leaves it out."""
    renames, dropped = options.parsed.renames, options.parsed.dropped
    name = renames.get(box.name, box.name)
    if box.name in renames:
        counts["--rename"][box.name] += 1
    if unwanted := dropped and dropped & {box.name, name}:
        counts["--drop-class"].update(unwanted)
        findings.append(box_finding(Code.SKIPPED_LABEL, drawing, box, "is of a dropped class"))
        return None
    if box.difficult and options.skip_difficult:
        findings.append(box_finding(Code.SKIPPED_LABEL, drawing, box, "is marked difficult"))
        return None
    return box if name == box.name else box._replace(name=name)
