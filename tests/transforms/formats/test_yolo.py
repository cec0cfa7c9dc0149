import cProfile
import pstats

import pytest

from shardsmith import DataError
from tests.datasets import CAT_OUT, DOG_OUT
from transforms.formats import yolo, yolo_rows
from transforms.formats.values import BadBox
from transforms.options import Options
from transforms.sources.arguments import list_sources, parse_source

CAT_ROW, DOG_ROW = "1 0.3 0.5 0.4 0.6", "0 0.75 0.3 0.3 0.4"


def write_pair(source, image, rows):
    source.image(f"{image}.jpg")
    source.write(f"{image.replace('images', 'labels')}.txt", rows)


@pytest.mark.parametrize("names", ["[dog, cat, 007, no]", "\n  0: dog\n  1: cat\n  2: 007\n  3: no"])
def test_ultralytics_keeps_its_order_and_its_negatives(source, names):
    source.write("data.yaml", f"path: /content/pets\ntrain: images/day\nval: images/night\nnames: {names}")
    write_pair(source, "images/day/a", f"{CAT_ROW}\r\n\r\n{DOG_ROW} \r\n")
    write_pair(source, "images/night/a", "")
    source.image("images/night/b.jpg")
    source.image("runs/plot.png")
    result = source.convert()
    assert result.classes == {"dog": 1, "cat": 2, "007": 3, "no": 4}
    assert result.boxes == {"day/a.jpg": [CAT_OUT, DOG_OUT], "night/a.jpg": [], "night/b.jpg": []}
    assert (result.splits["val"], result.images) == (["night/a.jpg", "night/b.jpg"], (4, 3, 0, 1))
    assert source.convert("data.yaml").boxes == result.boxes


def test_roboflows_paths_are_found_and_its_absent_test_split_is_not(source):
    source.write("data.yaml", "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: [dog, cat]")
    source.write("README.roboflow.txt", "Pets - v1")
    write_pair(source, "train/images/a", CAT_ROW)
    write_pair(source, "valid/images/a", DOG_ROW)
    result = source.convert()
    assert result.splits == {"train": ["train/images/a.jpg"], "val": ["valid/images/a.jpg"]}
    assert result.codes == {"class-not-in-train": 1}


def test_a_split_folder_that_data_yaml_misses_is_still_that_split(source):
    source.write("data.yaml", "train: train/images\nval: ../valid/images\nnames: [dog, cat]")
    for folder in ("train", "val", "test", "train2"):
        write_pair(source, f"{folder}/images/a", CAT_ROW)
    assert source.convert().splits == {split: [f"{split}/images/a.jpg"] for split in ("train", "val", "test")}


def test_a_label_whose_image_is_not_at_a_declared_path_is_skipped(source):
    source.write("data.yaml", "train: lists/mine.txt\nnames: [dog, cat]")
    source.write("lists/mine.txt", "./images/a.jpg")
    write_pair(source, "images/a", CAT_ROW)
    write_pair(source, "images/b", CAT_ROW)
    result = source.convert()
    assert (result.splits, result.codes) == ({"train": ["a.jpg"]}, {"unlisted-image": 1})


@pytest.mark.parametrize("names", ["obj.names", "obj/classes.txt"])
def test_darknet_takes_its_names_and_lists(source, names):
    source.write(names, "dog\ncat\n\n")
    write_pair(source, "obj/a", CAT_ROW)
    write_pair(source, "obj/b", DOG_ROW)
    source.write("train.txt", "data/obj/a.jpg")
    source.write("valid.txt", "data/obj/b.jpg")
    result = source.convert()
    assert (result.boxes, result.splits) == (
        {"a.jpg": [CAT_OUT], "b.jpg": [DOG_OUT]},
        {"train": ["a.jpg"], "val": ["b.jpg"]},
    )


def test_without_names_the_numbers_serve_unless_a_label_map_names_them(source):
    write_pair(source, "a", f"{CAT_ROW}\n10 0.5 0.5 0.1 0.1")
    result = source.convert()
    assert (result.classes, result.codes) == ({"1": 2, "10": 11}, {"unnamed-classes": 1})
    label_map = source.write("../map.pbtxt", "item { id: 2 name: 'cat' } item { id: 11 name: 'ant' }")
    assert source.convert(label_map=label_map).boxes["a.jpg"][0] == CAT_OUT


