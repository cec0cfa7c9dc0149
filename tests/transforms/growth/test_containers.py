"""--incremental on Parquet and WebDataset shards."""

import shutil

import pytest

from tests.datasets import CAT
from tests.growing import rewritten, shard_files


@pytest.mark.parametrize("container", ["parquet", "webdataset"])
def test_shards_stay_unless_they_list_the_classes_and_one_is_new(source, container):
    for number in range(8):
        source.pair(str(number))
    before = shard_files(source.convert(container=container, shards=2).output)
    shutil.rmtree(source.output / ".shardsmith")
    source.pair("new")
    source.convert(container=container, incremental=True)
    assert len(rewritten(before, source.output)) == 1

    before = shard_files(source.output)
    source.pair("newer", [("ant", *CAT[1:])])
    result = source.convert(container=container, incremental=True)
    assert (result.classes, len(result.records)) == ({"cat": 1, "ant": 2}, 10)
    assert len(rewritten(before, source.output)) == (len(before) if container == "parquet" else 1)
    assert any("written again" in warning for warning in result.summary.warnings) == (container == "parquet")
