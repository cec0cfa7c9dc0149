import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shardsmith
from shardsmith import DataError, UsageError
from shardsmith.viewing import lookup
from tests.datasets import run_command, without_catalog
from tests.viewed import CROWD, SCRIPT, counting_reads, loose_box, write_loose


def filenames(result):
    return [example["features"]["image/filename"][0] for example in result["examples"]]


def test_a_dataset_is_described_from_its_manifest_and_two_records(crowd, monkeypatch):
    folder = crowd()
    with counting_reads(monkeypatch) as reads:
        result = shardsmith.inspect(folder)
    assert len(reads) == len(result["examples"]) == 2
    assert (result["splits"]["train"]["examples"], result["splits"]["train"]["shards"]) == (CROWD, 3)
    assert result["classes"] == [
        {"id": 1, "name": "cat", "counts": {"train": CROWD}},
        {"id": 2, "name": "lynx", "counts": {"train": 1}},
    ]
    assert {"key": "image/object/bbox/xmin", "type": "float", "values": "one a box"} in result["schema"]
    features = result["examples"][0]["features"]
    assert features["image/encoded"][0]["content"] == "JPEG 40x20"
    assert features["image/object/bbox/xmin"] == [0.05]


def with_no_catalog(folder):
    return without_catalog(shutil.copytree(folder, Path("older")))


@pytest.mark.parametrize("name", ["700.jpg", "700"])
def test_the_catalogue_leads_straight_to_a_name(crowd, monkeypatch, name):
    folder = crowd()
    with counting_reads(monkeypatch) as reads:
        assert filenames(shardsmith.inspect(folder, filename=name, count=0)) == ["700.jpg"]
    assert len(reads) <= 3
    with pytest.raises(UsageError, match=r"named '00'.* such as '\d+\.jpg'"):
        shardsmith.inspect(folder, filename="00")


def test_it_does_among_empty_shards_and_from_an_image_to_its_tiles(source):
    source.pair("a")
    source.pair("b")
    folder = source.convert(tile=60, shards=5, compression="gzip").output
    assert filenames(shardsmith.inspect(folder, filename="b.jpg")) == ["b_x0_y0.jpg", "b_x40_y0.jpg"]
    assert filenames(shardsmith.inspect(folder, filename="a_x40_y0.jpg")) == ["a_x40_y0.jpg"]


def test_with_no_catalogue_a_name_is_found_by_bisection(crowd, monkeypatch):
    folder = with_no_catalog(crowd())
    for name in (f"{number}.jpg" for number in range(0, CROWD, 37)):
        with counting_reads(monkeypatch) as reads:
            assert filenames(shardsmith.inspect(folder, filename=name)) == [name]
        assert len(reads) < 16


def test_a_name_in_gzip_shards_is_sought_in_one_of_them(crowd, monkeypatch):
    folder = with_no_catalog(crowd("gzip"))
    with counting_reads(monkeypatch) as reads:
        assert filenames(shardsmith.inspect(folder, filename="700.jpg")) == ["700.jpg"]
    assert len(reads) < 0.4 * CROWD


def test_names_are_found_where_empty_shards_were_dropped(source, monkeypatch):
    monkeypatch.setattr(lookup, "_SEARCHED_BYTES", 0)
    for number in range(9):
        source.pair(str(number))
    result = source.convert(shard_size="1kB")
    assert result.summary.splits["train"].shards < 9
    without_catalog(result.output)
    for name in result.records:
        assert filenames(shardsmith.inspect(result.output, filename=name)) == [name]


def test_a_name_may_lack_its_folder_and_extension_in_a_small_dataset(every_kind):
    for folder in (every_kind("classification"), with_no_catalog(every_kind("classification"))):
        assert filenames(shardsmith.inspect(folder, filename="3")) == ["odd/3.png"]


