import dataclasses
import re

import numpy as np

from shardsmith.storage import FileVersion
from transforms.config.settings import SplitSettings
from transforms.model.examples import Batch, Example
from transforms.model.growth import Place
from transforms.splitting import parts
from transforms.splitting.census import Census
from transforms.splitting.profiles import Profile

SETTINGS = SplitSettings({"test": 0.1, "train": 0.7, "val": 0.2}, re.compile("."), 0, False, False, True)


def settled(*images, **settings):
    """An image is its split, in capitals if it is known, with a number for its group and one for its picture."""
    profiles = [
        Profile(
            n,
            f"{n}.jpg",
            (split.lower(),),
            split.isupper(),
            n,
            n,
            group,
            (),
            n,
            [np.random.default_rng(seed).bytes(32)],
        )
        for n, (split, group, seed) in enumerate(images)
    ]
    changes = [own for _, own in parts.changes_for(Census.of(0, profiles), dataclasses.replace(SETTINGS, **settings))]
    moves = {position: split for own in changes for position, (split,) in own.moves.items()}
    codes = sorted(finding.code.public for own in changes for finding in own.findings)
    return [moves.get(n, image[0]) for n, image in enumerate(images)], codes


def test_a_new_image_joins_the_known_ones_of_its_group_and_of_its_picture():
    images = ("train", 1, 1), ("VAL", 1, 2), ("train", 2, 3), ("HOLDOUT", 3, 3), ("test", 4, 4)
    assert settled(*images) == (["val", "VAL", "holdout", "HOLDOUT", "test"], ["near-duplicates"])


def test_known_images_never_move_and_their_leak_is_reported():
    assert settled(("val", 1, 1), ("VAL", 1, 2), ("TRAIN", 1, 3)) == (
        ["train", "VAL", "TRAIN"],
        ["group-across-splits"],
    )
    assert settled(("train", 1, 1), ("TEST", 2, 1), ("VAL", 3, 1)) == (
        ["val", "TEST", "VAL"],
        ["leakage-near-duplicates"],
    )


def test_a_copy_ties_two_groups_together():
    images = [("val", 1, 1), ("val", 1, 2), ("train", 2, 2), ("train", 2, 3), *(("train", n, n) for n in range(9, 39))]
    assert settled(*images)[0] == ["val"] * 4 + ["train"] * 30


def test_a_chain_that_would_overfill_its_split_goes_to_the_largest():
    assert settled(("val", 1, 1), ("test", 2, 1), ("train", 3, 1), ("val", 4, 2))[0] == ["train"] * 3 + ["val"]


def test_new_images_fill_what_known_ones_leave():
    known = [(split, n, n) for n, split in enumerate(["TRAIN"] * 7 + ["HOLDOUT"] * 5)]
    splits, _ = settled(*known, ("train", 20, 20), ("train", 21, 21), ("train", 22, 22), stratifies=True)
    assert (splits[:12], sorted(splits[12:])) == ([image[0] for image in known], ["test", "val", "val"])


def test_a_dataset_with_no_usable_image_has_nothing_to_settle():
    assert settled(stratifies=True) == ([], [])


def test_each_place_travels_with_its_example(monkeypatch):
    monkeypatch.setattr(parts, "_PART_IMAGES", 2)
    examples = [Example(name, name, FileVersion(1, 0, 0, 0), ("train",), None) for name in "abcde"]
    batch = Batch(examples, places={(name, name): (Place("train", 0, n, {}),) for n, name in enumerate("ace")})
    cut = parts.cut(batch)
    assert [list(part.places) for part in cut] == [[("a", "a")], [("c", "c")], [("e", "e")]]
    whole = parts.merged(cut[::-1])
    assert (whole.examples, whole.places) == (examples, batch.places)
