import pytest

from tests.datasets import Folder


@pytest.fixture
def classes(tmp_path):
    return Folder(tmp_path / "source", "classification")


@pytest.fixture
def lines(tmp_path):
    return Folder(tmp_path / "source", "ctc")


@pytest.fixture
def forty(source):
    for number in range(40):
        source.pair(f"{number:02d}")
    return source
