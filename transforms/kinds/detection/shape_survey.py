"""Counts the shapes that reach the writers, after any step of the user's own, and holds them against --include."""

from collections.abc import Iterator, Sequence

from shardsmith.errors import UsageError
from shardsmith.statistics import Statistics
from transforms.formats import unused_labels
from transforms.kinds.detection import skeletons
from transforms.model.findings import Code, Finding
from transforms.model.objects import Box, Drawing

_KEPT = "objects with shapes"
_SORTS = {"masks": unused_labels.MASKS, "keypoints": unused_labels.KEYPOINTS, "rotated": unused_labels.CORNERS}


def count_shapes(drawings: Sequence[Drawing], include: tuple[str, ...], counts: Statistics) -> None:
    """Counts the shapes of one image. Raises `UsageError` for a value that only a faulty step can give."""
    for drawing in drawings:
        for box in drawing.boxes:
            try:
                if len(box.outline) or len(box.keypoints) or len(box.corners) or box.raster or box.skeleton:
                    _count(box, include, counts)
            except (TypeError, ValueError, AttributeError):
                raise UsageError(
                    f"{drawing.path}: a step gave {box} a shape that is not as `transforms.Box` describes it. "
                    "Give tuples of numbers, and a `Skeleton` for the names of keypoints."
                ) from None


def _count(box: Box, include: tuple[str, ...], counts: Statistics) -> None:
    sizes = len(box.outline) or box.raster, len(box.keypoints), len(box.corners)
    for (shape, sort), size in zip(_SORTS.items(), sizes, strict=True):
        if size and unused_labels.keeps(sort, include, counts):
            counts[_KEPT][shape] += 1
    if "keypoints" in include and (len(box.keypoints) or box.skeleton):
        skeletons.count(box, counts)


def notes(include: tuple[str, ...], counts: Statistics) -> Iterator[Finding]:
    """A note for each shape that is asked for, and that no object has."""
    for shape in include:
        if not counts[_KEPT][shape]:
            yield Finding(Code.NO_SHAPES, "", f"No object has {_SORTS[shape]}, which --include {shape} asks for")
