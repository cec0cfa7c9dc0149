import json
import shutil

import pytest

from shardsmith import UsageError, read_examples, read_manifest, verify
from shardsmith.containers.tfrecord import write_records
from shardsmith.containers.wire import serialize
from shardsmith.labels.kinds import schema_called
from tests.datasets import CAT, DOG, Folder, encoded, picture

SHARD = "train-00000-of-00001.tfrecord"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    source = Folder(tmp_path_factory.mktemp("verify") / "source")
    for stem in "abc":
        source.pair(stem, [CAT, DOG])
    return source.convert().output


@pytest.fixture
def dataset(original, tmp_path):
    return shutil.copytree(original, tmp_path / "dataset")


def rewrite(path, records):
    with path.open("wb") as file:
        write_records(file, [serialize(schema_called("detection", "encoded"), record) for record in records])


def faults(*paths, **settings):
    result = verify(*paths, **settings)
    assert not result.ok
    return "\n".join(map(str, result.faults))


def offsets(dataset):
    return [tuple(map(int, line.split())) for line in (dataset / "index" / f"{SHARD}.tfindex").read_text().splitlines()]


def test_the_index_gives_each_records_place(dataset, tf):
    data = (dataset / SHARD).read_bytes()
    payloads = [data[offset + 12 : offset + length - 4] for offset, length in offsets(dataset)]
    assert payloads == list(tf.data.TFRecordDataset(str(dataset / SHARD)).as_numpy_iterator())
    assert (verify(dataset).records, read_manifest(dataset).splits["train"].examples) == (3, 3)


@pytest.mark.parametrize(
    ("shift", "words"), [(0, "the length fails"), (9, "the length fails"), (500, "the data fails")]
)
def test_a_flipped_bit_names_its_shard_and_record(dataset, shift, words):
    data = bytearray((dataset / SHARD).read_bytes())
    data[offsets(dataset)[1][0] + shift] ^= 1
    (dataset / SHARD).write_bytes(data)
    assert f"{SHARD}, record 1: {words} its checksum" in faults(dataset)


@pytest.mark.parametrize(
    ("spare", "words"), [(0, "has 2 records, but the manifest says 3"), (5, "record 2: the file ends")]
)
def test_a_shard_that_was_cut_is_found(dataset, spare, words):
    (dataset / SHARD).write_bytes((dataset / SHARD).read_bytes()[: offsets(dataset)[2][0] + spare])
    assert words in faults(dataset)


def test_reordered_records_fail_the_digest(dataset):
    rewrite(dataset / SHARD, list(read_examples(dataset / SHARD))[::-1])
    assert "its digest is not the manifest's" in faults(dataset)


@pytest.mark.parametrize(
    ("key", "values", "words"),
    [
        ("object/bbox/xmax", [0.5], "image/object/bbox/xmax has 1 values and image/object/bbox/xmin has 2"),
        ("object/bbox/xmax", [0.5, 1.2], "box 1 (0.6, 0.1, 1.2, 0.5) is inverted or outside 0..1"),
        ("object/bbox/ymin", [0.9, float("nan")], "box 1"),
        ("object/class/label", [1, 3], "class id 3 is not in the label map"),
        ("object/class/label", [2, 1], "class id 2 is 'cat' here, and 'dog' in the label map"),
        ("width", [99], "image/width is 99, but the image is 100x50"),
        ("height", [], "image/height has 0 values"),
        ("format", [b"png"], "image/format is 'png', but the image is a jpeg"),
        ("encoded", [encoded(picture())[:-9]], "the image is damaged"),
        ("encoded", [encoded(picture())], "image/key/sha256 is not the digest"),
        ("source_id", [b"a.jpg"], "image/source_id is no number"),
        ("source_id", [b"1"], "image/source_id b'1' stands twice in train"),
    ],
    ids=range(12),
)
def test_an_example_that_breaks_its_schema_is_named(dataset, key, values, words):
    records = list(read_examples(dataset / SHARD))
    records[2][f"image/{key}"] = values
    rewrite(dataset / SHARD, records)
    assert f"{SHARD}, record 2: {words}" in faults(dataset)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        (SHARD, None, f"{SHARD}: the manifest lists this file, but it is missing"),
        ("manifest.json", None, "no manifest.json"),
        ("manifest.json", "{", "manifest.json: damaged"),
        (f"index/{SHARD}.tfindex", "0 5\n", "does not match its records"),
        ("label_map.pbtxt", "item { id: 1 name: 'dog' }", "its classes are not the manifest's"),
        ("findings.jsonl", '{"code": "empty-box"}', "its findings are not those"),
        ("train-00000-of-00002.tfrecord", "", "a glob for its split would read it"),
    ],
)
def test_each_file_of_the_folder_is_held_against_the_manifest(dataset, name, content, words):
    (dataset / name).unlink() if content is None else (dataset / name).write_text(content)
    assert words in faults(dataset)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda manifest: manifest["images"].update(found=4), "images found are not the sum"),
        (lambda manifest: manifest["files"].update(unread=1), "files found are not the sum"),
        (lambda manifest: manifest["boxes"].update(found=7, written=7), "7 boxes are said to be written"),
        (lambda manifest: manifest["splits"]["train"].update(examples=4), "train is said to have 4 examples"),
        (lambda manifest: manifest["splits"]["train"]["shards"][0].update(path="../x.tfrecord"), "is no shard name"),
    ],
)
def test_the_manifests_own_counts_must_agree(dataset, change, words):
    manifest = json.loads((dataset / "manifest.json").read_text())
    change(manifest)
    (dataset / "manifest.json").write_text(json.dumps(manifest))
    assert words in faults(dataset)


