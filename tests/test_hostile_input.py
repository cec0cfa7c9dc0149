"""Each is refused by the whole command, with the memory of an ordinary run."""

import json
import os
import subprocess
import sys

import pytest

from tests.datasets import COMMAND, voc
from tests.transforms.images.test_pictures import png_claiming

LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "ha"}">' for n in range(11))
# A small process in between, as a child's peak starts from the size of its parent.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], timeout=50);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def check(source):
    command = [sys.executable, "-c", MEASURE, *COMMAND, "check", "detection", source, "--check", "decode", "--json"]
    summary, peak = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.splitlines()
    assert int(peak) * (1 if sys.platform == "darwin" else 1024) < 1e9
    return {group["code"]: group["count"] for group in json.loads(summary)["findings"]}


def with_entities(declarations, name):
    return f"<!DOCTYPE annotation [{declarations}]>" + voc("a.jpg").replace("cat", name)


def test_an_entity_bomb_is_refused(source):
    source.image("a.jpg")
    source.write("a.xml", with_entities(LAUGHS, "&e10;"))
    assert check(source) == {"malformed-annotation": 1}


def test_an_entity_bomb_in_a_cvat_attribute_is_refused(source):
    source.image("a.jpg")
    source.write("all.xml", f'<!DOCTYPE annotations [{LAUGHS}]><annotations><image name="&e10;"/></annotations>')
    assert check(source)["unreadable-file"] == 1


@pytest.mark.parametrize("declaration", ['<!ENTITY x SYSTEM "{}">', '<!ENTITY % p SYSTEM "{}"> %p; <!ENTITY x "y">'])
def test_an_external_entity_is_never_opened(source, tmp_path, declaration):
    os.mkfifo(tmp_path / "trap")  # Opening it would hang.
    source.image("a.jpg")
    source.write("a.xml", with_entities(declaration.format((tmp_path / "trap").as_uri()), "cat&x;"))
    assert check(source) == {"malformed-annotation": 1}


def test_an_external_dtd_is_never_opened(source, tmp_path):
    os.mkfifo(tmp_path / "trap")
    source.image("a.jpg")
    source.write("a.xml", f'<!DOCTYPE annotation SYSTEM "{(tmp_path / "trap").as_uri()}">' + voc("a.jpg"))
    assert check(source) == {}


def test_a_huge_png_header_is_refused(source):
    source.pair("a")
    source.write("a.jpg", png_claiming(40_000, 40_000))
    assert check(source) == {"image-too-large": 1}
