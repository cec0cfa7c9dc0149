"""The known answers of public datasets, with TensorFlow as the judge of the records."""

import shutil

import numpy as np
import pytest

import beam_pipelines
import shardsmith
from beam_pipelines import Options
from tests.datasets import boxes_of, by_name, convert, dataset_bytes

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("real datasets")]  # Which share their conversions.

VOC100 = ["pascalvoc_format", "imagenet_format", "coco_format_v1", "coco_format_v2", "yolo_format", "cvat_format"]


@pytest.fixture(scope="module")
def converted(data, tmp_path_factory):
    results = {}

    def get(name, **options):
        if name not in results:
            results[name] = convert(data / name, output=tmp_path_factory.mktemp("out"), **options)
        return results[name]

    return get


@pytest.mark.parametrize(
    ("name", "images", "boxes", "splits", "findings"),
    [
        ("raccoon", 200, (217, 217, 0, 0), {"train": 200}, {"other-annotations": 1, "unread-file": 2}),
        (
            "bccd",
            364,
            (4888, 4886, 0, 2),
            {"train": 205, "val": 87, "test": 72},
            {"empty-box": 2, "other-annotations": 1},
        ),
        ("bccd/test.csv", 364, (4888, 4886, 0, 2), {"test": 364}, {"empty-box": 2, "unread-file": 2}),
        ("vocdevkit", 10, (28, 28, 0, 0), {"train": 10, "test": 10}, {"leakage-listed-twice": 10, "unused-labels": 1}),
        (
            "fiber",
            533,
            (1782, 1782, 0, 0),
            {"train": 159, "val": 107, "test": 267},
            {"stale-filename": 30, "leakage-same-bytes": 18},
        ),
        (
            "cells",
            356,
            (641, 641, 0, 0),
            {"train": 302, "val": 27, "test": 256},
            {"unmatched-filename": 356, "leakage-listed-twice": 229},
        ),
        ("no-objects", 4, (0, 0, 0, 0), {"train": 4}, {}),
        ("coco", 50, (382, 382, 0, 0), {"val": 50}, {"unused-labels": 1}),
    ],
)
def test_known_answers_need_no_flag(converted, name, images, boxes, splits, findings):
    result = converted(name)
    assert result.images == (images, images, 0, 0)
    assert result.box_counts == boxes
    assert {split: len(names) for split, names in result.splits.items()} == splits
    assert sum(map(len, result.boxes.values())) == boxes[1]
    assert result.codes == findings


def test_raccoon_gives_the_same_shard_from_xml_and_from_csv(converted):
    from_xml, from_csv = converted("raccoon"), converted("raccoon/data/raccoon_labels.csv")
    assert from_xml.boxes == from_csv.boxes
    assert [(name, record["image/encoded"]) for name, record in from_xml.records.items()] == [
        (name, record["image/encoded"]) for name, record in from_csv.records.items()
    ]


def test_raccoon_matches_the_record_that_its_author_made(converted, data):
    ours = converted("raccoon/data/test_labels.csv").records
    theirs = by_name(shardsmith.read_examples(data / "raccoon/data/test.record"))
    assert len(theirs) == 40
    assert ours.keys() == theirs.keys()
    for name, record in theirs.items():
        for key in record.keys() - {"image/source_id", "image/format"}:
            assert ours[name][key] == record[key], (name, key)


def test_bccd_boxes_are_the_same_from_its_six_column_csv(converted):
    assert converted("bccd").boxes == converted("bccd/test.csv").boxes


def test_fiber_pairs_a_stale_tag_with_its_own_image(converted, data):
    for name, record in converted("fiber").records.items():
        assert record["image/encoded"] == [(data / "fiber/VOC2007/JPEGImages" / name).read_bytes()]
        annotation = (data / "fiber/VOC2007/Annotations" / name).with_suffix(".xml").read_bytes()
        assert len(boxes_of(record)) == annotation.count(b"<object>")


def test_coco_keeps_ids_crowds_and_empty_images(converted):
    result = converted("coco")
    records = result.records
    assert sum(sum(record["image/object/is_crowd"]) for record in records.values()) == 5
    assert sum(not boxes for boxes in result.boxes.values()) == 2
    assert all(int(record["image/source_id"][0]) == int(name[:-4]) for name, record in records.items())
    assert (len(result.classes), result.classes["person"], result.classes["toothbrush"]) == (80, 1, 90)


@pytest.mark.parametrize("name", [*VOC100[1:], "openimages_format"])
def test_voc100_gives_the_same_boxes_in_every_format(converted, data, name):
    expected, result = (converted(f"voc100/gts/{n}", images=data / "voc100/images") for n in (VOC100[0], name))
    assert result.images == expected.images == (100, 100, 0, 0)
    assert result.box_counts == expected.box_counts == (273, 273, 0, 0)
    found = result.boxes
    for image, boxes in expected.boxes.items():
        unmatched = list(found[image])
        for class_name, *corners in boxes:
            unmatched.remove((class_name, *(pytest.approx(value, abs=2e-5) for value in corners)))
        assert not unmatched


