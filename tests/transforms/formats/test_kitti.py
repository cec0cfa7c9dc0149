import pytest

from tests.datasets import CAT_OUT, convert, pictures
from tests.objects import read
from transforms.formats import kitti
from transforms.model.objects import Box

FLAT = "0 0 0 10 10 50 40 0 0 0 0 0 0 0"
ROW = f"cat {FLAT}"
CALIBRATION = "P0: 721.5 0 609.5 0 0 721.5 172.8 0 0 0 1 0\nR0_rect: 1 0 0 0 1 0 0 0 1"


@pytest.mark.parametrize(
    ("row", "name"),
    [
        (f" {ROW}\t", "cat"),
        (f"traffic light {FLAT}", "traffic light"),
        (f"zone 1 {FLAT}", "zone 1"),
        (f"{ROW} 0.9", "cat"),
        ("cat -1 -1 -10 10,0 1e1 50.00 40 nan nan nan -1000 -1000 -1000 -10", "cat"),
    ],
)
def test_a_row_is_read_as_people_write_it(row, name):
    assert read(kitti.FORMAT, f"\r\n{row}\r\n")[:3] == ((Box(name, 10, 10, 50, 40, 2),), 1, [])


@pytest.mark.parametrize("row", ["cat", ROW[:-2], f"{ROW} 1 2", ROW.replace("50", "nan"), ROW.replace("50", "x")])
def test_a_damaged_row_is_no_object(row):
    assert read(kitti.FORMAT, row)[:3] == ((), 1, ["unreadable-box"])


def test_what_a_record_cannot_hold_gets_a_note():
    found = read(kitti.FORMAT, "Car 0.3 2 1.85 10 10 50 40 1.67 1.87 3.69 -16.53 2.39 58.49 1.57")
    assert found.boxes[0].truncated
    assert found.messages == ["The source's objects have attributes: '3D box', 'alpha', 'occluded'"]
    assert read(kitti.FORMAT, ROW).messages == []


def test_the_download_gives_its_labelled_images_only(source):
    images = pictures("training/image_2/000000.png", "training/image_3/000000.png", "testing/image_2/000000.png")
    calibration = {f"{split}/calib/000000.txt": CALIBRATION for split in ("training", "testing")}
    result = source.fill(images | calibration | {"training/label_2/000000.txt": ROW}).convert()
    assert (list(result.boxes.values()), result.images) == ([[CAT_OUT]], (3, 1, 0, 2))
    assert result.records.popitem()[1]["image/encoded"] == [(source / "training/image_2/000000.png").read_bytes()]


@pytest.mark.slow
def test_the_usual_lists_divide_the_labelled_images(source):
    source.fill(pictures(*(f"{split}/image_2/00000{n}.png" for split in ("training", "testing") for n in (0, 1))))
    source.fill({f"training/label_2/00000{n}.txt": ROW for n in (0, 1)})
    source.fill(
        {"ImageSets/train.txt": "000000", "ImageSets/val.txt": "000001", "ImageSets/test.txt": "000000\n000001"}
    )
    assert {split: len(names) for split, names in source.convert().splits.items()} == {"train": 1, "val": 1}


@pytest.mark.slow
def test_the_real_images_have_6_objects_and_4_regions(data, tmp_path):
    result = convert(data / "kitti", output=tmp_path)
    assert (result.images, result.box_counts) == ((3, 3, 0, 0), (10, 6, 0, 4))
    assert list(result.classes) == ["Car", "Cyclist", "Misc", "Pedestrian", "Truck"]
