import errno
import json
import subprocess
import sys

import pytest

from shardsmith.errors import explain


@pytest.mark.parametrize(
    ("name", "status"),
    [
        *((name, 2) for name in ("ELOOP", "EINVAL", "EMFILE", "EFBIG", "ENOMEM", "EXDEV", "ENXIO", "ENOTSUP")),
        *((name, 3) for name in ("ENOSPC", "EIO", "ESTALE", "ETIMEDOUT")),
    ],
)
def test_only_a_system_error_that_may_pass_asks_for_a_retry(name, status):
    explained = explain(OSError(getattr(errno, name), "Cause", "a/file"))
    assert (explained.exit_status, str(explained).startswith("a/file: Cause. ")) == (status, True)


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        ("MemoryError()", 2, "more memory"),
        ("RecursionError()", 1, "nested too deeply"),
        ("KeyError('a')", 2, "The run broke (KeyError: 'a')"),
        ("ConnectionResetError('Reset')", 3, "again"),
    ],
)
def test_an_error_that_reaches_the_command_gets_its_status(error, status, words):
    program = (
        "import shardsmith\nfrom beam_pipelines.cli import main\n"
        f"def fail(*paths, **settings): raise {error}\nshardsmith.inspect = fail\nmain()"
    )
    done = subprocess.run([sys.executable, "-c", program, "inspect", "a", "--json"], capture_output=True, text=True)
    assert (done.returncode, words in json.loads(done.stdout)["error"]) == (status, True)
