import gzip
import json
import zipfile

import numpy as np
import pytest
import yaml
from PIL import Image

import shardsmith
from tests.datasets import CAT_OUT, SIZE, encoded, picture
from tests.exported import export, export_records
from tests.records import CAT_1, DOG_2, cats, jpeg, record_file, with_boxes, without

ONE = with_boxes("a.jpg", 0, CAT_1)


def coco_of(exported, split="train"):
    return json.loads(exported.text(f"annotations/instances_{split}.json"))


def categories(exported):
    return {entry["name"]: entry["id"] for entry in coco_of(exported)["categories"]}


@pytest.mark.parametrize("packed", [False, True])
def test_files_and_folders_name_the_splits(source, tmp_path, packed):
    files = {
        "pet_train.record-00000-of-00002": record_file(*cats(2)),
        "pet_train.record-00001-of-00002": gzip.compress(record_file(*cats(1, 2))),
        "valid/test-tubes.tfrecord": record_file(*cats(1, 3)),
        "calibration.tfrecord": record_file(*cats(1, 4)),
    }
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in files.items():
            archive.write(source.write(name, content), name)
    exported = export(tmp_path / "all.zip" if packed else source, to="yolo", into=tmp_path)
    assert exported.result.splits == {"train": 3, "val": 1, "calibration": 1}
    assert (exported.path / "images/val/3.jpg").read_bytes() == jpeg(3)


def test_a_folder_that_lacks_a_shard_is_refused(source, tmp_path):
    shard = source.write("train-00001-of-00002", record_file(ONE))
    with pytest.raises(shardsmith.DataError, match="set of 2 shards, of which its folder has 1"):
        export(source, to="coco", into=tmp_path)
    assert export(shard, to="coco", into=tmp_path).result.splits == {"train": 1}


@pytest.mark.parametrize(
    ("label_map", "lacking", "classes", "codes"),
    [
        ("", "", {"cat": 1, "dog": 2}, {}),
        ("", "text", {"1": 1, "2": 2}, {"unnamed-class": 2}),
        ("", "label", {"cat": 1, "dog": 2}, {}),
        ("1 cat 2 dog 5 owl", "text", {"cat": 1, "dog": 2, "owl": 5}, {}),
        ("4 dog", "label", {"dog": 4, "cat": 5}, {}),
        ("1 dog 2 cat", "", {"cat": 1, "dog": 2}, {"clashing-ids": 2}),
    ],
)
def test_classes_come_from_the_records_and_the_label_map_beside_them(tmp_path, label_map, lacking, classes, codes):
    if words := label_map.split():
        items = (
            f"item {{ id: {number} name: '{name}' }}" for number, name in zip(words[::2], words[1::2], strict=True)
        )
        (tmp_path / "map.pbtxt").write_text("\n".join(items))
    record = without(with_boxes("a.jpg", 0, CAT_1, DOG_2), f"image/object/class/{lacking or 'none'}")
    exported = export_records([record], "coco", tmp_path)
    assert (categories(exported), exported.codes) == (classes, codes)
    cat = classes.get("cat", 1)
    assert [entry["bbox"] for entry in coco_of(exported)["annotations"] if entry["category_id"] == cat] == [
        [10, 10, 40, 30]
    ]


def test_image_ids_are_kept_where_they_are_numbers_and_distinct(tmp_path):
    ids = ["1", "1", "x", "70", "4.jpg"]
    exported = export_records(
        [cat | {"image/source_id": n} for cat, n in zip(cats(5), ids, strict=True)], "coco", tmp_path
    )
    assert [image["id"] for image in coco_of(exported)["images"]] == [1, 2, 3, 70, 4]
    assert exported.codes == {"lost-image-id": 2}


