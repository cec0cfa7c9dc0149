"""Options that contradict the dataset are refused by name, and leave it as it was."""

import json

import pytest

from shardsmith import UsageError
from tests.datasets import Folder, convert, dataset_bytes, pictures

SPLIT = {"split": "train=0.5,val=0.5"}


def refusal(source, first, second):
    before = dataset_bytes(source.convert(**first).output)
    with pytest.raises(UsageError) as error:
        source.convert(incremental=True, **second)
    assert dataset_bytes(source.output) == before
    return str(error.value)


@pytest.fixture
def few(source):
    for stem in "abcdef":
        source.pair(stem)
    return source


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"compression": "gzip"}, "written without --compression, and this run is with --compression gzip"),
        ({"max_side": 64}, {}, "written with --max-side 64, and this run is without --max-side"),
        ({"include": ["masks", "rotated"]}, {}, "written with --include masks --include rotated,"),
        ({"tile": 40}, {"tile": 50}, "with --tile 40, and this run is with --tile 50"),
        ({"tile": 40, "tile_overlap": 0.25}, {"tile": 40}, "written with --tile-overlap 0.25"),
        ({"shards": 2}, {"shards": 3}, "with --shards 2, and this run is with --shards 3"),
        ({}, {"limit": 2}, "--limit would take images out"),
        (SPLIT, {}, "has the splits train, val, and the source puts every image in train. Pass --split"),
        (SPLIT, {"force": True}, "Pass --split"),
        (SPLIT, {"split": "train=0.5,test=0.5"}, "has the splits train, val, and --split names test, train"),
    ],
)
def test_detection(few, first, second, message):
    assert message in refusal(few, first, second)


@pytest.mark.parametrize(
    ("kind", "first", "message"),
    [
        ("classification", {"multi_label": True}, "with --multi-label, and"),
        ("classification", {"layout": "raw"}, "with --layout raw, and"),
        ("classification", {"resize": "8x8"}, "with --resize 8x8, and"),
        ("classification", {"encode": "png"}, "with --encode png, and"),
        ("ctc", {"height": 16}, "with --height 16, and this run is with --height 32"),
        ("ctc", {"lowercase": True}, "with --lowercase, and"),
        ("fsns", {"size": "80x20"}, "with --size 80x20, and this run is with --size 600x150"),
        ("fsns", {"encode": "raw"}, "with --encode raw, and"),
    ],
)
def test_the_other_kinds(tmp_path, kind, first, message):
    files = pictures("cat/1.jpg", "dog/2.jpg") if kind == "classification" else {"1.png": None, "1.gt.txt": "Ab"}
    assert message in refusal(Folder(tmp_path / "source", kind).fill(files), first, {})


def test_another_kind(few, tmp_path):
    few.convert()
    other = Folder(tmp_path / "other").fill(pictures("cat/1.jpg", "dog/2.jpg"))
    with pytest.raises(UsageError, match="is a detection dataset, not classification"):
        convert(other, output=few.output, kind="classification", incremental=True, force=True)


def test_forgetting_split_is_refused_though_the_sources_one_folder_is_called_train(source):
    for stem in "abcdef":
        source.pair(f"train/{stem}")
    assert "Pass --split" in refusal(source, SPLIT, {})


@pytest.mark.parametrize("first", [{}, SPLIT])
def test_splits_that_only_the_rows_of_a_table_give_are_the_sources(classes, first):
    rows = "".join(f"{n}.jpg,{'cat' if n % 2 else 'dog'},{'val' if n < 3 else 'train'}\n" for n in range(8))
    classes.fill({**pictures(*(f"{n}.jpg" for n in range(8))), "labels.csv": "filename,label,split\n" + rows})
    classes.convert(column=["split=split"], **first)
    assert classes.convert(column=["split=split"], incremental=True).splits["val"] == ["0.jpg", "1.jpg", "2.jpg"]


def test_a_source_may_move_its_last_image_of_val_into_train(source):
    for stem in ("train/a", "val/b"):
        source.pair(stem)
    source.convert()
    for name in ("b.jpg", "b.xml"):
        (source / f"val/{name}").rename(source / f"train/{name}")
    assert source.convert(incremental=True).splits == {"train": ["a.jpg", "b.jpg"]}


def test_a_dataset_that_records_no_options_is_judged_by_its_images(few):
    path = few.convert(max_side=64).output / "manifest.json"
    manifest = json.loads(path.read_text())
    del manifest["options"]
    path.write_text(json.dumps(manifest))
    with pytest.raises(UsageError, match="this run is with --max-side 32"):
        few.convert(incremental=True, max_side=32)
    assert few.convert(incremental=True, max_side=64).summary.shards_kept == 1
