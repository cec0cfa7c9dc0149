import os
import unicodedata

import pytest

from tests.datasets import CAT, CAT_OUT, CSV_HEADER, DOG, DOG_OUT, convert, voc


@pytest.mark.parametrize("chosen", ["7.jpg", "7.png"])
def test_the_tag_decides_between_two_extensions(source, chosen):
    images = {name: source.image(name) for name in ("7.jpg", "7.png")}
    source.write("7.xml", voc(chosen))
    result = source.convert()
    assert {name: record["image/encoded"] for name, record in result.records.items()} == {chosen: [images[chosen]]}
    assert result.images == (2, 1, 0, 1)


@pytest.mark.parametrize(
    "tag",
    [
        r"C:\Users\x\café.jpg",
        "/old/disk/café.jpg",
        "café",
        "café.png",
        "CAFÉ.JPG",
        unicodedata.normalize("NFD", "café.jpg"),
    ],
)
def test_an_inexact_tag_finds_its_image(source, tag):
    source.image("images/café.jpg")
    source.write("xml/other name.xml", voc(tag))
    assert source.convert().boxes == {"café.jpg": [CAT_OUT]}


def test_an_exact_match_wins(source):
    source.image("a.jpg")
    if (source / "A.jpg").exists():
        pytest.skip("this file system ignores letter case")
    source.image("A.jpg")
    source.write("1.xml", voc("a.jpg", [CAT]))
    source.write("2.xml", voc("A.jpg", [DOG]))
    assert source.convert().boxes == {"a.jpg": [CAT_OUT], "A.jpg": [DOG_OUT]}


@pytest.mark.parametrize("tag", [None, "", "gone_jpg.rf.29da19.jpg"])
def test_a_tag_that_names_no_file_leaves_the_xmls_own_name(source, tag):
    source.image("JPEGImages/a.jpg")
    source.write("Annotations/a.xml", voc(tag))
    result = source.convert()
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT]}, {"unmatched-filename": 1})


def test_a_stale_tag_loses_to_the_xmls_own_name(source):
    source.pair("a", [CAT])
    source.image("b.jpg")
    source.write("b.xml", voc("a.jpg", [DOG]))
    result = source.convert()
    assert result.boxes == {"a.jpg": [CAT_OUT], "b.jpg": [DOG_OUT]}
    assert "b.xml: names 'a.jpg'" in result.message("stale-filename")


def test_a_tag_beside_the_xml_beats_its_own_name_in_another_folder(source):
    source.image("a/photo.jpg")
    source.write("a/1.xml", voc("photo.jpg", [CAT]))
    source.pair("b/1", [DOG])
    assert source.convert().boxes == {"a/photo.jpg": [CAT_OUT], "b/1.jpg": [DOG_OUT]}


@pytest.mark.parametrize(
    ("xml", "image"),
    [
        ("{}", "{}"),
        ("Annotations/{}", "JPEGImages/{}"),
        ("{}/labels", "{}/images"),
        ("{}_xml", "{}_img"),
        ("gt/{}", "raw/{}"),
    ],
)
def test_one_name_in_several_folders_gives_separate_examples(source, xml, image):
    for part, box in (("a", CAT), ("b", DOG)):
        source.write(f"{xml.format(part)}/1.xml", voc("1.jpg", [box]))
    first, second = (source.image(f"{image.format(part)}/1.jpg") for part in "ab")
    result = source.convert()
    found = {result.records[name]["image/encoded"][0]: boxes for name, boxes in result.boxes.items()}
    assert found == {first: [CAT_OUT], second: [DOG_OUT]}


def test_beside_beats_the_parallel_folder_which_beats_elsewhere(source):
    beside, parallel_folder = source.image("Annotations/1.jpg"), source.image("JPEGImages/2.jpg")
    far = source.image("some/where/3.jpg")
    source.image("JPEGImages/1.jpg")
    source.image("some/where/2.jpg")
    for number in "123":
        source.write(f"Annotations/{number}.xml", voc(f"{number}.jpg"))
    assert {record["image/encoded"][0] for record in source.convert().records.values()} == {
        beside,
        parallel_folder,
        far,
    }


