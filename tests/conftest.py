import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.datasets import Folder

PROJECT = Path(__file__).resolve().parent.parent

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def lacking(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def project():
    return PROJECT


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SHARDSMITH_DATA", PROJECT.parent / "shared" / "data"))
    if not (folder / "raccoon").is_dir():
        lacking(f"the real datasets are not in {folder}; SHARDSMITH_DATA names their folder")
    return folder


@pytest.fixture(scope="session")
def tf():
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        import tensorflow
    except ImportError:
        lacking("TensorFlow is not installed; scripts/test installs it")
    return tensorflow


@pytest.fixture
def source(tmp_path):
    return Folder(tmp_path / "source")
