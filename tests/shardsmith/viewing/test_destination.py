import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

import shardsmith
from shardsmith import UsageError
from tests.datasets import dataset_bytes, encoded, picture, run_command
from tests.viewed import loose_box, write_loose

VIEWERS = pytest.mark.parametrize(("view", "name"), [(shardsmith.preview, "a.png"), (shardsmith.report, "a.html")])


@VIEWERS
@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("pattern", ["train-*", "index/train-*", "manifest.json", "findings.jsonl"])
def test_no_link_leads_to_a_file_of_the_dataset(every_kind, view, name, link, pattern):
    copy = Path(shutil.copytree(every_kind("detection"), "copy"))
    link(target := min(copy.glob(pattern)), name)
    with pytest.raises(UsageError, match=f"{name}: writing it would replace .*{target}, which is an input"):
        view(copy, output=name)
    assert (dataset_bytes(copy), os.path.samefile(name, target)) == (dataset_bytes(every_kind("detection")), True)


@VIEWERS
@pytest.mark.parametrize("flag", ["label_map", "charset", "records"])
def test_an_input_is_not_replaced_whatever_it_is_called(view, name, flag):
    Path(name).write_text("0\ta\n" if flag == "charset" else "cat\n")
    os.symlink(name, "given.txt")
    records = write_loose("given.txt" if flag == "records" else "a.record", [loose_box("cat", 1)])
    before = Path(name).read_bytes()
    with pytest.raises(UsageError, match=r"given\.txt, which is an input"):
        view(records, output=name, **({} if flag == "records" else {flag: "given.txt"}))
    assert Path(name).read_bytes() == before


def test_nor_is_the_font(troubled):
    Path("font.png").write_bytes(b"font")
    with pytest.raises(UsageError, match=r"font\.png, which is an input"):
        shardsmith.preview(troubled, output="font.png", font="font.png")


@pytest.mark.parametrize(
    ("command", "name", "content"),
    [
        ("preview", "a.png", encoded(picture((1600, 900)), "PNG")),
        ("preview", "a.png", encoded(Image.new("RGB", (1600, 900), (247, 248, 250)), "PNG")),
        ("preview", "a.PNG", b"version https://git-lfs"),
        ("report", "index.html", b"<!doctype html><title>My photographs</title>"),
    ],
    ids=range(4),
)
def test_a_file_that_may_be_source_data_stays_and_another_name_works(troubled, command, name, content):
    Path(name).write_bytes(content)
    done = run_command(command, troubled, "--output", name)
    assert (done.returncode, f"{name}: exists" in done.stderr, Path(name).read_bytes()) == (2, True, content)
    getattr(shardsmith, command)(troubled, output=f"other-{name}")
    assert Path(f"other-{name}").stat().st_size > 1000


def test_the_default_name_is_held_to_the_same_rule(troubled):
    Path("report-output.html").write_text("mine")
    with pytest.raises(UsageError, match=r"report-output\.html: exists"):
        shardsmith.report(troubled)


@VIEWERS
def test_an_empty_file_and_earlier_output_are_replaced(every_kind, view, name):
    Path(name).touch()
    written = set()
    for case in ("detection", "segmentation", "ctc", "fsns", "classification"):
        view(every_kind(case), output=name)
        written.add(Path(name).read_bytes())
    assert len(written) == 5


def test_a_preview_of_the_first_release_is_replaced(project, troubled):
    shutil.copy(project / "docs/preview.png", "a.png")
    sheet = shardsmith.preview(troubled, output="a.png")
    assert Image.open("a.png").tobytes() == sheet.image.tobytes()