@pytest.mark.parametrize(
    ("xml", "mask"), [("annotations/xmls", "annotations/trimaps"), ("xml", "masks"), ("xml", "gt")]
)
def test_boxes_are_not_put_on_a_mask_of_the_same_name(source, xml, mask):
    photo = source.image("images/a.png")
    source.image(f"{mask}/a.png")
    source.write(f"{xml}/a.xml", voc("a.png"))
    assert [record["image/encoded"] for record in source.convert().records.values()] == [[photo]]


def test_a_class_folder_called_mask_is_a_folder_like_any_other(source):
    for folder, box in (("mask", CAT), ("nomask", DOG)):
        source.image(f"JPEGImages/{folder}/1.jpg")
        source.write(f"Annotations/{folder}/1.xml", voc("1.jpg", [box]))
    assert source.convert().boxes == {"mask/1.jpg": [CAT_OUT], "nomask/1.jpg": [DOG_OUT]}


def test_a_tie_is_a_reject_and_its_images_are_no_negatives(source):
    source.image("x/1.jpg")
    source.image("y/1.jpg")
    source.write("Annotations/1.xml", voc("1.jpg"))
    source.pair("sound")
    result = source.convert(max_rejects=1, unlabelled="keep")
    assert (list(result.records), result.images) == (["sound.jpg"], (3, 1, 1, 1))
    assert "x/1.jpg, y/1.jpg" in result.message("ambiguous-image")


def test_boxes_whose_image_is_missing_do_not_move_to_its_namesake(source):
    source.pair("a/1", [CAT])
    source.pair("a/2")
    source.pair("b/1", [DOG])
    os.remove(source / "a/1.jpg")
    result = source.convert(max_rejects=1)
    assert result.boxes == {"a/2.jpg": [CAT_OUT], "b/1.jpg": [DOG_OUT]}
    assert result.findings("missing-image")[0]["path"] == "a/1.xml"


@pytest.mark.parametrize("missing", ["a/1.jpg", "b/1.png"])
def test_rows_whose_image_is_missing_do_not_move_to_its_namesake(source, missing):
    source.image("b/1.jpg")
    source.write("labels.csv", f"{CSV_HEADER}{missing},100,50,cat,10,10,50,40\nb/1.jpg,100,50,dog,60,5,90,25\n")
    result = source.convert(max_rejects=1)
    assert (result.boxes, result.images) == ({"1.jpg": [DOG_OUT]}, (2, 1, 1, 0))


def test_several_xml_files_of_one_image_merge_and_a_repeated_box_is_written_once(source):
    source.pair("a", [CAT])
    source.write("a copy.xml", voc("a.jpg", [CAT, DOG]))
    result = source.convert()
    assert sorted(result.boxes["a.jpg"]) == [CAT_OUT, DOG_OUT]
    assert (result.codes, result.box_counts) == ({"duplicate-box": 1, "merged-annotations": 1}, (3, 2, 0, 1))


def test_scattered_rows_of_one_image_merge(source):
    source.image("a.jpg")
    source.image("b.jpg")
    rows = ["a.jpg,100,50,cat,10,10,50,40", "b.jpg,100,50,cat,10,10,50,40", "a.jpg,100,50,dog,60,5,90,25"]
    source.write("labels.csv", CSV_HEADER + "\n".join([*rows, rows[0]]))
    result = source.convert()
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT, DOG_OUT], "b.jpg": [CAT_OUT]}, {"duplicate-box": 1})


def test_an_annotation_with_no_image_is_a_reject(source):
    source.write("gone.xml", voc("gone.jpg"))
    message = source.rejection("missing-image")
    assert message.startswith("gone.xml: its image 'gone.jpg'")
    assert "--images" in message


def test_an_annotation_with_no_object_gives_empty_lists(source):
    source.pair("a", [])
    record = source.convert().records["a.jpg"]
    assert [values for key, values in record.items() if key.startswith("image/object/")] == [[]] * 11


