import pytest

from tests.datasets import CSV_HEADER, convert, voc

ROW = "{}.jpg,100,50,cat,10,10,50,40\n"


@pytest.fixture
def abc(source):
    for stem in "abc":
        source.image(f"JPEGImages/{stem}.jpg")
        source.write(f"Annotations/{stem}.xml", voc(f"{stem}.jpg"))
    return source


def stems(result):
    return {split: "".join(name[-5] for name in names) for split, names in result.splits.items()}


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ({"ImageSets/Main/train": "a\nb", "ImageSets/Main/test": "c"}, {"train": "ab", "test": "c"}),
        ({"ImageSets/Segmentation/train": "a", "ImageSets/Segmentation/val": "b\nc"}, {"train": "a", "val": "bc"}),
        ({"ImageSets/Main/train": "a\nb\nc", "ImageSets/Segmentation/val": "a"}, {"train": "abc"}),
        ({"train": "a", "valid": "b", "test": "c"}, {"train": "a", "val": "b", "test": "c"}),
        ({"splits/train_list": "a", "splits/validation": "b", "splits/dev": "c"}, {"train": "a", "val": "bc"}),
        ({"ImageSets/Main/trainval": "a\nb", "ImageSets/Main/test": "c"}, {"train": "ab", "test": "c"}),
        ({"trainval": "a\nb\nc", "train": "a\nb", "val": "c", "test": ""}, {"train": "ab", "val": "c"}),
        ({"ImageSets/Main/default": "a\nb\nc"}, {"train": "abc"}),
        (
            {"train": "\ufeffa.jpg \r\n\r\n/old/disk/b.png /old/b_mask.png\r\n", "val": "D:\\x\\c.jpg\t3"},
            {"train": "ab", "val": "c"},
        ),
        ({"train": "a 1\nb  -1\na 1", "val": "JPEGImages/c.jpg Annotations/c.xml"}, {"train": "ab", "val": "c"}),
        (
            {
                "ImageSets/Main/car_train": "a.jpg -1\nb.jpg  1",
                "ImageSets/Main/train_train": "a -1\nb -1",
                "ImageSets/Main/car_val": "c 1",
            },
            {"train": "ab", "val": "c"},
        ),
        ({"ImageSets/Main/README": "The lists go here."}, {"train": "abc"}),
        ({"Annotations/trainval": "a 1 1 1\nb 12 2 1", "Annotations/test": "c 1 1 1"}, {"train": "ab", "test": "c"}),
        ({}, {"train": "abc"}),
    ],
)
def test_lists_give_the_splits(abc, lists, expected):
    for name, rows in lists.items():
        abc.write(f"{name}.txt", rows)
    result = abc.convert()
    is_passed_over = "" in lists.values() or {"ImageSets/Main/train", "ImageSets/Segmentation/val"} <= lists.keys()
    assert (stems(result), result.codes) == (expected, {"unread-file": 1} if is_passed_over else {})


@pytest.mark.parametrize("folders", [("images", "images", "images"), ("images/train", "images/train", "images/val")])
def test_copies_that_a_conversion_to_yolo_left_change_nothing(abc, folders):
    for stem, folder in zip("abc", folders, strict=True):
        abc.image(f"{folder}/{stem}.jpg")
    result = abc.convert()
    assert (stems(result), result.images) == ({"train": "abc"}, (6, 3, 0, 3))
    assert {record["image/encoded"][0] for record in result.records.values()} == {
        path.read_bytes() for path in abc.path.glob("JPEGImages/*")
    }


def test_a_listed_name_may_hold_a_space(source):
    source.pair("img")
    source.pair("img 1")
    source.write("train.txt", "img")
    source.write("val.txt", "img 1")
    assert source.convert().splits == {"train": ["img.jpg"], "val": ["img 1.jpg"]}


