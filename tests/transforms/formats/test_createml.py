"""Create ML's lists of images, in one file or in a file for each."""

import pytest

from tests.datasets import CAT, CAT_OUT, pictures
from tests.tool_files import read

BOX = {"label": "cat", "coordinates": {"x": 30, "y": 25, "width": 40, "height": 30}}


@pytest.mark.parametrize(("name", "boxes"), [("image", "annotations"), ("imagefilename", "annotation")])
def test_coordinates_are_a_centre_and_a_size(source, name, boxes):
    entries = [{name: "b.jpg", boxes: []}, {name: "a.jpg", boxes: [BOX]}]
    found = read(source.fill(pictures("a.jpg", "b.jpg") | {"all.json": entries}))
    assert ([entry.image for entry in found.annotations], found.boxes, found.codes) == (["b.jpg", "a.jpg"], [CAT], [])


def test_a_long_run_of_images_without_boxes_hides_no_file(source):
    entries = [{"image": "b.jpg", "annotations": []}] * 3000 + [{"image": "a.jpg", "annotations": [BOX]}]
    assert read(source.fill({"a.jpg": None, "all.json": entries})).boxes == [CAT]


def test_the_name_of_a_file_for_one_image_gives_no_split(source):
    for stem in ("train_1", "test_1", "other"):
        source.fill({f"{stem}.jpg": None, f"{stem}.json": [{"image": f"{stem}.jpg", "annotations": [BOX]}]})
    result = source.convert()
    assert result.splits == {"train": ["other.jpg", "test_1.jpg", "train_1.jpg"]}
    assert (list(result.boxes.values()), result.codes) == ([[CAT_OUT]] * 3, {})


def test_faults_name_their_entry(source):
    entries = [{"image": "a.jpg", "annotations": [BOX, {"label": "cat", "coordinates": {"x": 1}}]}, {"annotations": []}]
    found = read(source.fill({"a.jpg": None, "all.json": entries}))
    assert found.message("unreadable-box") == "all.json: annotation 2 of a.jpg: y is missing."
    assert "in its entry 2" in found.message("unreadable-file")
