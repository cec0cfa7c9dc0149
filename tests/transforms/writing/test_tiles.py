"""--tile, from a source to a dataset."""

import json
import re

import numpy as np
import pytest
from PIL import Image, ImageFile

import shardsmith
from tests.datasets import CAT, DOG, Folder, convert, dataset_bytes, encoded, picture, voc

ON_A_CORNER = ("owl", 20, 20, 30, 30)


def test_tiles_are_records_of_their_own_and_the_counts_are_of_the_source(source, monkeypatch):
    source.pair("train/a", [CAT, DOG, ("owl", 40, 0, 70, 50)])
    source.pair("val/b", [], size=None)
    decoded, prepare = [], ImageFile.ImageFile.load_prepare
    monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", lambda file: (decoded.append(file.size), prepare(file)))
    result = source.convert(tile=50)
    assert decoded.count((100, 50)) == 2
    assert result.boxes == {
        "train/a_x0_y0.jpg": [("cat", 0.2, 0.2, 1, 0.8), ("owl", 0.8, 0, 1, 1)],
        "train/a_x50_y0.jpg": [("dog", 0.2, 0.1, 0.8, 0.5), ("owl", 0, 0, 0.4, 1)],
        "val/b_x0_y0.jpg": [],
        "val/b_x50_y0.jpg": [],
    }
    assert [list(record["image/object/truncated"]) for record in result.records_of("train")] == [[0, 1], [0, 1]]
    assert (result.images, result.box_counts, result.summary.splits["val"].examples) == ((2, 2, 0, 0), (3, 3, 0, 0), 2)
    assert "val/b_x50_y0.jpg" in str(shardsmith.inspect(result.output, filename="val/b_x50_y0.jpg"))

    manifest = result.manifest
    manifest["splits"]["train"]["statistics"]["tiled"]["boxes"] = 2
    (result.output / "manifest.json").write_text(json.dumps(manifest))
    assert "3 boxes are said to be written" in str(shardsmith.verify(result.output).faults)


def test_masks_are_cut_with_their_images_and_each_file_counts_once(tmp_path):
    source, ids = Folder(tmp_path / "source", "segmentation"), np.asarray(picture().convert("L")) // 64
    source.fill({"images/a.png": encoded(picture(), "PNG"), "masks/a.png": encoded(Image.fromarray(ids), "PNG")})
    result = source.convert(tile=40, tile_overlap=0.25)
    for left, top in [(left, top) for left in (0, 30, 60) for top in (0, 10)]:
        tile, window = result.examples[f"a_x{left}_y{top}.png"], np.s_[top : top + 40, left : left + 40]
        np.testing.assert_array_equal(tile["image"], np.asarray(picture())[window])
        np.testing.assert_array_equal(np.squeeze(tile["mask"]), ids[window])
    statistics = result.manifest["splits"]["train"]["statistics"]
    assert (result.images, statistics["masks"]["all"], statistics["pixels"]["all"]) == ((1, 1, 0, 0), 1, 6 * 40 * 40)


@pytest.mark.slow
def test_an_image_is_rejected_whole_and_findings_are_given_once(source):
    exif = Image.Exif()
    exif[0x0112] = 3
    source.fill({"a.jpg": encoded(picture(), exif=exif), "a.xml": voc("a.jpg", [DOG, ON_A_CORNER])})
    source.fill({"b.tif": encoded(picture(), "TIFF")[:-3000], "b.xml": voc("b.tif")})
    source.pair("c", [CAT, ("far", 300, 0, 400, 9)])
    result = source.convert(tile=25, max_side=20, max_rejects=2)
    assert (result.images, result.box_counts) == ((3, 1, 2, 0), (5, 1, 3, 1))
    assert [example["image"].shape for example in result.examples.values()] == [(20, 20, 3)] * 8
    codes = ("box-outside", "damaged-image", "exif-applied", "shrunk-image", "box-in-no-tile")
    assert result.codes == dict.fromkeys(codes, 1)
    assert result.manifest["splits"]["train"]["statistics"]["images_by_repair"]["exif-applied"] == 1


