"""What the numbers in a YOLO row mean, which is a fact of its folder.

After the class comes a box, a polygon, four corners, or a box and keypoints. Ultralytics' predictions add a
confidence, a track id, or both.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from transforms.formats import shapes, values
from transforms.formats.values import BadBox

# The numbers after the class.
Numbers = Sequence[float]

_TRIANGLE_OR_TRACK = (
    "every row has 7 values and the last is whole, so each is a triangle, or a box with a confidence and a track id. "
    "If they are boxes, cut each row to its first 5 values. If they are triangles, repeat the first point at the end"
)
_POLYGON_OR_POSE = (
    "each row may be a polygon, or a box and {0} keypoints. If they are keypoints, add kpt_shape: [{0}, {1}] to "
    "data.yaml. If they are polygons, repeat the first point after the last"
)


class Layout(NamedTuple):
    """What the rows of one folder hold after their class."""

    has_keypoints: bool = False
    # Each outline is a rectangle or another shape of four corners.
    has_corners: bool = False
    # A row with an even number of values ends in a confidence or a track id.
    ends_in_one: bool = False
    # A longer row with an odd number of values ends in both, if the last is whole.
    ends_in_two: bool = False
    # Both readings and their cures, where two remain.
    doubt: str = ""


class Shape(NamedTuple):
    """The object of one row, as an upright box."""

    corners: shapes.Corners
    # As x, y, x, y, ... Empty for a box.
    outline: tuple[float, ...] = ()
    # What stands at the end of the row.
    extras: tuple[str, ...] = ()


def rows_in(text: str) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row."""
    for line, row in enumerate(text.splitlines(), 1):
        if cells := row.partition("#")[0].split():
            yield line, cells


def numbers_in(text: str) -> list[list[float]]:
    """The rows that can be read, each with its class."""
    rows = []
    for _, cells in rows_in(text):
        with contextlib.suppress(BadBox):
            rows.append([values.number(cell, "a value") for cell in cells])
    return [row for row in rows if len(row) >= 5]


def layout_of(files: Sequence[Sequence[Numbers]]) -> Layout:
    """Tells a folder's layout from what `numbers_in` gave for some of its files."""
    rows = [row[1:] for file in files for row in file]
    longer = [row for row in rows if len(row) > 5]
    if longer and _have_visibility_flags(longer):
        return Layout(has_keypoints=True)
    uneven = [row for row in rows if len(row) % 2]
    # A few rows with one value more or less than the rest are damaged.
    ends_in_one = bool(uneven) and 2 * len(uneven) >= len(rows) and _end_in_one(files, uneven)
    even = [row for row in longer if len(row) % 2 == 0]
    ends_in_two = False
    if even and all(map(_may_end_in_two, even)):
        if len(even) == len(rows) and all(len(row) == 6 for row in rows):
            return Layout(doubt=_TRIANGLE_OR_TRACK)
        # The first frames of a video have confidences, and no tracks yet.
        are_corners = all(len(row) == 10 and _is_parallelogram(row[:8]) for row in even)
        ends_in_two = ends_in_one or are_corners or any(row[-1] > 1 for row in even)
        ends_in_one = ends_in_one or (ends_in_two and bool(uneven) and _end_in_one(files, uneven))
    if longer and len(longer) == len(rows) and (pose := _possible_pose(rows)):
        return Layout(doubt=_POLYGON_OR_POSE.format(*pose))
    layout = Layout(ends_in_one=ends_in_one, ends_in_two=ends_in_two)
    return layout._replace(has_corners=all(len(row) - len(_extras(row, layout)) in (4, 8) for row in rows))


def shape_of(numbers: Numbers, layout: Layout) -> Shape:
    """The shape that a row's numbers describe. Raises `BadBox` if they fit none."""
    if len(numbers) == 4 or (layout.has_keypoints and len(numbers) > 4):
        return Shape(shapes.around(*numbers[:4]))
    extras = _extras(numbers, layout) if len(numbers) > 4 else ()
    rest = numbers[: len(numbers) - len(extras)]
    if len(rest) < 4 or len(rest) % 2:
        raise BadBox(f"the row has {len(numbers) + 1} values, not a class and then x, y, width and height")
    if len(rest) == 4:
        return Shape(shapes.around(*rest), extras=extras)
    if (largest := max(rest)) >= 2 and largest.is_integer():
        raise BadBox(f"the row is as long as a polygon, but {largest:g} is no share of the image's size")
    return Shape(values.bounds(rest), tuple(rest), extras)