def test_an_image_with_no_annotation_is_skipped_unless_kept(source):
    source.pair("a")
    source.image("b.jpg")
    result = source.convert()
    assert (result.boxes, result.images) == ({"a.jpg": [CAT_OUT]}, (2, 1, 0, 1))
    assert source.convert(unlabelled="keep").boxes == {"a.jpg": [CAT_OUT], "b.jpg": []}


def test_odd_names_are_taken_literally(source):
    stems = ["a%20b", "a b", "a.v1", "a.v2", "x[1]/a[1]", "x1/a1", "*", "图片/猫", "day=01/a", "#1", "-a"]
    images = {f"{stem}.jpg": source.pair(stem) for stem in stems}
    assert {name: record["image/encoded"][0] for name, record in source.convert().records.items()} == images
    assert list(source.convert("x[1]").records) == ["a[1].jpg"]
    assert source.convert("day=01").splits == {"train": ["a.jpg"]}


def test_a_name_that_is_not_utf8_is_still_paired(source):
    stem = os.fsdecode("猫".encode("gbk"))
    try:
        source.image(f"{stem}.jpg")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    source.write(f"{stem}.xml", voc("猫.jpg"))
    assert list(source.convert().boxes.values()) == [[CAT_OUT]]


def test_litter_and_the_output_inside_the_source_are_ignored(source):
    source.pair("a")
    for name in (".DS_Store", "._a.jpg", "._a.xml", "Thumbs.db", "__MACOSX/a.jpg", "out/stray.jpg"):
        source.write(name, b"\0\5\26\7")
    source.pair(".ipynb_checkpoints/a-checkpoint")
    source.image("SegmentationClass/a.png")
    source.write("pom.xml", "<project><name>x</name></project>")
    source.write("broken.xml", "<project><name>")
    for _ in range(2):
        result = convert(source, output=source / "out")
        assert (result.images, result.codes, result.files) == ((1, 1, 0, 0), {"unread-file": 2}, (5, 2, 0, 3))


def test_linked_folders_are_followed_once(source, tmp_path):
    source.write("Annotations/a.xml", voc("a.jpg"))
    source.image("../store/a.jpg")
    (source / "JPEGImages").symlink_to(tmp_path / "store")
    (source / "Annotations/loop").symlink_to(source.path)
    result = source.convert()
    assert (result.boxes, result.images) == ({"a.jpg": [CAT_OUT]}, (1, 1, 0, 0))


@pytest.mark.parametrize("tag", ["../secret.jpg", "{}/secret.jpg"])
def test_a_name_never_leads_out_of_the_source(source, tmp_path, tag):
    source.image("../secret.jpg")
    source.write("a.xml", voc(tag.format(tmp_path)))
    assert "secret.jpg" in source.rejection("missing-image")


def test_pairing_holds_when_names_fall_into_different_partitions(source, monkeypatch):
    monkeypatch.setattr("transforms.job._IMAGES_A_PARTITION", 2)
    monkeypatch.setattr("transforms.discovery.chunks._FILES_A_CHUNK", 5)
    for number in range(12):
        source.image(f"JPEGImages/photo{number}.jpg")
        source.image(f"JPEGImages/own{number}.jpg")
        source.write(f"Annotations/id{number}.xml", voc(f"photo{number}.jpg", [CAT]))
        source.write(f"Annotations/own{number}.xml", voc(f"photo{number}.jpg", [DOG]))
    source.write("ImageSets/Main/train.txt", "\n".join(f"id{number}" for number in range(12)))
    source.write("ImageSets/Main/val.txt", "\n".join(f"own{number} 1" for number in range(12)))
    result = source.convert()
    assert result.codes == {"stale-filename": 12, "class-not-in-train": 1}
    assert result.splits == {
        split: sorted(f"{stem}{number}.jpg" for number in range(12))
        for split, stem in (("train", "photo"), ("val", "own"))
    }
    assert all(boxes == [CAT_OUT if "photo" in name else DOG_OUT] for name, boxes in result.boxes.items())
