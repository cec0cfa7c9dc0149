import math

import numpy as np
import pytest

import shardsmith
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.dataset import open_dataset
from shardsmith.viewing.painting import paint
from shardsmith.viewing.records import FirstRecords
from shardsmith.viewing.scene import Scene
from tests.datasets import encoded, picture
from tests.shaped import wedge
from tests.viewed import Page, loose_box, write_loose

BLUE = 47, 129, 247


def painted(path, scale=4, name=""):
    """The pixels of a record's painting and of its bare image, and what could not be drawn."""
    with open_dataset([path]) as dataset:
        (stored,) = (record for record in FirstRecords(dataset, "train", math.inf) if record.filename == name)
        scene = Scene(stored, dataset)
        size = scene.size[0] * scale, scene.size[1] * scale
        image, _, fault = paint(scene, size, Colours(dataset))
        return np.asarray(image, int), np.asarray(scene.image(size), int), fault


def test_a_mask_is_tinted_and_its_skeleton_drawn(shaped):
    image, bare, fault = painted(shaped, name="1.png")
    (left, top), (right, _), (tail, bottom) = np.array(wedge(1, 0)) * 4
    assert (fault, bare[top + 50, left + 50].tolist()) == ("", [255] * 3)
    assert 100 < image[top + 50, left + 50, 0] < 200 < image[top + 50, left + 50, 2]
    assert image[bottom - 20, right - 20].tolist() == [0, 0, 0]
    # The skeleton joins the tail to the left tip, and a visible point is white.
    assert np.abs(image[(top + bottom) // 2, (left + tail) // 2] - BLUE).max() < 60
    assert image[bottom, tail].min() > 200


def test_a_rotated_box_is_drawn_in_place_of_its_upright_one(tmp_path):
    corners = {"image/object/rbox/x": [0.3, 0.5, 0.3, 0.1], "image/object/rbox/y": [0.2, 0.5, 0.8, 0.5]}
    path = write_loose(tmp_path / "train.record", [loose_box("cat", 0) | corners])
    image, bare, _ = painted(path)
    rows, columns = np.nonzero((image != bare).any(-1))
    off_the_line = np.abs(np.abs(columns + 0.5 - 120) / 80 + np.abs(rows + 0.5 - 100) / 60 - 1)
    assert len(rows) > 400
    assert off_the_line.max() < 0.06
    assert 'class="box' not in (tmp_path / shardsmith.report(path, output=tmp_path / "a.html")).read_text()


@pytest.mark.parametrize(
    ("shapes", "fault"),
    [
        ({"mask": [b"no picture"]}, "a mask cannot be decoded"),
        ({"mask": [encoded(picture((7, 9)), "PNG")]}, "a mask is 7x9"),
        ({"keypoint/x": [math.nan, 1e30], "keypoint/y": [0.5, 0.5], "keypoint/visibility": [2, 2]}, ""),
        ({"rbox/x": [math.inf, 0.0, 1e12, 0.0], "rbox/y": [0.0] * 4}, ""),
    ],
)
def test_another_tools_faulty_shapes_do_not_stop_the_picture(tmp_path, shapes, fault):
    record = loose_box("cat", 1) | {f"image/object/{key}": values for key, values in shapes.items()}
    assert painted(write_loose(tmp_path / "train.record", [record]))[2] == fault


@pytest.mark.parametrize("pattern", ["", "train-*"])
def test_each_of_an_images_classes_counts_as_a_share_of_the_images(multi_label, pattern):
    table = shardsmith.dataframes(*(multi_label.glob(pattern) if pattern else [multi_label]))["classes"]
    assert table[["name", "count", "share"]].to_numpy().tolist() == [
        ["cat", 2, 0.5],
        ["dog", 3, 0.75],
        ["owl", 1, 0.25],
    ]


def test_an_image_is_found_and_shown_under_each_of_its_classes(multi_label, tmp_path):
    sheet = shardsmith.preview(multi_label, class_name="dog", output=tmp_path / "a.png")
    assert sorted(sheet.filenames) == ["1.jpg", "2.jpg", "3.jpg"]
    page = Page(shardsmith.report(multi_label, output=tmp_path / "a.html"))
    assert "cat, dog, owl" in page.text["pictures"]
    assert len(page.images["classes"][page.images["name"].index("3.jpg")]) == 3
