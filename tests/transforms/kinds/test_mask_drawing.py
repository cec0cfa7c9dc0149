import numpy as np
import pytest
from pycocotools import mask as coco_masks

from transforms.formats import rasters
from transforms.formats.values import BadBox
from transforms.kinds.mask_drawing import View, draw
from transforms.model.objects import Box

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def drawn(view, scale=None, **shapes):
    patch = draw(Box("cat", 0, 0, 1, 1, **shapes), scale or view.real, view)
    pixels = np.zeros(view.size[::-1], bool)
    pixels[patch.slices] = patch.pixels
    return pixels


def test_polygons_have_the_pixels_that_pycocotools_gives_them():
    random, marked = np.random.default_rng(0), 0
    for _ in range(100):
        polygons = [random.uniform(-8, 45, 2 * random.integers(3, 7)).tolist() for _ in range(random.integers(1, 4))]
        expected = coco_masks.decode(coco_masks.merge(coco_masks.frPyObjects(polygons, 30, 40)))
        assert (drawn(View.whole((40, 30)), outline=polygons) == expected).all()
        marked += expected.any()
    assert marked > 90


def test_a_view_shows_the_pixel_at_the_centre_of_each_of_its_own():
    random = np.random.default_rng(1)
    for _ in range(100):
        bitmap = random.random((30, 40)) < random.choice([0.002, 0.5, 0.99])
        counts = coco_masks.encode(np.asfortranarray(bitmap, np.uint8))["counts"]
        left, top, width, height = random.integers(1, 15, 4).tolist()
        size = tuple(random.choice([1, 2, 4, 8, 32], 2).tolist())
        view = View((40, 30), (left, top, left + width, top + height), size)
        rows = top + (2 * np.arange(size[1]) + 1) * height // (2 * size[1])
        columns = left + (2 * np.arange(size[0]) + 1) * width // (2 * size[0])
        for raster in (rasters.from_bitmap(bitmap), rasters.from_runs(rasters.decompress(counts), (40, 30))):
            assert (drawn(view, raster=raster) == bitmap[rows][:, columns]).all()


def test_a_raster_lies_in_its_region():
    raster = rasters.from_runs([1, 2, 3], (3, 2), (4, 1, 7, 3), by_rows=True)
    assert rasters.bounds(raster) == (5, 1, 7, 2)
    assert np.argwhere(drawn(View.whole((10, 5)), raster=raster)).tolist() == [[1, 5], [1, 6]]
    assert drawn(View.whole((20, 10)), (10, 5), raster=raster).sum() == 8


@pytest.mark.parametrize("runs", [[1, 2], [7, -1], [2.5, 3.5], [float("nan")], []])
def test_runs_must_fill_their_mask(runs):
    with pytest.raises(BadBox, match="runs"):
        rasters.from_runs(runs, (3, 2))


@pytest.mark.parametrize("polygon", [(0, 0, 5, 5), (0, 0, 5, 5, 1e12, 0), (0, 0, 5, 5, float("nan"), 0)])
def test_a_polygon_that_would_crash_pycocotools_is_refused(polygon):
    with pytest.raises(BadBox, match="a polygon"):
        drawn(View.whole((10, 10)), outline=(polygon,))
