from tests.datasets import encoded, picture, pictures

HALVES = {"split": "train=0.5,val=0.5", "incremental": True}


def split_of(result):
    return {name: split for split, names in result.splits.items() for name in names}


def test_new_frames_and_copies_join_known_images_that_stay_where_they_are(classes):
    classes.fill({f"cat/v{n}_0.jpg": encoded(picture(seed=n)) for n in range(10)})
    before = split_of(classes.convert(stratify=True, **HALVES))
    classes.fill(pictures(*(f"cat/v{n}_1.jpg" for n in range(10))))
    classes.fill({f"cat/copy{n}_0.jpg": encoded(picture((150, 90), n)) for n in range(10)})
    after = split_of(classes.convert(group_by=r"(\w+)_", near_duplicates=True, **HALVES))
    assert after.items() > before.items()
    assert all(after[f"v{n}_0.jpg"] == after[f"v{n}_1.jpg"] == after[f"copy{n}_0.jpg"] for n in range(10))


def test_a_group_that_lies_in_two_splits_already_is_reported_and_grows_in_train(classes):
    before = split_of(classes.fill(pictures("cat/v_0.jpg", "cat/v_1.jpg")).convert(stratify=True, **HALVES))
    result = classes.fill(pictures("cat/v_2.jpg", "cat/v_3.jpg")).convert(group_by=r"(\w+)_", **HALVES)
    assert split_of(result) == before | {"v_2.jpg": "train", "v_3.jpg": "train"}
    assert len(result.findings("group-across-splits")[0]["members"]) == 4


def test_new_images_even_out_a_class(classes):
    classes.fill(pictures(*(f"cat/{n}.jpg" for n in range(6)))).convert(split="train=0.99,val=0.01")
    result = classes.fill(pictures(*(f"cat/{n}.jpg" for n in range(6, 12)))).convert(stratify=True, **HALVES)
    assert result.splits["val"] == sorted(f"{n}.jpg" for n in range(6, 12))
