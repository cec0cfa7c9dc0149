import contextlib
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.datasets import CAT, DOG, Folder, voc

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
        after = splits_by_picture()
        assert (len(before), len(after)) == (len(first), len({*first, "elsewhere/new", *added}))
        assert before.items() < after.items()
