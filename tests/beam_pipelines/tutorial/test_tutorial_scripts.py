import os

import pandas as pd
import pytest

from beam_pipelines import Options, RunFailed, generate_tfrecord, xml_to_csv
from shardsmith import UsageError, read_examples, verify
from shardsmith.labels.label_map import read_label_map
from tests.datasets import CAT, CAT_OUT, CSV_HEADER, DOG, boxes_of, by_name, run_command, voc


def labels(path):
    return {name: record["image/object/class/label"] for name, record in by_name(read_examples(path)).items()}


def test_the_table_has_real_names_and_every_box_as_annotated(source, tmp_path):
    source.image("images/b.png")
    source.write("xml/b.xml", voc("stale.jpg", [("dog", 12.5, 5, 90, 25), ("cat", 9, 9, 1, 1)], size=(0, 0)))
    source.image("images/a.jpg")
    source.write("xml/a.xml", voc("a.jpg", []))
    xml_to_csv(source / "xml", tmp_path / "labels.csv")
    rows = "a.jpg,100,50,,,,,\nb.png,100,50,dog,12.5,5,90,25\nb.png,100,50,cat,9,9,1,1\n"
    assert (tmp_path / "labels.csv").read_text() == CSV_HEADER + rows


def test_an_unlabelled_image_that_is_kept_gets_an_empty_row(source, tmp_path):
    source.pair("a", [])
    source.image("b.jpg", (30, 20))
    xml_to_csv(source, tmp_path / "labels.csv", options=Options(unlabelled="keep"))
    assert (tmp_path / "labels.csv").read_text() == CSV_HEADER + "a.jpg,100,50,,,,,\nb.jpg,30,20,,,,,\n"


def test_any_text_survives_the_table_and_is_no_formula_there(source, tmp_path):
    names = ["20", "007", "NA", "None", "it's", "Tie Fighter", "猫", 'a,"b"', "=1+1", "'=x", "-", "@home", "1e3"]
    source.pair("=a", [(name, *CAT[1:]) for name in names])
    source.pair("empty", [])
    xml_to_csv(source, tmp_path / "labels.csv")
    table = pd.read_csv(tmp_path / "labels.csv", dtype=str, keep_default_na=False)
    assert not any(cell.startswith(("=", "-", "@")) for cell in [*table["filename"], *table["class"]])
    generate_tfrecord(tmp_path / "labels.csv", tmp_path / "out/all.record", options=Options(images=source))
    records = by_name(read_examples(tmp_path / "out/all.record"))
    assert {name: boxes_of(record) for name, record in records.items()} == source.convert().boxes
    assert [box[0] for box in boxes_of(records["=a.jpg"])] == names
    assert [entry.name for entry in read_label_map(tmp_path / "out/label_map.pbtxt")] == sorted(names)


def test_with_no_image_anywhere_the_tags_are_taken_on_trust(source, tmp_path):
    source.write("1.xml", voc(r"C:\photos\a.jpg"))
    assert "--image_dir" in xml_to_csv(source, tmp_path / "labels.csv").warnings[0]
    assert (tmp_path / "labels.csv").read_text() == CSV_HEADER + "a.jpg,100,50,cat,10,10,50,40\n"


def test_bad_data_replaces_neither_file(source):
    source.pair("a")
    source.write("b.xml", "<annotation>")
    for write, path in (
        (xml_to_csv, source.write("../out/x.csv", "old")),
        (generate_tfrecord, source.write("../out/x.record", "old")),
    ):
        with pytest.raises(RunFailed, match=r"b\.xml"):
            write(source, path)
        assert path.read_text() == "old"
    assert sorted(os.listdir(path.parent)) == ["x.csv", "x.record"]


def test_a_tutorials_commands_work_and_val_keeps_trains_ids(source):
    source.pair("images/train/a", [CAT, DOG])
    source.pair("images/test/a", [DOG, ("ant", *CAT[1:])])
    for split in ("train", "test"):
        for command in (
            f"xml-to-csv --xml_dir images/{split} --csv_path data/{split}_labels.csv",
            f"generate-tfrecord --csv_input=data/{split}_labels.csv --image_dir=images/{split} "
            f"--output_path={split}.record",
        ):
            done = run_command(*command.split(), cwd=source.path)
            assert done.returncode == 0, done.stderr
    assert "lacked 'ant', now appended" in done.stderr
    assert (labels(source / "train.record"), labels(source / "test.record")) == ({"a.jpg": [1, 2]}, {"a.jpg": [2, 3]})
    assert sorted(os.listdir(source)) == ["data", "images", "label_map.pbtxt", "test.record", "train.record"]
    assert verify(source / "train.record", source / "test.record", label_map=source / "label_map.pbtxt").ok


def test_xml_dir_with_labels_path_writes_the_table_too_but_replaces_none(source):
    source.pair("train/a")
    source.write("map.pbtxt", "item { id: 4 name: 'cat' }")
    arguments = ["generate-tfrecord", "-x", "train", "-l", "map.pbtxt", "-o", "out/train.record", "-c", "out/train.csv"]
    assert run_command(*arguments, cwd=source.path).returncode == 0
    assert (labels(source / "out/train.record"), sorted(os.listdir(source / "out"))) == (
        {"a.jpg": [4]},
        ["train.csv", "train.record"],
    )
    source.write("out/train.csv", "edited")
    assert "neither read nor replaced" in run_command(*arguments, cwd=source.path).stderr
    assert (source / "out/train.csv").read_text() == "edited"


def test_a_users_own_label_map_beside_the_output_is_used_and_never_changed(source):
    source.pair("a")
    label_map = source.write("out/label_map.pbtxt", "item { id: 4 name: 'cat' }")
    generate_tfrecord(source, source / "out/train.record")
    assert labels(source / "out/train.record") == {"a.jpg": [4]}
    source.pair("b", [DOG])
    with pytest.raises(RunFailed, match="lacks the class 'dog'"):
        generate_tfrecord(source, source / "out/val.record")
    assert label_map.read_text() == "item { id: 4 name: 'cat' }"


def test_negatives_alone_need_no_label_map(source):
    source.pair("a", [])
    generate_tfrecord(source, source / "out/a.record")
    source.pair("a")
    generate_tfrecord(source, source / "out/a.record")
    assert boxes_of(next(read_examples(source / "out/a.record"))) == [CAT_OUT]


def test_the_output_may_be_neither_an_input_nor_a_folder(source):
    table = source.write("labels.csv", CSV_HEADER)
    for output, words in ((table, "is also an input"), (source, "is a folder")):
        with pytest.raises(UsageError, match=words):
            generate_tfrecord(table, output)


def test_xml_to_csv_takes_the_flag_that_its_refusal_names(source):
    source.pair("a")
    source.fill({"b.jpg": None, "b.txt": "0 0.3 0.5 0.4 0.6"})
    command = "xml-to-csv", "-x", source.path, "-c", source.output
    assert "--ignore b.txt" in run_command(*command).stderr
    assert run_command(*command, "--ignore", "b.txt").returncode == 0
    assert source.output.read_text().splitlines()[1:] == ["a.jpg,100,50,cat,10,10,50,40"]
