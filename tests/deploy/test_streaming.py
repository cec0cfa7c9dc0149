import functools

import pytest

from tests import samples
from tests.buckets import proxied, upload

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("object storage")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return samples.build_numbered(tmp_path_factory.mktemp("streamed"), compression="gzip")


@pytest.fixture(scope="module")
def url_in(folder):
    return functools.cache(lambda bucket: upload(bucket, folder, "streamed"))


@pytest.fixture
def stream(torch):
    from shardsmith.readers.pytorch import StreamingDataset

    return functools.partial(StreamingDataset, shuffle=True)


@pytest.mark.parametrize(("store", "method", "workers"), [("s3", "fork", 2), ("s3", "spawn", 1), ("gcs", "fork", 2)])
def test_workers_stream_from_a_bucket_as_from_a_disk(request, torch, stream, folder, url_in, store, method, workers):
    def numbers(location, method):
        dataset = stream(location, num_replicas=2, rank=1)
        next(iter(dataset))  # The workers must not share the connections that this opens.
        loader = torch.utils.data.DataLoader(dataset, 4, num_workers=workers, multiprocessing_context=method)
        return [number for images, _ in loader for number in images[:, 0, 0, 0].tolist()]

    streamed = numbers(url_in(request.getfixturevalue(store)), method)
    assert (len(streamed), streamed) == (23, numbers(folder, "fork"))


def test_a_small_shard_costs_one_request(stream, s3, url_in, monkeypatch):
    url = url_in(s3)
    with proxied(s3.endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        dataset = stream(url)
        proxy.requests.clear()
        assert (sum(1 for _ in dataset), len(proxy.requests)) == (47, 7)
