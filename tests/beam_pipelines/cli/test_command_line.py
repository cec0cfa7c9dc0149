import contextlib
import json
import os
import pty
import subprocess
import sys

import pytest

from tests.datasets import CAT, COMMAND, dataset_bytes, run_command, voc


def convert(source, *flags, **settings):
    return run_command("convert", "detection", source.path, "--output", source.output, *flags, **settings)


def test_the_summary_goes_to_standard_error_and_json_alone_to_standard_output(project, tmp_path):
    done = run_command("convert", "detection", project / "examples/shapes", "-o", "out", "--json", cwd=tmp_path)
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["ok"], summary["splits"]["val"]["examples"]) == (0, True, 6)
    assert [group["code"] for group in summary["findings"]] == ["empty-box", "stale-filename"]
    lines = [" ".join(line.split()) for line in done.stderr.splitlines()]
    assert {
        "examples 18 6",
        "repair empty-box (1)",
        "Wrote out with 1 worker.",
    } <= set(lines)
    assert any(line.startswith("Processing images: 24/24") for line in lines)
    assert lines[-2:] == ["Next, look at it before you train:", "shardsmith report out"]
    assert not any(noise in done.stderr for noise in ("apache_beam", "WARNING", "\x1b"))
    done = run_command("verify", "out", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "Verified 24 records in 2 files.\n")
    os.truncate(tmp_path / "out/val-00000-of-00001.tfrecord", 99)
    done = run_command("verify", "out", cwd=tmp_path)
    assert (done.returncode, "out/val-00000-of-00001.tfrecord, record 0" in done.stderr) == (1, True)


def test_bad_data_names_each_file_and_its_cure_and_leaves_no_dataset(source):
    source.pair("sound")
    source.write("missing.xml", voc("missing.jpg"))
    source.write("cut.jpg", source.pair("cut")[:-200])
    source.pair("malformed")
    source.write("malformed.xml", "<annotation><size>")
    done = convert(source)
    assert (done.returncode, dataset_bytes(source.output), "Traceback" in done.stderr) == (1, {}, False)
    for words in (
        "missing.xml: its image 'missing.jpg' was not found.\n    Left out. Restore the image",
        "cut.jpg: cannot be decoded: it has no end marker",
        "Restore the file from its original",
        "malformed.xml:1: is not well-formed XML",
        "Mend the file",
        "3 of 4 images rejected",
    ):
        assert words in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "the folder is empty"),
        (["--shardz", "8"], "--shardz: no option of this command, or of Beam. Did you mean --shards?"),
        (["--direct_running_mode=multi_processing"], "Pass --workers"),
        (["--split", "train=2"], "--split train=2: not understood"),
        (["--label-map", "absent.pbtxt"], "absent.pbtxt: no such label map"),
    ],
)
def test_a_wrong_call_exits_2(source, flags, words):
    done = convert(source, "--json", *flags)
    assert (done.returncode, source.output.exists(), done.stderr.count("\n")) == (2, False, 1)
    assert words in done.stderr
    assert words in json.loads(done.stdout)["error"]


def test_an_unknown_runner_exits_2(source):
    source.pair("a")
    done = convert(source, "--runner", "NoSuchRunner")
    assert (done.returncode, done.stderr.startswith("--runner NoSuchRunner: ")) == (2, True)


def test_beams_options_pass_through_and_verbose_shows_its_log(source):
    source.pair("a")
    done = convert(source, "--job_name", "x", "--experiments=y", "--no_pipeline_type_check", "--verbose")
    assert (done.returncode, "INFO:apache_beam" in done.stderr) == (0, True)


def test_check_finds_everything_in_one_pass_and_writes_nothing(source, tmp_path):
    source.pair("a", [("kat", *CAT[1:]), ("cat", 5, 5, 5, 5)])
    source.write("b.jpg", source.pair("b")[:-9])
    label_map = source.write("map.pbtxt", "item { id: 1 name: 'cat' }")
    (scratch := tmp_path / "scratch").mkdir()
    before = dataset_bytes(source.path)
    flags = "--label-map", label_map, "--findings", tmp_path / "all.jsonl"
    done = run_command(
        "check", "detection", source.path, *flags, cwd=scratch, env={**os.environ, "TMPDIR": str(scratch)}
    )
    assert (done.returncode, dataset_bytes(source.path), os.listdir(scratch)) == (1, before, [])
    codes = [json.loads(line)["code"] for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    assert codes == ["damaged-image", "unknown-class", "empty-box"]
    assert all(f"{code} (1)" in done.stderr for code in codes)


def test_a_terminal_gets_a_bar_and_users_text_stays_text(source):
    source.pair("a", [("[red]x[/red] :cat:", *CAT[1:])])
    source.image("\x1b[2Jb.jpg")
    ours, theirs = pty.openpty()
    command = [*COMMAND, "check", "detection", source]
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm", "COLUMNS": "100"}):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 1 << 16):
                shown += piece
    os.close(ours)
    assert "━" in shown.decode()
    assert b"[red]x[/red] :cat:" in shown
    assert b"\x1b[2J" not in shown
    assert rb"\x1b[2Jb.jpg" in shown


def test_progress_gives_the_rate_and_the_time_left(monkeypatch):
    from beam_pipelines import Progress
    from beam_pipelines.cli import progress

    times = iter([100, 110])
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": staticmethod(lambda: next(times))}))
    clock = progress._Clock()
    clock.describe(Progress("write", 1000, 40_000))
    assert clock.describe(Progress("write", 4000, 40_000)) == "4,000/40,000, 300 images/s, 0:02:00 left"


def test_a_users_transforms_file_hides_nothing_from_the_command(source):
    source.pair("a")
    source.write("transforms.py", "raise SystemExit('the wrong transforms')")
    settings = {"cwd": source.path, "env": {**os.environ, "PYTHONPATH": str(source.path)}}
    assert convert(source, "--workers", "2", **settings).returncode == 0
    program = [sys.executable, "-c", "import shardsmith; from beam_pipelines import convert"]
    done = subprocess.run(program, capture_output=True, text=True, **settings)
    assert "transforms.py hides shardsmith's own `transforms` package" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["convert", "--help"], "apache_beam"),
        (["verify", "."], "apache_beam"),
        (["check", "detection", "."], "tensorflow"),
    ],
)
def test_commands_import_only_what_they_need(source, arguments, unwanted):
    source.pair("a")
    done = run_command(*arguments, cwd=source.path, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert ("typer" in imported, unwanted in imported) == (True, False)
