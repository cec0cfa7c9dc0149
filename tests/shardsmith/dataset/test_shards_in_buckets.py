import pytest

from shardsmith import DataError, Reader, catalog, diff, inspect, storage
from shardsmith.readers import plain
from tests import services
from tests.buckets import GcsBucket, upload
from tests.datasets import dataset_bytes
from tests.exported import export
from tests.samples import COUNT

pytestmark = pytest.mark.services


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    with services.gcs_emulator(tmp_path) as endpoint:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", endpoint)
        storage.objects._client.cache_clear()
        yield GcsBucket(endpoint)
    storage.objects._client.cache_clear()


def test_shards_in_a_bucket_are_checked_with_a_request_each(bucket, every_kind, monkeypatch):
    url = upload(bucket, every_kind("ctc"), "set")
    monkeypatch.setattr(plain, "_PROVEN_BYTES", 0)
    client, requests = storage.objects._reach(url)[0], []
    for method in ("head", "get"):

        def counting(address, *rest, method=method, real=getattr(client, method)):  # noqa: B008
            requests.extend([method] * address.key.endswith(".tfrecord"))
            return real(address, *rest)

        monkeypatch.setattr(client, method, counting)
    reader = Reader(url)
    assert len({reader[number]["filename"] for number in range(COUNT)}) == COUNT
    assert requests == ["head"] * 3 + ["get"] * COUNT

    bucket.put("set/train-00001-of-00003.tfrecord", b"cut")
    with pytest.raises(DataError, match=r"gs://data/set/train-00001-of-00003\.tfrecord: has 3 bytes"):
        Reader(url)


def test_a_catalogue_in_a_bucket_is_read_as_on_a_disk(bucket, every_kind, project):
    for name, folder in (("new", every_kind("ctc")), ("old", project / "tests/compatibility/format_1/ctc")):
        url = upload(bucket, folder, name)
        assert (table := catalog(url)).equals(catalog(folder))
        assert diff(folder, url)["images"]["unchanged"] == table["filename"].nunique()
        assert inspect(url, filename=table["filename"][0])["examples"]


def test_a_dataset_and_loose_records_in_a_bucket_are_exported_as_from_a_disk(bucket, every_kind, tmp_path):
    url = upload(bucket, folder := every_kind("detection"), "set")
    shard = "train-00000-of-00003.tfrecord"
    for name, paths in (("dataset", (folder, url)), ("shard", (folder / shard, f"{url}/{shard}"))):
        here, there = (export(path, to="yolo", into=tmp_path / f"{name}-{n}").path for n, path in enumerate(paths))
        assert dataset_bytes(here) == dataset_bytes(there) != {}
