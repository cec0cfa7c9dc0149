"""Draws an image's shapes into one mask of class ids, each over those before it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from shardsmith.labels.schemas import IGNORE
from transforms.config.settings import BoxSettings
from transforms.formats import rasters, shapes
from transforms.formats.values import BadBox
from transforms.images.checking import Size
from transforms.kinds import mask_drawing
from transforms.kinds.detection.box_placement import scale_of
from transforms.kinds.detection.box_rules import box_finding
from transforms.kinds.mask_drawing import View
from transforms.kinds.segmentation.drawn_classes import reserved_id
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.objects import Box, Drawing, Raster

# Tools that count from 1 end a pixel outside.
_SLACK_PIXELS = 1.05


def has_shape(box: Box) -> bool:
    """Whether an object has more than an upright box."""
    return bool(len(box.outline) or box.raster or len(box.corners))


def around_shape(box: Box) -> Box:
    """The object in the box around its mask. The stated box is not drawn, so a fault in it must cost nothing."""
    points = [value for polygon in box.outline for value in polygon]
    if box.raster and any(extent := rasters.bounds(box.raster)):
        points += extent
    if not any(points):  # Some tools write all 0 for no polygon.
        return box._replace(outline=())
    xs, ys = points[::2], points[1::2]
    return box._replace(xmin=min(xs), ymin=min(ys), xmax=max(xs), ymax=max(ys))


def paint(
    drawings: Sequence[Drawing],
    class_ids: Mapping[str, int],
    image_path: str,
    view: View,
    settings: BoxSettings,
    findings: list[Finding],
    *,
    is_crop: bool = False,
) -> NDArray[np.uint8]:
    """The class of each pixel of a view. `is_crop` says that shapes may well lie outside. Raises `Rejected`."""
    ids = np.zeros(view.size[::-1], np.uint8)
    rejects: list[Finding] = []
    about_size: list[Finding] = []
    for drawing in drawings:
        scale = scale_of(drawing, image_path, view.real, settings, about_size)
        for box in drawing.boxes:
            try:
                layers = _layers(box, scale, view.real)
            except BadBox as error:
                rejects.append(box_finding(error.code, drawing, box, f"is unusable: {error.seen}"))
                continue
            for code, fault in () if is_crop else _faults(box, layers, scale, image_path, view.real):
                (rejects if code.level == "reject" else findings).append(box_finding(code, drawing, box, fault))
            patch, reserved = mask_drawing.sample(layers, view), IGNORE if box.crowd else reserved_id(box.name)
            np.copyto(ids[patch.slices], class_ids[box.name] if reserved is None else reserved, where=patch.pixels)
    if rejects:
        raise Rejected(*rejects)
    findings += dict.fromkeys(about_size)
    return ids


def _layers(box: Box, scale: tuple[float, float], real: Size) -> list[Raster]:
    """The parts of an object that have pixels in the image. One with no mask is its corners, or else its box."""
    polygons = tuple(polygon for polygon in box.outline if len(polygon) >= 6 or len(polygon) % 2)
    if not len(box.outline) and not box.raster:
        corners = box.corners if len(box.corners) else shapes.corners_of(box)
        polygons = (tuple(value for corner in corners for value in corner),)
    layers = mask_drawing.layers(box._replace(outline=polygons), scale, real)
    return [layer for layer in layers if rasters.runs_of(layer)[1::2].any()]


def _faults(
    box: Box, layers: list[Raster], scale: tuple[float, float], image_path: str, real: Size
) -> Iterator[tuple[Code, str]]:
    left, top, right, bottom = (value * real[at % 2] / scale[at % 2] for at, value in enumerate(box[1:5]))
    where = f"outside {image_path} ({real[0]}x{real[1]})"
    reaches_outside = max(-left, -top, right - real[0], bottom - real[1]) > _SLACK_PIXELS
    if reaches_outside and (not layers or min(right, bottom, real[0] - left, real[1] - top) <= 0):
        yield Code.BOX_OUTSIDE, f"lies {where}"
    elif not layers:
        yield Code.EMPTY_BOX, "covers no pixel"
    else:
        if reaches_outside:
            yield Code.CLIPPED_BOX, f"lies partly {where}"
        if len(layers) < len(box.outline) + bool(box.raster):
            yield Code.EMPTY_POLYGON, "has a part that covers no pixel"
        if not has_shape(box):
            yield Code.BOX_AS_MASK, "has no outline"
