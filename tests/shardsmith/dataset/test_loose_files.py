import shutil

import pytest

import shardsmith
from shardsmith.dataset.loose_files import by_split
from shardsmith.viewing.dataset import open_dataset
from shardsmith.viewing.records import FirstRecords
from shardsmith.viewing.scene import Scene
from tests.archives import zip_of
from tests.datasets import run_command
from tests.records import cats, jpeg, record_file

EXPORT = {
    "train/cars.tfrecord": record_file(*cats(3)),
    "valid/cars.tfrecord": record_file(*cats(1, first=3)),
    "train/cars.tfrecord.idx": b"0 9",
    "model/ckpt-1.data-00000-of-00001": b"weights",
    "__MACOSX/train/cars.tfrecord": b"fork",
    "photos/herd-of-cows.jpg": jpeg(),
    "photos/1-of-2.jpg": jpeg(),
    "images.tar": b"",
}


@pytest.mark.parametrize(
    ("files", "splits"),
    [
        ("train.record val.record", "train val"),
        ("data/train-00000-of-00002.parquet data/train-00001-of-00002.parquet", "train train"),
        ("train/cars.tfrecord valid/cars.tfrecord", "train valid"),
        ("train/train-0-of-1 val/val-0-of-1", "train val"),
        ("train/part-0.tfrec train/part-1.tfrec val/part-0.tfrec", "train train val"),
        ("train/0.tfrec val/0.tfrec", "train val"),
        ("v1/train.record v2/train.record v2/val.record", "v1/train v2/train v2/val"),
        ("cars.record val/cars.record", "top val"),
        ("fold0.record fold1.record", "fold0 fold1"),
        (" ".join(f"train{n}-230.tfrec" for n in range(9)) + " val0-230.tfrec", "train " * 9 + "val"),
        (" ".join(f"train/{name}.record" for name in "abcdefghi") + " val/a.record", "train " * 9 + "val"),
        (" ".join(f"{name}.record" for name in "abcdefghi"), "records " * 9),
    ],
)
def test_splits_are_named_for_what_differs_in_the_paths(files, splits):
    paths = [f"/top/{name}" for name in files.split()]
    found = {path: split for split, own in by_split(paths).items() for path in own}
    assert [found[path] for path in paths] == splits.split()


@pytest.mark.parametrize(
    "names", [["."], ["../all.zip"], ["train", "valid"], ["train/cars.tfrecord", "valid/cars.tfrecord", "valid"]]
)
def test_records_in_subfolders_are_found_and_their_splits_kept_apart(source, tmp_path, names):
    source.fill(EXPORT | {"../all.zip": zip_of(EXPORT)})
    paths, counts = [source / name for name in names], {"train": 3, "valid": 1}
    assert {name: split["examples"] for name, split in shardsmith.inspect(*paths)["splits"].items()} == counts
    assert shardsmith.preview(*paths, split="valid", output=tmp_path / "a.png").filenames == ("3.jpg",)
    result = shardsmith.verify(*paths)
    assert (result.faults, result.loose_splits) == ([], counts)


def test_verify_names_a_damaged_file_in_a_subfolder_and_counts_each_split(source):
    source.fill(EXPORT | {"valid/cars.tfrecord": record_file(*cats(2))[:-9]})
    fault, *rest = run_command("verify", ".", cwd=source.path).stderr.splitlines()
    assert fault.startswith("valid/cars.tfrecord, record 1: ")
    assert (rest[0], "--force" in rest[1]) == ("Records: 3 in train, 1 in valid.", False)


def test_a_link_to_records_that_are_gone_is_not_passed_over(source):
    source.fill(EXPORT)
    (source / "photos/a.jpg").symlink_to("gone")
    assert shardsmith.verify(source).ok
    (source / "valid/more.tfrecord").symlink_to("gone")
    with pytest.raises(shardsmith.DataError, match=r"valid/more\.tfrecord: .* Fetch the file"):
        shardsmith.verify(source)


def test_a_dataset_in_a_subfolder_is_held_to_its_manifest(every_kind, tmp_path):
    copy = shutil.copytree(every_kind("detection"), tmp_path / "runs/first")
    assert shardsmith.inspect(tmp_path)["has_manifest"]
    next(copy.glob("*.tfrecord")).unlink()
    assert not shardsmith.verify(tmp_path).ok


@pytest.mark.parametrize(
    ("label", "charset", "text"),
    [
        ({"text/string": "ba", "image/labels": [1, 0], "text/length": 2}, None, "ba"),
        ({"text/string": "ba"}, None, "ba"),
        ({"transcription": "ba"}, None, "ba"),
        ({"image/labels": [1, 0]}, None, "1 0"),
        ({"image/labels": [1, 0]}, "0\ta\n1\tb", "ba"),
    ],
)
def test_the_text_of_another_tools_line_is_shown(source, label, charset, text):
    source.write("train/words-000.tfrecord", record_file({"image/encoded": jpeg(), **label}))
    charset = charset and source.write("../ids.txt", charset)
    result = shardsmith.inspect(source, charset=charset)
    assert (result["kind"], {entry["name"] for entry in result["classes"]}) == ("ctc", set(text) - {" "})
    with open_dataset([source], charset=charset) as dataset:
        (stored,) = FirstRecords(dataset, "words-000", 10**6)
        assert Scene(stored, dataset).overlay.text == text


def test_a_class_under_the_key_of_a_text_is_still_a_class(source):
    source.write("a.record", record_file({"image/encoded": jpeg(), "label": 1, "text": "cat"}))
    assert shardsmith.inspect(source)["kind"] == "classification"
