"""--incremental keeps the id of each class and each character, in every kind."""

import numpy as np
import pytest
from PIL import Image

from shardsmith import UsageError, export
from shardsmith.labels.label_map import LabelClass
from tests.datasets import CAT, DOG, Folder, convert, encoded, pictures, voc
from tests.growing import rewritten, shard_files
from transforms.kinds import kept_ids

ANT = ("ant", 1, 1, 9, 9)


def test_a_class_with_no_image_left_keeps_its_id(source):
    source.pair("a", [ANT, DOG])
    source.convert()
    source.pair("a", [CAT, DOG])
    assert source.convert(incremental=True).classes == {"ant": 1, "dog": 2, "cat": 3}


def test_a_renamed_class_takes_its_id_along_week_after_week(source):
    source.pair("a", [CAT, DOG])
    source.convert()
    for week in range(2):
        source.pair(f"week {week}")
        assert source.convert(incremental=True, rename=["cat=tiger"]).classes == {"tiger": 1, "dog": 2}


@pytest.mark.parametrize(
    ("renames", "names"), [({"a": "b"}, "ab"), ({"a": "b", "b": "a"}, "ab"), ({"a": "c", "b": "c"}, "cb")]
)
def test_a_rename_never_gives_two_classes_one_name(renames, names):
    renamed = kept_ids.renamed((LabelClass(1, "a"), LabelClass(2, "b")), renames)
    assert renamed == (LabelClass(1, names[0]), LabelClass(2, names[1]))


def test_a_label_map_may_add_classes_and_may_not_change_ids(source, tmp_path):
    source.pair("a", [CAT, DOG])
    source.convert()
    (label_map := tmp_path / "names.txt").write_text("cat\ndog\nyak\nant\n")
    source.pair("b", [ANT])
    assert source.convert(incremental=True, label_map=label_map).classes == {"cat": 1, "dog": 2, "yak": 3, "ant": 4}
    label_map.write_text("ant\ncat\ndog\n")
    with pytest.raises(UsageError, match="--label-map gives 'cat' the id 2, and it has 1 in the dataset"):
        source.convert(incremental=True, label_map=label_map, force=True)


def test_a_new_folder_is_the_last_class(classes):
    files = shard_files(classes.fill(pictures("cat/1.jpg", "dog/1.jpg")).convert(shards=1).output)
    result = classes.fill(pictures("ant/1.jpg")).convert(incremental=True, shards=1)
    assert result.classes == {"cat": 0, "dog": 1, "ant": 2}
    assert rewritten(files, result.output) == ["train-00001-of-00001.tfrecord"]


def test_an_image_that_moves_to_another_folder_is_relabelled_and_stays_in_its_split(classes):
    classes.fill(pictures(*(f"{name}/{name}{n}.jpg" for name in ("cat", "dog") for n in range(10))))
    before = classes.convert(split="train=0.5,val=0.5").splits
    for n in range(9):
        (classes / f"cat/cat{n}.jpg").rename(classes / f"dog/cat{n}.jpg")
    result = classes.convert(split="train=0.5,val=0.5", incremental=True)
    assert {name[4:] for name in result.splits["val"]} == {name[4:] for name in before["val"]}
    assert result.labels["cat0"] == "dog"


@pytest.mark.parametrize(("kind", "null"), [("ctc", "blank_id"), ("fsns", "null_id")])
def test_new_characters_come_after_the_null(tmp_path, kind, null):
    source = Folder(tmp_path / "source", kind).fill({"1.png": None, "1.gt.txt": "bd"})
    files = shard_files(source.convert(shards=1).output)
    result = source.fill({"2.png": None, "2.gt.txt": "cab"}).convert(incremental=True, shards=1)
    assert result.classes == {"b": 0, "d": 1, "a": 3, "c": 4}
    assert (result.manifest["parameters"][null], result.manifest["parameters"]["num_classes"]) == (2, 5)
    assert rewritten(files, result.output) == ["train-00001-of-00001.tfrecord"]


