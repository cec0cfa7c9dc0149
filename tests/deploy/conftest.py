import functools

import pytest

from shardsmith.storage import objects
from tests import buckets, services
from tests.datasets import convert, dataset_bytes


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with services.seaweed(tmp_path_factory.mktemp("s3")) as endpoint:
        yield buckets.S3Bucket(endpoint)


@pytest.fixture(scope="session")
def gcs_server(tmp_path_factory):
    with services.gcs_emulator(tmp_path_factory.mktemp("gcs")) as endpoint:
        yield buckets.GcsBucket(endpoint)


def _reached(bucket, monkeypatch):
    for name, value in bucket.environment.items():
        monkeypatch.setenv(name, value)
    objects._client.cache_clear()
    yield bucket
    objects._client.cache_clear()


@pytest.fixture
def s3(s3_server, monkeypatch):
    yield from _reached(s3_server, monkeypatch)


@pytest.fixture
def gcs(gcs_server, monkeypatch):
    yield from _reached(gcs_server, monkeypatch)


@pytest.fixture(params=["s3", "gcs"])
def bucket(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def prefix(tmp_path):
    """A folder of the bucket that is this test's own."""
    return tmp_path.name


@pytest.fixture(scope="session")
def local_bytes(data, tmp_path_factory):
    """What a real dataset converts to on this machine, with 8 shards a split."""

    @functools.cache
    def converted(name, kind="detection", **options):
        output = tmp_path_factory.mktemp("local") / "output"
        return dataset_bytes(convert(data / name, output=output, kind=kind, shards=8, **options).output)

    return converted


@pytest.fixture(scope="session")
def bccd_in_s3(data, s3_server):
    return buckets.upload(s3_server, data / "bccd", "sources/bccd")
