"""Installs the project as users do, into fresh environments with no TensorFlow."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _compiling_on_import(monkeypatch):
    """pip would compile all of Beam, pandas and PyArrow, of which a conversion imports a small part."""
    monkeypatch.setenv("PIP_COMPILE", "false")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture(autouse=True)
def _only_what_is_installed(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def run(*command, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def repository(project, tmp_path):
    """The working tree, committed in a repository of its own."""
    copy = tmp_path / "repository"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=project).split("\0"):
        if (project / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(project / name, copy / name)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "All", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """One serves both origins, as their dependencies are the same."""
    run(sys.executable, "-m", "venv", folder := tmp_path_factory.mktemp("venv"))
    return folder


@pytest.mark.xdist_group("installs")
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_converts_verifies_and_reports_beside_a_users_own_transforms_file(
    project, repository, environment, tmp_path, origin
):
    programs, requirement = environment / "bin", f"git+{repository.as_uri()}"
    run(programs / "pip", "uninstall", "--yes", "shardsmith")
    if origin == "wheel":
        run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path / "dist", repository)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    run(programs / "pip", "install", "--constraint", project / "constraints.txt", requirement)
    assert "tensorflow" not in run(programs / "pip", "list")
    work = shutil.copytree(repository / "examples/shapes", tmp_path / "work/shapes").parent
    shutil.rmtree(repository)
    (work / "transforms.py").write_text("raise SystemExit('the wrong transforms')")

    convert = ["convert", "detection", "shapes", "--output", "out", "--workers", "2", "--force", "--json"]
    for command in ([programs / "shardsmith"], [programs / "python", "-m", "beam_pipelines"]):
        assert json.loads(run(*command, *convert, cwd=work))["images"]["written"] == 24
    assert json.loads(run(programs / "shardsmith", "verify", "out", "--json", cwd=work))["records"] == 24
    # The page needs the templates, the style and the script, which are no Python and so easily left out of a wheel.
    page = Path(json.loads(run(programs / "shardsmith", "report", "out", "--json", cwd=work))["output"]).read_text()
    assert all(part in page for part in ("triangle", "empty-box", "<style", "<script", "data:image/"))
    reader = "import shardsmith; print(shardsmith.read_manifest('out').kind)"
    assert run(programs / "python", "-c", reader, cwd=work) == "detection\n"


def test_the_readmes_first_command_sets_up_and_converts(repository):
    run(repository / "scripts/demo")
    assert json.loads((repository / "out/shapes/manifest.json").read_text())["images"]["written"] == 24
