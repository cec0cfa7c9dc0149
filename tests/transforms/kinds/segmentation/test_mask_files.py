"""Which pictures are masks, which are neither masks nor images, and which files name the classes."""

import numpy as np
import pytest

from shardsmith import UsageError
from tests.datasets import Folder, convert, dataset_bytes
from tests.transforms.kinds.segmentation.test_segmentation import COLOURS, IDS, PALETTE, add, png
from transforms.config.options import Options
from transforms.job import open_job


@pytest.fixture
def source(tmp_path):
    return Folder(tmp_path / "source", "segmentation")


def shards(source):
    return {name: data for name, data in dataset_bytes(source.output).items() if name.endswith(".tfrecord")}


def test_labelmes_export_gives_its_photographs_and_class_names(data, tmp_path):
    export = data / "labelme/voc-export"
    result = convert(export, output=tmp_path, kind="segmentation")
    photos = {path.name: [path.read_bytes()] for path in (export / "JPEGImages").iterdir()}
    assert {name: record["image/encoded"] for name, record in result.records.items()} == photos
    assert (result.images, result.classes["_background_"], result.classes["person"]) == ((3, 3, 0, 0), 0, 15)


@pytest.mark.parametrize("photos", ["images", "frames"])
def test_drawings_and_instance_masks_are_neither_images_nor_masks(source, photos):
    data = {stem: source.image(f"{photos}/{stem}.jpg") for stem in "ab"}
    for stem in "ab":
        source.write(f"masks/{stem}.png", png(IDS))
        for folder in ("masks_vis", "overlays", "instance_masks", "SegmentationObject", "annotations/panoptic_val"):
            source.write(f"{folder}/{stem}.png", png(COLOURS[IDS]))
    result = source.convert()
    assert {name: record["image/encoded"] for name, record in result.records.items()} == {
        f"{stem}.jpg": [data[stem]] for stem in "ab"
    }
    assert result.images == (2, 2, 0, 0)


def test_a_drawing_does_not_stand_in_for_a_missing_photograph(source):
    for stem in "abc":
        add(source, stem, png(IDS))
        source.image(f"overlays/{stem}.jpg")
    (source / "images/c.jpg").unlink()
    result = source.convert(max_rejects=1)
    assert (sorted(result.records), "labels/c.png" in result.message("missing-image")) == (["a.jpg", "b.jpg"], True)


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ({"images/vis/a.jpg": "labels/vis/a.png", "images/ir/a.jpg": "labels/ir/a.png"}, ["ir/a.jpg", "vis/a.jpg"]),
        ({"drawings/a.jpg": "masks/a.png", "photos2/b.jpg": "masks/b.png"}, ["drawings/a.jpg", "photos2/b.jpg"]),
        ({"instance_seg/images/a.jpg": "instance_seg/masks/a.png"}, ["a.jpg"]),
        ({"frames/a.jpg": "masks/a.png", "previews/sheet.jpg": None}, ["frames/a.jpg"]),
    ],
)
def test_a_name_alone_takes_no_image_away_and_changes_no_file_name(source, pairs, expected):
    for image, mask in pairs.items():
        source.image(image)
        if mask:
            source.write(mask, png(IDS))
    assert sorted(source.convert().records) == expected


def test_panoptic_pngs_alone_are_no_class_masks(source):
    source.image("val2017/a.jpg")
    source.write("annotations/panoptic_val2017/a.png", png(COLOURS[IDS]))
    with pytest.raises(UsageError, match=r"panoptic_val2017/a\.png: .* number objects, not classes"):
        source.convert()
    result = source.convert(palette=source.write("../mine.txt", PALETTE))
    np.testing.assert_array_equal(result.examples["a.jpg"]["mask"], IDS)


