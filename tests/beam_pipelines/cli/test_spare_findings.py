import os
import tempfile
from pathlib import Path

from beam_pipelines.cli.spare_findings import spare_file


def left_by_a_run(age):
    with spare_file() as path:
        Path(path).write_text("{}")
    then = os.stat(path).st_mtime - age
    os.utime(path, (then, then))
    return Path(path)


def test_a_run_removes_the_lists_of_over_a_day_ago_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "dataset").mkdir()
    (other := tmp_path / "dataset/findings.jsonl").write_text("{}")
    os.utime(other, (0, 0))
    (tmp_path / "shardsmith-findings-link").symlink_to(other.parent)
    (notes := left_by_a_run(100_000).with_name("notes.txt")).write_text("mine")
    recent, old = left_by_a_run(80_000), left_by_a_run(100_000)
    with spare_file() as unused:
        pass
    assert not old.parent.exists() and not Path(unused).parent.exists()
    assert recent.exists() and notes.exists() and other.exists()
