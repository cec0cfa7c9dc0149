"""What is particular to Parquet shards: their row groups, their pages, and files that were changed."""

import io
import random

import pyarrow.parquet as pq
import pytest

import shardsmith
from shardsmith.containers import container_called, parquet_writing
from tests import samples
from tests.datasets import convert, features_in


def test_groups_are_bounded_in_rows_and_bytes_and_each_image_has_its_range(every_kind, monkeypatch):
    monkeypatch.setattr(parquet_writing, "_GROUP_BYTES", 1 << 20)
    manifest, chance = shardsmith.read_manifest(usual := every_kind("classification raw")), random.Random(0)
    images = [chance.randbytes(size) for size in [3] * 101 + [100_000] * 12 + [2 << 20, 3]]
    container, file, features = container_called("parquet"), io.BytesIO(), features_in(usual)[0]
    with container.writing(file, manifest.schema, manifest.classes) as write:
        for image in images:
            write(features | {"image_raw": [image]})
    metadata, shard = pq.read_metadata(io.BytesIO(file.getvalue())), file.getvalue()
    assert [metadata.row_group(n).num_rows for n in range(metadata.num_row_groups)] == [100, 11, 2, 1, 1]
    ranges = (found.stored for found in container.salvage(file, "shard"))
    assert [shard[start : start + len(image)] for image, start in ranges] == images


@pytest.fixture
def shard(tmp_path):
    return (
        samples.build("classification", tmp_path, container="parquet", shards=1) / "data/train-00000-of-00001.parquet"
    )


def test_a_shard_that_another_tool_has_changed_fails_verify_and_is_still_a_source(shard, tmp_path):
    pq.write_table(pq.read_table(shard).slice(0, 7), shard)
    assert {fault.path for fault in shardsmith.verify(shard.parent.parent).faults} == {str(shard)}
    result = convert(shard.rename(tmp_path / "some.parquet"), output=tmp_path / "again", kind="classification")
    assert (result.images, result.classes) == ((7, 7, 0, 0), {"even": 0, "odd": 1})


def test_a_changed_class_name_in_the_footer_is_found_and_an_incremental_run_mends_it(shard, tmp_path):
    sound = shard.read_bytes()
    shard.write_bytes(sound.replace(b'["even", "odd"]', b'["odd", "even"]'))
    (fault,) = shardsmith.verify(output := shard.parent.parent).faults
    assert "that other tools read" in fault.message
    convert(tmp_path / "source", output=output, kind="classification", container="parquet", incremental=True)
    assert shard.read_bytes() == sound
