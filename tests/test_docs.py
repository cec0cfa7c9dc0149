import dataclasses
import importlib
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.conftest import installed
from tests.datasets import CAT_OUT, COMMAND, Folder, run_command
from tests.doc_tables import current_pages
from transforms.kinds.detection.kind import Detection


@pytest.fixture
def clone(project, tmp_path):
    shutil.copytree(project / "examples", tmp_path / "examples")
    return tmp_path


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", path.read_text(), re.DOTALL)


def run_commands(page, folder):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    commands = [shlex.split(line.replace("python -m beam_pipelines", "shardsmith"), comments=True) for line in lines]
    runs = [run_command(*words[1:], cwd=folder) for words in commands if words[0] == "shardsmith"]
    assert {done.returncode for done in runs} == {0}, [done.stderr for done in runs]
    return runs


def test_the_tables_of_options_and_findings_are_current():
    for path, text in current_pages():
        assert path.read_text() == text, "python -m tests.doc_tables rewrites it"


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(
            pytest.param(f"docs/{name}.md", marks=pytest.mark.slow)
            for name in (
                "tutorial-scripts",
                "containers",
                "detection",
                "records",
                "tiles",
                "growing",
                "export",
                "orchestrators",
            )
        ),
    ],
)
def test_the_commands_run_and_print_what_is_shown(project, clone, page):
    runs = run_commands(project / page, clone)
    for shown in blocks(project / page, "text"):
        assert any(shown in done.stderr for done in runs)


@pytest.mark.parametrize("page", ["segmentation", "classification", "text", "training"])
@pytest.mark.slow
def test_the_commands_on_other_datasets_run(project, data, tmp_path, page):
    folders = {"BCCD": "bccd", "CamVid": "camvid", "hymenoptera": "ants-bees", "lines": "text-lines", "coco": "coco"}
    for name, folder in folders.items():
        (tmp_path / name).symlink_to(data / folder)
    signs = Folder(tmp_path / "signs")
    signs.image("1.jpg")
    signs.write("labels.txt", "1.jpg\tab\n")
    signs.write("../charset.txt", "a\nb\n")
    assert len(run_commands(project / f"docs/{page}.md", tmp_path)) == len(list(tmp_path.glob("out/*/manifest.json")))


@pytest.mark.parametrize(("page", "count"), [("python-api", 3), ("readers", 6)])
@pytest.mark.slow
def test_the_python_examples_run(request, project, clone, page, count):
    programs = blocks(project / f"docs/{page}.md", "python")
    assert len(programs) == count
    if page == "readers":
        request.getfixturevalue("torch")
        installed("torchdata", "test-consumers")
        run_command("convert", "detection", "examples/shapes", "--output", "out/shapes", cwd=clone)
    for program in programs:
        done = subprocess.run([sys.executable, "-c", program], cwd=clone, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_first_ten_minutes_lead_to_a_loss_that_falls(project, clone, torch, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Threads that wait for each other crawl beside other tests.
    page = project / "docs/first-ten-minutes.md"
    programs = {"shardsmith": COMMAND, "python": [sys.executable]}
    runs = []
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        runs.append(subprocess.run([*programs[program], *arguments], cwd=clone, capture_output=True, text=True))
        assert runs[-1].returncode == line.endswith("# status 1"), runs[-1].stderr
    assert [shown for shown in blocks(page, "text") if not any(shown in done.stderr for done in runs)] == []
    assert {"preview-first.png", "report-first.html"} <= {path.name for path in clone.iterdir()}
    assert re.search(r'verdict\), here "(.*?)"', page.read_text())[1] in (clone / "report-first.html").read_text()
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", runs[-1].stdout)]
    assert (len(losses), sum(losses[-5:]) < 0.7 * sum(losses[:5])) == (30, True)


def test_each_link_leads_to_a_file_and_a_heading(project):
    for page in (project / "README.md", *project.glob("docs/*.md"), *project.glob("deploy/*/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], page.name


def test_the_example_dataset_is_what_its_script_draws(project, clone):
    shutil.rmtree(clone / "examples/shapes")
    shutil.rmtree(clone / "examples/label-studio")
    subprocess.run([sys.executable, clone / "examples/make_shapes.py"], check=True)
    drawn, shipped = (
        {p.name: p.read_text() for p in root.glob("examples/shapes/*/*.xml")} for root in (clone, project)
    )
    assert (len(drawn), drawn) == (24, shipped)
    export = "examples/label-studio/export.json"
    assert (clone / export).read_text() == (project / export).read_text()


def test_the_format_that_the_architecture_page_adds_works(project, source, tmp_path, monkeypatch):
    (tmp_path / "documented_format.py").write_text(blocks(project / "docs/architecture.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    formats = (*Detection.search.formats, importlib.import_module("documented_format").FORMAT)
    monkeypatch.setattr(Detection, "search", dataclasses.replace(Detection.search, formats=formats))
    source.fill({"cat.jpg": None, "cat.boxes": "cat 10 10 50 40\n", "bad.jpg": None, "bad.boxes": "cat 10\n"})
    result = source.convert(max_rejects=1)
    assert (result.boxes, result.box_counts) == ({"cat.jpg": [CAT_OUT]}, (2, 1, 1, 0))
