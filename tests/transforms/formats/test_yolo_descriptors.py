"""The files that give a YOLO dataset its class names and splits."""

import cProfile
import pstats

import pytest

from shardsmith import DataError
from tests.datasets import CAT_OUT, DOG_OUT
from tests.transforms.formats.test_yolo import CAT_ROW, DOG_ROW, write_pair
from transforms.config.options import Options
from transforms.discovery.arguments import list_sources, parse_source
from transforms.formats import yolo
from transforms.listing.archives import Archives


@pytest.mark.parametrize("content", ["names: [dog", "names: coco.names"])
def test_a_broken_data_yaml_is_named(source, content):
    source.write("data.yaml", content)
    write_pair(source, "a", CAT_ROW)
    with pytest.raises(DataError, match=r"^data\.yaml: "):
        source.convert()


def side_files(source):
    settings = Options().settings
    archives = Archives(pytest.fail)
    listing = list_sources([parse_source(source, settings.formats, archives)], settings.listing, "", archives).listing
    return set(yolo.FORMAT.discover(listing, settings.formats, "").side_files)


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
