import functools
import gc
import importlib
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import beam_caches, plain_runner, samples
from tests.datasets import Folder
from tests.shaped import build_multi_label, build_shaped

PROJECT = Path(__file__).resolve().parent.parent

# No test, and no process that one starts, may find real credentials, a metadata server or a real cloud.
for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "CLOUDSDK_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="test-access-key",
    AWS_SECRET_ACCESS_KEY="test-secret-key",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    STORAGE_EMULATOR_HOST="http://127.0.0.1:9",
    CLOUDSDK_CONFIG=os.devnull,
    NO_GCE_CHECK="true",
)

# Nor may Hugging Face's libraries reach the Hub.
os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")

# The next command that a run prints starts with a path unless the shell would find the program.
os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)

gc.set_threshold(200_000)  # As the command does: Beam and TensorFlow make many objects, and little garbage.

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def lacking(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def _quick_pipelines():
    with pytest.MonkeyPatch.context() as patch:
        beam_caches.install(patch)
        yield


@pytest.fixture(autouse=True)
def _plain_runner_for_rules(request):
    with pytest.MonkeyPatch.context() as patch:
        if plain_runner.serves(request.node.nodeid):
            plain_runner.install(patch)
        yield


@pytest.fixture(scope="session")
def project():
    return PROJECT


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SHARDSMITH_DATA", PROJECT.parent / "shared" / "data"))
    if not (folder / "raccoon").is_dir():
        lacking(f"the real datasets are not in {folder}; SHARDSMITH_DATA names their folder")
    return folder


def installed(module, extras):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        lacking(f"{module} cannot be imported ({error}); scripts/setup {extras} installs it")


@pytest.fixture(scope="session")
def tf():
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    return installed("tensorflow", "test")


@pytest.fixture(scope="session")
def torch():
    return installed("torch", "torch")


@pytest.fixture(scope="session")
def hugging_face(tmp_path_factory):
    """The `datasets` library, with a cache of its own."""
    os.environ["HF_HOME"] = str(tmp_path_factory.mktemp("hugging-face"))
    library = installed("datasets", "test-consumers")
    library.disable_progress_bars()
    return library


@pytest.fixture(scope="session")
def model_garden():
    if not (python := Path(os.environ.get("MODEL_GARDEN", PROJECT / ".venv/model-garden")) / "bin/python").exists():
        lacking("Model Garden is not installed; scripts/setup-model-garden installs it")
    return python


@pytest.fixture(scope="session")
def every_kind(tmp_path_factory):
    """The folder of a small dataset of each kind and layout, by the names in `samples.CASES`."""
    return functools.cache(lambda case: samples.build(case, tmp_path_factory.mktemp("sample")))


@pytest.fixture
def source(tmp_path):
    return Folder(tmp_path / "source")


@pytest.fixture(scope="session")
def shaped(tmp_path_factory):
    """The folder of a small dataset with masks, keypoints and rotated boxes."""
    return build_shaped(tmp_path_factory.mktemp("shaped"))


@pytest.fixture(scope="session")
def multi_label(tmp_path_factory):
    """The folder of a small dataset with several classes an image."""
    return build_multi_label(tmp_path_factory.mktemp("multi-label"))
