import numpy as np
import pytest
from PIL import Image

from shardsmith import UsageError
from tests.datasets import Folder, convert, encoded, picture


@pytest.fixture
def source(tmp_path):
    return Folder(tmp_path / "source", "classification")


def labels(result):
    return {
        (split, record["image/filename"][0].decode()[-5]): (
            record["image/class/label"][0],
            record["image/class/text"][0].decode(),
        )
        for split in result.splits
        for record in result.records_of(split)
    }


def test_ants_and_bees(tf, data, tmp_path):
    result = convert(data / "ants-bees", output=tmp_path, kind="classification", encode="jpeg")
    assert {name: split.by_class for name, split in result.summary.splits.items()} == {
        "train": {"ants": 11, "bees": 10},
        "val": {"ants": 10, "bees": 10},
    }
    for name, record in result.records.items():
        assert record["image/class/label"] == [["ants", "bees"].index(name.split("/")[1])]
        assert record["image/encoded"][0].startswith(b"\xff\xd8")
        assert tf.io.decode_jpeg(record["image/encoded"][0]).shape[:2] == record["image/height"] + record["image/width"]


@pytest.mark.parametrize(
    ("paths", "splits"),
    [
        (("bus/a", "train/b"), ("train", "train")),
        (("photos/2024/bus/x/a", "photos/2024/train/b"), ("train", "train")),
        (("val/bus/a", "train/train/b"), ("val", "train")),
        (("data/test/bus/images/a", "data/valid/train/images/b"), ("test", "val")),
    ],
)
def test_folders_give_the_classes_and_the_splits(source, paths, splits):
    for path in paths:
        source.image(f"{path}.jpg")
    source.image("cover.jpg")
    result = source.convert()
    assert labels(result) == {(splits[0], "a"): (0, "bus"), (splits[1], "b"): (1, "train")}
    assert result.images == (3, 2, 0, 1)


def test_splits_may_lie_below_the_classes(source):
    for path in ("cat/train/a", "cat/test/b", "dog/train/c"):
        source.image(f"{path}.jpg")
    assert labels(source.convert()) == {
        ("train", "a"): (0, "cat"),
        ("test", "b"): (0, "cat"),
        ("train", "c"): (1, "dog"),
    }


def test_one_name_in_two_classes_or_extensions_is_two_examples(source):
    for path in ("cat/1.jpg", "cat/2.jpg", "cat/1.png", "dog/1.jpg", "dog/2.jpg"):
        source.image(path)
    result = source.convert()
    assert (result.summary.splits["train"].by_class, result.codes) == ({"cat": 3, "dog": 2}, {})


def test_kaggles_bare_test_folder_and_sample_submission_give_no_labels(source):
    for path in ("train/cat/a", "train/dog/b", "test/c"):
        source.image(f"{path}.jpg")
    source.write("sample_submission.csv", "id,label\nc,0")
    assert labels(source.convert()) == {("train", "a"): (0, "cat"), ("train", "b"): (1, "dog")}


def test_split_folders_alone_are_no_classes(source):
    source.image("train/a.jpg")
    source.image("test/b.jpg")
    with pytest.raises(UsageError, match="no annotations"):
        source.convert()


@pytest.mark.parametrize(
    "table",
    [
        "filename,label\na.jpg,NA\nb.jpg,007",
        "Class;Image\r\nNA;a.jpg\r\n\r\n007;b.jpg\r\n",
        "id,breed\na,NA\nb,007",
        "a.jpg,NA\nb.jpg,007",
    ],
)
def test_a_table_gives_the_classes_whatever_the_folders(source, table):
    source.image("part1/a.jpg")
    source.image("part2/b.jpg")
    source.write("labels.csv", table)
    assert labels(source.convert()) == {("train", "a"): (1, "NA"), ("train", "b"): (0, "007")}


def test_an_earlier_output_inside_the_source_is_no_table_of_labels(source):
    source.write("cat/a.gif", encoded(picture(), "GIF"))
    source.image("dog/b.jpg")
    assert convert(source, output=source / "earlier", kind="classification").codes == {"converted-image": 1}
    assert source.convert().classes == {"cat": 0, "dog": 1}


def test_two_classes_or_none_for_an_image_are_rejects(source):
    for stem in "abc":
        source.image(f"{stem}.jpg")
    source.write("labels.csv", "filename,label\na.jpg,cat\nb.jpg,cat\nb.jpg,dog\nc.jpg,\na.jpg,cat")
    result = source.convert(max_rejects=2)
    assert (result.images, result.classes) == ((3, 1, 2, 0), {"cat": 0})
    assert result.message("conflicting-labels").startswith("labels.csv:3: says 'cat', and labels.csv:4 says 'dog'")
    assert result.message("unusable-label").startswith("labels.csv:5")


def test_renaming_dropping_and_a_label_map(source):
    for path in ("Cat/a", "dog/b", "junk/c"):
        source.image(f"{path}.jpg")
    result = source.convert(label_map=source.write("../names.txt", "dog\ncat"), rename=["Cat=cat"], drop_class=["junk"])
    assert (labels(result), result.images) == ({("train", "a"): (1, "cat"), ("train", "b"): (0, "dog")}, (3, 2, 0, 1))


def test_a_class_that_split_leaves_out_of_train_is_named(source):
    for number in range(12):
        source.image(f"class{number}/a.jpg")
    result = source.convert(split="train=0.5,val=0.5")
    named = [finding["message"].split("'")[1] for finding in result.findings("class-not-in-train")]
    assert sorted(named) == sorted(result.summary.splits["val"].by_class) != []


def test_resize_and_encode(source):
    source.image("cat/a.jpg")
    source.write("dog/b.png", encoded(Image.new("RGBA", (9, 9), (0, 0, 0, 0)), "PNG"))
    result = source.convert(resize="32x16", encode="jpeg")
    assert {(r["image/format"][0], r["image/width"][0], r["image/height"][0]) for r in result.records.values()} == {
        (b"jpeg", 32, 16)
    }
    assert result.examples["dog/b.png"]["image"].min() > 250
    assert {record["image/format"][0] for record in source.convert(encode="png").records.values()} == {b"png"}


def test_the_raw_layout_is_read_with_decode_raw_and_a_reshape(tf, source):
    source.write("cat/a.png", encoded(picture((28, 20)), "PNG"))
    source.write("dog/b.png", encoded(picture((28, 20)).convert("L"), "PNG"))
    shard = source.convert(layout="raw").output / "train-00000-of-00001.tfrecord"
    declared = {"label": tf.io.FixedLenFeature([], tf.int64), "image_raw": tf.io.FixedLenFeature([], tf.string)}
    rows = [tf.io.parse_single_example(record, declared) for record in tf.data.TFRecordDataset(str(shard))]
    images = {int(row["label"]): tf.reshape(tf.io.decode_raw(row["image_raw"], tf.uint8), (20, 28, 3)) for row in rows}
    np.testing.assert_array_equal(images[0], picture((28, 20)))
    np.testing.assert_array_equal(images[1], picture((28, 20)).convert("L").convert("RGB"))


def test_a_flag_of_another_kind_is_refused(source):
    with pytest.raises(UsageError, match="--palette is for segmentation, not for classification"):
        source.convert(palette="voc")
