"""A shrunk image is within 37 dB of a Lanczos shrink of the whole image, whichever way it takes."""

import io
import json
import os
import random
import string
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from tests.datasets import encoded, voc
from transforms.config.options import Options
from transforms.images import shrinking
from transforms.images.checking import check_image
from transforms.images.lost_detail import lost_detail
from transforms.images.storing import store

SIZE = WIDTH, HEIGHT = 801, 603


def photograph(size=SIZE):
    """Smooth colours under grain."""
    chance = np.random.default_rng(0)
    smooth = Image.fromarray(chance.integers(0, 240, (12, 16, 3), np.uint8)).resize(size)
    return Image.fromarray(np.asarray(smooth) + chance.integers(0, 16, (size[1], size[0], 1), np.uint8))


def page(letter_height):
    """Text, under a blank margin."""
    image, chance, font = Image.new("RGB", SIZE, "white"), random.Random(0), ImageFont.load_default(letter_height)
    for top in range(60, HEIGHT, letter_height + 2):
        line = "".join(chance.choices(string.ascii_lowercase + "   ", k=2 * WIDTH // letter_height))
        ImageDraw.Draw(image).text((3, top), line, "black", font)
    return image


def grid(step):
    pixels = np.full((HEIGHT, WIDTH), 255, np.uint8)
    pixels[::step] = pixels[:, ::step] = 0
    return Image.fromarray(pixels)


def stripes(period):
    wave = 128 + 127 * np.sin(np.arange(WIDTH) * 2 * np.pi / period)
    return Image.fromarray(np.tile(wave.astype(np.uint8), (HEIGHT, 1)))


def shrunk(data, max_side):
    settings = Options(max_side=max_side).settings.images
    return store(check_image("a", data, settings), True, settings, []).data


def decibels(data, max_side):
    """How close the stored image is to Pillow's shrink of all the source's pixels."""
    stored = Image.open(io.BytesIO(shrunk(data, max_side)))
    assert max(stored.size) == max_side
    whole = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert(stored.mode)
    error = np.asarray(stored, float) - np.asarray(whole.resize(stored.size, Image.Resampling.LANCZOS))
    return 10 * np.log10(255**2 / max(np.mean(error**2), 1e-9))


@pytest.mark.parametrize(
    ("draw", "measure"),
    [(page, 11), (page, 40), (grid, 3), (grid, 7), (grid, 31), (stripes, 2.2), (stripes, 4.4), (photograph, SIZE)],
)
def test_text_and_fine_lines_stay_as_close_as_a_photograph(draw, measure):
    data = encoded(draw(measure), quality=92)
    assert min(decibels(data, max_side) for max_side in (411, 256, 130, 64)) >= 37


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"subsampling": 0},
        {"progressive": True},
        {"restart_marker_rows": 1},
        {"restart_marker_blocks": 1},
        {"restart_marker_blocks": 90},
        {"qtables": [[3] * 63 + [300]] * 2, "quality": -1},
    ],
)
@pytest.mark.parametrize(("period", "max_side"), [(2.3, 260), (4.4, 64)])
def test_a_patch_of_fine_stripes_shows_no_moire(settings, period, max_side):
    image = photograph()
    image.paste(stripes(period).crop((0, 0, 400, 300)), (250, 250))
    assert decibels(encoded(image, **{"quality": 92} | settings), max_side) >= 37


