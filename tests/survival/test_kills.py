"""SIGKILL comes just before a seeded one of the run's changes to the output, as between them nothing differs."""

import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from tests.datasets import Folder, convert, dataset_bytes, run_command

pytestmark = pytest.mark.slow

NEW = {"shards": 3, "split": "train=0.7,val=0.3"}


def run_until(change, source, output, workers, *other_flags):
    """The exit status, and the changes made."""
    log = output.parent / "changes"
    log.unlink(missing_ok=True)
    hook = {"PYTHONPATH": str(Path(__file__).parent / "hook"), "CHANGE_LOG": str(log), "WATCHED_FOLDER": str(output)}
    flags = [f"--{name}={value}" for name, value in {**NEW, "workers": workers}.items()]
    environment = os.environ | hook | {"KILL_AT": str(change)}
    status = run_command(
        "convert", "detection", source.path, "-o", output, *flags, *other_flags, env=environment
    ).returncode
    return status, [line.strip() for line in log.read_text().splitlines()]


@pytest.mark.parametrize("earlier", [None, {"shards": 4}], ids=["empty folder", "earlier dataset"])
def test_after_a_kill_at_any_moment_the_folder_is_whole_or_has_no_manifest_and_a_rerun_finishes(tmp_path, earlier):
    source = Folder(tmp_path / "source")
    for number in range(30):
        source.pair(str(number))
    output, new = source.output, dataset_bytes(convert(source, output=tmp_path / "undisturbed", **NEW).output)

    def reset():
        shutil.rmtree(output, ignore_errors=True)
        return dataset_bytes(source.convert(**earlier).output) if earlier else {}

    reset()
    status, changes = run_until(-1, source, output, 1)
    assert status == 0
    kinds = [change.partition("-")[0] for change in changes]
    start, end = (kinds.index(f"{event} /.shardsmith/journal") for event in ("os.rename", "os.remove"))
    chance = random.Random(0)
    moments = [*chance.sample(range(start), 9), *chance.sample(range(start, end), 9), end, end + 1]
    states = set()
    for number, moment in enumerate(moments):
        old = reset()
        assert run_until(moment, source, output, workers=1 + (number % 4 == 0))[0] == -signal.SIGKILL
        left = dataset_bytes(output)
        states.add("old" if left == old else "new" if left == new else "unfinished")
        assert left in (old, new) or "manifest.json" not in left, changes[moment]

        assert dataset_bytes(source.convert(**NEW).output) == new
        work = {path.relative_to(output).as_posix() for path in output.glob(".shardsmith/**/*")}
        receipts = {path for path in work if path.startswith(".shardsmith/receipts/")}
        assert {path.rpartition("/")[2] for path in work - receipts} - {"lock"} == {
            "last-run.json",
            "outcome.json",
            "receipts",
        }
        assert len(receipts) == 6
    assert states == {"old", "new", "unfinished"}


def test_a_killed_incremental_run_is_finished_by_the_same_command_with_the_same_ids(source):
    for number in range(30):
        source.pair(str(number))
    output = source.convert(**NEW).output
    shutil.copytree(output, earlier := output.with_name("earlier"))
    source.pair("0", [("ant", 1, 1, 9, 9)])
    for number in range(1, 9):
        source.pair(f"new {number}")
        (source / f"{number}.jpg").unlink(), (source / f"{number}.xml").unlink()

    def reset():
        shutil.rmtree(output)
        shutil.copytree(earlier, output)

    reset()
    status, changes = run_until(-1, source, output, 1, "--incremental")
    old, new = dataset_bytes(earlier), dataset_bytes(output)
    assert status == 0
    assert new != dataset_bytes(convert(source, output=output.with_name("fresh"), **NEW).output)
    kinds = [change.partition("-")[0] for change in changes]
    start, end = (kinds.index(f"{event} /.shardsmith/journal") for event in ("os.rename", "os.remove"))
    chance, states = random.Random(0), set()
    for moment in [*chance.sample(range(start), 3), *chance.sample(range(start, end), 6), end, end + 3]:
        reset()
        assert run_until(moment, source, output, 1, "--incremental")[0] == -signal.SIGKILL
        left = dataset_bytes(output)
        states.add("old" if left == old else "new" if left == new else "unfinished")
        assert left in (old, new) or "manifest.json" not in left, changes[moment]
        if moment % 3 == 0:  # The run that finishes it may be killed too.
            run_until(start // 2, source, output, 1, "--incremental")
        assert dataset_bytes(source.convert(incremental=True, **NEW).output) == new, changes[moment]
        assert not (output / ".shardsmith/earlier").exists()
    assert states == {"old", "new", "unfinished"}


def test_the_next_call_clears_what_a_killed_one_file_conversion_left(source, tmp_path):
    source.pair("a")
    hook = {"PYTHONPATH": str(Path(__file__).parent / "hook"), "CHANGE_LOG": str(tmp_path / "changes")}
    hook |= {"WATCHED_FOLDER": str(source.output), "KILL_AT": "6"}
    call = "generate-tfrecord", "--xml_dir", source.path, "--output_path", source.output / "a.record"
    assert run_command(*call, env=os.environ | hook).returncode == -signal.SIGKILL
    assert [name[:12] for name in os.listdir(source.output)] == [".shardsmith-"]
    assert run_command(*call).returncode == 0
    assert sorted(os.listdir(source.output)) == ["a.record", "label_map.pbtxt"]
