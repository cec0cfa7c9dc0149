import json
import shutil

import pytest

from beam_pipelines.cli.diff_display import show_diff
from shardsmith import UsageError, diff
from shardsmith.dataset.catalog import Row
from shardsmith.dataset.image_matching import images_in, match
from tests import samples
from tests.datasets import CAT, DOG, Folder, encoded, picture, run_command, voc, without_catalog

ANT = ("ant", *CAT[1:])


def written(folder, images, **options):
    """A dataset of images that are given by path, each as the seed of its pixels and then any boxes."""
    source = Folder(folder / "source")
    for path, (seed, *boxes) in images.items():
        source.write(f"{path}.jpg", encoded(picture(seed=seed)))
        source.write(f"{path}.xml", voc(f"{path.rpartition('/')[2]}.jpg", boxes or [CAT]))
    return source.convert(**options).output


def names(result):
    lists = {key: value for key, value in result.items() if isinstance(value, list) and key != "warnings"}
    return {key: [entry["name"].removesuffix(".jpg") for entry in value] for key, value in lists.items() if value}


OLD = {f"train/{name}": [seed] for seed, name in enumerate("abcdef")} | {"val/g": [6, DOG]}
NEW = {
    "train/a": [0],
    "train/b": [1, ANT],
    "train/c": [20],
    "val/d": [3],
    "val/x": [4],
    "val/g": [6, DOG],
    "val/h": [7],
}


@pytest.mark.parametrize(
    ("old_options", "new_options", "has_catalog"),
    [
        ({}, {"shards": 3}, True),
        ({"compression": "gzip"}, {"container": "parquet"}, False),
        ({"container": "webdataset", "max_side": 50}, {"max_side": 50}, False),
        ({"tile": 60}, {"tile": 60}, True),
        ({"tile": 60}, {"tile": 60}, False),
    ],
)
def test_each_change_is_told(tmp_path, old_options, new_options, has_catalog):
    old, new = written(tmp_path / "old", OLD, **old_options), written(tmp_path / "new", NEW, **new_options)
    result = diff(old if has_catalog else without_catalog(old), new)
    assert names(result) == {
        "added": ["val/h"],
        "removed": ["train/f"],
        "renamed": ["val/d", "val/x"],
        "relabelled": ["train/b"],
        "other_pixels": ["train/c"],
        "moved": ["val/d", "val/x"],
        "leaked": ["val/d", "val/x"],
        "classes_added": ["ant"],
        "classes_renumbered": ["cat", "dog"],
    }
    assert result["images"] == {"old": 7, "new": 7, "unchanged": 2}
    assert result["moved"][1] == {
        "name": "val/x.jpg",
        "splits": ["val"],
        "old_name": "train/e.jpg",
        "old_splits": ["train"],
    }
    assert "trains on 2 images of the new one's val or test: val/d.jpg (as train/d.jpg)" in result["warnings"][0]


@pytest.mark.parametrize("case", samples.CASES)
def test_a_dataset_does_not_differ_from_its_records(every_kind, tmp_path, case):
    result = diff(without_catalog(shutil.copytree(every_kind(case), tmp_path / "old")), every_kind(case))
    assert (names(result), result["images"]["unchanged"], result["warnings"]) == ({}, samples.COUNT, [])


def test_a_copy_of_a_training_image_is_a_leak_though_that_stays_and_is_stored_otherwise(tmp_path):
    old = written(tmp_path / "old", {"train/a": [0], "val/b": [1]})
    for shard in old.glob("*.tfrecord"):
        shard.unlink()
    new = written(tmp_path / "new", {"train/a": [0], "val/b": [1], "test/copy": [0]}, max_side=50)
    assert names(diff(old, new)) == {
        "added": ["test/copy"],
        "other_pixels": ["train/a", "val/b"],
        "leaked": ["test/copy"],
    }


def test_where_only_one_is_tiled_the_classes_are_compared(tmp_path):
    old = written(tmp_path / "old", {"a": [0], "b": [1]})
    result = diff(old, written(tmp_path / "new", {"a": [0], "b": [1, CAT, DOG]}, tile=60))
    assert names(result) == {"relabelled": ["b"], "other_pixels": ["a", "b"], "classes_added": ["dog"]}
    assert "differ in --tile" in result["warnings"][0]


def images(text):
    """Of words such as `train:a.jpg=1`, where the number stands for the bytes."""
    words = (word.replace("=", ":").split(":") for word in text.split())
    return images_in((split, [Row(name, own, 1, 1, (), 0, "", None, name, own)]) for split, name, own in words)


@pytest.mark.parametrize(
    ("old", "new", "pairs"),
    [
        ("train:a=1 val:a=1", "val:a=1", "train+val:a>val:a"),
        ("train:a=1 val:a=2", "train:a=1 val:a=3", "train:a>train:a val:a>val:a"),
        ("train:a=1 val:a=2", "train:a=2 val:a=1", "val:a>train:a train:a>val:a"),
        ("train:a=1", "train:a=1 val:a=2", "train:a>train:a"),
        ("train:a=1 val:a=2", "val:a=2 test:a=3", "val:a>val:a"),
        ("train:a=1", "val:a=2", "train:a>val:a"),
        ("train:1=1 train:2=2", "train:2=1 train:3=2", "train:1>train:2 train:2>train:3"),
        ("train:a=1 val:b=1", "val:w/a=1 val:w/b=1", "train:a>val:w/a val:b>val:w/b"),
        ("train:a=1 train:b=1", "train:a=1 train:c=1", "train:a>train:a"),
    ],
)
def test_images_are_paired_by_their_bytes_and_then_by_names_that_leave_no_doubt(old, new, pairs):
    found = match(before := images(old), after := images(new))
    shown = {">".join(f"{'+'.join(image.splits)}:{image.name}" for image in pair) for pair in found.pairs}
    assert shown == set(pairs.split())
    assert (len(found.removed), len(found.added)) == (len(before) - len(shown), len(after) - len(shown))


def test_two_kinds_are_refused(every_kind):
    with pytest.raises(
        UsageError, match=r"is a detection dataset and .* is a ctc one, .* Name two datasets of one kind"
    ):
        diff(every_kind("detection"), every_kind("ctc"))


def test_the_command_prints_the_first_names_as_text_and_json_has_all(tmp_path, capsys):
    old = written(tmp_path / "old", {"a": [0]})
    new = written(tmp_path / "new", {"a": [0], **{f"[red]\x7f{number}": [number] for number in range(1, 8)}})
    done = run_command("diff", old, new, "--json")
    assert (done.returncode, json.loads(done.stdout)) == (0, {"ok": True, **diff(old, new)})
    show_diff(diff(old, new))
    printed = capsys.readouterr().out
    assert printed.startswith("1 image before and 8 now, 1 of them unchanged\n\nAdded: 7\n  [red]\\x7f1.jpg (train)\n")
    assert "5.jpg (train)\n  and 2 more, which --json lists\nRemoved: 0\n" in printed
