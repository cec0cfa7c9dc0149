"""Each flag that a finding's advice names, followed to the right records."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from tests.archives import zip_of
from tests.datasets import CAT, CAT_OUT, CSV_HEADER, DOG_OUT, Folder, encoded, picture, pictures, voc
from tests.flawed import (
    AUGMENTED,
    BLACK,
    BLUE,
    CAT_AND_DOG,
    COCO_FROM_0,
    COLOURS,
    HALVES,
    MAP,
    MOSTLY_TRAIN,
    NEAR_RED,
    PALETTE,
    RED,
    SEED_APART,
    SEED_TOGETHER,
    C,
    D,
    S,
    T,
    line,
    masked,
    pair,
    run,
)
from tests.records import cats, jpeg, record_file
from transforms.model.findings import Code

# These only say which flag caused the repair.
NO_CURES = {
    ("swapped-box", "inverted"),
    ("shrunk-image", "max_side"),
    ("squeezed-line", "max_width"),
    ("near-colours", "color_tolerance"),
}


class Cure(NamedTuple):
    code: str
    kind: str
    files: dict
    # The options that follow the advice, and those under which it is given.
    options: dict
    view: Callable
    expected: object
    before: dict = {}  # noqa: RUF012
    source: str = ""
    # The options of a dataset that is in the output already.
    earlier: dict | None = None


def mask_records(folder, *names):
    """A record whose mask has the ids 0 and 1, with a label map."""
    mask = masked(0, 1)["masks/a.png"]
    record = {"image/encoded": jpeg(ord(folder)), "image/filename": folder, "image/segmentation/class/encoded": mask}
    label_map = "".join(f"item {{ id: {number} name: '{name}' }}" for number, name in enumerate(names))
    return {f"{folder}/train.record": record_file(record), f"{folder}/label_map.pbtxt": label_map}


def boxes(result):
    return [box for name in sorted(result.boxes) for box in result.boxes[name]]


def box_counts(result):
    return result.box_counts


def ids(result):
    return [sorted(set(example["mask"].ravel().tolist())) for _, example in sorted(result.examples.items())]


def widths(result):
    return [record["image/width"][0] for record in result.records.values()]


def corner_count(result):
    return [len(record["image/object/rbox/x"]) for record in result.records.values()]


def texts(result):
    return list(result.labels.values())


def classes(result):
    return result.classes


def split_count(result):
    return [len(names) for names in result.splits.values()]


def has_no_leak(result):
    return len({split for split, names in result.splits.items() if any("clip" in name for name in names)}) == 1


def trained(result):
    return sorted(result.summary.splits["train"].by_class)


TURNED = Image.Exif()
TURNED[274] = 3
ON_A_CORNER = pair(boxes=[("cat", 20, 20, 30, 30)])
KITTEN = pair("a") | pair("b", [("Cat", *CAT[1:])])
CLIP = {name: content for number in range(8) for name, content in pair(f"clip_frame{number}").items()}
HALVED = {"train/cat/a.jpg": encoded(picture((200, 100))), "val/cat/b.jpg": encoded(picture())}
ROW = "0 0.3 0.5 0.4 0.6"
TILTED = {
    "a.jpg": None,
    "a.json": COCO_FROM_0 | {"annotations": [COCO_FROM_0["annotations"][0] | {"attributes": {"rotation": 10}}]},
}
LINE_RECORD = {"image/encoded": jpeg(), "image/text": "ab", "image/unpadded_class": [1, 0]}

CURES = [
    Cure(
        "listed-classes",
        "classification",
        pictures("a.jpg") | {"labels.csv": "filename,label\na.jpg,cat;dog\n"},
        {"multi_label": True},
        classes,
        {"cat": 0, "dog": 1},
    ),
    Cure(
        "split-at-spaces",
        "classification",
        pictures("a.jpg") | {"labels.csv": "filename,label\na.jpg,sea lion cat\n", "../names.txt": "cat\nsea lion\n"},
        {"label_map": "../names.txt"},
        lambda result: result.records["a.jpg"]["image/class/text"],
        [b"cat", b"sea lion"],
        {"multi_label": True},
    ),
    Cure("unknown-class", D, KITTEN | {"../map.txt": "cat"}, {"rename": ["Cat=cat"]}, boxes, [CAT_OUT] * 2, MAP),
    Cure("unknown-class", D, KITTEN | {"../map.txt": "cat"}, {"drop_class": ["Cat"]}, boxes, [CAT_OUT], MAP),
    Cure("rotated-box", D, TILTED, {"include": ["rotated"]}, corner_count, [4]),
    Cure("binary-masks", S, masked(0, 255), {"palette": "binary"}, ids, [[0, 1]]),
    Cure("binary-masks", S, masked(0, 255), {"ignore_value": 255}, ids, [[0, 255]]),
    Cure(
        "shifting-palette",
        S,
        masked(0, 1, "a", BLACK + RED) | masked(0, 1, "b", BLACK + BLUE) | COLOURS,
        PALETTE,
        ids,
        [[0, 1], [0, 2]],
    ),
    Cure(
        "wrong-encoding",
        D,
        {"a.jpg": None, "a.xml": voc("a.jpg", [("小狗", *CAT[1:])]).encode("gbk")},
        {"encoding": "gbk"},
        classes,
        {"小狗": 1},
    ),
    Cure(
        "annotation-too-large", D, pair(), {"max_annotation_size": "1MB"}, boxes, [CAT_OUT], {"max_annotation_size": 9}
    ),
    Cure(
        "name-encoding",
        C,
        {"../pets.zip": zip_of({f"{name}/a.jpg".encode("gbk"): encoded(picture()) for name in ("小狗", "小猫")})},
        {"encoding": "gbk"},
        classes,
        {"小狗": 0, "小猫": 1},
        source="../pets.zip",
    ),
    Cure("inverted-box", D, pair(boxes=[("cat", 50, 40, 10, 10)]), {"inverted": "swap"}, boxes, [CAT_OUT]),
    Cure("missing-image", D, {"a.xml": voc("a.jpg"), "../far/a.jpg": None}, {"images": "../far"}, boxes, [CAT_OUT]),
    Cure(
        "ambiguous-image",
        D,
        pictures("x/a.jpg", "y/a.jpg") | {"boxes/a.xml": voc("a.jpg")},
        {"images": "./y"},
        boxes,
        [CAT_OUT],
    ),
    Cure(
        "size-mismatch",
        D,
        pair(boxes=[("cat", 10, 20, 50, 80)], size=(100, 100)),
        {"size_mismatch": "annotation"},
        boxes,
        [CAT_OUT],
    ),
    Cure("size-mismatch", D, pair(size=(100, 100)), {"size_mismatch": "image"}, boxes, [CAT_OUT]),
    Cure("unusable-label", T, line("a <space> b"), {"spaced": True}, texts, ["a b"]),
    Cure(
        "unknown-character",
        T,
        line("ab") | {"../set.txt": "a"},
        {"charset": None},
        texts,
        ["ab"],
        {"charset": "../set.txt"},
    ),
    Cure(
        "unknown-character",
        T,
        line("A") | {"../set.txt": "a"},
        {"lowercase": True},
        texts,
        ["a"],
        {"charset": "../set.txt"},
    ),
    Cure("text-too-long", "fsns", line("x" * 40), {"max_length": 40}, texts, ["x" * 40]),
    Cure("line-too-wide", T, line("a"), {"max_width": 64}, widths, [64], {"max_width": 40, "too_wide": "reject"}),
    Cure("line-too-wide", T, line("a"), {"too_wide": "squeeze"}, widths, [40], {"max_width": 40, "too_wide": "reject"}),
    Cure("line-too-narrow", T, line("abcde"), {"height": 50}, widths, [100], {"stride": 16}),
    Cure("line-too-narrow", T, line("abcd"), {"max_width": 64}, widths, [64], {"stride": 16, "max_width": 40}),
    Cure("unusable-mask", S, masked(0, 1) | masked(BLACK, BLUE, "b") | COLOURS, PALETTE, ids, [[0, 1], [0, 2]]),
    Cure("off-palette", S, masked(BLACK, RED) | COLOURS, PALETTE, ids, [[0, 1]], {"palette": "voc"}),
    Cure("off-palette", S, masked(BLACK, NEAR_RED) | COLOURS, {"color_tolerance": 2}, ids, [[0, 1]], PALETTE),
    Cure("off-palette", S, masked(1, 9) | COLOURS, {"ignore_value": 9}, ids, [[1, 255]], PALETTE),
    Cure("image-too-large", D, pair(), {"max_image_size": "1MB"}, boxes, [CAT_OUT], {"max_image_size": 9}),
    Cure(
        "image-too-large",
        C,
        {"cat/a.jpg": encoded(picture((1100, 1000)))},
        {"max_megapixels": 2},
        widths,
        [1100],
        {"max_megapixels": 1},
    ),
    Cure(
        "exif-applied",
        C,
        {"cat/a.png": encoded(picture(), "PNG", exif=TURNED)},
        {"exif": "stored"},
        lambda result: np.array_equal(result.examples["a.png"]["image"], picture()),
        True,
    ),
    Cure(
        "squeezed-line",
        T,
        line("a") | {"b.png": encoded(picture((32, 32)), "PNG"), "b.gt.txt": "b"},
        {"too_wide": "reject", "max_rejects": 1},
        texts,
        ["b"],
        {"max_width": 40},
    ),
    Cure(
        "stray-pixels", S, masked(BLACK, RED, stray=NEAR_RED) | COLOURS, {"color_tolerance": 2}, ids, [[0, 1]], PALETTE
    ),
    Cure(
        "other-annotations",
        D,
        pair() | {"all.csv": CSV_HEADER + "a.jpg,100,50,dog,60,5,90,25"},
        {"format": "csv"},
        boxes,
        [DOG_OUT],
    ),
    Cure("unread-file", D, pair() | {"notes.txt": "x"}, {"ignore": "notes.txt"}, lambda result: result.codes, {}),
    Cure(
        "unread-file",
        D,
        pair("images/a") | {"masks/a.png": encoded(picture().convert("1"), "PNG")},
        {"images": "./masks"},
        lambda result: list(result.records),
        ["a.png"],
    ),
    Cure("unread-file", T, line("b") | {"chars.txt": "a\nb"}, {"charset": "./chars.txt"}, classes, {"a": 0, "b": 1}),
    Cure(
        "unread-file",
        S,
        masked(0, 1) | {"SegmentationObject/a.png": masked(0, 2)["masks/a.png"]},
        {"masks": "./SegmentationObject"},
        ids,
        [[0, 2]],
    ),
    Cure(
        "inferred-columns",
        C,
        {"images/a.jpg": None, "t.csv": "shot,bird,age\na.jpg,owl,3"},
        {"column": "label=age"},
        texts,
        ["3"],
    ),
    Cure(
        "unlabelled-image",
        D,
        pair() | {"b.jpg": None},
        {"unlabelled": "keep"},
        lambda result: result.boxes["b.jpg"],
        [],
    ),
    Cure("tiny-box", D, pair(boxes=[("cat", 10, 10, 12, 12)]), {"max_side": 100}, widths, [100], {"max_side": 20}),
    Cure("unlisted-image", D, CAT_AND_DOG | {"train.txt": "a"}, {"split": "train=1"}, boxes, [CAT_OUT, DOG_OUT]),
    Cure("ungrouped-image", D, CLIP, {"group_by": "^(clip)"}, has_no_leak, True, HALVES | {"group_by": "(frame0)"}),
    Cure("empty-split", D, CAT_AND_DOG, {"seed": SEED_APART}, split_count, [1, 1], HALVES | {"seed": SEED_TOGETHER}),
    Cure("box-in-no-tile", D, ON_A_CORNER, {"tile_overlap": "0.5"}, box_counts, (1, 1, 0, 0), {"tile": 25}),
    Cure("box-in-no-tile", D, pair(), {"tile": 100}, boxes, [CAT_OUT], {"tile": 16}),
    Cure("sampled-split", D, CAT_AND_DOG, {"seed": 1}, boxes, [DOG_OUT], {"limit": 1}),
    Cure("leakage-listed-twice", D, pair() | {"train.txt": "a", "val.txt": "a"}, HALVES, split_count, [1]),
    Cure(
        "video-across-splits",
        D,
        CLIP | {"train.txt": "clip_frame0", "val.txt": "clip_frame1"},
        HALVES | {"group_by": "^(.*)_frame"},
        split_count,
        [8],
    ),
    Cure("leakage-near-duplicates", C, HALVED, HALVES, split_count, [2], {"near_duplicates": True}),
    Cure("augmented-across-splits", C, AUGMENTED, HALVES | {"group_by": r"([^/]+?)\.rf\."}, split_count, [8]),
    Cure("class-not-in-train", D, CAT_AND_DOG, {"stratify": True}, trained, ["cat", "dog"], MOSTLY_TRAIN),
    Cure("similar-classes", D, KITTEN, {"rename": ["Cat=cat"]}, boxes, [CAT_OUT] * 2),
    Cure(
        "only-0-and-255",
        S,
        masked(0, 255) | masked(0, 2, "b", stray=255),
        {"palette": "binary", "max_rejects": 1},
        ids,
        [[0, 1]],
    ),
    Cure("spaced-text", T, {"a.png": None, "gt.txt": "a.png\ta b c"}, {"spaced": True}, texts, ["abc"]),
    Cure(
        "class-not-in-train",
        D,
        CAT_AND_DOG,
        {"seed": SEED_TOGETHER},
        trained,
        ["cat", "dog"],
        HALVES | {"seed": SEED_APART},
    ),
    Cure(
        "class-not-in-train",
        D,
        CAT_AND_DOG | {"train.txt": "a", "val.txt": "b"},
        {"split": "train=1"},
        trained,
        ["cat", "dog"],
    ),
    Cure("unnamed-classes", D, {"a.jpg": None, "a.txt": ROW, "../map.txt": "cat"}, MAP, boxes, [CAT_OUT]),
    Cure(
        "renumbered-classes",
        D,
        {"a.jpg": None, "a.json": COCO_FROM_0, "../map.txt": "dog\ncat"},
        MAP,
        classes,
        {"dog": 1, "cat": 2},
    ),
    Cure(
        "renumbered-classes",
        S,
        mask_records("a", "ground", "red") | mask_records("b", "ground", "blue") | COLOURS,
        PALETTE,
        ids,
        [[0, 1], [0, 2]],
    ),
    Cure(
        "renumbered-characters",
        T,
        {"a.record": record_file(LINE_RECORD), "../ids.txt": "0\tb\n1\ta"},
        {"charset": "../ids.txt"},
        classes,
        {"b": 0, "a": 1},
    ),
    Cure(
        "many-small-shards",
        D,
        pair(),
        {"force": True},
        lambda result: result.summary.splits["train"].shards,
        1,
        before={"incremental": True},
        earlier={"shards": 6},
    ),
    Cure("damaged-record", D, {"a.record": record_file(*cats(2))[:-9]}, {"max_rejects": 1}, boxes, [CAT_OUT]),
]


@pytest.mark.parametrize("cure", CURES, ids=lambda cure: f"{cure.code} {' '.join(cure.options)}")
@pytest.mark.slow
def test_following_the_advice_gives_the_right_records(tmp_path, cure):
    source = Folder(tmp_path / "source", cure.kind).fill(cure.files)
    if cure.earlier:
        source.convert(**cure.earlier)
    advice = " ".join(finding["message"] for finding in run(source, cure.before, cure.source).findings(cure.code))
    assert all(f"--{name.replace('_', '-')}" in advice for name in cure.options.keys() - {"max_rejects"}), advice
    result = run(source, cure.before | cure.options, cure.source)
    assert result.summary.error is None
    assert cure.view(result) == cure.expected


def test_the_budget_that_a_failure_offers_lets_the_rest_through(source):
    error = source.fill(pair() | {"b.xml": voc("b.jpg")}).fail().summary.error
    assert source.convert(max_rejects=re.search(r"pass --max-rejects (\d+)", error)[1]).boxes == {"a.jpg": [CAT_OUT]}


def test_each_flag_in_any_advice_is_followed():
    offered = {
        (code.public, flag.replace("-", "_")) for code in Code for flag in re.findall(r"--([a-z-]+)", code.advice)
    }
    assert offered - NO_CURES - {(cure.code, name) for cure in CURES for name in cure.options} == set()
