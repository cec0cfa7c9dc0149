"""Counts sizes in fixed bins, so that statistics do not grow with a dataset. A bin's key is its lower edge."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from shardsmith.statistics import Statistics

# With more distinct sizes than this, `images_by_size` is dropped and only the bins remain.
EXACT_SIZES = 12


class Bins:
    """The ranges of a histogram, by their lower edges."""

    def __init__(self, edges: Iterable[float]) -> None:
        self.edges = sorted(set(edges))
        self.keys = [str(edge) for edge in self.edges]

    def of(self, values: Iterable[float]) -> list[str]:
        keys, upper_edges = self.keys, self.edges[1:]
        return [keys[bisect_right(upper_edges, value)] for value in values]


# Each whole number to 8, then four bins to a doubling.
COUNTS = Bins([0, 1, 2, 3, *(step << power for power in range(20) for step in (4, 5, 6, 7))])
# Two bins to a doubling, with COCO's limits of small and large among the edges.
BOX_SIZES = Bins([0, *(step << power for power in range(1, 16) for step in (2, 3))])
ASPECTS = Bins([0, 0.1, 0.2, 0.33, 0.5, 0.67, 0.9, 1.1, 1.5, 2, 3, 5, 10])
# A box of exactly 32 pixels comes back from its corners in 0..1 as 31.9999.
_NUDGE = 1.0001


class Histogram(NamedTuple):
    """A counter of the statistics, as a table of `dataframes` and a chart of the report."""

    table: str
    counter: str
    # None where each whole number is a bin.
    bins: Bins | None
    title: str
    explanation: str
    # It counts whole numbers.
    is_whole: bool = True
    # Its ticks stand under the middles of the columns, even where a bin holds several numbers.
    is_discrete: bool = False


IMAGE_WIDTHS = Histogram("image_widths", "images_by_width", COUNTS, "Image widths", "Images, by width in pixels")
IMAGE_HEIGHTS = Histogram("image_heights", "images_by_height", COUNTS, "Image heights", "Images, by height in pixels")


def count_image_sizes(sizes: Sequence[tuple[int, int]], statistics: Statistics) -> None:
    statistics["images_by_width"].update(COUNTS.of([width for width, _ in sizes]))
    statistics["images_by_height"].update(COUNTS.of([height for _, height in sizes]))
    if len(exact := statistics["images_by_size"]) <= EXACT_SIZES:
        exact.update([f"{width}x{height}" for width, height in sizes])


def drop_partial_sizes(statistics: Statistics) -> None:
    """Drops the exact sizes if there were too many to count them all. Call it once all is merged."""
    if len(statistics["images_by_size"]) > EXACT_SIZES:
        statistics["images_by_size"].clear()


def count_boxes(boxes_an_image: Iterable[int], sides: Sequence[tuple[float, float]], statistics: Statistics) -> None:
    """Counts boxes by image, size and aspect. `sides` has each box's width and height in pixels, both above 0."""
    statistics["images_by_boxes"].update(COUNTS.of(boxes_an_image))
    statistics["boxes_by_size"].update(BOX_SIZES.of([(width * height) ** 0.5 * _NUDGE for width, height in sides]))
    statistics["boxes_by_aspect"].update(ASPECTS.of([width / height * _NUDGE for width, height in sides]))
