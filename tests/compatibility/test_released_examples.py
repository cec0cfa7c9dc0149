"""The examples in the docs of the release 946769e, which released_examples.md holds page by page."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

from beam_pipelines import beam_flags
from beam_pipelines.cli.commands import app
from beam_pipelines.cli.operator_flags import as_command, is_operators
from tests.datasets import Folder, convert

TEXT = Path(__file__).with_name("released_examples.md").read_text()
PAGES = dict(section.split("\n", 1) for section in TEXT.split("\n## ")[1:])
# Their commands name hosts and buckets that do not exist, so they are only parsed.
NEED_A_CLUSTER = ("deploy/", "docs/clusters.md", "docs/object-storage.md")
DATASETS = {"BCCD": "bccd", "CamVid": "camvid", "hymenoptera": "ants-bees", "lines": "text-lines"}


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def calls(text):
    """The arguments of each shardsmith command."""
    script = "".join(blocks(text, "sh")).replace("\\\n", " ").replace("python -m beam_pipelines", "shardsmith")
    lines = (shlex.split(line, comments=True) for line in script.splitlines())
    return [as_command(words) if is_operators(words) else words for name, *words in lines if name == "shardsmith"]


def test_every_command_is_still_understood():
    commands = typer.main.get_command(app).commands
    assert len(calls(TEXT)) == 31
    for name, *arguments in calls(TEXT):
        given = commands[name].make_context(name, arguments).params
        # Dask's flags exist only where Dask is installed, and the tests of that cluster pass them.
        beam_flags.refuse_unknown([word for word in given.get("sources", ()) if not word.startswith("--dask_")])


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if not page.startswith(NEED_A_CLUSTER)])
def test_the_examples_of_a_page_still_run(request, project, tmp_path, monkeypatch, page):
    # They run in this process, which has the frameworks loaded, and must keep its own handlers.
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(project / "examples")
    for name in (name for name in DATASETS if f" {name} " in PAGES[page]):
        Path(name).symlink_to(request.getfixturevalue("data") / DATASETS[name])
    Folder(tmp_path / "signs").fill({"1.jpg": None, "labels.txt": "1.jpg\tab\n", "../charset.txt": "a\nb\n"})
    if page == "docs/readers.md":
        request.getfixturevalue("torch")
        convert("examples/shapes", output="out/shapes")

    commands, programs = calls(PAGES[page]), blocks(PAGES[page], "python")
    assert commands or programs
    for words in commands:
        done = CliRunner().invoke(app, words)
        assert done.exit_code == 0, (words, done.output)
    for program in programs:
        exec(program, {"__name__": "__main__"})
