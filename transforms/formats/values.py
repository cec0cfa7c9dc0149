"""Numbers, flags and boxes, as annotation files spell them."""

import math
import re
from collections.abc import Sequence

from shardsmith.text import LONGEST_CLASS_NAME, canonical, printable, shortened
from transforms.model.findings import Code, Finding

CORNERS = ("xmin", "ymin", "xmax", "ymax")

_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class BadBox(Exception):
    """Raised for a box that cannot be read. `seen` says what is wrong, for its finding."""

    def __init__(self, seen: str, code: Code = Code.UNREADABLE_BOX) -> None:
        super().__init__(seen, code)
        self.seen, self.code = seen, code

    def finding(self, path: str, line: int) -> Finding:
        return Finding(self.code, path, self.seen, line)


def number(value: object, what: str) -> float:
    """Parses a finite number, also one with a decimal comma. `what` names it in the `BadBox` for any other value."""
    try:
        result = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        result = _with_comma("" if value is None else str(value).strip(), what)
    if not math.isfinite(result):
        raise BadBox(f"{what} is {result}, which is no coordinate")
    return result


def _with_comma(text: str, what: str) -> float:
    if not text:
        raise BadBox(f"{what} is missing")
    if _MAYBE_THOUSANDS.fullmatch(text):
        raise BadBox(f"{what} is {text!r}, which may be {text.replace(',', '')} or {text.replace(',', '.')}")
    if not _DECIMAL_COMMA.fullmatch(text):
        raise BadBox(f"{what} is {text[:40]!r}, which is no number")
    return float(text.replace(",", "."))


def stated_size(width: object, height: object) -> tuple[float, float]:
    """Parses the image size that an annotation states. (0, 0) if it is missing or unusable."""
    try:
        size = number(width, "width"), number(height, "height")
    except BadBox:
        return 0, 0
    return size if min(size) >= 1 and max(size) < 1 << 31 else (0, 0)


def flag(value: object) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "true", "yes")


def numbers_in(text: str) -> list[str]:
    """The parts of a text such as `[834.0, 222.0, 56.0, 36.0]` or `1,2;3,4`."""
    return re.findall(r"[^\s,;()\[\]]+", text)


def class_name(value: object) -> str:
    """A class name in its canonical form. Raises `BadBox` if it is empty, too long or not printable."""
    if not (name := "" if value is None else canonical(str(value))):
        raise BadBox("a box has no class name")
    if len(name) > LONGEST_CLASS_NAME:
        raise BadBox(too_long(name))
    if not name.isprintable() and printable(name) != name:
        raise BadBox(f"the class name {name[:80]!r} has a control character")
    return name


def too_long(name: str) -> str:
    """What to say of a class name that is past the limit."""
    return (
        f"the class name '{shortened(name, 40)}' has {len(name):,} characters, and the limit is {LONGEST_CLASS_NAME:,}"
    )


def bounds(points: Sequence[float]) -> tuple[float, float, float, float]:
    """The bounding box of x, y, x, y, ..."""
    if len(points) < 6 or len(points) % 2:
        raise BadBox(f"a polygon has {len(points)} coordinates, not three or more pairs")
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def pairs(points: Sequence[float]) -> tuple[tuple[float, float], ...]:
    """The points of x, y, x, y, ..."""
    return tuple(zip(points[::2], points[1::2], strict=True))
