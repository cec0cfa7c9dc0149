import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import shardsmith
from shardsmith import UsageError
from shardsmith.labels.overlay import Label
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.dataset import open_dataset
from shardsmith.viewing.records import FirstRecords
from shardsmith.viewing.scene import Scene
from tests import samples
from tests.conftest import lacking
from tests.datasets import Folder, dataset_bytes, encoded, run_command, voc
from tests.viewed import Page, counting_reads, extent, loose_box, write_loose

# No class, label or paper has these colours.
OBJECTS = [(200, 0, 10 * number) for number in range(6)]
GROUNDS = [(0, 90, 10 * number) for number in range(6)]


def colour_of(folder, number):
    with open_dataset([folder]) as dataset:
        return Colours(dataset).of(Label(number, ""))


def where(image, colour):
    return (np.asarray(image) == colour).all(axis=-1)


def scenes(*paths, **settings):
    with open_dataset(paths, **settings) as dataset:
        return [Scene(stored, dataset) for split in dataset.splits for stored in FirstRecords(dataset, split, 1e9)]


def test_each_box_is_drawn_on_its_own_images_object(source):
    for number, (ground, colour) in enumerate(zip(GROUNDS, OBJECTS, strict=True)):
        size, box = (60 + 9 * number, 70 - 5 * number), (5 + 8 * number, 30 - 4 * number, 30 + 10 * number, 41)
        image = Image.new("RGB", size, ground)
        image.paste(colour, box)
        source.write(f"{number}.png", encoded(image, "PNG"))
        source.write(f"{number}.xml", voc(f"{number}.png", [(f"c{number}", *box)], size))
    output = source.convert(shards=2).output
    sheet = Image.open(shardsmith.preview(output).path)
    for number, (ground, colour) in enumerate(zip(GROUNDS, OBJECTS, strict=True)):
        tile = sheet.crop(tuple(extent(where(sheet, ground))))
        line = where(tile, colour_of(output, number + 1))
        left, top, right, bottom = extent(where(tile, colour))
        # The line is whole along each side of the object, which it covers by its own width.
        for side in (line[top:bottom, left - 3 : left], line[top:bottom, right + 1 : right + 4]):
            assert side.any(axis=1).all()
        for side in (line[top - 3 : top, left:right], line[bottom + 1 : bottom + 4, left:right]):
            assert side.any(axis=0).all()
        assert not line[top:bottom, left:right].any()


def test_a_mask_tints_its_own_pixels(tmp_path):
    source = Folder(tmp_path / "source", "segmentation")
    image, mask = Image.new("RGB", (60, 40)), Image.new("L", (60, 40))
    image.paste((255, 255, 255), (35, 5, 55, 25))
    mask.paste(1, (35, 5, 55, 25))
    source.write("a.png", encoded(image, "PNG"))
    source.write("a_mask.png", encoded(mask, "PNG"))
    output = source.convert().output
    sheet = np.asarray(shardsmith.preview(output).image).astype(int)

    def share(under, number):
        blend = 0.55 * under + 0.45 * np.array(colour_of(output, number))
        return (abs(sheet - blend).max(axis=-1) <= 1).mean()

    assert share(255, 1) / share(0, 0) == pytest.approx(400 / 2_000, rel=0.05)
    assert share(255, 0) + share(0, 1) < 1e-4


@pytest.mark.parametrize("case", samples.CASES)
def test_every_kind_and_layout_is_decoded_and_drawn(every_kind, case):
    sheet = shardsmith.preview(every_kind(case))
    assert sorted(map(samples.number_of, sheet.filenames)) == list(range(samples.COUNT))
    expected = {example["filename"]: example for example in shardsmith.Reader(every_kind(case))}
    for scene in scenes(every_kind(case)):
        assert (np.asarray(scene.image(scene.size)) == expected[scene.name]["image"]).all()
        if "text" in expected[scene.name]:
            assert scene.overlay.text == samples.WORDS[samples.number_of(scene.name)]


def test_text_is_what_the_ids_spell():
    Path("charset.txt").write_text("0\tb\n1\ta\n2\t<nul>\n")
    path = write_loose("a.record", [{"image/encoded": [b""], "image/class": [0, 1, 2], "image/text": [b"ab"]}])
    assert [scene.overlay.text for scene in scenes(path, charset="charset.txt")] == ["ba"]


