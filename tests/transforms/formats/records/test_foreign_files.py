"""Another tool's TFRecords as a source."""

import gzip
import zlib

import numpy as np
import pytest
from PIL import Image

from tests.datasets import CAT_OUT, DOG_OUT, Folder, encoded, picture
from tests.records import CAT_1, DOG_2, cats, jpeg, record_file, serialized, with_boxes, without

LABEL_MAP = "item { id: 1 name: 'cat' } item { id: 2 name: 'dog' }"
TEXT = "image/object/class/text"


def test_images_keep_their_bytes_and_classes_their_ids(source):
    records = with_boxes("a.jpg", 1, ("dog", 7, *DOG_2[2:])), with_boxes("b.jpg", 2)
    result = source.fill({"train.record": record_file(*records)}).convert()
    assert (result.boxes, result.classes, result.codes) == ({"a.jpg": [DOG_OUT], "b.jpg": []}, {"dog": 7}, {})
    assert result.records["a.jpg"]["image/encoded"] == [jpeg(1)]


@pytest.mark.parametrize("compression", ["GZIP", "ZLIB"])
def test_what_tensorflow_compressed_is_read_under_any_name(tf, source, compression):
    with tf.io.TFRecordWriter(str(source / "data"), compression) as writer:
        for record in cats(3):
            writer.write(serialized(record))
    assert source.convert().records["2.jpg"]["image/encoded"] == [jpeg(2)]


@pytest.mark.parametrize(
    ("paths", "splits"),
    [
        (["train.record", "test.record"], ["train", "test"]),
        (["pet_train.record-00000-of-00001", "pet_eval.record-00000-of-00001"], ["train", "val"]),
        (["train/test-tubes.tfrecord", "valid/test-tubes.tfrecord"], ["train", "val"]),
        (["train-00000-of-00001", "extra.tfrecord"], ["train", "extra"]),
        (["a.tfrec", "b.tfrec"], ["train", "train"]),
    ],
)
def test_the_names_of_files_give_the_splits(source, paths, splits):
    result = source.fill({path: record_file(*cats(1, number)) for number, path in enumerate(paths)}).convert()
    found = {name: split for split, names in result.splits.items() for name in names}
    assert [found["0.jpg"], found["1.jpg"]] == splits


def test_a_label_map_beside_them_names_bare_ids(source):
    source.write("train.record", record_file(without(with_boxes("a.jpg", 1, DOG_2), TEXT)))
    assert "unnamed-classes" in source.convert().codes
    result = source.fill({"label_map.pbtxt": LABEL_MAP}).convert()
    assert (result.boxes, result.classes, result.codes) == ({"a.jpg": [DOG_OUT]}, {"cat": 1, "dog": 2}, {})


def test_a_label_map_that_contradicts_the_records_is_not_used(source):
    files = {"train.record": record_file(with_boxes("a.jpg", 1, ("dog", 1, *DOG_2[2:]))), "map.pbtxt": LABEL_MAP}
    result = source.fill(files).convert()
    assert result.classes == {"dog": 1}
    assert "calls the id 1 'cat', and the records call it 'dog'" in result.message("unused-labels")


def test_one_id_for_two_classes_gives_each_its_own(source):
    source.write("train.record", record_file(with_boxes("a.jpg", 1, CAT_1, ("dog", 1, *DOG_2[2:]))))
    result = source.convert()
    assert (result.classes, list(result.codes)) == ({"cat": 1, "dog": 2}, ["renumbered-classes"])


def test_boxes_in_pixels_are_repaired(source):
    result = source.fill(
        {"a.record": record_file(with_boxes("a.jpg", 1, ("cat", 1, 10.0, 10.0, 50.0, 40.0)))}
    ).convert()
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT]}, {"pixel-boxes": 1})


def test_tfds_boxes_start_with_ymin(source):
    record = {"image": jpeg(), "image/filename": "a.jpg", "objects/bbox": [0.2, 0.1, 0.8, 0.5], "objects/label": 0}
    files = {"pets-train.tfrecord-00000-of-00001": record_file(record), "objects-label.labels.txt": "cat\ndog"}
    assert source.fill(files).convert().boxes == {"a.jpg": [CAT_OUT]}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"image/object/bbox/xmin": [0.1, 0.2]}, "unreadable-box"),
        ({"image/object/bbox/xmin": [float("nan")]}, "unreadable-box"),
        ({"image/object/bbox/xmin": [0.9]}, "inverted-box"),
        ({"image/width": 50, "image/height": 300}, "size-mismatch"),
        ({"image/encoded": jpeg(9)[:400]}, "damaged-image"),
        ({"image/encoded": b"<html>"}, "not-an-image"),
        ({"image/encoded": b""}, "missing-image"),
        ({"image/encoded": [jpeg(8), jpeg(9)]}, "not-an-image"),
    ],
)
def test_a_bad_record_is_rejected_by_its_number(source, change, code):
    source.write("a.record", record_file(*cats(1), with_boxes("bad.jpg", 9, CAT_1) | change))
    result = source.convert(max_rejects=1)
    assert (result.images, list(result.records)) == ((2, 1, 1, 0), ["0.jpg"])
    assert result.findings(code)[0]["path"].startswith("a.record[1]")


