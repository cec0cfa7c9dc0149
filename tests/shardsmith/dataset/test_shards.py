"""The readers and the viewers hold each shard, and its index, against the manifest."""

import json
import pickle
import shutil

import pytest

import shardsmith
from shardsmith import DataError, Reader
from shardsmith.readers import plain
from tests import samples
from tests.datasets import Folder, convert
from tests.samples import COUNT, WORDS

OPENERS = [Reader, shardsmith.inspect, shardsmith.preview, shardsmith.report, shardsmith.dataframes]
CURE = r"Copy the data again, or convert it again with --force\.$"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(plain, "_PROVEN_BYTES", 0)


@pytest.fixture(scope="module", params=["none", "gzip"])
def original(request, tmp_path_factory):
    return samples.build("ctc", tmp_path_factory.mktemp("shards"), compression=request.param)


@pytest.fixture
def dataset(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


@pytest.fixture
def indexed(every_kind, tmp_path):
    return shutil.copytree(every_kind("ctc"), tmp_path / "copy")


@pytest.fixture
def swapped(tmp_path):
    """Its train shard is the val shard, with the same size, count and index."""
    source = Folder(tmp_path / "source", "classification")
    for name in ("train/cat/aaa", "train/dog/bbb", "val/cat/ccccc", "val/dog/ddddd"):
        source.image(f"{name}.png", (8, 8))
    folder = source.convert(layout="raw", resize="8x8").output
    (train,), (val,) = folder.glob("train-*"), folder.glob("val-*")
    assert train.stat().st_size == val.stat().st_size
    shutil.copy(val, train)
    return folder


def by_number(reader):
    return [reader[number] for number in reversed(range(len(reader)))]


@pytest.mark.parametrize("opener", OPENERS)
@pytest.mark.parametrize("copies", [None, 0, 2])
def test_a_missing_short_or_long_shard_is_named_on_opening(dataset, as_if_large, opener, copies):
    shard = max(dataset.glob("train-*"))
    content = shard.read_bytes()
    shard.unlink()
    if copies is not None:
        shard.write_bytes(content * copies)
    cause = "it is missing" if copies is None else f"has {len(content) * copies:,} bytes"
    with pytest.raises(DataError, match=f"{shard.name}: .*{cause}.* {CURE}"):
        opener(dataset)


@pytest.mark.parametrize(("change", "words"), [(1, "but the manifest says"), (-1, "has more than the")])
def test_a_shard_with_another_count_is_named(dataset, as_if_large, change, words):
    manifest = json.loads((dataset / "manifest.json").read_text())
    entry = max(manifest["splits"]["train"]["shards"], key=lambda entry: entry["examples"])
    entry["examples"] += change
    (dataset / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(DataError, match=f"{entry['path']}: .*{words}"):
        list(Reader(dataset))


def test_a_small_split_with_another_shard_of_the_same_size_does_not_open(swapped):
    with pytest.raises(DataError, match=r"train-00000-of-00001\.tfrecord: its records are not those"):
        Reader(swapped)
    assert len(list(Reader(swapped, "val"))) == 2


@pytest.mark.parametrize("read", [list, by_number])
def test_a_large_one_fails_within_each_pass(swapped, as_if_large, read):
    reader = Reader(swapped)
    for _ in range(2):
        with pytest.raises(DataError, match=r"train-00000-of-00001\.tfrecord: its records are not those"):
            read(reader)


def test_a_shard_that_is_replaced_after_opening_is_named(indexed):
    reader, shard = Reader(indexed), min(indexed.glob("train-*"))
    assert sorted(example["text"] for example in by_number(pickle.loads(pickle.dumps(reader)))) == sorted(WORDS)
    shard.write_bytes(shard.read_bytes() * 2)
    with pytest.raises(DataError, match=f"{shard.name}: has .* bytes"):
        reader[0]
    shard.unlink()
    with pytest.raises(DataError, match=f"{shard.name}: .* missing"):
        reader[0]


@pytest.mark.parametrize(
    "harm",
    [
        lambda lines: [],
        lambda lines: lines[1:],
        lambda lines: lines[:-1],
        lambda lines: lines[::-1],
        lambda lines: [lines[0], *lines[:-1]],
        lambda lines: [*lines[:-1], lines[-1][:-2]],
        lambda lines: [*lines[:-1], lines[-1].split()[0]],
        lambda lines: [b"\xff\0 x\n", *lines[1:]],
        lambda lines: [b"0 " + b"9" * 30 + b"\n", *lines[1:]],
    ],
)
def test_a_short_or_garbled_index_gives_no_example(indexed, harm):
    index = min(indexed.glob("index/*"))
    lines = index.read_bytes().splitlines(keepends=True)
    assert len(lines) > 1
    index.write_bytes(b"".join(harm(lines)))
    with pytest.raises(DataError, match=f"{index.name}: is not the index of its shard. {CURE}"):
        Reader(indexed)[0]


def test_an_index_that_adds_up_but_is_wrong_gives_no_example(indexed):
    index = min(indexed.glob("index/*"))
    numbers = list(map(int, index.read_text().split()))
    numbers[1:4] = numbers[1] + 1, numbers[2] + 1, numbers[3] - 1
    index.write_text(" ".join(map(str, numbers)))
    with pytest.raises(DataError, match=f"record 0 does not have the length that .*{index.name}"):
        Reader(indexed)[0]


def test_the_cure_for_a_missing_index_and_a_damaged_shard_works(tmp_path):
    folder = samples.build("ctc", tmp_path)
    shutil.rmtree(folder / "index")
    assert len(list(Reader(folder))) == COUNT
    for use in (lambda: Reader(folder)[0], lambda: shardsmith.preview(folder)):
        with pytest.raises(DataError, match=rf"\.tfindex: is missing.* {CURE}"):
            use()
    min(folder.glob("train-*")).write_bytes(b"")
    convert(tmp_path / "source", output=folder, kind="ctc", shards=3, height=24, force=True)
    assert sorted(example["text"] for example in by_number(Reader(folder))) == sorted(WORDS)


def test_one_split_can_be_shown_without_the_shards_of_another(swapped):
    min(swapped.glob("train-*")).unlink()
    assert len(shardsmith.preview(swapped, split="val").filenames) == 2
    assert len(shardsmith.inspect(swapped, split="val")["examples"]) == 2


@pytest.mark.parametrize(
    ("name", "show"),
    [
        ("places.json", shardsmith.report),
        ("catalog/train@00000-of-00001.rows", lambda folder: shardsmith.inspect(folder, filename="a.jpg")),
        ("findings.jsonl", shardsmith.report),
    ],
)
def test_a_side_file_that_is_nested_too_deeply_is_named(source, name, show):
    source.pair("a", [("cat", 10, 10, 101, 40)])
    folder = source.convert().output
    (folder / name).write_text("[" * 200_000)
    assert [fault.path for fault in shardsmith.verify(folder).faults] == [str(folder / name)]
    with pytest.raises(DataError, match=f"{name}: .* {CURE}"):
        show(folder)
