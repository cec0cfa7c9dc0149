"""Counts the shapes that reach the writers, after any step of the user's own, and holds them against --include."""

from collections.abc import Iterator, Sequence

from shardsmith.statistics import Statistics
from transforms.formats import unused_labels
from transforms.kinds.detection import skeletons
from transforms.model.findings import Code, Finding
from transforms.model.objects import Drawing

_KEPT = "objects with shapes"
_SORTS = {"masks": unused_labels.MASKS, "keypoints": unused_labels.KEYPOINTS, "rotated": unused_labels.CORNERS}


def count_shapes(drawings: Sequence[Drawing], include: tuple[str, ...], counts: Statistics) -> None:
    for drawing in drawings:
        for box in drawing.boxes:
            if (len(box.outline) or box.raster) and unused_labels.keeps(unused_labels.MASKS, include, counts):
                counts[_KEPT]["masks"] += 1
            if len(box.corners) and unused_labels.keeps(unused_labels.CORNERS, include, counts):
                counts[_KEPT]["rotated"] += 1
            if len(box.keypoints) and unused_labels.keeps(unused_labels.KEYPOINTS, include, counts):
                counts[_KEPT]["keypoints"] += 1
                skeletons.count(box, counts)
            elif box.skeleton and "keypoints" in include:
                skeletons.count(box, counts)


def notes(include: tuple[str, ...], counts: Statistics) -> Iterator[Finding]:
    """A note for each shape that is asked for, and that no object has."""
    for shape in include:
        if not counts[_KEPT][shape]:
            yield Finding(Code.NO_SHAPES, "", f"No object has {_SORTS[shape]}, which --include {shape} asks for")