def test_records_with_empty_images_take_them_from_the_folder_that_is_given(source):
    source.fill({"records/a.record": record_file(cats(1)[0] | {"image/encoded": b""}), "elsewhere/0.jpg": jpeg(0)})
    assert source.convert("records", images=source / "elsewhere").boxes == {"0.jpg": [CAT_OUT]}


def test_keys_that_are_not_read_get_a_note(source):
    result = source.fill({"a.record": record_file(cats(1)[0] | {"image/object/weight": [0.5]})}).convert()
    assert "'image/object/weight'" in result.message("unused-labels")


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zlib.compress])
def test_a_damaged_record_costs_only_itself(source, pack):
    data = bytearray(record_file(*cats(3)))
    data[len(data) // 2] ^= 1
    result = source.fill({"a.record": pack(data)}).convert(max_rejects=1)
    assert (result.images, sorted(result.records)) == ((3, 2, 1, 0), ["0.jpg", "2.jpg"])
    assert "fails its checksum" in result.message("damaged-record")


@pytest.mark.parametrize("content", [b"version https://git-lfs.github.com/spec/v1", bytes(500)])
def test_a_file_that_only_has_the_name_of_records_fails_the_run(source, content):
    result = source.fill({"train.record": record_file(*cats(1)), "test.record": content}).fail()
    assert result.findings("unreadable-file")[0]["path"] == "test.record"


def test_a_missing_shard_of_a_set_gets_a_note(source):
    result = source.fill({"train-00001-of-00003.tfrecord": record_file(*cats(1))}).convert()
    assert "3 shards, of which the source has 1" in result.message("incomplete-shards")


def test_records_of_another_kind_or_with_unknown_keys_are_refused_with_their_keys(source):
    source.write("a.record", record_file({"image/encoded": jpeg(), "image/class/label": 1}))
    assert "run convert classification" in source.refusal()
    source.write("a.record", record_file({"audio": b"x"}))
    assert "have no image. Their keys are audio" in source.refusal()


def test_loose_annotations_come_before_the_records_beside_them(source):
    source.pair("a")
    result = source.fill({"train.record": record_file(*cats(2))}).convert()
    assert (list(result.records), "--format records" in result.message("unread-file")) == (["a.jpg"], True)
    assert sorted(source.convert(format="records").records) == ["0.jpg", "1.jpg"]
    assert sorted(source.convert("train.record").records) == ["0.jpg", "1.jpg"]


def test_classes_are_named_by_tf_slims_list(tmp_path):
    records = ({"image/encoded": jpeg(number), "image/class/label": number} for number in range(2))
    files = {"flowers_train_00000-of-00001.tfrecord": record_file(*records), "labels.txt": "0:rose\n1:daisy"}
    result = Folder(tmp_path / "source", "classification").fill(files).convert()
    assert (result.classes, sorted(result.labels.items())) == (
        {"rose": 0, "daisy": 1},
        [("000000", "rose"), ("000001", "daisy")],
    )


def test_bare_pixels_keep_their_values(tmp_path):
    images = [picture((8, 6), seed) for seed in range(2)]
    records = (
        {"image_raw": i.tobytes(), "height": 6, "width": 8, "depth": 3, "label": n} for n, i in enumerate(images)
    )
    result = Folder(tmp_path / "source", "classification").fill({"a.tfrecords": record_file(*records)}).convert()
    examples = [example for _, example in sorted(result.examples.items())]
    assert [(example["image"].tobytes(), example["label"]) for example in examples] == [
        (image.tobytes(), number) for number, image in enumerate(images)
    ]


def test_deeplabs_masks_keep_their_ids(tmp_path):
    ids = np.array([[0] * 40 + [3] * 50 + [255] * 10] * 50, np.uint8)
    mask = {"image/segmentation/class/encoded": encoded(Image.fromarray(ids), "PNG")}
    files = {"train-00000-of-00001.tfrecord": record_file({"image/encoded": jpeg(), "image/filename": "a"} | mask)}
    result = Folder(tmp_path / "source", "segmentation").fill(files).convert()
    assert np.array_equal(result.examples["a"]["mask"].squeeze(), ids)


def test_a_text_is_spelt_from_its_ids_by_the_charset(tmp_path):
    record = {"image/encoded": jpeg(), "image/filename": "a.jpg", "image/class": [1, 0, 2, 2]}
    source = Folder(tmp_path / "source", "ctc").fill({"a.record": record_file(record)})
    assert "--charset" in source.fail().message("unusable-label")
    assert source.fill({"charset.txt": "0\to\n1\tn\n2\t<nul>"}).convert().labels == {"a": "no"}


def test_coloured_masks_are_read_by_the_palette_even_beside_a_label_map(tmp_path):
    mask = {"image/segmentation/class/encoded": encoded(Image.new("RGB", (100, 50), (200, 0, 0)), "PNG")}
    files = {"a.record": record_file({"image/encoded": jpeg(), "image/filename": "a"} | mask), "map.pbtxt": LABEL_MAP}
    source = Folder(tmp_path / "source", "segmentation").fill(files | {"../colours.txt": "0 0 0 ground\n200 0 0 cat"})
    result = source.convert(palette=tmp_path / "colours.txt")
    assert set(result.examples["a"]["mask"].flat) == {result.classes["cat"]}
