import threading
import warnings

import pytest
from PIL import Image

from tests.datasets import Folder, dataset_bytes, encoded, picture, voc
from transforms.config.options import Options
from transforms.images import storing
from transforms.writing import records, storing_ahead


@pytest.fixture
def shrinkers(monkeypatch):
    """The name of the thread that decoded each image, on a machine with four cores."""
    names, pixels = [], storing.pixels
    monkeypatch.setattr(records, "usable_cores", lambda: 4)
    monkeypatch.setattr(storing, "pixels", lambda *all: names.append(threading.current_thread().name) or pixels(*all))
    return names


def mixed(source):
    exif = Image.Exif()
    exif[0x0112] = 6
    for number in range(20):
        source.write(f"{number}.png", encoded(picture(seed=number), "PNG"))
        source.write(f"{number}.xml", voc(f"{number}.png"))
    source.pair("small", boxes=(), size=(30, 20), real_size=(30, 20))
    source.pair("stored")
    source.write("stored.jpg", encoded(picture(), exif=exif))
    source.pair("upright", boxes=(), size=(50, 100))
    source.write("upright.jpg", encoded(picture(), exif=exif))
    source.pair("cut")
    source.write("cut.jpg", encoded(picture(), "BMP")[:-500])


def test_threads_change_no_byte_and_no_finding(source, shrinkers):
    mixed(source)
    alone = dataset_bytes(source.convert(max_side=40, max_rejects=1, workers=1).output)
    assert not any(name.startswith("shrinking") for name in shrinkers)
    filters = list(warnings.filters)
    result = source.convert(max_side=40, max_rejects=1, force=True)
    assert sum(name.startswith("shrinking") for name in shrinkers) == 23
    assert dataset_bytes(result.output) == alone
    assert {code: result.codes[code] for code in ("shrunk-image", "exif-applied", "exif-removed")} == {
        "shrunk-image": 22,
        "exif-applied": 1,
        "exif-removed": 1,
    }
    assert warnings.filters == filters


def test_masks_are_still_read_though_the_images_are_ahead(tmp_path, shrinkers):
    source = Folder(tmp_path / "source", "segmentation")
    for number in range(40):
        source.image(f"{number}.jpg")
        source.write(f"{number}_mask.png", encoded(Image.new("L", (100, 50), number), "PNG"))
    examples = source.convert(max_side=40).examples
    assert {name: example["mask"].max() for name, example in examples.items()} == {f"{n}.jpg": n for n in range(40)}
    assert all(name.startswith("shrinking") for name in shrinkers)


def test_an_image_over_the_budget_of_pixels_is_shrunk_by_the_writer(source, shrinkers, monkeypatch):
    monkeypatch.setattr(storing_ahead, "_MOST_PIXELS", 4_999)
    source.pair("a")
    assert source.convert(max_side=40).images == (1, 1, 0, 0)
    assert [name.startswith("shrinking") for name in shrinkers] == [False]


@pytest.mark.parametrize(
    ("options", "shards", "cores", "threads"),
    [({}, 1, 8, 1), ({"max_side": 9}, 3, 2, 2), ({"max_side": 9}, 40, 2, 1), ({"resize": "9x9"}, 1, 64, 8)],
)
def test_only_a_job_that_shrinks_into_few_shards_starts_threads(options, shards, cores, threads):
    assert storing_ahead.thread_count(Options(**options).settings.images, shards, cores) == threads
