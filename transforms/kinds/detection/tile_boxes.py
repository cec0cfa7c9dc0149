"""Gives each tile the objects that it shows, clipped to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transforms.images.checking import Size, Window
from transforms.kinds.detection.shape_features import is_in_view
from transforms.kinds.detection.shape_placement import ROUNDING_PIXELS
from transforms.kinds.mask_drawing import View
from transforms.model.findings import Code, Finding
from transforms.model.objects import Box

# A tile with less of a box than this leaves it out.
_LEAST_INSIDE = 0.3


class TileLabel(NamedTuple):
    """The objects of one tile: upright boxes in shares of the tile, and shapes in the pixels of the image."""

    boxes: list[Box]
    view: View


def divide(
    boxes: Sequence[Box], real: Size, windows: Sequence[Window], image_path: str, findings: list[Finding]
) -> tuple[list[TileLabel], int]:
    """The label of each window, from what `place_boxes` gave, and how many of the boxes are in any."""
    edges = np.array([box[1:5] for box in boxes], np.float64).reshape(-1, 4) * (*real, *real)
    areas = (edges[:, 2:] - edges[:, :2]).prod(axis=1)
    labels, reached = [], set()
    for window in windows:
        view = View(real, window, (window[2] - window[0], window[3] - window[1]))
        clipped = edges.clip(window[:2] * 2, window[2:] * 2)
        inside = (clipped[:, 2:] - clipped[:, :2]).prod(axis=1)
        is_enough = (inside > 0) & (inside >= areas * (_LEAST_INSIDE - 1e-9))
        shown = [at for at in is_enough.nonzero()[0].tolist() if is_in_view(boxes[at], view)]
        reached.update(shown)
        shares = ((clipped[shown] - window[:2] * 2) / (view.size * 2)).tolist()
        are_cut = (np.abs(clipped[shown] - edges[shown]).max(axis=1) > ROUNDING_PIXELS).tolist()
        # `area` is a share of the image, and becomes one of the tile. A cut takes as much of it as of the box.
        growths = (inside[shown] / areas[shown] * (real[0] * real[1] / (view.size[0] * view.size[1]))).tolist()
        own = [
            Box(boxes[at].name, *corners, *boxes[at][5:])._replace(
                truncated=boxes[at].truncated or is_cut, area=min(1.0, boxes[at].area * growth)
            )
            for at, corners, is_cut, growth in zip(shown, shares, are_cut, growths, strict=True)
        ]
        labels.append(TileLabel(own, view))
    for at in sorted(set(range(len(boxes))) - reached):
        box = Box(boxes[at].name, *edges[at].round(2).tolist())
        findings.append(Finding(Code.BOX_IN_NO_TILE, image_path, f"no tile holds {_LEAST_INSIDE:.0%} of {box}"))
    return labels, len(reached)
