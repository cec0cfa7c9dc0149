"""A container is one class and a line in the table: the pipeline, the readers, verify and the viewers follow."""

import base64
import contextlib
import json
import shutil
import zlib
from typing import NamedTuple

import numpy as np
import pytest

import shardsmith
from beam_pipelines import Options
from shardsmith import DataError, Reader, UsageError
from shardsmith.containers import CONTAINERS
from shardsmith.containers.container import Container
from tests import samples
from tests.datasets import convert, dataset_bytes
from tests.viewed import Page


class Line(NamedTuple):
    text: bytes

    @property
    def checksum(self):
        return zlib.crc32(self.text).to_bytes(4)

    @property
    def size(self):
        return len(self.text)

    def parse(self):
        rows = json.loads(self.text)
        features = {key: list(map(base64.b64decode, row)) if held == "bytes" else row for key, held, row in rows}
        return features, {key: held for key, held, _ in rows}


def line_of(schema, features):
    rows = [(field.key, field.type, features[field.key]) for field in schema.fields]
    return Line(json.dumps(rows, default=lambda data: base64.b64encode(data).decode()).encode() + b"\n")


class LineNumbers:
    def record_at(self, file, number):
        file.seek(0)
        return Line(file.readlines()[number])


class JsonLines(Container):
    """A toy: an example a line, with no index file and a side file of its own."""

    name = "jsonl"
    format_version = 2
    side_file_names = ("splits.txt",)
    largest_example = 1 << 20

    def shard_name(self, split, number, count):
        return f"{split}-{number}-of-{count}.lines"

    @staticmethod
    def is_shard_name(name):
        return name.endswith(".lines")

    def size_of(self, schema, features):
        return line_of(schema, features).size

    @contextlib.contextmanager
    def writing(self, file, schema, classes):
        def write(features):
            file.write((line := line_of(schema, features)).text)
            return line

        yield write

    def records(self, file, path):
        return map(Line, file)

    def read_index(self, folder, shard):
        return LineNumbers()

    def side_files(self, dataset):
        return {"splits.txt": " ".join(dataset.shards).encode()}


class InAFolder(JsonLines):
    """The toy, with its shards in `data`, where Hugging Face's datasets have theirs."""

    name = "nested"

    def shard_name(self, split, number, count):
        return f"data/{super().shard_name(split, number, count)}"


@pytest.fixture
def nested(source, monkeypatch):
    monkeypatch.setitem(CONTAINERS, InAFolder.name, InAFolder)
    for number in range(8):
        source.pair(str(number))
    return source


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(CONTAINERS, JsonLines.name, JsonLines)
        return samples.build("detection", tmp_path_factory.mktemp("toy"), container=JsonLines.name)


@pytest.fixture
def toy(written, tmp_path, monkeypatch):
    monkeypatch.setitem(CONTAINERS, JsonLines.name, JsonLines)
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(written, tmp_path / "toy")


def test_the_pipeline_writes_its_shards_and_side_files(toy, every_kind):
    names = {path.name for path in toy.iterdir() if not path.name.startswith(".")}
    shared = {"manifest.json", "catalog", "findings.jsonl", "places.json", "label_map.pbtxt"}
    assert names == {*shared, "splits.txt", *(f"train-{number}-of-3.lines" for number in range(3))}
    manifest, usual = (json.loads((path / "manifest.json").read_text()) for path in (toy, every_kind("detection")))
    assert (manifest["format_version"], manifest["container"]) == (2, "jsonl")
    assert (usual["format_version"], manifest.keys() - usual.keys()) == (1, {"container"})


def test_the_reader_gives_the_examples_of_tfrecords_in_order_and_by_number(toy, every_kind):
    reader, usual = Reader(toy), list(Reader(every_kind("detection")))
    assert len(usual) == samples.COUNT
    for examples in (list(reader), [reader[number] for number in range(len(reader))]):
        for example, expected in zip(examples, usual, strict=True):
            # JSON keeps 64 bits of a corner.
            np.testing.assert_allclose(example["boxes"], expected["boxes"], atol=1e-4)
            np.testing.assert_equal(example | {"boxes": None}, expected | {"boxes": None})


def test_tensorflow_reads_it(toy, tf):
    from shardsmith.readers.tensorflow import load

    counts = {example["filename"].decode(): len(example["boxes"]) for example in load(toy).as_numpy_iterator()}
    assert counts == {f"{number}.png": number % 3 for number in range(samples.COUNT)}


def test_verify_passes_it_and_finds_a_changed_shard_a_stray_and_a_wrong_side_file(toy):
    shard = toy / "train-0-of-3.lines"
    for paths in ([toy], toy.glob("*.lines")):
        result = shardsmith.verify(*paths)
        assert (result.faults, result.records) == ([], samples.COUNT)
    shard.write_bytes(shard.read_bytes().replace(b", ", b" ,", 1))
    (toy / "splits.txt").write_text("val")
    (toy / "train-old.lines").touch()
    faulty = {fault.path for fault in shardsmith.verify(toy).faults}
    assert faulty == {str(toy / name) for name in (shard.name, "splits.txt", "train-old.lines")}


def test_the_viewers_show_it(toy):
    assert shardsmith.inspect(toy)["splits"]["train"]["examples"] == samples.COUNT
    assert shardsmith.inspect(toy / "train-0-of-3.lines")["kind"] == "detection"
    assert shardsmith.preview(toy, filename="7.png").filenames == ("7.png",)
    page = Page(shardsmith.report(toy))
    assert (len(page.pictures), "In the jsonl format" in page.text["shards"]) == (samples.COUNT, True)


def test_a_rerun_keeps_shards_in_a_folder_that_were_renamed_as_empty_ones_were_dropped(nested):
    shards = nested.convert(container="nested", shard_size=1).summary.splits["train"].shards
    nested.write("README.md", "A new file makes the pipeline run.")
    assert 1 < shards == nested.convert(container="nested", shard_size=1).summary.shards_kept < 8


def test_another_container_leaves_nothing_of_the_earlier_one(nested):
    def names(**options):
        return {path.name for path in nested.convert(**options).output.iterdir()}

    usual = names()
    assert names(container="nested") - usual == {"data", "splits.txt"}
    assert not (nested.output / "index").exists()
    assert names() == usual


def test_its_shards_are_no_input_when_the_output_is_the_source(nested):
    first = convert(nested, output=nested.path, container="nested").files
    before = dataset_bytes(nested.path)
    assert convert(nested, output=nested.path, container="nested", force=True).files == first == (16, 16, 0, 0)
    assert dataset_bytes(nested.path) == before


def test_the_option_takes_only_the_tables_names():
    with pytest.raises(UsageError, match=r"--container.*jsonl.*Choose from tfrecord"):
        Options(container="jsonl")


def test_a_release_without_the_container_refuses_its_datasets(written):
    with pytest.raises(UsageError, match=r"cannot read jsonl shards\. Upgrade shardsmith"):
        Reader(written)


@pytest.mark.parametrize("path", ["../a.lines", "/a.lines", "data/../../a.lines", "..\\a.lines"])
def test_no_shard_name_leads_out_of_the_folder(toy, path):
    manifest = json.loads((toy / "manifest.json").read_text())
    manifest["splits"]["train"]["shards"][0]["path"] = path
    (toy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(DataError, match="is no shard name"):
        shardsmith.read_manifest(toy)
