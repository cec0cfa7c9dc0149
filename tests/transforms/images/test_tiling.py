"""The grid of tiles, their names and their pixels."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from shardsmith import UsageError
from shardsmith.storage import FileVersion
from tests.datasets import encoded, picture
from transforms.config.options import Options
from transforms.config.settings import TileSettings
from transforms.images import tiling
from transforms.images.checking import check_image
from transforms.images.storing import store
from transforms.model.examples import Example
from transforms.model.findings import Rejected


def example(name="a.png", size=1):
    return Example(name, name, FileVersion(size, 0, 0, 0), ("train",), None)


def stored_tiles(data, upright=True, crop=None, **options):
    """The bytes of each tile, by its window."""
    settings = Options(**options).settings.images
    tiles = tiling.cut(example(), check_image("a.png", data, settings)._replace(crop=crop), upright, settings)
    return {tile.window: store(tile.picture, upright, settings, []).data for tile in tiles}


def assert_shows(tiles, whole):
    for window, data in tiles.items():
        np.testing.assert_array_equal(Image.open(io.BytesIO(data)), whole.crop(window))


@pytest.mark.parametrize(
    ("length", "overlap", "expected"),
    [
        (200, None, [0, 100]),
        (250, 0, [0, 100, 150]),
        (260, 0.2, [0, 80, 160]),
        (261, " 20% ", [0, 80, 160, 161]),
        (100, "0.5", [0]),
        (30, 0.5, [0]),
        (102, 0.999, [0, 1, 2]),
    ],
)
def test_the_last_tile_is_moved_back_to_fit(length, overlap, expected):
    assert tiling.offsets(length, Options(tile=100, tile_overlap=overlap).settings.images.tiles) == expected


@given(st.integers(1, 500), st.integers(1, 100), st.integers(1, 100))
def test_tiles_cover_every_pixel_and_none_stands_twice(length, side, step):
    starts = tiling.offsets(length, TileSettings(side, min(side, step)))
    assert starts == sorted(set(starts))
    assert {start + at for start in starts for at in range(min(side, length))} == set(range(length))


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_tiles_have_the_upright_or_the_stored_pixels(orientation, file_format):
    image = picture((50, 35))
    image.getexif()[0x0112] = orientation
    data = encoded(image, file_format, exif=image.getexif())
    tiles = stored_tiles(data, tile=20)
    assert len(tiles) == 6
    assert_shows(tiles, ImageOps.exif_transpose(image))
    assert_shows(stored_tiles(data, upright=False, tile=20), image)


def test_palettes_transparency_and_16_bits_are_converted_as_in_a_whole_image():
    clear = encoded(picture().quantize(8), "PNG", transparency=3)
    assert_shows(stored_tiles(clear, tile=30), Image.open(io.BytesIO(clear)).convert("RGBA"))
    grey = picture().convert("L")
    assert_shows(stored_tiles(encoded(Image.fromarray(np.asarray(grey, np.uint16) << 8), "PNG"), tile=30), grey)


def test_an_image_that_fits_one_tile_keeps_its_bytes_and_a_narrow_one_gives_narrow_tiles():
    data = encoded(picture())
    assert stored_tiles(data, tile=100) == {(0, 0, 100, 50): data}
    assert list(stored_tiles(data, tile=60)) == [(0, 0, 60, 50), (40, 0, 100, 50)]


def test_a_crop_of_a_users_step_is_what_is_tiled():
    tiles = stored_tiles(encoded(picture(), "PNG"), crop=(0.3, 0.2, 0.9, 0.8), tile=30)
    assert list(tiles) == [(0, 0, 30, 30), (30, 0, 60, 30)]
    assert_shows(tiles, picture().crop((30, 10, 90, 40)))


@pytest.mark.parametrize(
    ("name", "expected"), [("v1.2/a.b.JPG", "v1.2/a.b_x5_y70.JPG"), ("v1.2/a", "v1.2/a_x5_y70"), ("a.0", "a.0_x5_y70")]
)
def test_a_tile_is_named_for_its_image_and_its_offset(name, expected):
    assert tiling.tile_name(name, 5, 70) == expected


def test_too_many_tiles_are_a_reject_before_the_image_is_decoded(monkeypatch):
    monkeypatch.delattr(tiling, "decode")
    with pytest.raises(Rejected, match="would give 160,000 tiles, and the limit is 100,000"):
        stored_tiles(encoded(Image.new("1", (800, 800)), "PNG"), tile=2)


@pytest.mark.parametrize(
    ("name", "options", "size"),
    [
        ("a.png", {}, 1000),
        ("a.png", {"tile": 100, "tile_overlap": 0.5}, 4000),
        ("a.jpg", {"tile": 100}, 2000),
        ("a.png", {"tile": 100, "max_side": 50}, 250),
    ],
)
def test_shards_are_planned_for_the_size_of_the_tiles(name, options, size):
    assert tiling.estimated_bytes(example(name, 1000), Options(**options).settings.images) == size


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tile": 0}, "whole number from 1"),
        ({"tile": 512, "tile_overlap": "64"}, "a share of the tile's side"),
        ({"tile": 512, "tile_overlap": 1}, "a share of the tile's side"),
        ({"tile": 512, "tile_overlap": float("nan")}, "a share of the tile's side"),
        ({"tile_overlap": 0.2}, "steers --tile"),
    ],
)
def test_options_that_give_no_tiles_are_refused(options, words):
    with pytest.raises(UsageError, match=words):
        Options(**options)
