"""A run's messages fit 40 rows of 80 columns, and end with a command that can be pasted."""

import contextlib
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import chop_cells
from rich.console import Console

from beam_pipelines import Progress
from beam_pipelines.cli import progress, terminal
from beam_pipelines.cli.next_step import Call, next_step, quoted
from beam_pipelines.cli.summary_display import SummaryPage
from shardsmith.dataset.manifest import Account
from shardsmith.labels.label_map import LabelClass
from tests.datasets import CAT, COMMAND, Folder, run_command, voc
from tests.flawed import BLACK, COLOURS, NEAR_RED, masked
from transforms.model.findings import Code
from transforms.model.summary import FindingGroup, SplitSummary, Summary

TEXTS = st.builds(lambda word, times: word * times, st.sampled_from(["a", "猫", "box ", "\x1b"]), st.integers(1, 300))


def rows(text):
    return sum(len(chop_cells(line, 80)) or 1 for line in text.splitlines())


def summary_with(findings=(), classes=1, splits=1, source="x", **fields):
    names = [f"class {number}" for number in range(classes)]
    by_split = {f"split{number}": SplitSummary(9, 1, dict.fromkeys(names, 9)) for number in range(splits)}
    labels, images = tuple(LabelClass(*entry) for entry in enumerate(names)), Account(20, 15, 5, 0)
    return Summary("detection", "boxes", (source,), labels, images, images, by_split, tuple(findings), {}, **fields)


def group(code, count, example):
    return FindingGroup(code.level, code.public, count, (example,) * min(count, 9), code.advice)


@settings(max_examples=30)
@given(
    findings=st.lists(st.builds(group, st.sampled_from(Code), st.integers(1, 10**6), TEXTS), max_size=30),
    warnings=st.lists(TEXTS, max_size=4),
    sizes=st.tuples(st.integers(0, 300), st.integers(0, 30)),
    source=TEXTS,
    error=st.sampled_from([None, "5 of 20 images rejected."]),
    is_terminal=st.booleans(),
)
def test_any_mix_of_findings_fits_beside_the_lines_of_progress(findings, warnings, sizes, source, error, is_terminal):
    summary = summary_with(findings, *sizes, source, warnings=tuple(warnings), error=error, findings_file="/all.jsonl")
    console = Console(width=80, force_terminal=is_terminal, color_system=None)
    with pytest.MonkeyPatch.context() as patch, console.capture() as printed:
        patch.setattr(terminal, "console", console)
        terminal.show(
            SummaryPage(summary, next_step(summary, Call("check", ("detection", source), source="x"))).within(30)
        )
    text = printed.get()
    assert rows(text) <= 30
    assert ("Failed" if error else "Passed") in text
    assert ("Every finding is in /all.jsonl" in text, "\nNext, " in text) == (bool(findings), True)


def test_a_fatal_cause_comes_first_then_the_commonest_and_the_rest_are_named():
    rejects = [code for code in Code if code.level == "reject"][5:13]
    findings = [group(code, 10 + at, "a.xml: x") for at, code in enumerate(rejects)]
    findings += [group(Code.UNKNOWN_CLASS, 1, "map: x"), group(Code.CLIPPED_BOX, 999, "a.xml: x")]
    lines = [line.text for line in SummaryPage(summary_with(findings, error="No."), []).within(22)]
    shown = [line.split()[1] for line in lines if line.startswith("reject ")]
    assert shown == ["unknown-class", *(code.public for code in rejects[::-1][: len(shown) - 1])]
    assert 2 < len(shown) < 9
    assert any(line.startswith(f"Also: {rejects[-len(shown)].public} (") for line in lines)


def test_in_full_it_has_every_class_and_example():
    summary = summary_with([group(Code.MISSING_IMAGE, 9, "a.xml: x")], classes=300)
    text = "\n".join(line.text for line in SummaryPage(summary, []).in_full())
    assert (text.count(" class "), text.count("a.xml: x")) == (300, 9)


@pytest.mark.parametrize(("verbose", "count"), [(False, 9), (True, 303)])
def test_a_run_of_hours_logs_few_lines_of_progress_unless_it_is_verbose(monkeypatch, capsys, verbose, count):
    times = iter(range(0, 10**6, 60))
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": staticmethod(lambda: next(times))}))
    with progress.showing_progress(verbose) as show:
        for stage in ("read", "compare", "write"):
            for done in (*range(101), 100):
                show(Progress(stage, done, 100))
    assert len(capsys.readouterr().err.splitlines()) == count


@pytest.mark.parametrize("word", ["a b", "it's", "$(x) `y` *", "猫", "a\nb\x1b'\\!", os.fsdecode(b"\xff1"), ""])
def test_a_shell_reads_a_quoted_word_as_it_was(word):
    assert quoted(word).isprintable()
    assert subprocess.check_output(["bash", "-c", f"printf %s {quoted(word)}"]) == os.fsencode(word)


def test_the_next_command_replaces_no_dataset_and_starts_where_the_path_lacks_the_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out/pets").mkdir(parents=True)
    call = Call("check", ("ctc", "--findings=f", "--work-dir", "w", "--", "val=a/pets.zip"), source="val=a/pets.zip")
    assert next_step(summary_with(), call)[-1].text == "  shardsmith convert ctc --output out/pets-2 -- val=a/pets.zip"
    monkeypatch.setenv("PATH", "")
    assert next_step(summary_with(), call)[-1].text.split()[0].startswith(os.path.dirname(sys.executable))


