import math
import random
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from beam_pipelines import Options
from shardsmith import UsageError
from tests.datasets import CAT, DOG, Folder, encoded, pictures
from transforms.splitting.stratifying import UNPLACED, Groups, stratify


def placed(images, shares, groups=None, given=None):
    """The split of each image, which is a list of its classes."""
    sizes = Counter(name for own in images for name in own)
    numbers = {name: number for number, name in enumerate(sorted(sizes, key=sizes.get))}
    owners, classes = np.array([(image, numbers[name]) for image, own in enumerate(images) for name in own]).T
    groups = np.array(groups or range(len(images)))
    given = np.array(given or [UNPLACED] * (groups.max() + 1))
    return stratify(Groups.of(groups, owners, classes), given, shares, 0)[groups].tolist()


def misses(images, splits, shares):
    """By how many images each class, and "all", is outside its rounded shares."""
    counts = Counter((name, split) for own, split in zip(images, splits, strict=True) for name in (*own, "all"))
    found = Counter()
    for name in {name for name, _ in counts}:
        size = sum(counts[name, split] for split in range(len(shares)))
        for split, share in enumerate(shares):
            exact, count = round(share * size, 6), counts[name, split]
            found[name] += max(math.floor(exact) - count, count - math.ceil(exact), 0)
    return +found


@pytest.mark.parametrize("shares", [(0.8, 0.2), (0.7, 0.2, 0.1), (0.34, 0.33, 0.33), (0.98, 0.01, 0.01)])
def test_each_class_of_any_size_gets_its_shares_rounded(shares):
    images = [[size] for size in range(1, 40) for _ in range(size)]
    random.Random(0).shuffle(images)
    splits = placed(images, shares)
    assert misses(images, splits, shares) == {}
    assert {own[0] for own, split in zip(images, splits, strict=True) if split == 0} == set(range(1, 40))


def test_classes_of_two_images_still_fill_the_small_split():
    images = [[name] for name in range(50)] * 2
    splits = placed(images, (0.8, 0.2))
    assert Counter(splits) == {0: 80, 1: 20}
    assert misses(images, splits, (0.8, 0.2)) == {}


@pytest.mark.parametrize("seed", range(5))
def test_images_with_several_classes_give_each_its_shares(seed):
    chance, odds = random.Random(seed), [1 / rank for rank in range(1, 31)]
    images = [sorted(set(chance.choices(range(30), odds, k=chance.randint(1, 5)))) for _ in range(300)]
    assert misses(images, placed(images, (0.7, 0.2, 0.1)), (0.7, 0.2, 0.1)) == {}


def test_a_lone_image_is_trained_on_even_where_training_is_the_small_split():
    assert placed([["rare"]] + [["common"]] * 20, (0.2, 0.8))[0] == 0


def test_classes_of_one_image_leave_a_split_half_its_size():
    assert Counter(placed([[name] for name in range(100)], (0.8, 0.2))) == {0: 90, 1: 10}


def test_small_groups_make_up_for_large_ones():
    groups = [group for group, size in enumerate([1, 2, 3, 4, 5, 10, 15, 25, 35]) for _ in range(size)]
    assert Counter(placed([["cat"]] * 100, (0.8, 0.2), groups)) == {0: 80, 1: 20}


def test_new_images_fill_what_the_placed_ones_leave():
    assert placed([["cat"]] * 10, (0.7, 0.3), given=[0] * 7 + [UNPLACED] * 3) == [0] * 7 + [1] * 3


def by_class(result):
    return {split: own["statistics"]["images_by_class"] for split, own in result.manifest["splits"].items()}


HALVES = {"split": "train=0.5,val=0.5", "stratify": True}


def test_it_needs_shares():
    with pytest.raises(UsageError, match="--stratify steers --split"):
        Options(stratify=True)


def test_boxes_and_negatives_get_their_shares(source):
    for number, boxes in enumerate([[CAT]] * 8 + [[CAT, CAT, DOG]] * 2 + [[]] * 6):
        source.pair(str(number), boxes)
    result = source.convert(**HALVES)
    assert by_class(result) == {"train": {"cat": 5, "dog": 1}, "val": {"cat": 5, "dog": 1}}
    assert [len(names) for names in result.splits.values()] == [8, 8]
    assert source.convert(**HALVES, seed=1).summary.shards_kept < 2


def test_several_labels_an_image_get_their_shares(classes):
    cells = ["cat"] * 6 + ["cat;dog"] * 4 + ["owl;dog"] * 2
    table = "filename,label\n" + "".join(f"{number}.jpg,{cell}\n" for number, cell in enumerate(cells))
    result = classes.fill(pictures(*(f"{n}.jpg" for n in range(12))) | {"a.csv": table}).convert(
        multi_label=True, **HALVES
    )
    assert list(by_class(result).values()) == [{"cat": 5, "dog": 3, "owl": 1}] * 2


def test_the_classes_of_masks_are_read_from_their_pixels_and_a_bad_mask_fills_no_share(tmp_path):
    source = Folder(tmp_path / "source", "segmentation")
    for number, value in enumerate([1, 1, 2, 2, 3, 3, 4, 4, 5, 5]):
        mask = Image.fromarray(np.array([[0] * 50 + [value] * 50] * 50, np.uint8))
        source.fill({f"images/{number}.jpg": None, f"masks/{number}.png": encoded(mask, "PNG")})
    source.fill({"images/bad.jpg": None, "masks/bad.png": encoded(mask, "PNG")[:60]})
    result = source.convert(max_rejects=1, **HALVES)
    assert list(by_class(result).values()) == [{"0": 5} | dict.fromkeys("12345", 1)] * 2
    assert result.images == (11, 10, 1, 0)


def test_every_character_is_trained_on(lines):
    for number, text in enumerate(["ab"] * 8 + ["ax", "by", "bz", "zz"]):
        lines.fill({f"{number}.png": None, f"{number}.gt.txt": text})
    result = lines.convert(**HALVES)
    assert by_class(result)["train"].keys() == set("abxyz")
    assert [by_class(result)["val"][character] for character in "bz"] == [5, 1]


def test_groups_stay_whole(classes):
    names = [f"{name}/{name}{video}_{frame}.jpg" for name in ("cat", "dog") for video in range(4) for frame in range(3)]
    result = classes.fill(pictures(*names)).convert(group_by=r"(\w+)_\d", **HALVES)
    assert list(by_class(result).values()) == [{"cat": 6, "dog": 6}] * 2
    train, val = ({name.partition("_")[0] for name in names} for names in result.splits.values())
    assert not train & val
