import functools

import pytest

from tests import samples


@pytest.fixture(scope="session")
def numbered(tmp_path_factory):
    """The folder of `samples.build_numbered`, by its options."""
    return functools.cache(lambda **options: samples.build_numbered(tmp_path_factory.mktemp("numbered"), **options))


@pytest.fixture
def readers(torch):
    from shardsmith.readers import pytorch

    return pytorch


@pytest.fixture
def v2(torch):
    from torchvision.transforms import v2

    return v2
