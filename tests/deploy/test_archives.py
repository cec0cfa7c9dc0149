"""Files inside larger files, in buckets and on a cluster."""

import pytest

from shardsmith import TransientError, storage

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
