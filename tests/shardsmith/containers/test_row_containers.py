"""Parquet and WebDataset shards hold just what TFRecords hold, and no damage to one goes unseen."""

import io
import pickle
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shardsmith
from beam_pipelines import Options
from shardsmith import DataError, UsageError
from shardsmith.containers import container_called, example, parquet_writing
from shardsmith.containers.container import Damage, ShardEntry
from shardsmith.containers.errors import DamagedRecord
from shardsmith.containers.wire import serialize
from tests import samples
from tests.datasets import dataset_bytes, features_in
from tests.shaped import build_multi_label, build_shaped

pytestmark = pytest.mark.parametrize("name", ["parquet", "webdataset"])


def shard_of(name, manifest, examples):
    file = io.BytesIO()
    with container_called(name).writing(file, manifest.schema, manifest.classes) as write:
        checksums = [write(features).checksum for features in examples]
    return file.getvalue(), checksums


def read(name, shard):
    return list(container_called(name).records(io.BytesIO(shard), "shard"))


@pytest.mark.parametrize("case", [*samples.CASES, "shaped", "multi_label"])
def test_a_record_parses_to_the_features_of_a_tfrecord_in_order_and_by_number(name, case, request, tmp_path):
    usual = request.getfixturevalue("every_kind")(case) if case in samples.CASES else request.getfixturevalue(case)
    manifest, examples = shardsmith.read_manifest(usual), features_in(usual)
    container, contents = container_called(name), container_called(name).contents()
    shard, checksums = shard_of(name, manifest, examples)
    records = read(name, shard)
    assert [record.parse() for record in records] == [example.parse(serialize(manifest.schema, e)) for e in examples]
    assert [record.checksum for record in records] == checksums

    entry = ShardEntry(container.shard_name("train", 0, 1).removeprefix("data/"), len(examples), len(shard), "")
    (tmp_path / entry.path).write_bytes(shard)
    for record in records:
        contents.add(record)
    if index_name := container.index_name(entry.path):
        shardsmith.storage.write_bytes(f"{tmp_path}/{index_name}", contents.index())
    index = pickle.loads(pickle.dumps(container.read_index(str(tmp_path), entry)))
    assert [index.record_at(io.BytesIO(shard), n).parse()[0] for n in range(len(examples))] == examples


@pytest.mark.parametrize(
    "build",
    [
        lambda folder, **options: build_shaped(folder, tile=48, **options),
        lambda folder, **options: build_multi_label(folder, layout="raw", **options),
        lambda folder, **options: samples.build("segmentation", folder, shards=14, **options),
        lambda folder, **options: samples.build("fsns", folder, **options),
    ],
    ids=["tiles with shapes", "raw with several classes", "empty shards", "text"],
)
def test_the_pipeline_gives_the_examples_counts_and_findings_of_tfrecords(name, build, tmp_path):
    usual, other = build(tmp_path / "usual"), build(tmp_path / "other", container=name)
    assert features_in(other) == features_in(usual) != []
    manifest, expected = (shardsmith.read_manifest(folder).to_json() for folder in (other, usual))
    assert (manifest["format_version"], manifest["container"]) == (2, name)
    assert all(manifest[key] == expected[key] for key in ("images", "boxes", "classes", "findings", "parameters"))
    assert dataset_bytes(other)["places.json"] == dataset_bytes(usual)["places.json"]
    assert shardsmith.Reader(other)[-1]["filename"] == shardsmith.Reader(usual)[-1]["filename"]


@settings(max_examples=40)
@given(shares=st.lists(st.floats(0, 1), min_size=4, max_size=4), side=st.integers(1, 70_000))
def test_any_corner_comes_back_to_the_bit(name, every_kind, shares, side):
    manifest = shardsmith.read_manifest(usual := every_kind("detection"))
    features = next(found for found in features_in(usual) if len(found["image/object/area"]) == 1)
    keys = [f"image/object/bbox/{corner}" for corner in ("xmin", "ymin", "xmax", "ymax")]
    features |= {key: [share] for key, share in zip(keys, sorted(shares), strict=True)} | {"image/width": [side]}
    (record,) = read(name, shard_of(name, manifest, [features])[0])
    assert record.parse() == example.parse(serialize(manifest.schema, features))


def test_a_checksum_depends_on_the_example_and_not_on_its_place(name, shaped):
    manifest, examples = shardsmith.read_manifest(shaped), features_in(shaped)
    checksums = shard_of(name, manifest, examples)[1]
    assert shard_of(name, manifest, examples[::-1])[1] == checksums[::-1]
    assert len(set(checksums)) == len(examples)


def is_sound(name, shard):
    try:
        read(name, shard)
    except DamagedRecord:
        return False
    return container_called(name).has_sound_framing(io.BytesIO(shard))


def test_any_changed_bit_is_found_whether_our_readers_need_it_or_not(name, shaped):
    shard, _ = shard_of(name, shardsmith.read_manifest(shaped), features_in(shaped)[:2])
    assert is_sound(name, shard)
    for at in random.Random(0).sample(range(len(shard)), 150):
        assert not is_sound(name, shard[:at] + bytes([shard[at] ^ 1 << at % 8]) + shard[at + 1 :]), at


@pytest.mark.parametrize("kept", [0, 0.5, 0.999])
def test_a_shard_that_is_cut_short_is_damaged(name, shaped, kept):
    shard, _ = shard_of(name, shardsmith.read_manifest(shaped), features_in(shaped))
    with pytest.raises(DamagedRecord):
        read(name, shard[: int(kept * len(shard))])


def test_damage_costs_a_source_one_record_and_the_others_images_have_ranges(name, shaped):
    examples = features_in(shaped)
    shard, _ = shard_of(name, shardsmith.read_manifest(shaped), examples)
    images = [features["image/encoded"][0] for features in examples]
    shard = shard.replace(images[1], images[1][:-1] + b"?")
    found = list(container_called(name).salvage(io.BytesIO(shard), "shard"))
    assert [isinstance(entry, Damage) for entry in found] == [False, True, False, False]
    assert [found[n].stored for n in (0, 2, 3)] == [(images[n], shard.index(images[n])) for n in (0, 2, 3)]


def test_a_damaged_record_is_named_by_verify_and_by_the_reader(name, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_writing, "_GROUP_ROWS", 3)
    reader = shardsmith.Reader(folder := samples.build("ctc", tmp_path, container=name, shards=1))
    path, image = folder / reader.manifest.shards()[0].path, features_in(folder)[7]["image/encoded"][0]
    path.write_bytes(path.read_bytes().replace(image, image[:-1] + b"?"))
    assert [(fault.path, fault.record) for fault in shardsmith.verify(folder).faults] == [(str(path), 7)]
    with pytest.raises(DataError, match=r"record 7: .*checksum"):
        reader[7]
    assert reader[8]["text"] in samples.WORDS


def test_a_fault_of_the_disk_is_not_taken_for_damage(name, shaped):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            raise OSError("the disk is gone")

    shard, _ = shard_of(name, shardsmith.read_manifest(shaped), features_in(shaped))
    with pytest.raises(OSError, match="the disk is gone"):
        list(container_called(name).salvage(Failing(shard), "shard"))


def test_gzip_is_refused_by_name(name):
    with pytest.raises(UsageError, match=f"--compression gzip is not for --container {name}"):
        Options(container=name, compression="gzip")
