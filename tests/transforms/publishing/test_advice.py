"""What a finding says, and which flags it offers."""

import re

import pytest

from tests.datasets import CAT, CSV_HEADER, Folder, pictures
from tests.flawed import (
    AUGMENTED,
    BLACK,
    CAT_AND_DOG,
    COCO_FROM_0,
    COLOURS,
    HALVES,
    MOSTLY_TRAIN,
    NEAR_RED,
    PALETTE,
    RED,
    C,
    D,
    S,
    T,
    line,
    masked,
    pair,
    run,
)
from tests.records import cats, record_file

NOISY_RED, GREEN = (194, 5, 3), (0, 150, 0)
TWINS = {"../colours.txt": "0 0 0 ground\n200 0 0 red\n196 2 0 rust"}
LONE_DOG = CAT_AND_DOG | {"train.txt": "a", "val.txt": "b"}
# A code, its kind, files and options, and the flags that its advice offers there.
OFFERS = [
    ("off-palette", S, masked(BLACK, NEAR_RED) | COLOURS, PALETTE, ["--color-tolerance 2"]),
    ("off-palette", S, masked(BLACK, NOISY_RED) | COLOURS, PALETTE, ["--color-tolerance 8", "--palette"]),
    ("off-palette", S, masked(BLACK, GREEN) | COLOURS, PALETTE, ["--palette"]),
    ("off-palette", S, masked(BLACK, NEAR_RED) | TWINS, PALETTE, ["--palette"]),
    ("off-palette", S, masked(1, 9) | COLOURS, PALETTE, ["--ignore-value 9", "--palette"]),
    ("off-palette", S, masked(8, 9) | COLOURS, PALETTE, ["--palette"]),
    ("stray-pixels", S, masked(BLACK, RED, stray=NEAR_RED) | COLOURS, PALETTE, ["--color-tolerance 2"]),
    ("stray-pixels", S, masked(BLACK, RED, stray=GREEN) | COLOURS, PALETTE, ["--palette"]),
    ("unlabelled-image", D, pair() | {"b.jpg": None}, {}, ["--unlabelled"]),
    ("unlabelled-image", S, masked(0, 1) | {"images/b.jpg": None}, {}, []),
    ("unlabelled-image", T, line("a") | {"b.png": None}, {}, []),
    ("unusable-label", T, line("a <space> b"), {}, ["--spaced"]),
    ("unusable-label", T, line("a\nb"), {}, []),
    ("other-annotations", D, pair() | {"all.csv": CSV_HEADER + "a.jpg,100,50,dog,60,5,90,25"}, {}, ["--format"]),
    ("line-too-narrow", T, line("abcde"), {"stride": 16}, ["--height"]),
    ("line-too-narrow", T, line("abcd"), {"stride": 16, "max_width": 40}, ["--max-width"]),
    ("class-not-in-train", D, LONE_DOG, {}, ["--split", "--stratify"]),
    ("class-not-in-train", D, CAT_AND_DOG, MOSTLY_TRAIN, ["--stratify", "--seed"]),
    ("renumbered-classes", D, {"a.jpg": None, "a.json": COCO_FROM_0}, {}, ["--label-map"]),
    ("damaged-record", D, {"a.record": record_file(*cats(2))[:-9]}, {"max_rejects": 1}, []),
    ("augmented-across-splits", C, AUGMENTED, HALVES, ["--group-by"]),
]


@pytest.mark.parametrize(("code", "kind", "files", "options", "flags"), OFFERS, ids=[row[0] for row in OFFERS])
@pytest.mark.slow
def test_a_flag_is_offered_only_where_it_would_help(tmp_path, code, kind, files, options, flags):
    result = run(Folder(tmp_path / "source", kind).fill(files), options, "")
    (advice,) = (group.advice for group in result.summary.findings if group.code == code)
    assert re.findall(r"--[a-z-]+(?: \d+)?", advice) == flags
    assert all(finding["message"].endswith(advice) for finding in result.findings(code))


def test_findings_of_one_code_keep_each_its_own_cure(tmp_path):
    files = masked(BLACK, GREEN, "a") | masked(BLACK, NEAR_RED, "b") | masked(BLACK, NEAR_RED, "c") | COLOURS
    (group,) = run(Folder(tmp_path / "source", S).fill(files), PALETTE, "").summary.findings
    causes = [(own.count, own.examples[0][:11], "--color-tolerance" in own.advice) for own in group.causes]
    assert (group.count, causes) == (3, [(2, "masks/b.png", True), (1, "masks/a.png", False)])


@pytest.mark.parametrize(
    ("kind", "files", "words"),
    [
        (D, pair("train/a") | pair("val/b", [("dog", *CAT[1:])]), "The class 'dog' has 1 image"),
        (S, masked(0, 1, "train/a") | masked(0, 2, "val/b"), "The class '2' has 1 image"),
        (C, pictures("train/cat/a.jpg", "train/owl/b.jpg", "val/dog/c.jpg"), "The class 'dog' has 1 image"),
        ("fsns", pictures("train/ab.jpg", "val/bc.jpg"), "The character 'c' has 1 image"),
    ],
)
def test_a_class_that_train_lacks_is_named_in_every_kind(tmp_path, kind, files, words):
    assert Folder(tmp_path / "source", kind).fill(files).convert().message("class-not-in-train").startswith(words)