def test_a_polygon_gives_its_bounding_box_and_keypoints_are_no_polygon(source):
    source.write("data.yaml", "names: [dog, cat]")
    write_pair(source, "a", "1 0.1 0.2 0.5 0.3 0.3 0.8")
    result = source.convert()
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT]}, {"polygon-box": 1, "unused-labels": 1})
    source.write("data.yaml", "names: [dog, cat]\nkpt_shape: [1, 2]")
    write_pair(source, "a", f"{CAT_ROW} 0.9 0.9")
    assert source.convert().boxes == {"a.jpg": [CAT_OUT]}


@pytest.mark.parametrize(
    ("row", "code", "words"),
    [
        ("2 0.5 0.5 0.1 0.1", "unreadable-box", "class 2 has no name"),
        ("0 0.5 0.5 0.1", "unreadable-box", "the row has 4 values"),
        ("0 0.5 0.5 0.1 0.1 0.9", "unreadable-box", "the row has 6 values"),
        ("0 30 25 40 30", "box-outside", "more than half outside"),
    ],
)
def test_a_bad_row_rejects_its_image(source, row, code, words):
    source.write("obj.names", "dog\ncat")
    write_pair(source, "a", CAT_ROW)
    write_pair(source, "b", f"{CAT_ROW}\n{row}")
    result = source.convert(max_rejects=1)
    assert list(result.boxes) == ["a.jpg"]
    assert result.message(code).startswith("b.txt:2")
    assert words in result.message(code)


@pytest.mark.parametrize("content", ["names: [dog", "names: coco.names"])
def test_a_broken_data_yaml_is_named(source, content):
    source.write("data.yaml", content)
    write_pair(source, "a", CAT_ROW)
    with pytest.raises(DataError, match=r"^data\.yaml: "):
        source.convert()


CORNERS = "1 0.1 0.2 0.5 0.2 0.5 0.8 0.1 0.8"
POLYGON = "1 0.1 0.2 0.5 0.3 0.4 0.5 0.3 0.8 0.2 0.6"


def corners_of(*rows):
    numbers = yolo_rows.numbers_in("\n".join(rows))
    layout = yolo_rows.layout_of([numbers])
    assert not layout.doubt
    return [yolo_rows.shape_of(row[1:], layout).corners for row in numbers]


@pytest.mark.parametrize(
    "rows",
    [
        [f"{CAT_ROW} 0.87"],
        [f"{CAT_ROW} 1", f"{CAT_ROW} 12"],
        [f"{CAT_ROW} 0.87", f"{CAT_ROW} 0.87 1", f"{CAT_ROW} 0.5 2"],
        [CAT_ROW, f"{CAT_ROW} 0.87 3"],
        [f"{CAT_ROW} 0.2 0.3 2 0 0 0"],
        [f"{CAT_ROW} 0.2 0.3 1 0 0 0 0.3 0.4 1 0.3 0.5 1"],
        [CORNERS],
        [f"{CORNERS} 0.9"],
        [f"{CORNERS} 0.9 1"],
        [POLYGON, CAT_ROW],
        [f"{POLYGON} 0.9", f"{CORNERS} 0.8"],
        [f"{POLYGON} 0.9 1", f"{POLYGON} 0.9 7"],
    ],
)
def test_a_folders_rows_tell_what_their_length_means(rows):
    assert corners_of(*rows) == [pytest.approx(CAT_OUT[1:])] * len(rows)


def test_a_triangle_that_ends_on_the_edge_is_one_among_other_shapes():
    assert corners_of("0 0.1 0.2 0.5 0.3 0.3 1", CAT_ROW)[0] == (0.1, 0.2, 0.5, 1)


@pytest.mark.parametrize(
    "rows",
    [
        [f"{CAT_ROW} 0.3", f"{CAT_ROW} 1.57"],  # Radians.
        [f"{CAT_ROW} 45", f"{DOG_ROW} 0", f"{CAT_ROW} 45"],  # Degrees.
        ["0 1 0.3 0.5 0.4 0.6"],  # A track id before the box.
        ["0 0.95 0.3 0.5 0.4 0.6"],  # A confidence before the box.
    ],
)
def test_a_sixth_value_that_is_no_confidence_or_track_is_not_passed_over(rows):
    with pytest.raises(BadBox, match="the row has 6 values"):
        corners_of(*rows)


