"""A file that holds labels for images which would go without stops the run, and no other does."""

import pytest

from tests.datasets import CAT_OUT, CSV_HEADER, Folder, advised, encoded, picture, pictures, voc

PAIR = {"a.jpg": None, "a.xml": voc("a.jpg"), "b.jpg": None}
COCO = {
    "images": [{"id": 1, "file_name": "b.jpg", "width": 100, "height": 50}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 10, 40, 30]}],
    "categories": [{"id": 1, "name": "cat"}],
}
POLYGON = {"shapes": [{"label": "cat", "points": [[10, 10], [50, 10], [50, 40]]}], "imagePath": "b.jpg"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("more.csv", CSV_HEADER + "b.jpg,100,50,cat,10,10,50,40"),
        ("more.csv", "shot,animal,x,y,w,h\nb,cat,10,10,40,30"),
        ("more.json", COCO),
        ("b.json", POLYGON),
        ("b.txt", "0 0.3 0.5 0.4 0.6"),
        ("gt/gt_b.txt", "10,10,50,10,50,40,10,40,cat"),
        ("more.txt", "b.jpg 10,10,50,40,0 5,5,9,9,1"),
    ],
)
def test_boxes_of_an_unlabelled_image_stop_the_run(source, name, content):
    message = source.fill(PAIR | {name: content}).refusal()
    assert message.startswith(f"{name}: holds labels")
    result = source.convert(**advised(message, "ignore"))
    assert (result.boxes, result.files) == ({"a.jpg": [CAT_OUT]}, (4, 3, 1, 0))


def test_two_formats_are_read_as_two_sources(source):
    source.fill({"one/a.jpg": None, "one/a.xml": voc("a.jpg"), "two/b.jpg": None, "two/all.json": COCO})
    assert "name each set of annotations as a source" in source.refusal()
    assert source.convert("one", "two").boxes == {"one/a.jpg": [CAT_OUT], "two/b.jpg": [CAT_OUT]}


def test_an_image_with_unread_boxes_is_no_negative(source):
    source.fill(pictures("a.jpg", "b.jpg") | {"a.txt": "0 0.3 0.5 0.4 0.6", "b.json": POLYGON})
    assert source.refusal().startswith("b.json: holds labels")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chosen.txt", "a.jpg\nb.jpg"),
        ("sample_submission.csv", CSV_HEADER + "b.jpg,100,50,cat,0,0,1,1"),
        ("image_info.json", {key: COCO[key] for key in ("images", "categories")}),
        ("predictions.csv", CSV_HEADER + "b.jpg,100,50,cat,10,10,50,40"),
        ("runs/detect/b.txt", "0 0.3 0.5 0.4 0.6"),
        ("places.csv", "file,width,height,lat,lon\nb.jpg,100,50,48.1,11.5"),
        ("b.json", {"camera": "left", "exposure": 0.01, "gps": [48.1, 11.5]}),
        ("b.csv", "epoch,loss,accuracy,rate\n1,0.9,0.4,0.01"),
        ("same.csv", CSV_HEADER + "a.jpg,100,50,cat,10,10,50,40"),
    ],
)
def test_any_other_file_is_a_note(source, name, content):
    result = source.fill(PAIR | {name: content}).convert()
    assert (result.boxes, result.files) == ({"a.jpg": [CAT_OUT]}, (4, 3, 0, 1))
    assert name in result.output.joinpath("findings.jsonl").read_text()


def test_a_table_may_repeat_an_annotation_that_names_another_image(source):
    source.fill({"b.jpg": None, "001.xml": voc("b.jpg"), "all.csv": CSV_HEADER + "b.jpg,100,50,cat,10,10,50,40"})
    assert source.convert().boxes == {"b.jpg": [CAT_OUT]}


def test_the_siblings_of_a_named_file_and_a_chosen_format_stop_nothing(source):
    source.fill(PAIR | {"more.json": COCO})
    assert list(source.convert("more.json").boxes) == ["b.jpg"]
    assert list(source.convert(format="voc").boxes) == ["a.jpg"]


def test_for_segmentation_polygons_are_labels_and_boxes_are_none(tmp_path):
    mask = encoded(picture().convert("L").point(lambda value: value // 128), "PNG")
    source = Folder(tmp_path / "source", "segmentation")
    source.fill(pictures("images/a.jpg", "images/b.jpg") | {"masks/a.png": mask, "Annotations/b.xml": voc("b.jpg")})
    assert source.convert().images == (2, 1, 0, 1)
    source.output = tmp_path / "second"
    assert source.fill({"images/b.json": POLYGON}).refusal().startswith("images/b.json: holds labels")


def test_a_table_of_texts_beside_text_files_is_not_lost(tmp_path):
    source = Folder(tmp_path / "source", "ctc").fill(pictures("a.jpg", "b.jpg") | {"a.gt.txt": "sun"})
    assert source.fill({"rest.txt": "b.jpg\tmoon"}).refusal().startswith("rest.txt: holds labels")
