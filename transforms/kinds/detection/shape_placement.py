"""Checks an object's mask, keypoints and corners against its box and its image, and puts them in the image's pixels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from shardsmith.text import counted
from transforms.formats import rasters, shapes
from transforms.formats.values import BadBox
from transforms.kinds import mask_drawing
from transforms.kinds.detection.box_rules import box_finding
from transforms.kinds.detection.skeletons import distinct_names
from transforms.kinds.mask_drawing import Size, View
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.objects import Box, Drawing, Quadrilateral, Raster, Skeleton

# Tools round a box to whole pixels, and some count its last pixel in. That leaves a shape this far outside.
_SLACK_PIXELS = 1.5
# YOLO and COCO round their numbers, which puts a point this far out without anyone's fault.
ROUNDING_PIXELS = 0.05

_Faults = list[tuple[Code, str]]
_Keypoint = tuple[float, float, int]
_ABSENT: _Keypoint = (0.0, 0.0, 0)


@dataclass(frozen=True)
class ShapePlacer:
    """Places the shapes that --include names on one image."""

    include: tuple[str, ...]
    # By class, for keypoints that have none of their own.
    skeletons: Mapping[str, Skeleton]
    real: Size
    # The label is of a crop, so a shape may well lie outside.
    is_crop: bool = False

    def place(
        self, stated: Box, placed: Box, drawing: Drawing, scale: tuple[float, float], findings: list[Finding]
    ) -> Box | None:
        """`placed`, which is in shares, with the shapes of `stated` in pixels. Raises `Rejected`.

        The mask is then `raster` alone, or None for the box's rectangle. `scale` is the image's size in the stated
        coordinates. The result is None for an object that is dropped.
        """
        faults: _Faults = []
        try:
            result = self._placed(stated, placed, scale, faults)
        except BadBox as error:
            raise Rejected(box_finding(error.code, drawing, stated, f"is unusable: {error.seen}")) from None
        except (TypeError, ValueError, AttributeError):  # A step of the user's own may put anything there.
            fault = "has a shape whose values are not as `transforms.Box` describes them"
            raise Rejected(box_finding(Code.UNUSABLE_SHAPE, drawing, stated, fault)) from None
        findings += (box_finding(code, drawing, stated, fault) for code, fault in faults)
        return result

    def _placed(self, stated: Box, box: Box, scale: tuple[float, float], faults: _Faults) -> Box | None:
        factors = self.real[0] / scale[0], self.real[1] / scale[1]
        corners: Quadrilateral = ()
        if "rotated" in self.include:
            corners = _clockwise(_scaled(stated.corners if len(stated.corners) else shapes.corners_of(stated), factors))
            if not corners:
                faults.append((Code.EMPTY_BOX, "has corners that enclose no area"))
                return None
            box = self._around_corners(box, corners, faults)._replace(corners=corners)
        if "masks" in self.include:
            if mask := self._mask(stated, scale, faults):
                box = self._around_mask(box, mask, faults)._replace(raster=mask)
            elif self.is_crop and (len(stated.outline) or stated.raster):
                faults[:] = [(Code.EMPTY_BOX, "has no pixel of its mask in the crop")]
                return None
            elif corners and len(stated.corners):
                polygon = tuple(value for corner in corners for value in corner)
                box = box._replace(raster=self._drawn(Box("", 0, 0, 0, 0, outline=(polygon,)), self.real, []))
        if "keypoints" in self.include and len(stated.keypoints):
            names = distinct_names(stated.skeleton or self.skeletons[stated.name])
            box = box._replace(keypoints=self._keypoints(stated, names, factors, faults), skeleton=Skeleton(names))
        return box

    def _mask(self, stated: Box, scale: tuple[float, float], faults: _Faults) -> Raster | None:
        polygons = tuple(polygon for polygon in stated.outline if len(polygon) >= 6 or len(polygon) % 2)
        if len(polygons) < len(stated.outline):
            faults.append((Code.EMPTY_POLYGON, "has a polygon of under three points"))
        if mask := self._drawn(stated._replace(outline=polygons), scale, faults):
            return mask
        if not self.is_crop and any(_misses(polygon, stated) for polygon in polygons):
            raise BadBox("its polygon lies outside it", Code.SHAPE_OUTSIDE_BOX)
        faults.append((Code.BOX_AS_MASK, "has no mask"))
        return None

    def _drawn(self, box: Box, scale: tuple[float, float], faults: _Faults) -> Raster | None:
        """All of an object's mask as one raster of the image's own pixels. None where it has none."""
        layers = list(mask_drawing.layers(box, scale, self.real))
        # With one run there is only background.
        if len(layers) == len(box.outline) == 1 and len(rasters.runs_of(layers[0])) > 1:
            return layers[0]
        patches = [mask_drawing.sample([layer], View.whole(self.real)) for layer in layers]
        marked = [patch for patch in patches if patch.pixels.any()]
        if len(marked) < len(patches):
            faults.append((Code.EMPTY_POLYGON, f"has a {'polygon' if len(box.outline) else 'mask'} with no pixels"))
        if not marked:
            return None
        left, top, pixels = mask_drawing.union(marked)
        return rasters.from_bitmap(pixels, (left, top, left + pixels.shape[1], top + pixels.shape[0]))

    def _around_mask(self, box: Box, mask: Raster, faults: _Faults) -> Box:
        if not (widened := self._widened(box, rasters.bounds(mask))):
            return box
        left, top, pixels = mask_drawing.sample([mask], View.whole(self.real))
        xmin, ymin, xmax, ymax = self._in_pixels(box)
        columns = slice(max(0, math.floor(xmin) - left), max(0, math.ceil(xmax) - left))
        rows = slice(max(0, math.floor(ymin) - top), max(0, math.ceil(ymax) - top))
        if 2 * np.count_nonzero(pixels[rows, columns]) < np.count_nonzero(pixels):
            raise BadBox("more than half of its mask lies outside it", Code.SHAPE_OUTSIDE_BOX)
        faults.append((Code.WIDENED_BOX, "does not hold all of its mask"))
        return widened

    def _around_corners(self, box: Box, corners: Quadrilateral, faults: _Faults) -> Box:
        left, top, right, bottom = shapes.with_corners(box, corners)[1:5]
        left, top, right, bottom = max(left, 0), max(top, 0), min(right, self.real[0]), min(bottom, self.real[1])
        xmin, ymin, xmax, ymax = self._in_pixels(box)
        shared = max(0, min(right, xmax) - max(left, xmin)) * max(0, min(bottom, ymax) - max(top, ymin))
        widened = self._widened(box, (left, top, right, bottom))
        if not shared or (widened and 2 * shared < (right - left) * (bottom - top)):
            raise BadBox("its corners lie more than half outside it", Code.SHAPE_OUTSIDE_BOX)
        if widened:
            faults.append((Code.WIDENED_BOX, "does not hold all of its corners"))
        return widened or box

    def _widened(self, box: Box, extent: rasters.Region) -> Box | None:
        """The box grown to hold an extent in pixels. None where it holds that already."""
        (xmin, ymin, xmax, ymax), (left, top, right, bottom) = self._in_pixels(box), extent
        if max(xmin - left, ymin - top, right - xmax, bottom - ymax) <= _SLACK_PIXELS:
            return None
        width, height = self.real
        grown = min(box.xmin, left / width), min(box.ymin, top / height)
        return box.with_edges(*grown, max(box.xmax, right / width), max(box.ymax, bottom / height))

    def _in_pixels(self, box: Box) -> rasters.Region:
        width, height = self.real
        return box.xmin * width, box.ymin * height, box.xmax * width, box.ymax * height

    def _keypoints(
        self, stated: Box, names: tuple[str, ...], factors: tuple[float, float], faults: _Faults
    ) -> tuple[_Keypoint, ...]:
        if len(stated.keypoints) != len(names):
            seen = f"it has {counted(len(stated.keypoints), 'keypoint')}, and its class has {len(names):,}"
            raise BadBox(seen, Code.KEYPOINT_COUNT)
        points, visible, lost = [], 0, 0
        for name, (x, y, visibility) in zip(names, stated.keypoints, strict=True):
            if visibility not in (0, 1, 2):
                raise BadBox(
                    f"its keypoint {name!r} has the visibility {visibility}, not 0, 1 or 2", Code.UNUSABLE_SHAPE
                )
            if not visibility:
                points.append(_ABSENT)
                continue
            (point,) = _scaled(((x, y),), factors)
            inside = min(max(point[0], 0.0), self.real[0]), min(max(point[1], 0.0), self.real[1])
            distance = math.dist(point, inside)
            # Tools that count from 1 end a pixel outside.
            is_kept = distance <= (ROUNDING_PIXELS if self.is_crop else 1)
            points.append((*inside, int(visibility)) if is_kept else _ABSENT)
            visible += visibility == 2
            if distance > ROUNDING_PIXELS and not self.is_crop:
                lost += visibility == 2 and not is_kept
                where = "outside its image ({}x{})".format(*self.real)
                faults.append((Code.KEYPOINT_OUTSIDE, f"has its keypoint {name!r} at ({x:g}, {y:g}), {where}"))
        if 2 * lost > visible:
            seen = "more than half of its visible keypoints lie outside its image ({}x{})".format(*self.real)
            raise BadBox(seen, Code.UNUSABLE_SHAPE)
        farthest = max(max(point[:2]) for point in points)
        is_apart = max(stated.xmin * factors[0], stated.ymin * factors[1]) > _SLACK_PIXELS
        if 0 < farthest <= 1 and is_apart and not self.is_crop:
            raise BadBox("it is in pixels, and its keypoints are shares of the image's size", Code.UNUSABLE_SHAPE)
        return tuple(points)


def _scaled(points: Quadrilateral, factors: tuple[float, float]) -> Quadrilateral:
    scaled = tuple((float(x) * factors[0], float(y) * factors[1]) for x, y in points)
    # Past this, a record's 32-bit floats soon overflow.
    if not all(abs(x) + abs(y) < 1e30 for x, y in scaled):
        raise BadBox("one of its points has a value that is no coordinate", Code.UNUSABLE_SHAPE)
    return scaled


def _clockwise(corners: Quadrilateral) -> Quadrilateral:
    """The corners in clockwise order on the image, from the same first one. Empty where they enclose no area."""
    if len(corners) != 4:
        raise BadBox(f"it has {counted(len(corners), 'corner')}, not 4", Code.UNUSABLE_SHAPE)
    first, second, third, fourth = corners
    # Of the three ways around four points, one whose sides cross encloses the least.
    ways = corners, (first, second, fourth, third), (first, third, second, fourth)
    way = max(ways, key=lambda way: abs(_area(way))) if _sides_cross(corners) else corners
    if abs(area := _area(way)) < 1e-9:
        return ()
    return way if area > 0 else (first, *way[:0:-1])


def _area(corners: Quadrilateral) -> float:
    """Above 0 for clockwise corners, since y points down."""
    (x1, y1), (x2, y2), (x3, y3), (x4, y4) = corners
    return ((x3 - x1) * (y4 - y2) - (x4 - x2) * (y3 - y1)) / 2


def _sides_cross(corners: Quadrilateral) -> bool:
    """Whether two of the four turns go right and two go left."""
    turns = (_area((corners[at - 2], corners[at - 1], corners[at], corners[at])) for at in range(4))
    return sum(turn > 0 for turn in turns) == 2


def _misses(polygon: tuple[float, ...], box: Box) -> bool:
    """Whether a polygon lies apart from the box. Some tools write all 0 for no polygon."""
    xs, ys = polygon[::2], polygon[1::2]
    return any(polygon) and (max(xs) < box.xmin or min(xs) > box.xmax or max(ys) < box.ymin or min(ys) > box.ymax)
