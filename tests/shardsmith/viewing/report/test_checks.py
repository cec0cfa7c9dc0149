"""The verdict, and what each check says."""

import pytest

import shardsmith
from shardsmith.viewing.dataset import open_dataset
from shardsmith.viewing.report import facts, images
from shardsmith.viewing.report.checks import judge
from tests.datasets import CAT, CSV_HEADER, DOG, convert, encoded, picture
from tests.viewed import Page, loose_box, write_loose


def judged(*paths):
    """The headline, and the text of the checks by their status."""
    with open_dataset(paths) as dataset:
        verdict = judge(facts.gather_facts(dataset, "DIR"))
    texts = {status: " | ".join(f"{c.text}. {c.advice}" for c in checks) for status, checks in verdict.checks.items()}
    return verdict.headline, texts


def fill(source, **splits):
    """Each split has an image for each of its classes."""
    for split, classes in splits.items():
        rows = [f"{split}_{n}.jpg,8,8,{name},1,1,5,5" for n, name in enumerate(classes)]
        for number in range(len(rows)):
            source.image(f"{split}_{number}.jpg", (8, 8))
        source.write(f"{split}.csv", CSV_HEADER + "\n".join(rows))
    return source


def test_a_sound_dataset_is_fit_and_what_did_not_run_is_not_passed(source):
    headline, checks = judged(fill(source, train=["a", "b"] * 2, val=["a", "b"]).convert().output)
    assert headline == "Fit to train on, as far as it was checked"
    assert "No image is in two splits" in checks["passed"]
    for word in ("near-duplicates", "video", "every record"):
        assert word in checks["unchecked"] and word not in checks["passed"]


def test_near_duplicates_pass_only_where_they_were_sought(source):
    for stem in ("train/a", "val/b"):
        source.pair(stem)
    assert "No resized or recompressed copy" in judged(source.convert(near_duplicates=True).output)[1]["passed"]
    assert "near-duplicates" in judged(source.convert().output)[1]["unchecked"]


def test_an_uneven_class_names_that_look_alike_and_no_val_are_each_raised(source):
    train, test = ["WBC"] * 91 + ["wbc"] * 9, ["WBC"] * 9 + ["wbc"] * 91
    headline, checks = judged(fill(source, train=train, test=test).convert().output)
    assert headline == "Look at 3 warnings before you train"
    assert "9.0% of the images in test show “WBC”, against 91.0% elsewhere" in checks["look"]
    assert "Class names look alike: “WBC” and “wbc”" in checks["look"]
    assert "There is no val split, only train and test" in checks["look"]


def test_a_class_that_follows_the_sizes_of_the_splits_is_even(source):
    _, checks = judged(fill(source, train=["a", "b"] * 45, val=["a", "b"] * 5).convert().output)
    assert checks["look"] == "" and "No class is clearly in twice the share" in checks["passed"]


@pytest.mark.parametrize(("sound", "status"), [(8, "fix"), (9, "look")])
def test_rejects_are_a_problem_once_they_are_over_a_tenth(source, sound, status):
    for number in range(sound):
        source.pair(str(number))
    source.pair("inverted", [("cat", 50, 10, 10, 40)])
    assert f"1 of {sound + 1} images was rejected" in judged(source.convert(max_rejects=1).output)[1][status]


def test_a_class_that_training_lacks_makes_it_unfit(source):
    headline, checks = judged(fill(source, train=["a"], val=["a", "b"]).convert().output)
    assert headline == "Not fit to train on yet: 1 problem to fix"
    assert "1 class is missing from training: “b”" in checks["fix"]


@pytest.mark.parametrize(("stem", "status"), [("clip_frame_", "look"), ("0016E5_", "unchecked")])
def test_frames_in_two_splits_are_said_or_marked_as_not_checked(source, stem, status):
    source.pair(f"train/{stem}1")
    source.pair(f"val/{stem}2")
    _, checks = judged(source.convert().output)
    assert "video" in checks[status] and "video" not in checks["passed"]
    assert ("If 0016E5_1.jpg (train) and 0016E5_2.jpg (val) are frames" in checks["unchecked"]) == (
        status == "unchecked"
    )


def test_the_overlap_of_each_pair_and_the_totals_are_explained(source):
    for stem in "abcd":
        source.pair(stem, [CAT, DOG])
    source.fill({"train.txt": "a\nb\nd", "val.txt": "c", "test.txt": "a\nb\nc"})
    text = Page(shardsmith.report(source.convert().output)).text
    assert "train and test 2 val and test 1 train and val none" in text["overlap"]
    assert "4 images became 7 examples, and 8 boxes became 14. 3 images are listed in more" in text["overview"]
    assert "Take each image out of all lists but one." in text["overview"]


def test_tiles_that_are_equal_are_no_leak_and_their_number_is_explained(source):
    for stem, seed in (("train/a", 1), ("val/b", 2)):
        source.pair(stem, [("cat", 2, 2, 20, 20)], (128, 64), (128, 64))
        image = picture((128, 64), seed)
        image.paste(0, (0, 0, 64, 64))
        source.write(f"{stem}.jpg", encoded(image, subsampling=0))
    output = source.convert(tile=64, tile_overlap=0).output
    assert shardsmith.catalog(output)["sha256"].duplicated().any()
    text = Page(shardsmith.report(output)).text
    assert "train and val none" in text["overlap"]


def test_loose_files_are_compared_but_never_called_fit():
    own, shared = (loose_box("cat", 1, image=encoded(picture(seed=seed))) for seed in (1, 2))
    train, val = write_loose("train.record", [own, shared]), write_loose("val.record", [shared])
    assert "train and val share 1 image" in judged(train, val)[1]["fix"]
    headline, checks = judged(write_loose(train, [own]), val)
    assert headline == "Too little could be checked to call it fit to train on"
    assert "Whether images were lost" in checks["unchecked"]


def test_nothing_passes_on_records_that_were_read_only_in_part(monkeypatch):
    monkeypatch.setattr(facts, "THOROUGH_BYTES", 1)
    monkeypatch.setattr(images, "THOROUGH_BYTES", 1)
    boxes = [loose_box(name, n, image=encoded(picture(seed=n))) for n, name in enumerate(["cat", "dog", "Cat"])]
    paths = write_loose("train.record", boxes), write_loose("val.record", boxes[1:])
    _, checks = judged(*paths)
    assert (checks["fix"], checks["passed"]) == ("", "There are splits for training and for validation. ")
    text = Page(shardsmith.report(*paths)).text
    assert "train and val not known" in text["overlap"] and "missing" not in text["classes"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "section", "text"),
    [
        ("cells", "overlap", "train and test 202 val and test 27 train and val none"),
        ("fiber", "findings", "leakage-same-bytes 18 groups of 39 images in all"),
    ],
)
def test_the_leaks_of_real_datasets(data, tmp_path, name, section, text):
    page = Page(shardsmith.report(convert(data / name, output=tmp_path / name).output))
    assert text in page.text[section]
    assert all(finding["images"] for finding in page.findings)
