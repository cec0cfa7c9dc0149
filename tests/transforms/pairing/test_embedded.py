"""Records whose images have the same name."""

from tests.datasets import CAT_OUT, DOG_OUT
from tests.records import CAT_1, DOG_2, jpeg, record_file, with_boxes


def test_different_images_of_one_name_each_keep_their_own_boxes(source):
    source.write("train.record", record_file(with_boxes("a.jpg", 1, CAT_1), with_boxes("a.jpg", 2, DOG_2)))
    result = source.convert()
    found = {record["image/encoded"][0]: result.boxes[name] for name, record in result.records.items()}
    assert (found, result.codes) == ({jpeg(1): [CAT_OUT], jpeg(2): [DOG_OUT]}, {"renamed-image": 2})


def test_their_folders_tell_them_apart_where_they_can(source):
    for seed, folder in enumerate(["day", "night"]):
        source.write(f"{folder}/train.record", record_file(with_boxes("a.jpg", seed, CAT_1)))
    assert source.convert().splits == {"train": ["day/a.jpg", "night/a.jpg"]}


def test_a_name_may_stand_once_in_each_split(source):
    for seed, split in enumerate(["train", "val"]):
        source.write(f"{split}.record", record_file(with_boxes("a.jpg", seed, CAT_1)))
    result = source.convert()
    assert (result.splits, result.codes) == ({"train": ["a.jpg"], "val": ["a.jpg"]}, {})


def test_an_image_that_stands_twice_is_written_twice_with_a_note(source):
    source.write("train.record", record_file(with_boxes("a.jpg", 1, CAT_1), with_boxes("a.jpg", 1, DOG_2)))
    result = source.convert()
    assert result.box_counts == (2, 2, 0, 0)
    assert "again, with other labels" in result.message("repeated-image")


def test_a_loose_image_keeps_its_name_beside_a_record_of_that_name(source):
    source.pair("loose/a")
    source.write("records/train.record", record_file(with_boxes("a.jpg", 1, DOG_2)))
    result = source.convert("loose", "records")
    assert sorted(result.boxes.values()) == [[CAT_OUT], [DOG_OUT]]