def test_instance_masks_alone_are_read_once_they_are_named(source):
    source.image("images/a.jpg")
    source.write("instance_masks/a.png", png(IDS))
    assert "name the folder with --masks" in source.fail().message("ambiguous-labels")
    np.testing.assert_array_equal(source.convert(masks=source / "instance_masks").examples["a.jpg"]["mask"], IDS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("class_names.txt", "background\nstop sign\ntree"),
        ("labels.txt", "\ufeff__ignore__\r\nbackground\r\nstop sign \r\n\r\ntree\r\n"),
        ("labels/_classes.csv", "Pixel Value, Class\n0, background\n1, stop sign\n2, tree"),
        ("classes.csv", "Classes\nname;id\ntree;2\nbackground;0\nstop sign;1\nvoid;255\nTotal;258"),
        ("classes.txt", "0: background\n1: stop sign\n2: tree"),
        ("labelmap.txt", "# label:color_rgb:parts:actions\nbackground:::\nstop sign:::\ntree:::"),
    ],
)
def test_a_file_names_the_ids_and_changes_no_shard(source, name, text):
    add(source, "a", png(IDS))
    source.convert()
    before = shards(source)
    source.write(name, text)
    result = source.convert()
    assert (result.classes, result.codes) == ({"background": 0, "stop sign": 1, "tree": 2}, {})
    assert result.summary.splits["train"].by_class == {"background": 2500, "stop sign": 1500, "tree": 1000}
    assert shards(source) == before
    with open_job("segmentation", source) as job:
        assert list(job.kind.files_read()) == [name]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("background\ncat", "has no name for the id 2"),
        ("cat\ndog", "neither starts with the background"),
        ("cat\ndog\nant\nbee", "neither starts with the background"),
        ("1 background\n2 cat\n3 dog", "does not count from 0"),
        ("background\ncat\ncat", "a name of its own"),
        ("background\ncat\nd\x00og", "control character U+0000"),
        ("background\ncat\n" + "x" * 1001, "the limit is 1,000"),
        ("background\ncat\nch\xe8vre".encode("latin-1"), "UTF-8"),
    ],
    ids=range(8),
)
def test_names_that_do_not_fit_are_a_note(source, text, words):
    add(source, "a", png(IDS))
    source.write("classes.txt", text)
    result = source.convert()
    assert (list(result.classes), words in result.message("unused-labels")) == (["0", "1", "2"], True)


def test_files_that_name_the_ids_differently_are_not_used(source):
    add(source, "a", png(IDS))
    source.write("classes.txt", "sky\ncat\ndog")
    assert list(source.convert().classes) == ["sky", "cat", "dog"]
    source.write("labels.txt", "sky\ndog\ncat")
    result = source.convert()
    assert (list(result.classes), result.codes) == (["0", "1", "2"], {"unused-labels": 2})


def test_an_id_that_only_a_mask_outside_the_sample_has_keeps_its_number(source, monkeypatch):
    monkeypatch.setattr("transforms.kinds.segmentation.mask_samples._MOST_SAMPLED", 1)
    add(source, "a", png(IDS // 2))
    add(source, "b", png(IDS))
    source.write("classes.txt", "background\ncat")
    result = source.convert()
    assert list(result.classes) == ["background", "cat", "2"]
    assert "classes.txt: has no name for the id 2" in result.message("unused-labels")


@pytest.mark.parametrize(
    "text",
    [
        "name,r,g,b\nsky,10,20,30\nstop sign,200,0,0\ntree,0,200,0\nTotal,210,220,30",
        "name,r,g,b\nsky,10,20,30\nstop sign,200,0,0\ntree,0,200,0\n,210,220,30",
        "name,r,g,b,pixels\nsky,10,20,30,1\nstop sign,200,0,0,1\ntree,0,200,0,1\nTotal,,,,3",
        PALETTE + "210 220 30 TOTAL",
        PALETTE + "Total: 3",
        PALETTE + "\x1a",
        "sky:10,20,30::\nstop sign:200,0,0:pole,plate:\ntree:0,200,0::swaying",
    ],
)
def test_totals_and_cvats_parts_are_no_classes(source, text):
    add(source, "a", png(COLOURS[IDS]))
    assert list(source.convert(palette=source.write("../mine.txt", text)).classes) == ["sky", "stop sign", "tree"]


def test_a_class_may_be_called_total(source):
    add(source, "a", png(COLOURS[IDS]))
    source.write("palette.txt", PALETTE + "0 0 200 total")
    assert source.convert().classes["total"] == 3
    for palette in (None, source / "palette.txt"):
        with open_job("segmentation", source, options=Options(palette=palette)) as job:
            assert list(job.kind.files_read()) == ["palette.txt"]


@pytest.mark.parametrize(
    ("name", "words"),
    [("se\x1b[2Ja", "U\\+001B"), ("sea\x00", "U\\+0000"), ("x" * 1001, "limit is 1,000"), ("1 " * 2**19, "limit")],
    ids=range(4),
)
def test_a_palette_with_an_impossible_name_is_refused(source, name, words):
    add(source, "a", png(COLOURS[IDS]))
    source.write("palette.txt", f"{PALETTE}1 2 3 {name}")
    with pytest.raises(UsageError, match=rf"palette\.txt: line 4: .*{words}"):
        source.convert()
