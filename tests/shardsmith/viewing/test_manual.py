import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

from tests.datasets import run_command
from tests.test_docs import blocks


@pytest.mark.slow
def test_the_pages_commands_and_code_do_what_it_says(project, capsys):
    page = project / "docs/viewing.md"
    Path("examples").symlink_to(project / "examples")
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    runs = [run_command(*shlex.split(line, comments=True)[1:]) for line in lines]
    assert {done.returncode for done in runs} == {0}
    (shown,), (program,) = blocks(page, "text"), blocks(page, "python")
    assert runs[1].stdout.startswith(shown)
    assert [Path(name).exists() for name in re.findall(r"# writes (\S+)", page.read_text())] == [True, True]
    # Its letters depend on the machine's fonts, and its layout does not.
    assert Image.open("preview-shapes.png").size == Image.open(project / "docs/preview.png").size
    exec(program, {})
    assert "boxes are small" in capsys.readouterr().out
