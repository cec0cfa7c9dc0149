import json
import os
import random

import pytest

import shardsmith
from tests import samples
from tests.datasets import CAT_OUT, Folder, convert, dataset_bytes, encoded, picture, pictures, run_command, voc


def test_each_listed_file_is_used_ignored_or_unread(source):
    source.pair("a")
    source.fill({"train.txt": "a", "trainval.txt": "a", "b.jpg": None})
    source.fill(dict.fromkeys(["README.md", "LICENSE", "tools/split.py", "clip.mp4", "best.pt"], "x"))
    source.fill(dict.fromkeys(["old.zip", "more/x.json", "more/y.json", "more/z.yaml", "license-plates.txt"], "x"))
    source.fill(dict.fromkeys([".git/config", ".DS_Store", "__MACOSX/a.jpg", "Thumbs.db"], "x"))
    result = source.convert()
    assert result.manifest["files"] == {"found": 15, "used": 5, "ignored": 5, "unread": 5}
    assert shardsmith.read_manifest(result.output).source_files == result.summary.files
    notes = {finding["path"]: finding["message"] for finding in result.findings("unread-file")}
    assert list(notes) == ["license-plates.txt", "more/x.json", "more/z.yaml", "old.zip"]
    assert "nor was y.json" in notes["more/x.json"]


def test_a_list_that_new_splits_replace_is_not_said_to_be_misnamed(source):
    source.pair("a")
    source.write("train.txt", "a")
    (note,) = source.convert(split="val=1").findings("unread-file")
    assert "as by --split" in note["message"] and "is called" not in note["message"]


def test_the_command_prints_the_account(source):
    source.pair("a")
    source.write("notes.txt", "to do")
    done = run_command("check", "detection", source.path, "--json")
    assert "Files:  3 found, 2 used, 0 ignored, 1 unread" in done.stderr
    assert json.loads(done.stdout)["files"] == {"found": 3, "used": 2, "ignored": 0, "unread": 1}


def test_a_file_under_an_odd_extension_is_used_if_it_is_named_as_an_image(source):
    source.fill({"a.xml": voc("a.dat"), "a.dat": encoded(picture()), "b.dat": "x"})
    result = source.convert()
    assert (result.files, list(result.boxes)) == ((3, 2, 0, 1), ["a.dat"])
    assert "1 of its 2 .dat files" in result.message("unread-file")


def test_a_label_map_in_the_source_is_offered_and_then_used(source):
    source.pair("a", [("dog", 1, 1, 9, 9), ("cat", 1, 1, 9, 9)])
    path = source.write("map.pbtxt", "item { id: 1 name: 'dog' } item { id: 2 name: 'cat' }")
    assert "With --label-map, map.pbtxt would give the class ids" in source.convert().message("unread-file")
    result = source.convert(label_map=path)
    assert (result.classes, result.files) == ({"dog": 1, "cat": 2}, (3, 3, 0, 0))


@pytest.mark.parametrize(
    ("glob", "ignored"),
    [
        ("old", 3),
        ("old/", 3),
        ("./old/**", 3),
        ("{source}/old", 3),
        ("old/*.xml", 1),
        ("**/deep/*", 1),
        ("*.csv", 2),
        ("/*.csv", 1),
        ("notes [1].csv", 1),
        ("?.csv", 1),
    ],
)
def test_ignore_matches_names_folders_and_paths(source, glob, ignored):
    source.pair("a")
    source.pair("old/b")
    source.fill({"notes [1].csv": "x", "old/deep/c.csv": "x"})
    result = source.convert(ignore=glob.format(source=source.path))
    assert (result.files[0], result.files[2], "unused-option" in result.codes) == (6, ignored, False)
    assert any(name.endswith("b.jpg") for name in result.boxes) == (ignored < 3 and "xml" not in glob)


def test_a_glob_that_matches_nothing_is_named(source):
    source.pair("a")
    assert "--ignore *.cvs matches no file" in source.convert(ignore=["*.cvs"]).message("unused-option")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: path.symlink_to("gone.jpg"), "is a link that leads nowhere"),
        (lambda path: path.symlink_to(path.name), "is a link that leads nowhere"),
        (os.mkfifo, "is a pipe"),
    ],
)
def test_an_entry_that_cannot_be_opened_is_a_rejected_image(source, make, words):
    source.write("b.xml", voc("b.jpg"))
    make(source / "b.jpg")
    assert source.rejection("unopenable-image").startswith(f"b.jpg: {words}")


def test_a_label_file_that_cannot_be_opened_makes_no_negative(source):
    source.fill(pictures("a.jpg", "b.jpg") | {"a.txt": "0 0.3 0.5 0.4 0.6"})
    (source / "b.txt").symlink_to("gone")
    assert source.refusal().startswith("b.txt: is a link that leads nowhere")


def test_a_link_to_a_missing_folder_is_unread(source):
    source.pair("a")
    (source / "more").symlink_to("/gone")
    result = source.convert()
    assert (result.files, result.message("unread-file")[:44]) == (
        (3, 2, 0, 1),
        "more: was not read. It is a link that leads ",
    )


