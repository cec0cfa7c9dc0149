import numpy as np
import pytest
from PIL import Image

from transforms.images import lanczos

SHAPES = [((333, 201, 3), (100, 171)), ((64, 999, 1), (998, 1)), ((700, 40, 3), (3, 9)), ((90, 90, 3), (45, 45))]


def in_whole_numbers(samples, count):
    """The first axis filtered with the same weights, in 64-bit integers."""
    bands = lanczos._bands(len(samples), len(samples), count)
    weights = (bands.weights.astype(np.float64) * 2**15).astype(np.int64)
    assert (weights.sum(axis=2) == 2**15).all()
    assert np.einsum("bos,bswc->bowc", abs(weights), abs(samples[bands.sources])).max() < 2**24
    sums = np.einsum("bos,bswc->bowc", weights, samples[bands.sources])
    return np.rint(sums / 2**15).astype(np.int64).reshape(-1, *samples.shape[1:])[:count]


@pytest.mark.parametrize(("shape", "size"), SHAPES)
def test_no_sum_is_rounded_so_no_processor_can_differ(shape, size):
    pixels = np.random.default_rng(0).choice(np.uint8([0, 255, 255]), shape)
    rows = in_whole_numbers(pixels.astype(np.int64), size[1])
    expected = in_whole_numbers(rows.swapaxes(0, 1), size[0]).swapaxes(0, 1).clip(0, 255)
    np.testing.assert_array_equal(lanczos.shrink(pixels, size, shape[1::-1]), expected)


@pytest.mark.parametrize("short_by", [0, 0.875])
@pytest.mark.parametrize(("shape", "size"), SHAPES)
def test_it_is_pillows_filter_where_nothing_is_clipped(shape, size, short_by):
    pixels = np.random.default_rng(0).integers(70, 180, shape, np.uint8)
    extent = shape[1] - short_by, shape[0] - short_by
    expected = Image.fromarray(pixels.squeeze()).resize(size, Image.Resampling.LANCZOS, (0, 0, *extent))
    np.testing.assert_allclose(lanczos.shrink(pixels, size, extent).astype(int), np.atleast_3d(expected), atol=2)
