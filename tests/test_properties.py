import contextlib
import itertools
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from shardsmith.statistics import Statistics
from tests.datasets import CAT, DOG, Folder, voc
from transforms.config.options import Options
from transforms.formats import shapes
from transforms.kinds.detection import box_units
from transforms.kinds.detection.box_placement import place_boxes
from transforms.kinds.detection.box_rules import clean_drawings
from transforms.model.findings import Rejected
from transforms.model.objects import Box, Drawing

# Each fate of an image, with the boxes that it is drawn with and how many of them are written.
FATES = {
    "sound": ([CAT, DOG], 2),
    "negative": ([], 0),
    "stray click": ([CAT, ("cat", 5, 5, 5, 5)], 1),
    "repeated box": ([CAT, CAT, DOG], 2),
    "stale tag": ([DOG], 1),
    "inverted": ([CAT, ("cat", 9, 9, 1, 1)], None),
    "outside": ([CAT, ("cat", 500, 5, 600, 9)], None),
    "unreadable box": ([CAT, ("cat", 1, 2)], None),
    "no image": ([CAT], None),
    "cut image": ([CAT, DOG], None),
    "malformed": ([], None),
    "unlabelled": ([], None),
}


@contextlib.contextmanager
def new_source():
    with tempfile.TemporaryDirectory() as folder:
        yield Folder(Path(folder) / "source")


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.sampled_from(list(FATES)), st.sets(st.sampled_from(["train", "val"]))), max_size=25),
    st.sampled_from([None, 1, 5]),
)
def test_every_image_and_box_is_accounted_for(fates, shards):
    images, boxes = [0, 0, 0], [0, 0, 0]
    written, rejected, skipped = range(3)
    lists = {"train": [], "val": []}
    with new_source() as source:
        for number, (fate, splits) in enumerate([("sound", {"train"}), *fates]):
            drawn, kept = FATES[fate]
            data = source.pair(str(number), drawn)
            if fate in ("no image", "unlabelled"):
                (source / f"{number}.{'jpg' if fate == 'no image' else 'xml'}").unlink()
            elif fate == "cut image":
                source.write(f"{number}.jpg", data[:-50])
            elif fate in ("malformed", "stale tag"):
                source.write(f"{number}.xml", "<annotation>" if fate == "malformed" else voc("0.jpg", drawn))
            for split in splits:
                lists[split].append(str(number))
            is_skipped = fate == "unlabelled" or (not splits and fate != "no image")
            outcome = skipped if is_skipped else rejected if kept is None else written
            images[outcome] += 1
            boxes[outcome] += kept if outcome == written else len(drawn)
            boxes[skipped] += len(drawn) - kept if outcome == written else 0
        for split, rows in lists.items():
            source.write(f"{split}.txt", "\n".join(rows))
        result = source.convert(max_rejects="100%", shards=shards)
        assert result.images == (sum(images), *images)
        assert result.box_counts == (sum(boxes), *boxes)
        assert (len(result.boxes), sum(map(len, result.boxes.values()))) == (images[written], boxes[written])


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


@given(st.integers(1, 6), st.integers(1, 6), st.data())
def test_a_masks_box_is_that_of_its_pixels(width, height, data):
    pixels = data.draw(st.lists(st.booleans(), min_size=width * height, max_size=width * height))
    runs = [0] * pixels[0] + [len(list(run)) for _, run in itertools.groupby(pixels)]
    rows, columns = np.nonzero(np.reshape(pixels, (height, width)))
    expected = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) if any(pixels) else (0, 0, 0, 0)
    assert shapes.mask_bounds(runs, width, height) == expected


stems = st.sets(st.from_regex(r"(images/|images/day1/|more/)[a-z0-9]{1,6}", fullmatch=True), min_size=4, max_size=20)


@settings(max_examples=8)
@given(stems, stems, st.integers(0, 99))
def test_adding_images_moves_none_to_another_split(first, added, seed):
    def splits_by_picture():
        result = source.convert(split="train=0.5,val=0.3,test=0.2", seed=seed)
        return {record["image/key/sha256"][0]: split for split in result.splits for record in result.records_of(split)}

    with new_source() as source:
        for stem in first:
            source.pair(stem)
        before = splits_by_picture()
        for stem in {"elsewhere/new", *added}:
            source.pair(stem)
        assert before.items() < splits_by_picture().items()
