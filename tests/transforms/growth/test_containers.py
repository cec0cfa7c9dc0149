"""--incremental on Parquet and WebDataset shards."""

import shutil

import pytest

from tests import samples
from tests.datasets import CAT, DOG, convert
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


def test_a_class_between_two_others_moves_the_positions_in_all_tars(source, tmp_path):
    def label_map(**ids):
        (path := tmp_path / "map.pbtxt").write_text(
            "".join(f"item {{ id: {n} name: '{c}' }}\n" for c, n in ids.items())
        )
        return path

    for number in range(8):
        source.pair(str(number), [DOG])
    source.convert(container="webdataset", shards=2, label_map=label_map(cat=1, dog=5))
    source.pair("new", [("ant", *CAT[1:])])
    source.convert(container="webdataset", incremental=True, label_map=label_map(cat=1, ant=3, dog=5))
    tars = b"".join(path.read_bytes() for path in source.output.glob("*.tar"))
    assert tars.count(b'"category":[2],"category_name":["dog"]') == 8


@pytest.mark.parametrize("kind", ["segmentation", "ctc"])
def test_parquet_shards_of_masks_and_texts_list_no_classes_and_stay(kind, tmp_path):
    before = shard_files(output := samples.build(kind, tmp_path, container="parquet"))
    source = tmp_path / "source"
    for path in [*source.glob("3.*"), *source.glob("3_*")]:
        shutil.copy(path, source / f"new{path.name}")
    if kind == "ctc":
        (source / "new3.gt.txt").write_text("Z")
    convert(source, output=output, kind=kind, container="parquet", incremental=True, **samples.CASES[kind])
    assert len(rewritten(before, output)) == 1