def test_predictions_give_their_boxes_and_a_note(source):
    source.write("classes.txt", "dog\ncat")
    write_pair(source, "images/a", f"{CAT_ROW} 0.91\n{DOG_ROW} 0.4")
    result = source.convert()
    assert result.boxes == {"a.jpg": [CAT_OUT, DOG_OUT]}
    assert "confidence" in result.message("unused-labels")


def test_a_triangle_or_a_track_stops_the_run_and_each_cure_works(source):
    source.write("classes.txt", "dog\ncat")
    write_pair(source, "images/a", f"{CAT_ROW} 0.9 1")
    assert "a triangle, or a box with a confidence and a track" in source.fail().message("ambiguous-labels")
    write_pair(source, "images/a", f"{CAT_ROW} 0.9 1 0.3 0.5")
    assert source.convert().boxes == {"a.jpg": [("cat", 0.3, 0.5, 0.9, 1)]}
    write_pair(source, "images/a", CAT_ROW)
    assert source.convert().boxes == {"a.jpg": [CAT_OUT]}


def test_one_row_outside_the_sample_proves_triangles(source):
    for number in range(50):
        write_pair(source, f"{number:02}", f"0 0.1 0.2 0.5 0.3 0.3 {0.8 if number == 49 else 1}")
    assert source.convert().boxes["00.jpg"] == [("0", 0.1, 0.2, 0.5, 1)]


def test_keypoints_with_no_flags_stop_the_run_until_kpt_shape_says_so(source):
    source.write("data.yaml", "names: [dog, cat]")
    write_pair(source, "a", f"{DOG_ROW} 0.7 0.2 0.8 0.2 0.75 0.4")
    assert "add kpt_shape: [3, 2]" in source.fail().message("ambiguous-labels")
    source.write("data.yaml", "names: [dog, cat]\nkpt_shape: [3, 2]")
    result = source.convert()
    assert result.boxes == {"a.jpg": [DOG_OUT]}
    assert "keypoints" in result.message("unused-labels")


def side_files(source):
    options = Options()
    listing = list_sources([parse_source(source, options)], options, "").listing
    return set(yolo.FORMAT.discover(listing, options, "").side_files)


@pytest.mark.parametrize("path", ["pets.yaml", "configs/pets.yaml"])
def test_the_yaml_whose_paths_are_here_names_the_classes(source, path):
    source.write("coco128.yaml", "train: ../coco128/images/train2017\nnames: [person, bicycle]")
    source.write("model.yaml", "nc: 80\nbackbone: [[-1, 1, Conv]]")
    source.write("hyp.yaml", "lr0: 0.01\nloggers:\n  names: [csv]")
    source.write(path, "train: images/train\nnames: [dog, cat]")
    source.write("labels/train/classes.txt", "dog\ncat")
    write_pair(source, "images/train/a", CAT_ROW)
    assert source.convert().boxes == {"a.jpg": [CAT_OUT]}
    assert side_files(source) == {path, "labels/train/classes.txt"}


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": "train: images\nnames: [x, y]", "pets.yaml": "train: images\nnames: [dog, cat]"},
        {"coco.names": "x\ny", "pets.names": "dog\ncat"},
    ],
)
def test_two_files_that_fit_alike_stop_the_run_until_one_is_named(source, files):
    for name, text in files.items():
        source.write(name, text)
    write_pair(source, "images/a", CAT_ROW)
    wrong, right = files
    message = source.fail().message("ambiguous-labels")
    assert message.startswith(f"{wrong}: calls class 0 'x', but {right} calls it 'dog'. Name the right one")
    assert source.convert(right).boxes == {"a.jpg": [CAT_OUT]}


def test_data_yaml_overrules_a_list_and_nc_with_a_note_each(source):
    source.write("data.yaml", "nc: 80\nnames: [dog, cat]")
    source.write("labels/classes.txt", "cat\ndog")
    write_pair(source, "images/a", CAT_ROW)
    result = source.convert()
    assert result.boxes == {"a.jpg": [CAT_OUT]}
    assert "nc: 80" in result.message("unused-option")
    assert any("but data.yaml calls it 'dog'" in entry["message"] for entry in result.findings("unread-file"))


