import pytest

from tests.datasets import Folder


@pytest.fixture
def classes(tmp_path):
    return Folder(tmp_path / "source", "classification")


@pytest.fixture
def lines(tmp_path):
    return Folder(tmp_path / "source", "ctc")
