import pytest

from tests import samples
from tests.buckets import proxied, upload

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("object storage")]


@pytest.mark.parametrize(
    ("store", "start_method", "workers"), [("s3", "fork", 2), ("s3", "spawn", 1), ("gcs", "fork", 2)]
)
def test_loader_workers_stream_from_a_bucket_what_they_do_from_a_disk(
    request, torch, tmp_path, prefix, store, start_method, workers
):
    from shardsmith.readers.pytorch import StreamingDataset

    def numbers(folder, start_method):
        dataset = StreamingDataset(folder, shuffle=True, num_replicas=2, rank=1)
        next(iter(dataset))  # The workers must not share the connections that this opens.
        loader = torch.utils.data.DataLoader(dataset, 4, num_workers=workers, multiprocessing_context=start_method)
        return [number for images, _ in loader for number in images[:, 0, 0, 0].tolist()]

    folder = samples.build_numbered(tmp_path, compression="gzip")
    streamed = numbers(upload(request.getfixturevalue(store), folder, prefix), start_method)
    assert (len(streamed), streamed) == (23, numbers(folder, "fork"))


def test_a_small_shard_costs_one_request(torch, s3, tmp_path, prefix, monkeypatch):
    from shardsmith.readers.pytorch import StreamingDataset

    url = upload(s3, samples.build_numbered(tmp_path), prefix)
    with proxied(s3.endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        dataset = StreamingDataset(url, shuffle=True)
        proxy.requests.clear()
        assert (sum(1 for _ in dataset), len(proxy.requests)) == (47, 7)
