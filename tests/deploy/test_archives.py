"""Files inside larger files, in buckets and on a cluster."""

import zipfile

import pytest

from shardsmith import TransientError, storage
from tests.archives import files_in, tarred
from tests.buckets import dataset_in
from tests.conftest import installed
from tests.datasets import convert, dataset_bytes, run_command
from tests.services import deployed

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("dask")]


def test_parts_of_an_object_are_read_until_it_changes(bucket, prefix):
    bucket.put(f"{prefix}/shard", b"0123456789")
    whole = storage.FileRef(f"{bucket.url}/{prefix}/shard")
    parts = {data: storage.part_of(whole, int(data[:1]), data) for data in (b"012", b"45", b"789")}
    for data, part in parts.items():
        assert storage.read_ref(part, 100) == (data, part.version)
    bucket.put(f"{prefix}/shard", b"01234")
    for part in parts.values():
        with pytest.raises(TransientError, match="shard: changed during the run"):
            storage.read_ref(part, 100)


@pytest.fixture(scope="module")
def unpacked(data, tmp_path_factory):
    """A download's folder, and the dataset that it gives."""
    folder = tmp_path_factory.mktemp("unpacked")
    zipfile.ZipFile(data / "archives/yolo.zip").extractall(folder / "yolo")
    return folder / "yolo", dataset_bytes(convert(folder / "yolo", output=folder / "output", shards=3).output)


def test_a_zip_in_a_bucket_gives_the_dataset_of_its_folder(bucket, prefix, data, unpacked, tmp_path):
    bucket.put(f"{prefix}/yolo.zip", (data / "archives/yolo.zip").read_bytes())
    assert dataset_bytes(convert(f"{bucket.url}/{prefix}/yolo.zip", output=tmp_path, shards=3).output) == unpacked[1]


def test_so_do_a_zip_and_a_compressed_tar_on_dask(s3, prefix, data, unpacked, tmp_path):
    installed("distributed", "dask")
    tarred(tmp_path / "yolo.tgz", files_in(unpacked[0]), "w:gz")
    s3.put(f"{prefix}/yolo.tgz", (tmp_path / "yolo.tgz").read_bytes())
    with deployed("dask") as cluster:
        for source, output in (
            (data / "archives/yolo.zip", tmp_path / "output"),
            (f"{s3.url}/{prefix}/yolo.tgz", f"{s3.url}/{prefix}/output"),
        ):
            result = run_command("convert", "detection", source, "--output", output, "--shards=3", *cluster.words)
            assert result.returncode == 0, result.stderr
    assert dataset_bytes(tmp_path / "output") == unpacked[1]
    shards = {name: content for name, content in unpacked[1].items() if ".tfrecord" in name}
    assert len(shards) == 6 and shards.items() <= dataset_in(s3, f"{prefix}/output").items()
