import numpy as np
import pytest
from PIL import Image

from tests.datasets import Folder, convert, encoded

ROAD, SIDEWALK, CAR, PARKING = 7, 8, 26, 9
FINE, IMAGES = "gtFine_trainvaltest/gtFine", "leftImg8bit_trainvaltest/leftImg8bit"
POLYGONS = {"imgHeight": 50, "imgWidth": 100, "objects": [{"label": "road", "polygon": [[0, 0], [50, 0], [50, 50]]}]}


@pytest.fixture
def source(tmp_path):
    return Folder(tmp_path / "source", "segmentation")


def mask(left, right, dtype=np.uint8):
    return encoded(Image.fromarray(np.array([[left] * 50 + [right] * 50] * 50, dtype)), "PNG")


def frame(path, label_ids=(ROAD, CAR), top=FINE, quality="gtFine"):
    return {
        f"{IMAGES}/{path}_leftImg8bit.png": None,
        f"{top}/{path}_{quality}_labelIds.png": mask(*label_ids),
        f"{top}/{path}_{quality}_color.png": mask((128, 64, 128, 255), (0, 0, 0, 255)),
        f"{top}/{path}_{quality}_instanceIds.png": mask(7, 26001, np.uint16),
        f"{top}/{path}_{quality}_polygons.json": POLYGONS,
    }


def halves(result):
    return {name: tuple(np.squeeze(example["mask"])[0, [0, -1]]) for name, example in result.examples.items()}


def test_the_downloads_as_they_unpack_give_their_splits_and_the_training_classes(source):
    source.fill(frame("train/ulm/ulm_0_1", (0, 0), "gtCoarse/gtCoarse", "gtCoarse") | frame("train/ulm/ulm_0_1"))
    source.fill(frame("train/ulm/ulm_0_2", (CAR, ROAD), "gtCoarse/gtCoarse", "gtCoarse"))
    source.fill(frame("val/lindau/lindau_0_1", (SIDEWALK, PARKING)) | frame("test/bonn/bonn_0_1", (0, 1)))
    result = source.fill({f"{IMAGES}/val/lindau/lindau_0_2_leftImg8bit.png": None}).convert(palette="cityscapes")
    assert halves(result) == {
        "train/ulm/ulm_0_1_leftImg8bit.png": (0, 13),
        "train/ulm/ulm_0_2_leftImg8bit.png": (13, 0),
        "val/lindau/lindau_0_1_leftImg8bit.png": (1, 255),
        "test/bonn/bonn_0_1_leftImg8bit.png": (255, 255),
    }
    assert {split: len(names) for split, names in result.splits.items()} == {"train": 2, "val": 1, "test": 1}
    assert (result.images, len(result.classes), result.classes["bicycle"]) == ((5, 4, 0, 1), 19, 18)
    assert result.codes.keys() == {"unread-file", "unlabelled-image", "class-not-in-train"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("masks", "expected"),
    [
        ({"gtFine/a_gtFine_labelTrainIds.png": mask(7, 13)}, [(7, 13)]),
        ({"gtFine/a_gtFine_color.png": mask((128, 64, 128, 255), (81, 0, 81, 255))}, [(0, 255)]),
        ({"masks/a_leftImg8bit.png": mask(7, 26), "masks/b_leftImg8bit.png": mask(7, 8)}, [(0, 13), (0, 1)]),
        ({"masks/a_leftImg8bit.png": mask(7, 255), "masks/b_leftImg8bit.png": mask(7, 8)}, [(7, 255), (7, 8)]),
    ],
)
def test_the_palette_reads_label_ids_training_ids_and_colours(source, masks, expected):
    source.fill(masks | {"images/a_leftImg8bit.png": None, "images/b_leftImg8bit.png": None})
    assert [ids for _, ids in sorted(halves(source.convert(palette="cityscapes")).items())] == expected


@pytest.mark.slow
def test_without_a_palette_the_label_ids_stay_also_beside_their_images(source):
    source.fill({name.rpartition("/")[2]: content for name, content in frame("a").items()})
    assert halves(source.convert()) == {"a_leftImg8bit.png": (ROAD, CAR)}


@pytest.mark.slow
def test_the_real_frame_agrees_with_its_own_training_ids(data, tmp_path):
    result = convert(data / "cityscapes", output=tmp_path / "out", kind="segmentation", palette="cityscapes")
    (example,) = result.examples.values()
    (own,) = (data / "cityscapes").glob("gtFine/*_labelTrainIds.png")
    assert round((np.squeeze(example["mask"]) == np.asarray(Image.open(own))).mean(), 3) == 0.998