def test_a_box_whose_id_and_text_disagree_says_so():
    Path("names.txt").write_text("dog\ncat\n")
    (scene,) = scenes(write_loose("a.record", [loose_box("cat", 1)]), label_map="names.txt")
    assert [box.caption for box in scene.overlay.boxes] == ["dog (its text is cat)"]


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_the_seed_decides_the_sample(crowd, compression):
    first, again, other = (shardsmith.preview(crowd(compression), seed=seed, count=4) for seed in (1, 1, 2))
    assert first.image.tobytes() == again.image.tobytes()
    assert len({*first.filenames, *other.filenames}) == 8


@pytest.mark.parametrize("name", ["lynx", "2"])
def test_a_rare_class_is_reached_without_a_search(crowd, monkeypatch, name):
    folder = crowd()
    with counting_reads(monkeypatch) as reads:
        assert shardsmith.preview(folder, class_name=name).filenames == ("700.jpg",)
    assert len(reads) == 1


def test_a_class_is_sought_in_loose_files(crowd):
    assert shardsmith.preview(*crowd("gzip").glob("train-*"), class_name="lynx").filenames == ("700.jpg",)


def test_broken_images_and_boxes_of_other_tools_are_still_drawn():
    corners = [(0.9, 0.9, 0.1, 0.1), (-5.0, 0.0, 300.0, 1e30), (float("nan"), 0.0, 1.0, 1.0), (1.0, 1.0, 1.0, 1.0)]
    examples = [loose_box("x" * 5_000, -7, box, image) for box in corners for image in (None, b"", b"\xff\xd8\xff")]
    path = write_loose("a.record", examples)
    assert len(shardsmith.preview(path).filenames) == 12
    page = Page(shardsmith.report(path))
    assert "8 images cannot be decoded" in page.text["overview"]
    assert page.text["pictures"].count("The image cannot be decoded") == 8


@pytest.fixture
def chinese_font():
    found = shutil.which("fc-list") and subprocess.check_output(["fc-list", "-f", "%{file}\n", ":charset=732b"])
    return found.decode().splitlines()[0] if found else lacking("no Chinese font; install fonts-noto-cjk")


def test_chinese_is_drawn_in_a_font_of_the_machine(every_kind, chinese_font):
    assert shardsmith.preview(every_kind("ctc"), filename="6.png").notes == ()


def test_without_a_font_there_is_a_hint_which_works(every_kind, chinese_font, tmp_path, monkeypatch):
    folder = every_kind("ctc")
    for variable in ("XDG_DATA_HOME", "XDG_DATA_DIRS", "PATH"):
        monkeypatch.setenv(variable, str(tmp_path))
    bare, given = (shardsmith.preview(folder, filename="6.png", font=font) for font in (None, chinese_font))
    assert "No font was found for 猫" in bare.notes[0] and "--font" in bare.notes[0]
    assert given.notes == ()


def test_nothing_is_written_into_the_dataset_unasked(troubled, tmp_path, monkeypatch):
    copy = shutil.copytree(troubled, tmp_path / "my data")
    before = dataset_bytes(copy)
    monkeypatch.chdir(copy / "index")
    assert shardsmith.preview("..").path == str(tmp_path / "preview-my-data.png")
    assert shardsmith.report("..") == str(tmp_path / "report-my-data.html")
    for name, message in (("manifest.json", r"does not end in \.png"), ("train-1.png", "would read it as a shard")):
        with pytest.raises(UsageError, match=message):
            shardsmith.preview(copy, output=copy / name)
    assert dataset_bytes(copy) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"class_name": "Cat"}, r"no class 'Cat'\. Did you mean 'cat'\?"),
        ({"class_name": "1", "split": "val"}, "there is no example of '<script>.* in val"),
        ({"count": 0}, "a sheet holds 1 to 200"),
        ({"font": "none.ttf"}, r"none\.ttf: no such font"),
        ({"font": __file__}, "is no font"),
    ],
)
def test_wrong_calls_name_their_cure(troubled, settings, message):
    with pytest.raises(UsageError, match=message):
        shardsmith.preview(troubled, **settings)


def test_the_command_refuses_records_with_no_image():
    done = run_command("preview", write_loose("log.tfrecord", [{"clicks": [1]}]))
    assert done.returncode == 2
    assert done.stderr.startswith("log.tfrecord: its records have no image/encoded")
