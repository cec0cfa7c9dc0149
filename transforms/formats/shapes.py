"""The upright box of a shape: a turned box, an ellipse or a run-length encoded mask."""

import math
from collections.abc import Sequence

from transforms.formats.values import BadBox, number
from transforms.model.findings import Code

Corners = tuple[float, float, float, float]

# A right angle in radians is written to a few decimals, and so is never exact.
_ROUNDING_DEGREES = 0.01


def degrees(angle: object) -> float:
    """The angle that a file states, and 0 where it states none."""
    return number(angle, "the rotation") if angle and str(angle).strip() else 0.0


def around(x: float, y: float, width: float, height: float) -> Corners:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def upright(corners: Corners, angle: float) -> Corners:
    """A box after a turn about its centre by `angle` degrees. Raises `BadBox` unless that is a multiple of 90."""
    quarters = round(angle / 90)
    if abs(angle - 90 * quarters) > _ROUNDING_DEGREES:
        raise BadBox(f"a box is rotated by {angle:g} degrees", Code.ROTATED_BOX)
    if quarters % 2 == 0:
        return corners
    xmin, ymin, xmax, ymax = corners
    return around((xmin + xmax) / 2, (ymin + ymax) / 2, ymax - ymin, xmax - xmin)


def ellipse_bounds(x: float, y: float, x_radius: float, y_radius: float, angle: float) -> Corners:
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    width, height = math.hypot(x_radius * cosine, y_radius * sine), math.hypot(x_radius * sine, y_radius * cosine)
    return around(x, y, round(2 * width, 9), round(2 * height, 9))


def mask_bounds(runs: Sequence[float], width: float, height: float) -> Corners:
    """The box of a mask whose runs go row by row, the first of them background. All 0 for an empty mask."""
    if min(width, height) < 1 or any(run < 0 or run % 1 for run in (*runs, width, height)):
        raise BadBox("a mask's size and runs are not all whole numbers of pixels")
    if sum(runs) != width * height:
        raise BadBox(f"a mask's runs cover {sum(runs):g} pixels, but its size is {width * height:g}")
    left, top, right, bottom, position = width, height, 0.0, 0.0, 0.0
    for index, run in enumerate(runs):
        if index % 2 and run:
            (first_row, first), (last_row, last) = divmod(position, width), divmod(position + run - 1, width)
            if first_row != last_row:  # It touches both sides.
                first, last = 0, width - 1
            left, top, right, bottom = min(left, first), min(top, first_row), max(right, last + 1), last_row + 1
        position += run
    return (left, top, right, bottom) if bottom else (0, 0, 0, 0)


def decompress_runs(text: str) -> list[int]:
    """The runs in COCO's compressed `counts`.

    Each is a signed number in 5-bit digits, the lowest first, and from the fourth on a difference to the last
    run of the same colour. A character is 48 plus its digit, plus 32 where another digit follows.
    """
    runs: list[int] = []
    value = bits = 0
    for character in text:
        if not 0 <= (code := ord(character) - 48) < 64 or bits > 64:
            raise BadBox("a mask's counts are not in COCO's compressed form")
        goes_on, digit = divmod(code, 32)
        value, bits = value + (digit << bits), bits + 5
        if not goes_on:
            signed = value - (1 << bits) if digit >= 16 else value
            runs.append(signed + (runs[-2] if len(runs) > 2 else 0))
            value = bits = 0
    return runs
