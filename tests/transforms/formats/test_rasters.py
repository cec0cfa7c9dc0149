import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from transforms.formats import rasters


@given(st.integers(1, 6), st.integers(1, 6), st.data())
def test_a_masks_box_is_that_of_its_pixels(width, height, data):
    pixels = data.draw(st.lists(st.booleans(), min_size=width * height, max_size=width * height))
    runs = [0] * pixels[0] + [len(list(run)) for _, run in itertools.groupby(pixels)]
    rows, columns = np.nonzero(np.reshape(pixels, (height, width)))
    expected = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if any(pixels) else (0, 0, 0, 0)
    assert rasters.bounds(rasters.from_runs(runs, (width, height), by_rows=True)) == expected