@pytest.mark.slow
def test_copies_of_an_image_leak_and_blank_tiles_do_not(source):
    for name, seed in (("train/a", 0), ("val/b", 1), ("test/c", 0)):
        image = Image.new("RGB", (100, 50))
        image.paste(picture((50, 50), seed))
        source.fill({f"{name}.png": encoded(image, "PNG"), f"{name}.xml": voc(None)})
    message = source.convert(tile=50).message("leakage-same-bytes")
    assert message.startswith("test/c.png: is in test, and is the same as train/a.png (train).")


@pytest.mark.slow
def test_cocos_ids_give_way_and_an_image_in_two_splits_counts_once(source):
    coco = {
        "images": [{"id": 7, "file_name": "a.jpg"}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"id": 1, "image_id": 7, "category_id": 1, "bbox": [30, 0, 40, 9]}],
    }
    result = source.fill({"a.jpg": None, "train.json": coco, "val.json": coco}).convert(tile=50, max_side=50)
    assert [record["image/source_id"] for record in result.records_of("val")] == [[b"1"], [b"2"]]
    assert (result.images, result.box_counts) == ((1, 1, 0, 0), (2, 1, 0, 1))
    assert result.codes["renumbered-images"] == 2
    assert "no tile is larger" in result.message("unused-option")


@pytest.mark.slow
def test_any_workers_give_the_same_bytes_and_a_rerun_keeps_the_shards_that_did_not_change(source):
    for number in range(6):
        source.pair(str(number), [CAT, DOG])
    options = {"tile": 32, "tile_overlap": 0.5, "shards": 3}
    first = dataset_bytes(source.convert(**options, workers=2).output)
    source.pair("0", [CAT, DOG])
    result = source.convert(**options, workers=1)
    assert (result.summary.shards_kept, dataset_bytes(result.output)) == (2, first)
    assert source.convert(**options | {"tile_overlap": 0.25}).summary.shards_kept == 0


@pytest.mark.slow
def test_the_viewers_sample_among_all_images_and_say_that_the_examples_are_tiles(source, tmp_path):
    for number in range(6):
        source.pair(str(number))
    output = source.convert(tile=20).output
    shown = shardsmith.preview(output, output=tmp_path / "sheet.png", count=10).filenames
    assert len({name.partition("_")[0] for name in shown}) > 2
    shardsmith.report(output, output=tmp_path / "report.html")
    assert "Each example is a tile" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_dota_keeps_its_64_objects_and_each_lies_whole_in_some_tile(data, tmp_path):
    result = convert(data / "dota", output=tmp_path / "out", tile=256, tile_overlap=0.3, include="rotated")
    assert (result.images, result.box_counts) == ((1, 1, 0, 0), (64, 64, 0, 0))
    whole = set()
    for name, record in result.records.items():
        offset = np.array(re.fullmatch(r"P1888_x(\d+)_y(\d+)\.png", name).groups(), int)
        shares = np.column_stack([record[f"image/object/rbox/{axis}"] for axis in "xy"]).reshape(-1, 4, 2)
        uncut = (shares * 256 + offset).round()[np.array(record["image/object/truncated"]) == 0]
        whole |= {frozenset(map(tuple, corners)) for corners in uncut.tolist()}
    rows = [line.split() for line in (data / "dota/labelTxt/P1888.txt").read_text().splitlines()]
    stated = np.array([row[:8] for row in rows if len(row) > 8], float).reshape(-1, 4, 2)
    assert whole == {frozenset(map(tuple, corners)) for corners in stated.tolist()}


@pytest.mark.slow
def test_a_mask_that_is_drawn_from_polygons_is_cut_too(source):
    source.kind = "segmentation"
    shape = {"label": "roof", "shape_type": "polygon", "points": [[40, 10], [70, 10], [70, 30], [40, 30]]}
    source.fill(
        {"a.png": None, "a.json": {"imagePath": "a.png", "imageWidth": 100, "imageHeight": 50, "shapes": [shape]}}
    )
    whole = np.squeeze(source.convert().examples["a.png"]["mask"])
    tiles = source.convert(tile=50).examples
    np.testing.assert_array_equal(np.hstack([np.squeeze(tiles[f"a_x{x}_y0.png"]["mask"]) for x in (0, 50)]), whole)
    assert np.count_nonzero(whole) == 30 * 20
