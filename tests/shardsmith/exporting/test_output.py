import errno
import json
import os
import shutil

import pytest

import shardsmith
from shardsmith.exporting import output
from tests.datasets import dataset_bytes, run_command
from tests.exported import export


@pytest.fixture
def dataset(every_kind):
    return every_kind("detection")


def refusal(*paths, into, to="yolo", **options):
    with pytest.raises(shardsmith.UsageError) as failure:
        shardsmith.export(*paths, to=to, output=into, **options)
    return str(failure.value)


@pytest.mark.parametrize(
    ("kind", "to", "cure"),
    [
        ("detection", "folders", "--to coco or --to yolo or --to voc"),
        ("segmentation", "coco", "--to voc or --to folders"),
        ("classification", "yolo", "Use --to folders"),
        ("ctc", "voc", "Use --to folders"),
        ("ctc", "csv", "coco, yolo, voc, folders"),
    ],
)
def test_a_refusal_names_the_formats_that_fit(every_kind, tmp_path, kind, to, cure):
    assert cure in refusal(every_kind(kind), to=to, into=tmp_path / "out")
    assert os.listdir(tmp_path) == []


def test_shapes_that_cannot_be_written_are_refused(dataset, shaped, tmp_path):
    assert "the records have none" in refusal(dataset, into=tmp_path, include="masks")
    assert "no such shape" in refusal(shaped, into=tmp_path, include="mask")
    assert "one sort of shape" in refusal(shaped, into=tmp_path, include=["masks", "rotated"])


def test_nothing_that_exists_is_written_over_or_through(dataset, tmp_path):
    (tmp_path / "file").write_text("mine")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for folder, name in (("linked", "images"), ("hidden", ".unfinished-export")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).symlink_to(elsewhere)
    (tmp_path / "dangling").symlink_to(tmp_path / "nowhere")
    (tmp_path / "inside").symlink_to(dataset)
    export(dataset, to="yolo", into=tmp_path)
    before = dataset_bytes(tmp_path), dataset_bytes(dataset)
    causes = {
        "file": "is no folder",
        "dangling": "is no folder",
        "linked": "holds 'images'",
        "hidden": "is a link",
        "yolo": "holds an earlier export",
        "inside": "replaces nothing",
        "inside/new": "inside the dataset",
    }
    for name, cause in causes.items():
        assert cause in refusal(dataset, into=tmp_path / name)
    assert "Export to a disk" in refusal(dataset, into="s3://bucket/out")
    assert (dataset_bytes(tmp_path), dataset_bytes(dataset)) == before and os.listdir(elsewhere) == []


def test_a_second_export_to_the_folder_is_refused_while_the_first_runs(dataset, tmp_path):
    with output.writing(str(tmp_path)) as first:
        first.write("export.log", b"first")
        assert "another export is writing it" in refusal(dataset, into=tmp_path)
    assert dataset_bytes(tmp_path) == {"export.log": b"first"}


def test_what_a_kill_leaves_has_no_log_and_the_same_call_then_works(dataset, tmp_path, monkeypatch):
    states, folder = [], tmp_path / "yolo"

    def watched(function):
        def copy_first(*arguments):
            states.append(shutil.copytree(folder, tmp_path / f"state-{len(states)}" / "yolo"))
            return function(*arguments)

        return copy_first

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", watched(os.rename))
        patch.setattr(output.Output, "join", watched(output.Output.join))
        export(dataset, to="yolo", into=tmp_path)
    assert len(states) == 5
    for state in states:
        assert not (state / "export.log").exists()
        assert (state / "labels").exists() >= (state / "data.yaml").exists()
        export(dataset, to="yolo", into=state.parent)
        assert dataset_bytes(state) == dataset_bytes(folder)


def test_a_full_disk_leaves_the_folder_as_it_was(dataset, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(output.Output, "join", full)
    with pytest.raises(shardsmith.TransientError, match="Free some space"):
        shardsmith.export(dataset, to="voc", output=tmp_path)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("damage", "cause"), [("flip", "record 0"), ("cut", "but the manifest says"), ("lose", "missing")]
)
def test_a_damaged_dataset_is_named_and_nothing_is_left(dataset, tmp_path, damage, cause):
    shard = max(shutil.copytree(dataset, tmp_path / "copy").glob("*.tfrecord"))
    content = shard.read_bytes()
    shard.unlink()
    if damage != "lose":
        shard.write_bytes(content[:-1] if damage == "cut" else content[:40] + b"\xff\xff" + content[42:])
    with pytest.raises(shardsmith.DataError, match=f"{shard.name}.*{cause}"):
        export(shard.parent, to="coco", into=tmp_path)
    assert not (tmp_path / "coco").exists()


@pytest.mark.slow
def test_the_command_says_what_was_lost(shaped, tmp_path):
    done = run_command("export", shaped, "--to", "yolo", "--include", "masks", "--output", tmp_path, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["ok"], result["splits"], result["objects"]) == (0, True, {"train": 4}, 5)
    assert {note["code"]: note["count"] for note in result["notes"]}["lost-keypoints"] == 5
    assert "5 objects whose keypoints were not written" in done.stderr and "Wrote 4 images" in done.stderr
