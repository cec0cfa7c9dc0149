"""Our own Parquet and WebDataset shards as a source, with their manifest and without it."""

import shutil
from pathlib import Path

import pytest

from shardsmith import inspect, read_manifest, verify
from tests import samples
from tests.datasets import convert, dataset_bytes, features_in
from tests.shaped import build_shaped

pytestmark = pytest.mark.parametrize("name", ["parquet", "webdataset"])


def shards_of(folder):
    return {shard.path: dataset_bytes(folder)[shard.path] for shard in read_manifest(folder).shards()}


def test_shapes_go_through_it_into_the_same_tfrecords_and_the_same_shards(name, shaped, tmp_path):
    own = build_shaped(tmp_path, container=name)
    result = convert(own, output=tmp_path / "records")
    assert (shards_of(result.output), result.codes) == (shards_of(shaped), {})
    assert result.files[0] == result.files[1]
    assert shards_of(convert(own, output=tmp_path / "again", container=name).output) == shards_of(own)


@pytest.mark.parametrize("kind", ["segmentation", "ctc"])
def test_without_its_manifest_it_keeps_its_splits_and_classes(name, kind, tmp_path):
    own = samples.build(kind, tmp_path, container=name, split={"fold_a": 0.5, "fold_b": 0.5})
    before, examples = read_manifest(own), features_in(own)
    (own / "manifest.json").unlink()
    result = convert(own, output=tmp_path / "again", kind=kind, shards=3, **samples.CASES[kind])
    assert (result.summary.classes, list(result.summary.splits)) == (before.classes, ["fold_a", "fold_b"])
    assert features_in(result.output) == examples


def test_its_shards_are_read_alone_in_a_folder_by_name_and_in_a_zip(name, tmp_path):
    own = samples.build("detection", tmp_path, container=name, shards=14)
    shards = read_manifest(own).shards()
    (bare := tmp_path / "bare").mkdir()
    for shard in shards:
        shutil.copy(own / shard.path, bare)
    full = max(shards, key=lambda shard: shard.examples)
    sources = {bare: samples.COUNT, own / full.path: full.examples}
    sources[Path(shutil.make_archive(tmp_path / "packed", "zip", own))] = samples.COUNT
    for number, (source, count) in enumerate(sources.items()):
        assert convert(source, output=tmp_path / str(number)).images == (count, count, 0, 0)


def test_a_damaged_image_costs_one_record(name, tmp_path):
    own = samples.build("classification", tmp_path, container=name, shards=1)
    path, image = own / read_manifest(own).shards()[0].path, features_in(own)[4]["image/encoded"][0]
    path.write_bytes(path.read_bytes().replace(image, image[:-1] + b"?"))
    result = convert(own, output=tmp_path / "repaired", kind="classification", max_rejects=1)
    assert result.images == (10, 9, 1, 0)
    assert result.findings("damaged-record")[0]["path"].endswith("[4]")


def test_verify_and_the_viewers_find_its_shards_without_the_manifest(name, tmp_path):
    own = samples.build("ctc", tmp_path, container=name)
    (own / "manifest.json").unlink()
    shutil.rmtree(own / ".shardsmith")
    assert (verify(own).faults, verify(own).records) == ([], samples.COUNT)
    assert inspect(own)["splits"]["train"]["examples"] == samples.COUNT
