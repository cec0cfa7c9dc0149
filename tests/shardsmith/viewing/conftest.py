import functools

import pytest

from tests import viewed


@pytest.fixture(scope="session")
def crowd(tmp_path_factory):
    """By compression."""
    return functools.cache(lambda kind="none": viewed.build_crowd(tmp_path_factory.mktemp("crowd"), compression=kind))


@pytest.fixture(scope="session")
def troubled(tmp_path_factory):
    return viewed.build_troubled(tmp_path_factory.mktemp("troubled"))


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    """The viewers write into the current folder."""
    monkeypatch.chdir(tmp_path)
