"""Folder and file names are labels only where they make sense."""

import pytest

from tests.datasets import Folder, advised, pictures

TRAIN = pictures("train/owl/a.jpg", "train/gull/b.jpg")
BIRDS = {"a": "owl", "b": "gull"}


@pytest.mark.parametrize("folder", ["images", "JPEGImages", "data/photos", "images_001"])
def test_a_folder_that_only_holds_the_images_is_no_class(classes, folder):
    message = classes.fill(pictures(f"{folder}/a.jpg", f"{folder}/b.jpg")).refusal()
    assert set(classes.convert(**advised(message, "format")).labels.values()) == {folder.rpartition("/")[2]}


def test_images_among_classes_is_none_but_photo_is_one(classes):
    result = classes.fill(pictures("photo/a.jpg", "sketch/b.jpg", "images/banner.jpg")).convert()
    assert (result.labels, result.codes) == ({"a": "photo", "b": "sketch"}, {"unlabelled-image": 1})


def test_a_test_folder_inside_itself_is_no_class(classes):
    assert classes.fill(TRAIN | pictures("test/test/c.jpg")).convert().labels == BIRDS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("answers.xlsx", b"PK"),
        ("gt_a.txt", "owl"),
        ("answers.xml", "<set><item file='x'/><item file=\"a.jpg\">owl</item></set>"),
        ("answers.json", {"shots": [{"file": "a.jpg", "id": 1}], "birds": [{"shot": 1, "bird": "owl"}]}),
    ],
)
@pytest.mark.parametrize(("kind", "flag", "label"), [("classification", "folders", "birds"), ("ctc", "names", "a")])
def test_a_file_that_could_label_the_images_stops_a_poor_fallback(tmp_path, name, content, kind, flag, label):
    source = Folder(tmp_path / "source", kind).fill({"birds/a.jpg": None, name: content})
    message = source.refusal()
    assert message.startswith(f"{name}: ")
    assert advised(message, "format") == {"format": flag}
    assert source.convert(format=flag).labels == {"a": label}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chosen.txt", "birds/a.jpg\nbirds/b.jpg"),
        ("chosen.csv", "shot\na.jpg\nb.jpg"),
        ("parts.json", {"train": ["a.jpg"], "val": ["b.jpg"]}),
        ("sample_submission.csv", "id,label\na,0\nb,0"),
        ("sizes.csv", "file,width,height\na.jpg,100,50\nb.jpg,100,50"),
        ("sums.txt", f"{'0a' * 16}  a.jpg\n{'1b' * 16}  b.jpg"),
        ("notes.txt", "a few of these are blurred"),
        ("info.json", {"images": [{"id": 1, "file_name": "a.jpg"}], "categories": [{"id": 1, "name": "x"}]}),
    ],
)
@pytest.mark.parametrize(("kind", "label"), [("classification", "birds"), ("ctc", "a")])
def test_a_file_that_holds_no_labels_stops_nothing(tmp_path, name, content, kind, label):
    source = Folder(tmp_path / "source", kind).fill(pictures("birds/a.jpg", "birds/b.jpg") | {name: content})
    result = source.convert()
    assert (result.labels["a"], result.findings("unread-file")[0]["path"]) == (label, name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("val/answers.txt", "c.jpg\tgull\t1\t2\t30\t40"),
        ("val.txt", "val/c.jpg gull"),
        ("val.csv", "filename,label\nc.jpg,gull"),
        ("all.csv", "shot,place,bird\na,wood,wren\nb,sea,gull\nc,sea,gull"),
    ],
)
def test_a_table_labels_the_images_that_lie_in_no_class_folder(classes, name, content):
    result = classes.fill(TRAIN | {"val/images/c.jpg": None, name: content}).convert()
    assert (result.labels, result.splits["val"]) == (BIRDS | {"c": "gull"}, ["val/images/c.jpg"])


def test_numbers_beside_named_folders_are_not_mixed_with_them(classes):
    message = classes.fill(TRAIN | {"val/c.jpg": None, "answers.txt": "c.jpg 1"}).refusal()
    assert message.startswith("answers.txt: holds labels for images that would go unlabelled")
    assert classes.convert(**advised(message, "ignore")).labels == BIRDS


