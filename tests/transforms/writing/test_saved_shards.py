"""A rerun keeps each shard whose input and file are unchanged, and no other."""

import os

import pytest

import shardsmith
from beam_pipelines import api
from shardsmith import storage
from shardsmith.storage import local
from tests.datasets import DOG, dataset_bytes, voc


def test_an_unchanged_rerun_opens_no_image(forty, monkeypatch):
    forty.write("README.md", "Forty images.")
    before = dataset_bytes(forty.convert(shards=8, split="train=0.5,val=0.5").output)
    fetch = local.Fetch.__init__

    def no_image(self, path, limit):
        assert path.endswith(".xml")
        fetch(self, path, limit)

    monkeypatch.setattr(local.Fetch, "__init__", no_image)
    forty.write("README.md", "A changed file makes the pipeline run.")
    assert forty.convert(shards=8, split="train=0.5,val=0.5").summary.shards_kept == 16
    assert dataset_bytes(forty.output) == before


def test_a_rerun_writes_only_the_shards_that_changed(forty):
    def kept(**options):
        return forty.convert(shards=8, **options).summary.shards_kept

    kept()
    forty.write("00.xml", voc("00.jpg", [("cat", *DOG[1:])]))
    assert kept() == 7
    status = (forty / "01.jpg").stat()
    forty.write("01.jpg", (forty / "01.jpg").read_bytes().replace(b"JFIF\0\1\1", b"JFIF\0\1\2"))
    os.utime(forty / "01.jpg", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert kept() == 7
    (forty.output / "train-00002-of-00008.tfrecord").unlink()
    os.truncate(forty.output / "train-00003-of-00008.tfrecord", 10)
    assert kept() == 6
    assert (kept(force=True), kept(max_side=80)) == (0, 0)
    label_map = forty.write("../map.pbtxt", "item { id: 1 name: 'cat' }")
    assert (kept(), kept(label_map=label_map)) == (0, 8)
    label_map.write_text("item { id: 2 name: 'cat' }")
    assert kept(label_map=label_map) == 0


def damage_and_put_the_time_back(path):
    status, data = path.stat(), bytearray(path.read_bytes())
    data[2] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("name", "kept"),
    [("train-00001-of-00002.tfrecord", 1), ("index/train-00001-of-00002.tfrecord.tfindex", 2), ("places.json", 2)],
)
def test_a_rerun_mends_a_file_that_was_written_to_with_its_time_put_back(forty, name, kept):
    sound = dataset_bytes(forty.convert(shards=2).output)
    damage_and_put_the_time_back(forty.output / name)
    assert forty.convert(shards=2).summary.shards_kept == kept
    assert dataset_bytes(forty.output) == sound


def test_so_it_does_a_shard_that_a_failed_run_left(forty):
    forty.write("00.jpg", b"")
    forty.fail(shards=2)
    damage_and_put_the_time_back(next(forty.output.glob(".shardsmith/staged/*")))
    assert forty.convert(shards=2, max_rejects=1).summary.shards_kept == 1


def test_force_mends_damage_that_no_time_shows(forty, monkeypatch):
    version_of = local._version_of
    monkeypatch.setattr(local, "_version_of", lambda status: version_of(status)._replace(changed=0))
    sound = dataset_bytes(forty.convert(shards=2).output)
    damage_and_put_the_time_back(forty.output / "train-00001-of-00002.tfrecord")
    summary = api.convert("detection", forty, output=forty.output, options=api.Options(shards=2))
    assert (summary.shards_kept, shardsmith.verify(forty.output).ok) == (2, False)
    assert forty.convert(shards=2, force=True).summary.shards_kept == 0
    assert dataset_bytes(forty.output) == sound


def test_shards_of_one_size_and_time_are_told_apart(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(bytes(100) + name.encode())
        os.utime(tmp_path / name, (1, 1))
    assert storage.identity(f"{tmp_path}/a") != storage.identity(f"{tmp_path}/b")