def test_each_folder_has_its_own_list_and_one_with_none_cannot_choose(source):
    for folder, names, row in (("one", "dog\ncat", CAT_ROW), ("two", "cat\ndog", "0" + CAT_ROW[1:])):
        source.write(f"{folder}/classes.txt", names)
        write_pair(source, f"{folder}/{folder}", row)
    assert source.convert().boxes == {"one/one.jpg": [CAT_OUT], "two/two.jpg": [CAT_OUT]}
    write_pair(source, "three/a", CAT_ROW)
    assert "two/classes.txt" in source.fail().message("ambiguous-labels")


def test_path_leads_from_the_yamls_folder_and_validation_is_val(source):
    source.write("configs/data.yaml", "path: ../v2\ntrain: images/day\nvalidation: images/night\nnames: [dog, cat]")
    for stem in ("v1/images/day/a", "v1/images/night/b", "v2/images/day/c", "v2/images/night/d"):
        write_pair(source, stem, CAT_ROW)
    assert source.convert().splits == {"train": ["v2/images/day/c.jpg"], "val": ["v2/images/night/d.jpg"]}


def test_yamls_side_by_side_each_name_the_classes_of_their_own_path(source):
    for name in ("cat", "dog"):
        source.write(f"{name}.yaml", f"path: {name}\ntrain: images\nnames: [{name}]")
        write_pair(source, f"{name}/images/a", "0" + CAT_ROW[1:])
    assert source.convert().boxes == {f"{name}/images/a.jpg": [(name, *CAT_OUT[1:])] for name in ("cat", "dog")}


def test_with_nc_alone_the_numbers_are_the_names_unless_a_list_has_them(source):
    source.write("data.yaml", "train: images/day\nval: images/night\nnc: 3")
    write_pair(source, "images/day/a", CAT_ROW)
    write_pair(source, "images/night/b", CAT_ROW)
    result = source.convert("data.yaml")
    assert (result.classes, result.splits["val"]) == ({"0": 1, "1": 2, "2": 3}, ["night/b.jpg"])
    source.write("classes.txt", "dog\ncat\nant")
    assert source.convert().boxes["day/a.jpg"] == [CAT_OUT]


@pytest.mark.parametrize("named", ["", "pets.data"])
def test_darknets_data_file_points_to_the_names_and_lists(source, named):
    source.write(
        "pets.data", "classes= 2\r\ntrain = data/one.txt\r\nvalid=/home/me/two.list\r\nnames = data/pets.txt\r\n"
    )
    for name, text in {
        "coco.names": "x\ny",
        "pets.txt": "dog\ncat",
        "one.txt": "obj/a.jpg",
        "two.list": "obj/b.jpg",
    }.items():
        source.write(name, text)
    write_pair(source, "obj/a", CAT_ROW)
    write_pair(source, "obj/b", DOG_ROW)
    result = source.convert(named)
    assert (result.boxes, result.splits["val"]) == ({"a.jpg": [CAT_OUT], "b.jpg": [DOG_OUT]}, ["b.jpg"])


def test_a_list_called_test_stays_that_split_where_darknet_validates_on_it(source):
    source.write("obj.data", "train = data/train.txt\nvalid = data/test.txt")
    for split, stem in (("train", "a"), ("test", "b")):
        source.write(f"{split}.txt", f"data/obj/{stem}.jpg")
        write_pair(source, f"obj/{stem}", CAT_ROW)
    assert source.convert().splits == {"train": ["a.jpg"], "test": ["b.jpg"]}


def test_one_label_among_many_empty_files_is_read(source):
    write_pair(source, "images/train/a", CAT_ROW)
    for number in range(50):
        write_pair(source, f"images/val/{number:02}", f"# checked\n{CAT_ROW}" if number == 49 else "")
    assert source.convert().boxes["val/49.jpg"] == [("1", *CAT_OUT[1:])]


def test_a_label_with_odd_rows_is_a_reject_and_no_negative(source):
    write_pair(source, "images/train/a", CAT_ROW)
    write_pair(source, "images/val/b", "cat 0.3 0.5 0.4 0.6")
    assert source.fail().message("unreadable-box").startswith("labels/val/b.txt:1")


def test_a_stray_label_is_not_merged_into_its_images_own(source):
    write_pair(source, "images/a", CAT_ROW)
    source.write("backup/a.txt", DOG_ROW)
    result = source.convert()
    assert result.boxes == {"a.jpg": [("1", *CAT_OUT[1:])]}
    assert result.message("other-annotations").startswith("backup/a.txt: ")
    source.write("images/a.txt", DOG_ROW)
    assert "labels/a.txt" in source.fail().message("ambiguous-labels")


