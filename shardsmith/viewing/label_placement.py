"""Finds room for labels on a picture: within it, off each other, and off small objects."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from shardsmith.labels.overlay import Size

# The first and last pixels inside it: left, top, right and bottom.
Rectangle = tuple[int, int, int, int]

_MOST_TRIED = 150


class LabelPlacer:
    """Places labels on one picture, and remembers the room that they have taken."""

    def __init__(self, size: Size, line_height: int) -> None:
        self._size, self.line_height = size, line_height
        self._taken: list[Rectangle] = []

    def take_around(self, x: float, y: float, width: int) -> Rectangle | None:
        """Takes room for a label around a point, if it is free. `x` and `y` are shares of the picture's size."""
        place = self._within(
            round(x * self._size[0] - width / 2), round(y * self._size[1] - self.line_height / 2), width
        )
        return self._take_first([place])

    def label_boxes(
        self, boxes: Sequence[tuple[str, Rectangle]], width_of: Callable[[str], int], most_alike: float
    ) -> Iterator[tuple[str, Rectangle]]:
        """Places the captions of boxes, the rarer first. In a crowd, a few say as much as all, and hide less."""
        counts, placed = Counter(caption for caption, _ in boxes), Counter[str]()
        in_turn = sorted(boxes, key=lambda pair: (counts[pair[0]], -_area(pair[1])))
        for caption, (left, top, right, bottom) in in_turn[:_MOST_TRIED]:
            if placed[caption] >= most_alike:
                continue
            width, above = width_of(caption), top - self.line_height
            corners = [(left, above), (left, bottom + 1), (right - width + 1, above), (left, top)]
            places = [self._within(x, y, width) for x, y in corners if 0 <= y <= self._size[1] - self.line_height]
            places.sort(key=lambda place: sum(_shared(place, box) > 0.4 * _area(box) for _, box in boxes))
            if place := self._take_first(places or [self._within(left, top, width)]):
                placed[caption] += 1
                yield caption, place

    def _within(self, x: int, y: int, width: int) -> Rectangle:
        left, top = max(0, min(x, self._size[0] - width)), max(0, min(y, self._size[1] - self.line_height))
        return left, top, left + width - 1, top + self.line_height - 1

    def _take_first(self, places: list[Rectangle]) -> Rectangle | None:
        for place in places:
            if not any(_shared(place, other) for other in self._taken):
                self._taken.append(place)
                return place
        return None


def in_pixels(corners: Sequence[float], size: Size) -> Rectangle:
    """A box's rectangle in a picture of this size. Another tool's box may be inverted, or lie outside its image."""
    spans = []
    for side, ends in zip(size, (corners[::2], corners[1::2]), strict=True):
        start, end = (round(min(1, max(0, share)) * side) for share in sorted(ends))
        first = min(start, side - 1)
        spans.append((first, max(first, end - 1)))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]


def _area(rectangle: Rectangle) -> int:
    return max(0, rectangle[2] - rectangle[0] + 1) * max(0, rectangle[3] - rectangle[1] + 1)


def _shared(one: Rectangle, other: Rectangle) -> int:
    return _area((max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])))
