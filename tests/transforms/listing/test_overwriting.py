"""No output replaces or hides an input."""

import pytest

import beam_pipelines
import shardsmith
from beam_pipelines import Options
from shardsmith import UsageError
from tests.datasets import CSV_HEADER, Folder, convert, dataset_bytes, pictures, voc

WRITERS = {
    "findings of check": lambda source, path, options: beam_pipelines.check(
        "detection", source, options=options, findings_file=path
    ),
    "table": lambda source, path, options: beam_pipelines.xml_to_csv(source, path, options=options),
    "findings of a table": lambda source, path, options: beam_pipelines.xml_to_csv(
        source, source.output / "t.csv", options=options, findings_file=path
    ),
    "record": lambda source, path, options: beam_pipelines.generate_tfrecord(source, path, options=options),
    "findings of a record": lambda source, path, options: beam_pipelines.generate_tfrecord(
        source, source.output / "t.record", options=options, findings_file=path
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_no_output_file_replaces_an_input(source, tmp_path, writer):
    source.fill(
        {"a.jpg": None, "../kept/a.xml": voc("a.jpg"), "notes.txt": "mine", "old.txt": "mine", "../map.txt": "cat"}
    )
    (source / "a.xml").symlink_to(tmp_path / "kept/a.xml")
    (tmp_path / "alias").symlink_to(source.path)
    before, options = dataset_bytes(tmp_path), Options(label_map=tmp_path / "map.txt", ignore="old.txt")
    for name in ("source/a.jpg", "kept/a.xml", "alias/a.xml", "source/notes.txt", "source/old.txt", "map.txt"):
        with pytest.raises(UsageError, match="inputs are never changed"):
            WRITERS[writer](source, tmp_path / name, options)
    assert dataset_bytes(tmp_path) == before


@pytest.mark.parametrize("writer", WRITERS)
def test_an_earlier_output_in_the_source_is_replaced(source, writer):
    source.pair("a")
    path = source / "result.out"
    WRITERS[writer](source, path, Options())
    first = path.read_bytes()
    source.pair("b", size=None)
    WRITERS[writer](source, path, Options(unlabelled="keep"))
    assert path.read_bytes() != first


def test_a_table_that_is_the_source_is_not_replaced(source):
    source.fill({"a.jpg": None, "labels.csv": CSV_HEADER + "a.jpg,100,50,cat,10,10,50,40"})
    with pytest.raises(UsageError, match="is also an input"):
        beam_pipelines.xml_to_csv(source, source / "labels.csv")


def test_two_outputs_of_one_command_differ(source):
    source.pair("a")
    for findings in ("all.record", "label_map.pbtxt"):
        with pytest.raises(UsageError, match="would be written twice"):
            beam_pipelines.generate_tfrecord(
                source, source.output / "all.record", findings_file=source.output / findings
            )


@pytest.mark.parametrize("output", ["source/val", "source/val/owl", "alias/val"])
def test_an_output_folder_hides_no_image(tmp_path, output):
    source = Folder(tmp_path / "source", "classification").fill(pictures("train/owl/a.jpg", "val/owl/b.jpg"))
    (tmp_path / "alias").symlink_to(source.path)
    source.output = tmp_path / output
    assert "holds 1 image, such as val/owl/b.jpg" in source.refusal()


def test_an_output_folder_hides_no_label(source):
    row = "0 0.3 0.5 0.4 0.6"
    source.fill(
        pictures("images/train/a.jpg", "images/val/b.jpg") | {"labels/train/a.txt": row, "labels/val/b.txt": row}
    )
    source.output = source / "labels/val"
    assert "labels/val/b.txt: holds labels" in source.refusal()


@pytest.mark.parametrize("output", ["", "out"])
def test_a_dataset_inside_its_source_is_not_listed_by_the_next_run(source, output):
    source.pair("a")
    convert(source, output=source / output)
    if output:
        shardsmith.preview(source / output, output=source / output / "sheet.png")
    first = dataset_bytes(source / output)
    assert dataset_bytes(convert(source, output=source / output, force=True).output) == first