def test_a_large_dataset_is_not_searched_for_a_name_that_it_lacks(crowd, monkeypatch):
    folder = with_no_catalog(crowd())
    monkeypatch.setattr(lookup, "_SEARCHED_BYTES", 0)
    with counting_reads(monkeypatch) as reads, pytest.raises(UsageError, match=r"named '700'.* such as '\d+\.jpg'"):
        shardsmith.inspect(folder, filename="700")
    assert len(reads) < 16


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_any_examples_are_shown(compression):
    examples = [{"clicks": [1, 2, 3][: 1 + n % 3], "score": [float("nan")], "blob": [b"\xff" * 9]} for n in range(7)]
    result = shardsmith.inspect(write_loose("log.tfrecord", examples, compression))
    assert (result["kind"], result["splits"]["log"]["examples"]) == ("other", 7)
    assert {"key": "clicks", "type": "int64", "values": "1 to 3"} in result["schema"]
    assert result["examples"][0]["features"]["blob"][0]["bytes"] == 9
    assert json.loads(json.dumps(result, allow_nan=False))["examples"][0]["features"]["score"] == ["nan"]


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_the_count_of_a_long_loose_file_is_an_estimate_that_says_so(compression):
    chance = np.random.default_rng(0)
    path = write_loose("log.tfrecord", ({"blob": [chance.bytes(2_000)]} for _ in range(5_000)), compression)
    split = shardsmith.inspect(path)["splits"]["log"]
    assert split["is_estimate"] and split["counted"] < 2_000
    assert split["examples"] == pytest.approx(5_000, rel=0.1)


def test_loose_files_that_number_a_class_differently_are_told():
    paths = write_loose("train.record", [loose_box("cat", 1)]), write_loose("test.record", [loose_box("cat", 2)])
    result = shardsmith.inspect(*paths)
    assert list(result["splits"]) == ["train", "test"]
    assert result["conflicts"] == ["The class 'cat' has the ids 1 and 2."]


def test_a_shard_named_alone_keeps_its_datasets_classes(every_kind):
    result = shardsmith.inspect(every_kind("ctc") / "train-00000-of-00003.tfrecord")
    assert "猫" in [entry["name"] for entry in result["classes"]]
    assert not result["has_manifest"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("places.json", "places.json: missing or damaged"),
        ("catalog/train@00000-of-00001.rows", "00001.rows: is damaged"),
        ("index/train-00000-of-00001.tfrecord.tfindex", "is not the index of its shard"),
        ("train-00000-of-00001.tfrecord", "00001.tfrecord: has 1 byte, but the manifest says"),
        ("manifest.json", "manifest.json: damaged"),
    ],
)
def test_a_damaged_file_is_named(troubled, tmp_path, name, message):
    copy = shutil.copytree(troubled, tmp_path / "copy")
    (copy / name).write_bytes(b"x")
    if name == "places.json":  # Only without a catalogue does it lead to a name.
        without_catalog(copy)
    with pytest.raises(DataError, match=message):
        shardsmith.inspect(copy, filename="train/clipped.jpg")


def test_wrong_calls_name_their_cure(troubled, every_kind, tmp_path):
    with pytest.raises(UsageError, match="nowhere: no such file or folder"):
        shardsmith.inspect("nowhere")
    with pytest.raises(UsageError, match=r"holds no manifest\.json and no TFRecord files"):
        shardsmith.inspect(tmp_path)
    with pytest.raises(UsageError, match=r"no split 'dev'\. Choose from train, val"):
        shardsmith.inspect(troubled, split="dev")
    with pytest.raises(UsageError, match=r"is detection and .* is ctc, .* Name one at a time"):
        shardsmith.inspect(troubled, every_kind("ctc"))
    with pytest.raises(DataError, match=r"a\.record: is empty"):
        shardsmith.inspect(write_loose("a.record", []))


def test_the_command_prints_users_text_as_text():
    done = run_command("inspect", write_loose("a.record", [loose_box(f"[red]\x1b[2J{SCRIPT}", 1)]))
    assert (done.returncode, done.stderr) == (0, "")
    assert f"[red]\\x1b[2J{SCRIPT}" in done.stdout
    assert "<JPEG 100x50, " in done.stdout


def test_the_command_prints_one_json_object_and_loads_no_heavy_library(troubled):
    program = (
        "import atexit, sys; from beam_pipelines.cli import main;"
        "heavy = lambda: [name for name in ('apache_beam', 'pandas', 'jinja2') if sys.modules.get(name)];"
        "atexit.register(lambda: print(heavy(), file=sys.stderr)); main()"
    )
    done = subprocess.run([sys.executable, "-c", program, "inspect", troubled, "--json"], capture_output=True)
    assert json.loads(done.stdout) == {"ok": True, **shardsmith.inspect(troubled)}
    assert done.stderr == b"[]\n"