def test_folders_past_the_limit_are_refused(source):
    source.pair("d/" * 101 + "a")
    assert "lies more than 100 folders deep" in source.refusal()


def test_masks_and_drawings_are_no_photographs(source):
    flat = encoded(picture().point(lambda value: 255 * (value > 128)), "PNG")
    source.fill({"images/a.jpg": None, "labels/a.txt": "0 0.3 0.5 0.4 0.6", "classes.txt": "cat"})
    source.fill({"masks/a.png": flat, "images/vis/a.jpg": None, "annotations/panoptic_val/z.png": flat})
    result = source.convert(unlabelled="keep")
    assert (result.boxes, result.images) == ({"images/a.jpg": [CAT_OUT]}, (1, 1, 0, 0))
    assert result.codes["unread-file"] == 3


@pytest.mark.parametrize("form", ["{}/masks/{}.png", "{}/images/{}_mask.png"])
def test_masks_in_class_folders_are_no_examples(tmp_path, form):
    source = Folder(tmp_path / "source", "classification")
    for name, stem in (("ill", "a"), ("well", "b")):
        source.image(f"{name}/images/{stem}.png")
        source.write(form.format(name, stem), encoded(picture().convert("1"), "PNG"))
    assert sorted(source.convert().records) == ["ill/images/a.png", "well/images/b.png"]


@pytest.mark.parametrize("form", ["{}/1.png", "images/{}/1.png", "{}/images/1.png", "train/{}/1.png"])
def test_mask_and_drawings_may_be_classes(tmp_path, form):
    source = Folder(tmp_path / "source", "classification")
    source.fill(pictures(*map(form.format, ("mask", "drawings", "face")), "test_images/1.png"))
    assert list(source.convert().classes) == ["drawings", "face", "mask"]


def stray_file(draw, images):
    """A table, a list or a JSON file. Its first column is taken from `images`, if there are any."""
    words = ["alpha", "beta", "gamma", "delta", "left", "right", "x", "id", "name", "value", "class"]
    width = draw.randint(1, 5)
    rows = [
        [draw.choice(images) if images else f"{draw.choice(words)}-{draw.randrange(900)}"]
        + [
            draw.choice([draw.choice(words), str(draw.randrange(10, 40)), f"{draw.random():.2f}"])
            for _ in range(width - 1)
        ]
        for _ in range(draw.randint(1, 6))
    ]
    header = draw.sample(words, width)
    name = draw.choice(["", "extra/"]) + draw.choice(["notes", "meta", "train", "test", "val_log", "labels", "data"])
    ending = draw.choice(["csv", "tsv", "txt", "json", "jsonl"])
    records = [dict(zip(header, row, strict=True)) for row in rows]
    if ending.startswith("json"):
        return f"{name}.{ending}", json.dumps(records) if ending == "json" else "\n".join(map(json.dumps, records))
    lines = [header, *rows] if draw.random() < 0.6 else rows
    return f"{name}.{ending}", "\n".join({"csv": ",", "tsv": "\t", "txt": " "}[ending].join(row) for row in lines)


@pytest.mark.parametrize("kind", ["detection", "segmentation", "classification", "fsns", "ctc"])
@pytest.mark.slow
def test_a_stray_file_never_changes_the_records_in_silence(tmp_path, kind):
    def shards(folder):
        return {name: content for name, content in dataset_bytes(folder).items() if name.endswith(".tfrecord")}

    clean = shards(samples.build(kind, tmp_path))
    source, draw, ends = tmp_path / "source", random.Random(kind), set()
    images = sorted(path.name for path in source.rglob("?.png"))
    for number in range(16):
        name, content = stray_file(draw, images if number % 2 else [])
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(content)
        try:
            result = convert(source, output=tmp_path / str(number), kind=kind, shards=3, **samples.CASES[kind])
        except shardsmith.ShardsmithError as stop:
            assert number % 2 and name in str(stop), (name, content)
            ends.add("stop")
        else:
            is_named = name in (result.output / "findings.jsonl").read_text()
            is_used = result.summary.files.unread == 0
            assert (is_named or is_used) if number % 2 else (is_named and shards(result.output) == clean), (
                name,
                content,
            )
            ends.add((number % 2, is_used))
        (source / name).unlink()
    assert {(0, False), (1, False)} <= ends


def test_a_splits_file_that_cannot_be_opened_stops_the_run(source):
    source.pair("a")
    (source / "val.txt").symlink_to("gone")
    assert source.refusal().startswith("val.txt: is a link that leads nowhere, so its split would be lost")


def test_a_log_of_numbers_is_no_label_file(source):
    source.fill({"images/a.jpg": None, "labels/a.txt": "0 0.3 0.5 0.4 0.6", "loss.txt": "1 0.5 0.4 0.3 0.2"})
    assert source.convert().findings("unread-file")[0]["path"] == "loss.txt"