@pytest.mark.parametrize(
    ("counts", "flags", "words"),
    [
        ({Code.ROTATED_BOX: 3, Code.MISSING_IMAGE: 2}, {"--include"}, "--max-rejects 0 x --include rotated"),
        ({Code.ROTATED_BOX: 2, Code.MISSING_IMAGE: 3}, {"--include"}, "x --max-rejects 5"),
        ({Code.ROTATED_BOX: 5}, set(), "x --max-rejects 5"),
        ({Code.ROTATED_BOX: 5, Code.UNKNOWN_CLASS: 1}, {"--include"}, "--max-rejects 0 x"),
    ],
)
def test_after_a_failure_a_flag_is_added_only_if_the_command_takes_it_and_it_would_help(counts, flags, words):
    summary = summary_with((group(code, count, "a") for code, count in counts.items()), error="No.")
    call = Call("check", ("--max-rejects", "0", "x"), frozenset(flags))
    assert next_step(summary, call)[-1].text == f"  shardsmith check {words}"


def paste(done, folder):
    """Runs the last line of a run's messages in a shell."""
    program = f'shardsmith() {{ {" ".join(map(quoted, COMMAND))} "$@"; }}; {done.stderr.splitlines()[-1]}'
    return subprocess.run(["bash", "-c", program], cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
def test_pasting_each_next_command_leads_from_masks_that_miss_their_palette_to_a_report(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    Folder(tmp_path / "Ann's masks").fill(masked(BLACK, NEAR_RED) | COLOURS)
    done = run_command("check", "segmentation", "Ann's masks", "--palette", "colours.txt", cwd=tmp_path)
    listed = Path(tmp_path, re.search("Every finding is in (.*)", done.stderr)[1]).read_text()
    assert (done.returncode, json.loads(listed)["code"]) == (1, "off-palette")
    for verdict in ("Passed", "Wrote out/Ann's masks", "Open it in a browser"):
        done = paste(done, tmp_path)
        assert (done.returncode, verdict in done.stderr) == (0, True), done.stderr


@pytest.mark.slow
def test_the_table_of_the_tutorial_leads_to_its_records(source):
    source.pair("a")
    done = paste(run_command("xml-to-csv", "-x", ".", "-c", "../a.csv", cwd=source.path), source.path)
    assert paste(done, source.path).stderr.endswith("with 1 example.\n")


@pytest.mark.slow
def test_a_tutorial_command_says_where_a_flag_is_that_it_lacks(source):
    turned = "<robndbox><cx>30</cx><cy>25</cy><w>20</w><h>10</h><angle>0.5</angle></robndbox>"
    xml = f"<annotation><filename>a.jpg</filename><object><name>cat</name>{turned}</object></annotation>"
    source.fill({"a.jpg": None, "a.xml": xml, "b.jpg": None})
    done = run_command("xml-to-csv", "-x", ".", "-c", "../a.csv", "--findings", "../f", "--json", cwd=source.path)
    advice = {group["code"]: group["advice"] for group in json.loads(done.stdout)["findings"]}
    assert advice["rotated-box"].endswith("box. For --include, run convert in place of xml-to-csv.")
    assert advice["unlabelled-image"] == Code.UNLABELLED_IMAGE.advice


def on_a_terminal(*arguments, cwd):
    """What stays on an 80-column terminal once the bar is gone."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80"}
    with subprocess.Popen([*COMMAND, *arguments], stderr=theirs, cwd=cwd, env=environment):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 1 << 16):
                shown += piece
    os.close(ours)
    return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", shown.decode().rpartition("\x1b[2K")[2])


@pytest.mark.slow
def test_a_failed_run_on_400_images_fits_a_terminal_and_a_pipe(source):
    for number in range(400):
        name = f"{number:03}"
        image = source.pair(name)
        faults = [
            (f"{name}.jpg", image[:-200]),
            (f"{name}.jpg", "<html>"),
            (f"{name}.xml", "<annotation><size>"),
            (f"{name}.xml", voc(f"{name}.jpg", size=(100, 100))),
            (f"{name}.xml", voc(f"{name}.jpg", [("cat", 50, 40, 10, 10)])),
            (f"{name}.xml", voc(f"{name}.jpg", [("cat", 500, 400, 510, 410)])),
            (f"{name}.xml", voc(f"{name}.jpg", [("Cat", *CAT[1:]), ("cat", 5, 5, 5, 5)])),
        ]
        if number % 16 < 9:
            source.write(*faults[max(0, number % 16 - 2)])
    arguments = "convert", "detection", "source", "-o", "my out"
    done = run_command(*arguments, cwd=source.path.parent)
    for text in (done.stderr, on_a_terminal(*arguments, cwd=source.path.parent)):
        assert 30 < rows(text) <= 40
        assert re.search(r"reject damaged-image \(75\)\n(  \S.*\n)+    Left out. Restore the file", text)
        assert "Every finding is in my out/.shardsmith/findings.jsonl\n" in text
        assert text.endswith("\n  shardsmith convert detection source -o 'my out' --max-rejects 200\n")
    assert paste(done, source.path.parent).returncode == 0