def test_what_is_repaired_or_left_out_is_counted(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    records = [
        with_boxes("pixels.jpg", 0, ("cat", 1, 10.0, 10.0, 50.0, 40.0)),
        with_boxes("over.jpg", 1, ("cat", 1, -0.1, 0.2, 0.5, 0.8)),
        with_boxes("turned.jpg", 2) | {"image/encoded": encoded(picture(), exif=exif), "camera": "left"},
        with_boxes("moving.jpg", 3) | {"image/encoded": encoded(picture(), "GIF")},
    ]
    exported = export_records(records, "yolo", tmp_path)
    codes = (
        "pixel-boxes",
        "clipped-box",
        "exif-orientation",
        "unread-key",
        "renamed-file",
        "unloadable-image",
        "missing-split",
    )
    assert exported.codes == dict.fromkeys(codes, 1)
    assert (exported.path / "images/train/moving.gif").read_bytes() == records[3]["image/encoded"]
    boxes = exported.convert().boxes
    assert (boxes["pixels.jpg"], boxes["over.jpg"]) == ([CAT_OUT], [("cat", 0, 0.2, 0.5, 0.8)])


def test_masks_as_numbers_and_keypoints_without_visibilities_are_read(tmp_path):
    mask = np.zeros(SIZE[::-1])
    mask[10:40, 10:50] = 1
    points = {"image/object/keypoint/x": [0.2, float("nan"), 1.5], "image/object/keypoint/y": [0.5, 0.1, 0.5]}
    exported = export_records([ONE | points | {"image/object/mask": mask.ravel().tolist()}], "coco", tmp_path)
    assert coco_of(exported)["annotations"][0]["keypoints"] == [20, 25, 2, 0, 0, 0, 0, 0, 0]
    assert exported.codes == {"outside-keypoint": 1}
    assert np.array_equal(exported.convert().examples["a.jpg"]["masks"], [mask])


def test_corners_are_clipped_only_where_ultralytics_would_drop_the_image(tmp_path):
    records = [
        with_boxes(f"{left}.jpg", 0, ("cat", 1, 0.0, 0.25, 0.5, 0.75))
        | {"image/object/rbox/x": [left, 0.5, 0.5, left], "image/object/rbox/y": [0.25, 0.25, 0.75, 0.75]}
        for left in (-0.25, -0.75)
    ]
    exported = export_records(records, "yolo", tmp_path)
    assert [float(exported.text(f"labels/train/{left}.txt").split()[1]) for left in (-0.25, -0.75)] == [-0.25, 0]
    assert exported.codes["clipped-corners"] == 1
    assert yaml.safe_load(exported.text("data.yaml")) == {
        "train": "images/train",
        "val": None,
        "nc": 1,
        "names": {0: "cat"},
    }


def test_the_tutorials_bare_pixels_get_a_name_and_a_class(tmp_path):
    records = [{"image_raw": picture().tobytes(), "width": SIZE[0], "height": SIZE[1], "label": n} for n in (0, 1, -1)]
    (tmp_path / "labels.txt").write_text("0:daisy\n1:rose\n")
    exported = export_records(records, "folders", tmp_path)
    assert exported.files == ["export.log", "train/daisy/train-0.png", "train/rose/train-1.png", "train/train-2.png"]
    assert Image.open(exported.path / "train/rose/train-1.png").tobytes() == picture().tobytes()
    assert exported.codes == {"renamed-file": 3, "encoded-pixels": 3, "no-class": 1}


def test_a_charset_spells_the_ids(tmp_path):
    records = [{"image/encoded": jpeg(), "image/filename": "a.jpg", "image/class": [1, 0, 2, 2]}]
    with pytest.raises(shardsmith.DataError, match="--charset must say"):
        export_records(records, "folders", tmp_path)
    (tmp_path / "letters").write_text("0\ta\n1\tb\n2\t<nul>\n")
    assert (
        export_records(records, "folders", tmp_path, charset=tmp_path / "letters").text("train.txt")
        == "train/a.jpg\tba\n"
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image/encoded": jpeg()[:300]}, "has a damaged image"),
        ({"image/encoded": b"<html>"}, "neither a picture file nor"),
        ({"image/encoded": []}, "has 0 images"),
        ({"image/object/bbox/xmin": [0.9]}, "inverted or no number"),
        ({"image/object/bbox/xmin": [float("nan")]}, "inverted or no number"),
        ({"image/object/bbox/xmin": [1.1], "image/object/bbox/xmax": [1.2]}, "wholly outside"),
        ({"image/object/bbox/xmin": [0.1, 0.2]}, "differ in length"),
        ({"image/object/class/text": ["a", "b"]}, "1 box and 2 class names"),
        ({"image/object/class/text": [], "image/object/class/label": []}, "label with no class"),
        ({"image/object/class/text": b"\xff"}, "not UTF-8"),
        ({"image/object/class/text": "a\0"}, "control character"),
        ({"image/object/mask": b"no png"}, "mask that cannot be decoded"),
        ({"image/object/rbox/x": [0.1], "image/object/rbox/y": [0.1]}, "1 box and 1 corner"),
    ],
)
def test_a_bad_record_is_named_and_nothing_is_left(tmp_path, change, cause):
    with pytest.raises(shardsmith.DataError, match=f"train.record, record 1: .*{cause}.*shardsmith convert"):
        export_records([ONE, ONE | change], "coco", tmp_path)
    assert not (tmp_path / "coco").exists()


@pytest.mark.parametrize("name", ["data/train-00000-of-00001.parquet", "notes.txt"])
def test_a_folder_with_no_tfrecords_is_sent_to_convert(source, tmp_path, name):
    with pytest.raises(shardsmith.UsageError, match=r"no TFRecord file.*shardsmith convert"):
        export(source.fill({name: "PAR1"}), to="coco", into=tmp_path)


def test_records_with_no_label_are_refused_with_their_keys(tmp_path):
    with pytest.raises(shardsmith.UsageError, match="Its keys are image/encoded, weather"):
        export_records([{"image/encoded": jpeg(), "weather": "fine"}], "coco", tmp_path)
