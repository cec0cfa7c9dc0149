"""`verify --runner` with the dataset and the work folder in a bucket."""

import pytest

import beam_pipelines
import shardsmith

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("dask")]


def test_the_faults_are_those_of_a_plain_verify(s3, prefix, source):
    for stem in "abcdef":
        source.pair(stem)
    first, second = sorted((dataset := source.convert(shards=2).output).glob("train-*"))
    second.write_bytes(first.read_bytes())
    for path in (path for path in dataset.rglob("*") if path.is_file()):
        s3.put(f"{prefix}/dataset/{path.relative_to(dataset)}", path.read_bytes())
    paths = [f"{s3.url}/{prefix}/dataset", f"{s3.url}/{prefix}/dataset/{first.name}"]
    result = beam_pipelines.verify(*paths, work_dir=f"{s3.url}/{prefix}/work")
    assert result == shardsmith.verify(*paths)
    assert result.fault_count == shardsmith.verify(dataset).fault_count > 0