def test_names_that_differ_only_by_escapes_pair(source):
    pairs = {
        "my cat": "my%20cat",
        "chat%C3%A9": "chaté",
        "a b": "a+b",
        "c d": "c%2520d",
        "e%20f": "e%20f",
        "g h": "g h",
    }
    for image, label in pairs.items():
        source.image(f"images/{image}.jpg")
        source.write(f"labels/{label}.txt", CAT_ROW)
    source.image("images/e f.jpg")
    result = source.convert()
    assert result.boxes == {**{f"{image}.jpg": [("1", *CAT_OUT[1:])] for image in pairs}, "e f.jpg": []}
    assert result.codes["inexact-filename"] == 4


def test_ordinary_anchors_work(source):
    source.write("data.yaml", "pets: &pets [dog, cat]\nbase: &base {val: images}\n<<: *base\nnames: *pets")
    write_pair(source, "images/a", CAT_ROW)
    result = source.convert()
    assert (result.boxes, list(result.splits)) == ({"a.jpg": [CAT_OUT]}, ["val"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("n0: &n0 [x, x]\n" + "".join(f"n{n + 1}: &n{n + 1} [*n{n}, *n{n}]\n" for n in range(40)), "aliases"),
        ("deep: " + "[" * 5000 + "]" * 5000, "nested more than 50"),
        ("# " + "x" * (4 << 20), "larger than 4 MiB"),
        (f"names: [{'x' * 1001}]", "1,001 characters"),
    ],
    ids=["aliases", "depth", "size", "class name"],
)
def test_a_yaml_past_a_limit_is_refused(source, text, words):
    source.write("data.yaml", f"names: [dog, cat]\n{text}")
    write_pair(source, "a", CAT_ROW)
    with pytest.raises(DataError, match=rf"^data\.yaml: .*{words}"):
        source.convert()


@pytest.mark.parametrize(("name", "text"), [("classes.txt", "cat"), ("data.yaml", "train: x/images\nnames: [cat]")])
def test_discovery_grows_in_step_with_the_folders(source, name, text):
    def calls_with(folders):
        for number in range(folders):
            for path, content in {name: text, "images/a.jpg": "", "labels/a.txt": DOG_ROW}.items():
                source.write(f"{number}/{path}", content)
        with cProfile.Profile() as profile:
            assert len(side_files(source)) == folders
        return pstats.Stats(profile).total_calls

    assert calls_with(50) * 4.4 > calls_with(200)


def test_a_header_tells_nothing_and_the_rows_below_it_do(source):
    source.write("boxes.csv", "filename,class,xmin,ymin,xmax,ymax\na.jpg,cat,10,10,50,40")
    write_pair(source, "a", "1\n1 10 10 50 40")
    assert source.convert().boxes == {"a.jpg": [CAT_OUT]}
    (source / "boxes.csv").unlink()
    write_pair(source, "a", f"class x y w h\n{CAT_ROW}")
    assert source.fail().message("unreadable-box").startswith("a.txt:1")


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("cfg/pets.yaml", "path: ../sets/pets\ntrain: images/one\nval: images/two\nnames: [cat]"),
        ("cfg/pets.yaml", "path: {source}/sets/pets\ntrain: images/one\nval: images/two\nnames: [cat]"),
        ("cfg/pets.yaml", "train: ../sets/pets/images/one\nval: ../sets/pets/images/two\nnames: [cat]"),
        ("sets/pets/cfg/pets.yaml", "path: ..\ntrain: images/one\nval: images/two\nnames: [cat]"),
        ("sets/pets/cfg/pets.data", "train = one.txt\nvalid = two.txt\nnames = pets.names"),
    ],
)
def test_a_file_that_is_named_as_the_source_leads_to_its_dataset(source, name, paths):
    for part, stem in (("one", "a"), ("two", "b")):
        source.image(f"sets/pets/images/{part}/{stem}.jpg")
        source.write(f"sets/pets/labels/{part}/{stem}.txt", "0 0.3 0.5 0.4 0.6")
        source.write(f"sets/pets/{part}.txt", f"images/{part}/{stem}.jpg")
    source.fill({"sets/pets/pets.names": "cat", name: paths.format(source=source.path), "cfg/logo.jpg": None})
    result = source.convert(name)
    assert (result.splits, list(result.classes)) == ({"train": ["one/a.jpg"], "val": ["two/b.jpg"]}, ["cat"])