def test_a_newer_format_asks_for_an_upgrade(dataset):
    (dataset / "manifest.json").write_text('{"format_version": 3}')
    with pytest.raises(UsageError, match="Upgrade shardsmith"):
        verify(dataset)


def write_with_tensorflow(tf, path, label, compression=""):
    feature = {
        f"image/object/bbox/{corner}": {"float_list": {"value": [0.5]}} for corner in ("xmin", "ymin", "xmax", "ymax")
    }
    texts = {"encoded": encoded(picture()), "format": b"jpg", "source_id": b"a.jpg", "object/class/text": b"cat"}
    feature |= {f"image/{key}": {"bytes_list": {"value": [value]}} for key, value in texts.items()}
    feature["image/object/class/label"] = {"int64_list": {"value": [label]}}
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        writer.write(tf.train.Example(features={"feature": feature}).SerializeToString())


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_another_tools_file_needs_only_the_essential_keys(tf, tmp_path, compression):
    write_with_tensorflow(tf, tmp_path / "train.record", 1, compression)
    result = verify(tmp_path)
    assert (result.ok, result.records, len(result.remarks)) == (True, 1, 1)
    (tmp_path / "map.pbtxt").write_text("item { id: 1 name: 'dog' }")
    assert "class id 1 is 'cat' here" in faults(tmp_path / "train.record", label_map=tmp_path / "map.pbtxt")


def test_files_that_number_one_class_differently_are_found(tf, tmp_path):
    write_with_tensorflow(tf, tmp_path / "a.record", 1)
    write_with_tensorflow(tf, tmp_path / "b.record", 2)
    assert "b.record: class 'cat' has id 2 here, and 1 in" in faults(tmp_path)


@pytest.mark.parametrize(("content", "words"), [(b"", "has no record"), (b"filename,width,height\n", "is no TFRecord")])
def test_a_file_that_is_no_record_file_is_a_fault(tmp_path, content, words):
    (tmp_path / "x").write_bytes(content)
    assert words in faults(tmp_path / "x")


def test_workers_find_what_one_process_does(dataset, monkeypatch):
    monkeypatch.setattr("shardsmith.verification.datasets._BYTES_WORTH_WORKERS", 0)
    (dataset / "cut").write_bytes((dataset / SHARD).read_bytes()[:-1])
    paths = dataset / SHARD, dataset / "cut"
    assert faults(*paths, workers=2) == faults(*paths)


def test_places_that_point_past_the_records_are_a_fault(source):
    source.pair("a")
    places = source.convert().output / "places.json"
    places.write_text(places.read_text().replace("[0]", "[1]"))
    assert [fault.path for fault in verify(source.output).faults] == [str(places)]


def test_the_first_releases_tfds_name_for_a_split_called_all_is_no_fault(source):
    source.pair("a")
    info = source.convert(split="all=1").output / "dataset_info.json"
    text = info.read_text()
    info.write_text(text.replace('"all_"', '"all"').replace('"all-{', '"{SPLIT}-{'))
    assert (info.read_text() != text, verify(source.output).faults) == (True, [])
    info.write_text(text.replace('"all_"', '"train"'))
    assert "does not describe the manifest's shards" in faults(source.output)
