import numpy as np
import pytest

from transforms.formats import rasters
from transforms.kinds.detection import tile_boxes
from transforms.model.objects import Box

HALVES = [(0, 0, 150, 100), (150, 0, 300, 100)]


def divided(xmin, xmax, windows=HALVES, **fields):
    """Each tile's left, right, `truncated` and area in pixels, the boxes that were reached, and the findings."""
    box, findings = Box("cat", xmin / 300, 0.1, xmax / 300, 0.3, area=(xmax - xmin) * 10 / 30_000, **fields), []
    labels, reached = tile_boxes.divide([box], (300, 100), windows, "a.jpg", findings)
    tiles = [
        [(round(b.xmin * 150, 6), round(b.xmax * 150, 6), b.truncated, round(b.area * 15_000, 6)) for b in label.boxes]
        for label in labels
    ]
    return tiles, reached, [str(finding) for finding in findings]


@pytest.mark.parametrize(
    ("xmin", "xmax", "tiles"),
    [
        (110, 150, [[(110, 150, False, 400)], []]),
        (120, 220, [[(120, 150, True, 300)], [(0, 70, True, 700)]]),
        (121, 221, [[], [(0, 71, True, 710)]]),
        (149.99, 200, [[], [(0, 50, False, 500)]]),
    ],
)
def test_a_box_is_clipped_to_each_tile_that_has_30_percent_of_it(xmin, xmax, tiles):
    assert divided(xmin, xmax) == (tiles, 1, [])


def test_a_box_that_the_source_calls_truncated_stays_so():
    assert divided(10, 20, truncated=True)[0] == [[(10, 20, True, 100)], []]


def test_a_box_that_reaches_no_tile_gets_a_finding():
    quarters = [(left, 0, left + 75, 100) for left in range(0, 300, 75)]
    assert divided(0, 300, quarters) == ([[]] * 4, 0, ["a.jpg: no tile holds 30% of the 'cat' box (0, 10, 300, 30)."])


def test_a_tile_with_no_pixel_of_an_objects_mask_leaves_it_out():
    mask = rasters.from_bitmap(np.ones((20, 40), bool), (100, 10, 140, 30))
    assert [len(tile) for tile in divided(100, 200, raster=mask)[0]] == [1, 0]
