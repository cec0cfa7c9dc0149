"""Properties of the rules for boxes, from an annotation's numbers to a record's, with no pipeline."""

import contextlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from shardsmith.statistics import Statistics
from transforms.config.options import Options
from transforms.kinds.detection import box_units
from transforms.kinds.detection.box_placement import place_boxes
from transforms.kinds.detection.box_rules import clean_drawings
from transforms.model.findings import Rejected
from transforms.model.objects import Box, Drawing

coordinates = st.one_of(st.floats(-60, 260), st.floats(0, 1), st.floats(allow_nan=False, allow_infinity=False))
sizes = st.tuples(st.integers(1, 200), st.integers(1, 200))


def placed(corners, stated, real, trusted):
    chosen = Options(inverted="swap", size_mismatch=trusted).settings
    drawing = Drawing("a.xml", 0, stated, tuple(Box("cat", *values) for values in corners))
    counts = Statistics()
    guessed = box_units.guess([drawing], clean_drawings([drawing], chosen.classes, chosen.boxes, [], counts), counts)
    settled = box_units.correct(guessed, box_units.decide(counts, []), [])
    return place_boxes(settled, "a.jpg", real, chosen.boxes, [])


def test_a_written_box_lies_within_the_image_and_has_an_area():
    written = []

    @settings(max_examples=1000)
    @given(
        st.lists(st.tuples(*[coordinates] * 4), min_size=1, max_size=2),
        st.one_of(st.none(), st.just((0, 0)), sizes),
        sizes,
        st.sampled_from(["annotation", "image"]),
    )
    def holds(corners, stated, real, trusted):
        with contextlib.suppress(Rejected):
            for box in placed(corners, stated, real, trusted):
                xmin, ymin, xmax, ymax = np.float32(box[1:5])
                assert 0 <= xmin < xmax <= 1
                assert 0 <= ymin < ymax <= 1
                written.append(box)

    holds()
    assert len(written) >= 25


@given(st.tuples(st.integers(3, 200), st.integers(3, 200)), st.integers(1, 4), st.data())
def test_a_box_inside_its_image_is_written_where_it_was_drawn(stated, scale, data):
    (xmin, xmax), (ymin, ymax) = (
        (data.draw(st.integers(0, end - 1)), end) for end in (data.draw(st.integers(2, side)) for side in stated)
    )
    width, height = stated
    (box,) = placed([(xmin, ymin, xmax, ymax)], stated, (width * scale, height * scale), "annotation")
    assert box[1:5] == (xmin / width, ymin / height, xmax / width, ymax / height)