def test_a_charset_may_not_move_the_null(lines, tmp_path):
    lines.fill({"1.png": None, "1.gt.txt": "ab"}).convert()
    (charset := tmp_path / "charset.txt").write_text("a\nb\nc\n")
    with pytest.raises(UsageError, match="--charset gives the null the id 3, and it has 2"):
        lines.convert(incremental=True, charset=charset)
    charset.write_text("a\nb\n<nul>\nc\n")
    assert lines.convert(incremental=True, charset=charset).classes == {"a": 0, "b": 1, "c": 3}


@pytest.fixture
def painted(tmp_path):
    source = Folder(tmp_path / "source", "segmentation")
    paint(source, "1", (0, 200, 0))
    source.write("label_colors.txt", "0 0 9 sky\n0 200 0 tree\n")
    return source


def paint(source, stem, colour):
    source.image(f"images/{stem}.png")
    pixels = np.full((50, 100, 3), (0, 0, 9), np.uint8)
    pixels[:10] = colour
    source.write(f"masks/{stem}.png", encoded(Image.fromarray(pixels), "PNG"))


def test_a_palette_that_a_tool_has_sorted_anew_changes_no_id(painted):
    files = shard_files(painted.convert(shards=1).output)
    paint(painted, "2", (200, 0, 0))
    painted.write("label_colors.txt", "200 0 0 car\n0 0 9 sky\n0 200 0 tree\n")
    result = painted.convert(incremental=True, shards=1)
    assert result.classes == {"sky": 0, "tree": 1, "car": 2}
    assert rewritten(files, result.output) == ["train-00001-of-00001.tfrecord"]
    assert np.unique(result.examples["2.png"]["mask"], return_counts=True)[1].tolist() == [4000, 1000]
    assert result.examples["2.png"]["mask"][0, 0] == 2
    assert result.summary.splits["train"].by_class == {"sky": 8000, "tree": 1000, "car": 1000}


def test_a_palette_that_is_named_may_not_change_ids(painted, tmp_path):
    painted.convert()
    (palette := tmp_path / "colours.txt").write_text("0 200 0 tree\n0 0 9 sky\n")
    with pytest.raises(UsageError, match="--palette gives 'sky' the id 1, and it has 0"):
        painted.convert(incremental=True, palette=palette)


def test_drawn_masks_keep_their_ids(tmp_path):
    def labelme(name, label):
        shape = {"label": label, "shape_type": "polygon", "points": [[0, 0], [40, 0], [0, 40]]}
        return {f"{name}.jpg": None, f"{name}.json": {"imagePath": f"{name}.jpg", "shapes": [shape]}}

    source = Folder(tmp_path / "source", "segmentation").fill(labelme("a", "dog"))
    source.convert()
    result = source.fill(labelme("b", "cat")).convert(incremental=True)
    assert result.classes == {"background": 0, "dog": 1, "cat": 2}
    assert [result.examples[name]["mask"][3, 3] for name in ("a.jpg", "b.jpg")] == [1, 2]


def test_an_export_that_gains_classes_week_after_week_keeps_their_ids(source, tmp_path):
    source.pair("a", [CAT, DOG])
    (label_map := tmp_path / "map.pbtxt").write_text("item { id: 5 name: 'dog' } item { id: 7 name: 'cat' }")
    export(source.convert(label_map=label_map).output, to="voc", output=(files := tmp_path / "files"))
    for name in ("yak", "ant"):
        (files / f"JPEGImages/{name}.jpg").write_bytes(source.image(f"{name}.jpg"))
        (files / f"Annotations/{name}.xml").write_text(voc(f"{name}.jpg", [(name, 1, 1, 9, 9)]))
        result = convert(files, output=tmp_path / "grown", incremental=True, split="train=1")
    assert result.classes == {"dog": 5, "cat": 7, "yak": 8, "ant": 9}