@pytest.mark.parametrize(
    ("mode", "file_format", "settings"),
    [
        ("L", "JPEG", {}),
        ("CMYK", "JPEG", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("RGB", "JPEG", {"subsampling": 1, "restart_marker_rows": 1}),
        ("RGB", "JPEG", {"keep_rgb": True}),
        ("RGB", "PNG", {"compress_level": 0}),
        ("RGBA", "PNG", {"compress_level": 0}),
    ],
)
def test_each_form_of_file_stays_close(mode, file_format, settings):
    assert decibels(encoded(photograph().convert(mode), file_format, **settings), 200) >= 37


@pytest.mark.parametrize(("size", "max_side"), [((20_000, 33), 500), ((33, 9_000), 100), (SIZE, 1), (SIZE, WIDTH - 1)])
def test_extreme_shapes_stay_close(size, max_side):
    assert decibels(encoded(photograph(size)), max_side) >= 37


def test_only_a_picture_that_quality_95_cannot_hold_gets_a_higher_one():
    specks = Image.fromarray(np.random.default_rng(0).integers(0, 256, (150, 200, 3), np.uint8)).resize(SIZE)
    busy, calm = encoded(specks, quality=95, subsampling=0), encoded(photograph())
    tables = [Image.open(io.BytesIO(data)).quantization for data in (shrunk(busy, 200), shrunk(calm, 200))]
    assert tables == [Image.open(io.BytesIO(encoded(specks, quality=quality))).quantization for quality in (98, 95)]
    assert decibels(busy, 200) >= 37


@pytest.mark.slow
def test_real_photographs_stay_close(data):
    folders = ("raccoon", "coco", "voc100", "ants-bees", "yolo-rotated")
    paths = [path for folder in folders for path in sorted((data / folder).rglob("*.jpg"))[:25]]
    sides = {path: max(Image.open(path).size) for path in paths}
    found = [decibels(path.read_bytes(), int(sides[path] / ratio)) for path in paths for ratio in (1.95, 3.1, 8.2)]
    assert len(found) > 150
    assert min(found) >= 37


def test_a_photograph_is_decoded_small_and_a_page_whole(monkeypatch):
    divisors, decode = [], shrinking._decoded
    monkeypatch.setattr(shrinking, "_decoded", lambda *given: divisors.append(given[1]) or decode(*given))
    for image in (photograph(), page(11), grid(7)):
        shrunk(encoded(image), 200)
    assert divisors == [2, 1, 1]


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("max_side", [250, 130, 60])
def test_nothing_moves_where_the_decoder_rounds_the_size_up(orientation, max_side):
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    spot = 250 * np.exp(-((rows - 480) ** 2 + (columns - 680) ** 2) / 3000)
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(Image.fromarray(spot.astype(np.uint8)), exif=exif, quality=95)

    def centre(image):
        weights = np.asarray(image, float)
        return [np.average((along + 0.5) / side, weights=weights) for along, side in _axes(weights.shape)]

    before = centre(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert centre(Image.open(io.BytesIO(shrunk(data, max_side)))) == pytest.approx(before, abs=0.03 / max_side)


def _axes(shape):
    return zip(np.indices(shape), shape, strict=True)


def test_the_lost_detail_is_a_jpegs_own_and_not_its_thumbnails():
    def lost(**settings):
        return lost_detail(check_image("a", encoded(stripes(2.3), **settings), Options().settings.images), 2)

    assert lost(exif=b"Exif\0\0" + encoded(photograph((40, 30)))) == lost() == pytest.approx(90, abs=10)


def test_damage_is_judged_as_where_no_short_cut_is_taken(source):
    data = encoded(photograph())
    source.pair("smeared", size=None)
    source.write("smeared.jpg", data[:9000] + bytes(3000) + data[12000:])
    assert source.convert(max_side=200).records["smeared.jpg"]["image/width"] == [200]
    assert "cannot be decoded" in source.rejection("damaged-image", max_side=200, check="decode")


@pytest.mark.slow
def test_a_processor_without_vector_instructions_gives_the_same_bytes(tmp_path, project):
    """Libjpeg, OpenBLAS and NumPy each choose their code by the processor, and each can be told not to."""
    (path := tmp_path / "a.jpg").write_bytes(data := encoded(photograph()))
    sides = 500, 250, 130, 60
    code = f"from {__name__} import *; print([shrunk(open(sys.argv[1], 'rb').read(), side) for side in {sides}])"
    features = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", ()))
    plain = {"JSIMD_FORCENONE": "1", "OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": features}
    output = subprocess.check_output([sys.executable, "-c", code, path], cwd=project, env=os.environ | plain, text=True)
    assert output.strip() == str([shrunk(data, side) for side in sides])


def test_a_dataset_of_the_first_method_keeps_it_and_its_shards_until_force(source, monkeypatch):
    def add(name):
        source.write(f"{name}.jpg", encoded(photograph()))
        source.write(f"{name}.xml", voc(name, size=SIZE))

    def images(result):
        return {record["image/encoded"][0] for record in result.records.values()}

    add("a")
    with monkeypatch.context() as first_release:
        first_release.setattr(shrinking, "shrunk_jpeg", lambda *_: None)
        first_release.setattr(shrinking, "SAFE_MARGIN", 2)
        first_release.setattr(shrinking, "_FEWEST_PIXELS", WIDTH * HEIGHT + 1)
        first = images(source.convert(max_side=200))
    manifest = json.loads((path := source.output / "manifest.json").read_text())
    assert manifest["options"].pop("shrinking") == 2
    path.write_text(json.dumps(manifest))
    assert source.convert(max_side=200, incremental=True).summary.shards_kept == 1
    add("b")
    assert images(source.convert(max_side=200, incremental=True)) == first
    anew = images(source.convert(max_side=200, incremental=True, force=True))
    assert anew == {shrunk(encoded(photograph()), 200)} != first
    assert images(source.convert(max_side=200, incremental=True)) == anew
