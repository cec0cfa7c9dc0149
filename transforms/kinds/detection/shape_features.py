"""The features of masks, keypoints and corners, for the part of an image that a record holds.

Each function takes boxes as `place_boxes` gives them: the upright box in shares of the view, and the shapes in
the pixels of the image. So a tile only clips the upright boxes, and passes its own `View`.
"""

from collections.abc import Collection, Sequence

import numpy as np

from shardsmith.labels import object_keys as keys
from shardsmith.labels.features import Features
from shardsmith.text import byte_size, counted
from transforms.kinds import mask_drawing
from transforms.kinds.detection import mask_png, skeletons
from transforms.kinds.mask_drawing import Patch, View
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.objects import Box

# Of one record's masks together. A writer holds them about three times over.
_MOST_MASK_BYTES = 1 << 28


def shape_features(
    boxes: Sequence[Box], view: View, include: Collection[str], keypoint_names: tuple[str, ...], image_path: str
) -> Features:
    """The features that --include adds to a record. Raises `Rejected` if its masks are too large."""
    features: Features = {}
    if "masks" in include:
        features[keys.MASK] = _masks(boxes, view, image_path)
    if "keypoints" in include:
        features |= _keypoints(boxes, view, keypoint_names)
    if "rotated" in include:
        corners = [_shares(x, y, view) for box in boxes for x, y in box.corners]
        features |= {keys.CORNER_X: [x for x, _ in corners], keys.CORNER_Y: [y for _, y in corners]}
    return features


def is_in_view(box: Box, view: View) -> bool:
    """False for an object whose box reaches into the view, but no pixel of its mask."""
    return box.raster is None or bool(_unshrunk(box, view).pixels.any())


def _masks(boxes: Sequence[Box], view: View, image_path: str) -> list[bytes]:
    masks: list[bytes] = []
    least = mask_png.least_bytes(view.size)
    total = least * len(boxes)
    for box in boxes:
        if total > _MOST_MASK_BYTES:
            seen = "has {} of {}x{}".format(counted(len(boxes), "mask"), *view.size)
            limit = f"which take over {byte_size(_MOST_MASK_BYTES)} (--max-side shrinks them)"
            raise Rejected(Finding(Code.IMAGE_TOO_LARGE, image_path, f"{seen}, {limit}"))
        masks.append(mask_png.encode_mask(_patch(box, view), view.size))
        total += len(masks[-1]) - least
    return masks


def _patch(box: Box, view: View) -> Patch:
    if box.raster is None:
        (left, right), (top, bottom) = _span(box.xmin, box.xmax, view.size[0]), _span(box.ymin, box.ymax, view.size[1])
        return Patch(left, top, np.broadcast_to(np.True_, (bottom - top, right - left)))
    patch = mask_drawing.sample([box.raster], view)
    return patch if patch.pixels.any() else _thin_patch(_unshrunk(box, view), view)


def _span(low: float, high: float, pixels: int) -> tuple[int, int]:
    """The pixels whose centres lie between two shares of their number, or else the one in the middle."""
    start, stop = int(low * pixels + 0.5), int(high * pixels + 0.5)
    middle = min(int((low + high) / 2 * pixels), pixels - 1)
    return (start, stop) if start < stop else (middle, middle + 1)


def _unshrunk(box: Box, view: View) -> Patch:
    assert box.raster is not None
    return mask_drawing.sample([box.raster], view._replace(size=view.window_size))


def _thin_patch(unshrunk: Patch, view: View) -> Patch:
    """All pixels that a mask touches in a shrunk view, for one so thin that it passes between their centres."""
    rows, columns = unshrunk.pixels.nonzero()
    if not rows.size:
        return unshrunk
    rows = ((rows + unshrunk.top + 0.5) * (view.size[1] / view.window_size[1])).astype(np.int64)
    columns = ((columns + unshrunk.left + 0.5) * (view.size[0] / view.window_size[0])).astype(np.int64)
    left, top = int(columns.min()), int(rows.min())
    pixels = np.zeros((rows.max() - top + 1, columns.max() - left + 1), np.bool_)
    pixels[rows - top, columns - left] = True
    return Patch(left, top, pixels)


def _keypoints(boxes: Sequence[Box], view: View, names: tuple[str, ...]) -> Features:
    size = len(boxes) * len(names)
    xs, ys, visibilities, labelled = [0.0] * size, [0.0] * size, [0] * size, [0] * len(boxes)
    for number, box in enumerate(boxes):
        places = skeletons.positions(box.skeleton.names, names) if box.skeleton else ()
        for place, (x, y, visibility) in zip(places, box.keypoints, strict=True):
            x, y = _shares(x, y, view)
            if visibility and 0 <= x <= 1 and 0 <= y <= 1:
                at = number * len(names) + place
                xs[at], ys[at], visibilities[at] = x, y, visibility
                labelled[number] += 1
    return {
        keys.KEYPOINT_X: xs,
        keys.KEYPOINT_Y: ys,
        keys.KEYPOINT_VISIBILITY: visibilities,
        keys.KEYPOINT_COUNT: labelled,
        keys.KEYPOINT_NAME: [name.encode() for name in names] * len(boxes),
    }


def _shares(x: float, y: float, view: View) -> tuple[float, float]:
    left, top, right, bottom = view.window
    return (x - left) / (right - left), (y - top) / (bottom - top)