def is_rotated_box(shape: Shape, layout: Layout) -> bool:
    """Whether an outline is the four corners of a box. Among other polygons, only a rectangle is."""
    return len(shape.outline) == 8 and (layout.has_corners or _is_parallelogram(shape.outline))


def _extras(row: Numbers, layout: Layout) -> tuple[str, ...]:
    if len(row) % 2 == 0:
        return ("confidence", "track id") if layout.ends_in_two and len(row) > 4 and _may_end_in_two(row) else ()
    is_known = layout.ends_in_one and (0 <= row[-1] <= 1 or _is_track(row[-1]))
    return ("confidence or track id",) if is_known else ()


def _is_track(value: float) -> bool:
    return value % 1 == 0 and value >= -1  # Some trackers write -1 for none.


def _may_end_in_two(row: Numbers) -> bool:
    return 0 <= row[-2] <= 1 and _is_track(row[-1])


def _end_in_one(files: Sequence[Sequence[Numbers]], rows: Sequence[Numbers]) -> bool:
    """Whether the last value is a confidence or a track id, and no angle, nor the height after a leading value."""
    boxes = [row for row in rows if len(row) == 5]
    if all(_fits(row[1:]) for row in boxes) and not all(_fits(row[:4]) for row in boxes):
        return False
    if all(0 <= row[-1] <= 1 for row in rows):
        return True
    # A track stands once in a frame.
    ids = [[(row[0], row[-1]) for row in file if len(row) % 2 == 0 and row[-1] > 1] for file in files]
    return all(_is_track(row[-1]) for row in rows) and all(len(set(own)) == len(own) for own in ids)


def _fits(box: Numbers) -> bool:
    xmin, ymin, xmax, ymax = shapes.around(*box)
    return -0.02 <= xmin < xmax <= 1.02 and -0.02 <= ymin < ymax <= 1.02


def _have_visibility_flags(rows: Sequence[Numbers]) -> bool:
    """Whether each row is a box and then x, y and 0, 1 or 2 for each keypoint."""
    if any(len(row) % 3 != 1 or not {0, 1, 2}.issuperset(row[6::3]) for row in rows):
        return False
    # A polygon along the image's edge has 0 and 1 in such places too.
    return any(2 in row[6::3] for row in rows) or all(len(row) > 10 and _fits(row[:4]) for row in rows)


def _possible_pose(rows: Sequence[Numbers]) -> tuple[int, int] | None:
    """The `kpt_shape` under which rows of one length are boxes that hold their keypoints, as polygons hardly do."""
    length = len(rows[0])
    if any(len(row) != length or not _fits(row[:4]) for row in rows) or (length < 8 and len(rows) < 3):
        return None
    if any(row[:2] == row[length - length % 2 - 2 :][:2] for row in rows):  # A closed outline.
        return None
    if length in (8, 9, 10) and all(_is_parallelogram(row[:8]) for row in rows):
        return None
    for step in (2, 3):
        count = (length - 4) // step
        points = [(row, row[at : at + 2]) for row in rows for at in range(4, 4 + count * step, step)]
        held = sum(not any(point) or _holds(row, point) for row, point in points)
        # As a polygon's second point, the width and height would lie apart from all others.
        if points and held >= 0.8 * len(points) and any(not _holds(row, row[2:4]) for row in rows):
            return count, step
    return None


def _holds(box: Numbers, point: Numbers) -> bool:
    return abs(point[0] - box[0]) <= 0.55 * box[2] and abs(point[1] - box[1]) <= 0.55 * box[3]


def _is_parallelogram(corners: Numbers) -> bool:
    x1, y1, x2, y2, x3, y3, x4, y4 = corners
    return abs(x1 + x3 - x2 - x4) < 0.005 and abs(y1 + y3 - y2 - y4) < 0.005
