"""Turns boxes into shares of their image's size, and clips or rejects those that reach outside it."""

from collections.abc import Iterator, Sequence

from transforms.config.settings import BoxSettings
from transforms.images.checking import Size, same_aspect
from transforms.kinds.detection.box_rules import box_finding
from transforms.kinds.detection.shape_placement import ROUNDING_PIXELS, ShapePlacer
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.objects import Box, Drawing

_Scale = tuple[float, float]


def place_boxes(
    drawings: Sequence[Drawing],
    image_path: str,
    real: Size,
    settings: BoxSettings,
    findings: list[Finding],
    shapes: ShapePlacer | None = None,
) -> list[Box]:
    """An image's boxes, each once, with edges in 0..1 and `area` as a share of the image. Raises `Rejected`.

    They have the shapes that `shapes` places, which are in the image's pixels.
    """
    placed: dict[tuple[object, ...], Box] = {}
    rejects: list[Finding] = []
    about_size: list[Finding] = []
    for drawing in drawings:
        if drawing.is_divided_by_size and drawing.size not in (None, real):
            drawing = _in_pixels(drawing)
        scale = scale_of(drawing, image_path, real, settings, about_size)
        for box in drawing.boxes:
            xmin, ymin, xmax, ymax = (
                box.xmin / scale[0],
                box.ymin / scale[1],
                box.xmax / scale[0],
                box.ymax / scale[1],
            )
            if xmin < 0 or ymin < 0 or xmax > 1 or ymax > 1:
                whole = (xmax - xmin) * (ymax - ymin)
                overshoot = max(-xmin * real[0], -ymin * real[1], (xmax - 1) * real[0], (ymax - 1) * real[1])
                xmin, ymin, xmax, ymax = (min(1.0, max(0.0, value)) for value in (xmin, ymin, xmax, ymax))
                inside = (xmax - xmin) * (ymax - ymin)
                where = f"outside {image_path} ({real[0]}x{real[1]})"
                if not inside or inside < whole * (0.5 - 1e-9):
                    rejects.append(box_finding(Code.BOX_OUTSIDE, drawing, box, f"lies more than half {where}"))
                    continue
                if overshoot > ROUNDING_PIXELS:
                    findings.append(box_finding(Code.CLIPPED_BOX, drawing, box, f"lies partly {where}"))
            area = (xmax - xmin) * (ymax - ymin)
            if box.area and drawing.is_divided_by_size:
                area = min(1.0, box.area / (real[0] * real[1]))
            elif box.area and not drawing.is_normalised:
                area = min(1.0, box.area / (scale[0] * scale[1]))
            result = Box(box.name, xmin, ymin, xmax, ymax, *box[5:10], area)
            key: tuple[object, ...] = (box.name, xmin, ymin, xmax, ymax, box.crowd)
            if shapes:
                try:
                    if not (shaped := shapes.place(box, result, drawing, scale, findings)):
                        continue
                except Rejected as rejection:
                    rejects += rejection.findings
                    continue
                # Two objects that cross may have one box.
                result, key = shaped, (*key, shaped.raster, shaped.keypoints, shaped.corners)
            if placed.setdefault(key, result) is not result:
                findings.append(box_finding(Code.DUPLICATE_BOX, drawing, box, "stands twice"))
    if rejects:
        raise Rejected(*rejects)
    if about_size:  # Each run of an image's rows states the size again.
        findings += {(finding.path, finding.seen): finding for finding in reversed(about_size)}.values()
    return list(placed.values())


def shrunk_below_a_pixel(placed: Sequence[Box], image_path: str, real: Size, stored: Size) -> Iterator[Finding]:
    """A finding for each box that is thinner than a pixel only because its image was shrunk."""
    for box in placed:
        before, after = (((box.xmax - box.xmin) * size[0], (box.ymax - box.ymin) * size[1]) for size in (real, stored))
        if min(after) < 1 - 1e-6 <= min(before):
            seen = "a {!r} box of {:.4g}x{:.4g} pixels shrinks to {:.3g}x{:.3g}".format(box.name, *before, *after)
            yield Finding(Code.TINY_BOX, image_path, seen)


def _in_pixels(drawing: Drawing) -> Drawing:
    """The drawing as it was before it was divided by its stated size, so that the rule for a wrong size applies."""
    assert drawing.size is not None
    boxes = tuple(box.scaled(*drawing.size) for box in drawing.boxes)
    return drawing._replace(boxes=boxes, is_normalised=False, is_divided_by_size=False)


def scale_of(drawing: Drawing, image_path: str, real: Size, settings: BoxSettings, findings: list[Finding]) -> _Scale:
    """The width and the height that a drawing's coordinates refer to: the stated size, the real one, or 1 by 1."""
    stated = drawing.size
    if drawing.is_normalised:
        return 1, 1
    if stated is None or stated == real:
        return real
    is_real = f"{image_path} is {real[0]}x{real[1]}"
    if not stated[0]:
        findings.append(Finding(Code.MISSING_SIZE, drawing.path, f"states no size, and {is_real}", drawing.line))
        return real
    seen = f"says {stated[0]:g}x{stated[1]:g}, but {is_real}"
    if same_aspect(stated, real):
        trusts_stated = _all_inside(drawing.boxes, stated) or not _all_inside(drawing.boxes, real)
    elif settings.size_mismatch == "reject":
        raise Rejected(Finding(Code.SIZE_MISMATCH, drawing.path, seen, drawing.line))
    else:
        trusts_stated = settings.size_mismatch == "annotation"
    seen += f"; the boxes were read at the {'stated' if trusts_stated else 'real'} size"
    findings.append(Finding(Code.SIZE_DIFFERS, drawing.path, seen, drawing.line))
    return stated if trusts_stated else real


def _all_inside(boxes: Sequence[Box], size: _Scale) -> bool:
    # Tools that count from 1 end a pixel outside.
    right, bottom = (side + max(1, side / 100) for side in size)
    return all(box.xmax <= right and box.ymax <= bottom for box in boxes)