def test_each_year_has_its_own_lists(source):
    for year, split in (("VOC2007", "train"), ("VOC2012", "val")):
        source.image(f"{year}/JPEGImages/1.jpg")
        source.write(f"{year}/Annotations/1.xml", voc("1.jpg"))
        source.write(f"{year}/ImageSets/Main/{split}.txt", "1")
    assert source.convert().splits == {"train": ["VOC2007/JPEGImages/1.jpg"], "val": ["VOC2012/JPEGImages/1.jpg"]}


@pytest.mark.parametrize("layout", ["{}", "data/{}/day 1", "images/{}", "{}2017", "{}_images", "training/{}"])
def test_folders_give_the_splits(source, layout):
    for stem, folder in zip("abc", ("train", "valid", "Test"), strict=True):
        source.pair(f"{layout.format(folder)}/{stem}")
    assert stems(source.convert()) == {"train": "a", "val": "b", "test": "c"}


def test_a_class_called_train_is_no_split(source):
    for folder, stem in (("bus", "a"), ("train", "b"), ("test_tubes", "c")):
        source.pair(f"{folder}/{stem}")
    assert sorted(stems(source.convert())["train"]) == ["a", "b", "c"]


def test_table_names_give_the_splits_and_choose_the_folder(source):
    for split in ("train", "test"):
        source.image(f"images/{split}/1.jpg")
        source.write(f"images/{split}_labels.csv", CSV_HEADER + ROW.format(1))
    assert source.convert().splits == {"train": ["train/1.jpg"], "test": ["test/1.jpg"]}


def test_a_source_may_name_its_split(source):
    source.pair("monday/1")
    source.pair("tuesday/1")
    result = convert(f"train={source / 'monday'}", f"holdout={source / 'tuesday'}", output=source.output)
    assert result.splits == {"train": ["monday/1.jpg"], "holdout": ["tuesday/1.jpg"]}


def test_an_image_in_two_lists_is_written_to_both_and_counted_once(abc):
    abc.write("train.txt", "a\nb")
    abc.write("val.txt", "b\nc")
    result = abc.convert()
    assert (stems(result), result.images, result.box_counts) == (
        {"train": "ab", "val": "bc"},
        (3, 3, 0, 0),
        (3, 3, 0, 0),
    )
    assert result.codes == {"leakage-listed-twice": 1}


def test_an_image_in_no_list_is_skipped_and_a_row_with_no_image_is_noted(abc):
    abc.write("train.txt", "a\ngone\nb")
    result = abc.convert()
    assert (stems(result), result.images, result.box_counts) == ({"train": "ab"}, (3, 2, 0, 1), (3, 2, 0, 1))
    assert result.message("unmatched-list-entry").startswith("train.txt:2: lists 'gone'")


def test_split_replaces_the_lists_and_follows_the_seed(source):
    for number in range(200):
        source.pair(str(number))
    source.write("test.txt", "0")
    first = source.convert(split="train=0.8,val=0.2").splits
    assert (sorted(first), sum(map(len, first.values()))) == (["train", "val"], 200)
    assert 25 <= len(first["val"]) <= 55
    assert source.convert(split="val=20%, train=80%").splits == first
    assert source.convert(split={"train": 0.8, "val": 0.2}, seed=1).splits != first


def test_group_by_keeps_a_videos_frames_together(source):
    for video in range(12):
        for frame in range(4):
            source.pair(f"v{video}_{frame}")
    source.pair("still")
    result = source.convert(split="train=0.5,val=0.5", group_by=r"^(v\d+)_")
    train, val = ({name.partition("_")[0] for name in names} for names in result.splits.values())
    assert (len(train) + len(val), train & val) == (13, set())
    assert result.findings("ungrouped-image")[0]["path"] == "still.jpg"


def test_a_split_that_gets_no_example_is_noted(source):
    source.pair("a")
    result = source.convert(split="train=0.9999,val=0.0001")
    assert (list(result.splits), result.codes) == (["train"], {"empty-split": 1})