def test_a_list_of_the_labelled_images_does_not_label_their_namesakes(classes):
    classes.fill(pictures("train/owl/1.jpg", "train/gull/2.jpg", "test/1.jpg"))
    result = classes.fill({"index.txt": "train/owl/1.jpg owl\ntrain/gull/2.jpg gull"}).convert()
    assert (result.images, list(result.splits)) == ((3, 2, 0, 1), ["train"])


def test_the_parts_of_a_download_give_way_to_a_table(classes):
    classes.fill(pictures("set_part_1/a.jpg", "set_part_2/b.jpg") | {"meta.csv": "shot,bird\na,owl\nb,gull"})
    assert classes.convert().labels == BIRDS


def test_a_test_table_without_the_label_is_a_note(classes):
    tables = {"train.csv": "image,ward,label\na,east,owl\nb,west,gull", "test.csv": "image,ward\nc,east"}
    result = classes.fill(pictures("train/a.jpg", "train/b.jpg", "test/c.jpg") | tables).convert()
    assert (result.labels, result.findings("unread-file")[0]["path"]) == (BIRDS, "test.csv")


@pytest.mark.parametrize(
    "names",
    [
        ("sun_0", "old_moon_1", "sun_2"),
        ("0_sun", "1_old_moon", "2_sun"),
        ("train/sun_0", "train/old_moon_1", "val/sun_0"),
    ],
)
def test_a_running_number_is_no_part_of_a_text(lines, names):
    message = lines.fill(pictures(*(f"{name}.jpg" for name in names))).refusal()
    assert set(lines.convert(**advised(message, "label-pattern")).labels.values()) == {"sun", "old_moon"}
    assert names[1].rpartition("/")[2] in lines.convert(**advised(message, "format")).labels.values()


def test_a_cameras_names_are_no_texts(lines):
    assert "such as 'IMG_0412', are no texts" in lines.fill(pictures("IMG_0412.jpg", "IMG_0977.jpg")).refusal()


def test_names_that_only_count_get_a_note(lines):
    assert lines.fill(pictures(*(f"{number}.jpg" for number in range(21)))).convert().codes == {"doubtful-labels": 1}


def test_a_text_file_for_each_image_is_read_on_request(lines):
    message = lines.fill(pictures("a.jpg", "b.jpg") | {"a.txt": "sun\n", "b.txt": "moon"}).refusal()
    assert lines.convert(**advised(message, "format")).labels == {"a": "sun", "b": "moon"}


def test_a_split_list_that_alone_labels_its_images_is_not_lost(classes):
    lists = {"train.txt": "owl/a.jpg 0\ngull/b.jpg 1", "val.txt": "c.jpg 1"}
    message = classes.fill(TRAIN | {"val/c.jpg": None} | lists).refusal()
    assert message.startswith("val.txt: holds labels for images that would go unlabelled")
    assert classes.convert(**advised(message, "format")).labels == {"a": "0", "b": "1", "c": "1"}


def test_a_table_whose_labels_are_all_empty_does_not_leave_the_names_as_texts(lines):
    lines.fill(pictures("a.jpg", "b.jpg") | {"t.csv": "shot,reading\na.jpg,\nb.jpg,"})
    assert lines.refusal().startswith("t.csv: names the images, and its column 'reading' is empty")


def test_a_table_that_cannot_be_told_stops_the_run_for_images_that_only_it_labels(classes):
    table = "shot,bird,habitat\nc,wren,wood"
    assert classes.fill(TRAIN | {"test/c.jpg": None, "test.csv": table}).convert().labels == BIRDS
    classes.output = classes.output.with_name("second")
    message = classes.fill({"val/d.jpg": None, "val.csv": table.replace("c,", "d,")}).refusal()
    assert message.startswith("val.csv: holds labels for images that would go unlabelled")
    assert classes.convert(ignore="test.csv", **advised(message, "column")).labels == BIRDS | {"d": "wren"}


def test_a_table_of_other_classes_does_not_drop_the_class_folders(classes):
    message = classes.fill(TRAIN | {"val/c.jpg": None, "val.csv": "filename,label\nc.jpg,1"}).refusal()
    assert message.startswith("val.csv: has none of the classes of folders such as train/gull")
    assert (classes.convert(format="folders").labels, classes.convert(format="csv").labels) == (BIRDS, {"c": "1"})