def test_voc100s_root_lists_its_rival_copies(data, tmp_path):
    with pytest.raises(shardsmith.UsageError, match=r"(?s)rival.*imagenet_format.*pascalvoc_format"):
        convert(data / "voc100", output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_verify_passes_a_tutorials_record_and_faults_empty_images(data):
    assert shardsmith.verify(
        data / "raccoon/data/test.record", label_map=data / "raccoon/training/object-detection.pbtxt"
    ).ok
    result = shardsmith.verify(data / "voc100/gts/tfrecord_format/default.tfrecord")
    assert result.fault_count == 100
    assert "default.tfrecord, record 0: the image is empty" in str(result.faults[0])


@pytest.mark.parametrize("name", ["raccoon", "bccd", "vocdevkit", "fiber", "cells", "no-objects"])
def test_xml_through_csv_equals_xml(converted, data, tmp_path, name):
    beam_pipelines.xml_to_csv(data / name, tmp_path / "labels.csv")
    beam_pipelines.generate_tfrecord(
        tmp_path / "labels.csv", tmp_path / "all.record", options=Options(images=data / name)
    )

    def content(records):
        return sorted((r["image/encoded"], boxes_of(r), r["image/object/class/label"]) for r in records)

    assert content(shardsmith.read_examples(tmp_path / "all.record")) == content(converted(name).records.values())


@pytest.mark.parametrize("name", ["raccoon", "bccd", "vocdevkit", "fiber", "cells", "no-objects", "coco"])
def test_strict_decoding_rejects_no_real_image(data, name):
    summary = beam_pipelines.check("detection", data / name, options=Options(check="decode", workers=1))
    assert (summary.images.rejected, summary.images.written) == (0, summary.images.found)


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("name", ["raccoon", "bccd", "coco"])
def test_tensorflow_parses_and_decodes_every_record(tf, data, tmp_path, name, compression):
    result = convert(data / name, output=tmp_path, shards=3, compression=compression, workers=1)
    # As the Object Detection API's TfExampleDecoder declares them, but with no default to hide a missing key.
    features = {
        **{
            f"image/{key}": tf.io.FixedLenFeature((), tf.string)
            for key in ("encoded", "format", "filename", "key/sha256", "source_id")
        },
        **{f"image/{key}": tf.io.FixedLenFeature((), tf.int64) for key in ("height", "width")},
        **{
            f"image/object/{key}": tf.io.VarLenFeature(tf.float32)
            for key in ("bbox/xmin", "bbox/xmax", "bbox/ymin", "bbox/ymax", "area")
        },
        **{
            f"image/object/{key}": tf.io.VarLenFeature(tf.int64)
            for key in ("class/label", "is_crowd", "difficult", "truncated")
        },
        "image/object/class/text": tf.io.VarLenFeature(tf.string),
    }

    def parse(serialized):
        parsed = tf.io.parse_single_example(serialized, features)
        image = tf.io.decode_image(parsed["image/encoded"], channels=3, expand_animations=False)
        stated = tf.stack([parsed["image/height"], parsed["image/width"], 3])
        source_id = tf.strings.to_number(parsed["image/source_id"], tf.int64)
        return (
            tf.shape(image),
            stated,
            source_id,
            parsed["image/object/class/label"].values,
            parsed["image/object/class/text"].values,
        )

    boxes = 0
    for split, expected in result.summary.splits.items():
        files = tf.io.gfile.glob(str(tmp_path / f"{split}-*"))
        rows = list(
            tf.data.TFRecordDataset(files, "GZIP" if compression == "gzip" else "").map(parse).as_numpy_iterator()
        )
        assert (len(files), len(rows), len({row[2] for row in rows})) == (3, expected.examples, expected.examples)
        for shape, stated, _, labels, texts in rows:
            np.testing.assert_array_equal(shape, stated)
            assert list(labels) == [result.classes[text.decode()] for text in texts]
            boxes += len(labels)
    assert boxes == result.summary.boxes.written


@pytest.mark.parametrize(("name", "compression"), [("bccd", "none"), ("cells", "gzip")])
def test_bytes_depend_on_neither_workers_nor_folder(data, tmp_path, name, compression):
    copy = shutil.copytree(data / name, tmp_path / "else where" / "copy [1]")
    runs = [(data / name, 1), (data / name, 2), (copy, 2)]
    for number, (folder, workers) in enumerate(runs):
        convert(folder, output=tmp_path / str(number), shards=8, workers=workers, compression=compression)
    first, *others = (dataset_bytes(tmp_path / str(number)) for number in range(len(runs)))
    assert sum(".tfrecord" in name and "/" not in name for name in first) == 24
    assert all(other == first for other in others)


def test_roboflows_records_are_read_inside_their_zip(converted):
    result = converted("archives/tfrecords.zip")
    assert {split: len(names) for split, names in result.splits.items()} == {"train": 27, "val": 3, "test": 5}
    assert (result.box_counts, result.codes) == ((148, 148, 0, 0), {})


@pytest.mark.parametrize("name", ["bccd", "coco"])
def test_a_dataset_resharded_from_its_own_records_is_the_same(converted, tmp_path, name):
    first = converted(name)
    again = convert(first.output, output=tmp_path, shards=4)
    assert (again.splits, again.records, again.classes) == (first.splits, first.records, first.classes)
    assert {len(split["shards"]) for split in again.manifest["splits"].values()} == {4}


def test_images_that_two_splits_share_stay_in_both_and_count_once(converted, tmp_path):
    first = converted("cells")
    again = convert(first.output, output=tmp_path)
    assert (again.splits, again.boxes, again.images) == (first.splits, first.boxes, (356, 356, 0, 0))


def test_a_tutorials_record_gives_the_boxes_of_its_table(converted):
    assert converted("raccoon/data/test.record").boxes == converted("raccoon/data/test_labels.csv").boxes


def test_googles_fsns_records_come_through_unchanged(converted, data):
    (file,) = (path for path in (data / "fsns").rglob("*-of-*"))
    keys = ("image/encoded", "image/text", "image/class", "image/unpadded_class", "image/orig_width")
    result = converted("fsns", kind="fsns")
    theirs, ours = shardsmith.read_examples(file), result.records.values()
    assert sorted([record[key] for key in keys] for record in ours) == sorted([r[key] for key in keys] for r in theirs)
