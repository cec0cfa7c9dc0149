import re

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

import beam_pipelines
from beam_pipelines import Options
from tests.archives import zip_of
from tests.datasets import convert, dataset_bytes, encoded, picture, pictures

SIZE = (200, 120)
FLAG = {"near_duplicates": True}


def groups(result, code="near-duplicates"):
    return [[member["path"] for member in finding["members"]] for finding in result.findings(code)]


def turned(image, orientation):
    (exif := Image.Exif())[274] = orientation
    return encoded(image, exif=exif)


def test_a_group_is_one_finding_with_every_copy_in_any_format(classes):
    image = picture(SIZE).point(lambda value: value * 3 // 4)
    copies = {
        "a.jpg": encoded(image),
        "alpha.png": encoded(image.convert("RGBA"), "PNG"),
        "bright.jpg": encoded(ImageEnhance.Brightness(image).enhance(1.3)),
        "cmyk.jpg": encoded(image.convert("CMYK")),
        "deep.png": encoded(Image.fromarray(np.asarray(image.convert("L"), np.uint16) << 8), "PNG"),
        "half.jpg": encoded(image.reduce(2), quality=60),
        "palette.gif": encoded(image, "GIF"),
        "square.webp": encoded(image.resize((300, 300)), "WEBP"),
        "tagged.jpg": turned(image.transpose(Image.Transpose.ROTATE_90), 6),
        "untagged.jpg": encoded(image.transpose(Image.Transpose.ROTATE_90)),
    }
    files = {f"cat/{name}": data for name, data in copies.items()} | pictures(*(f"dog/{n}.jpg" for n in range(20)))
    result = classes.fill(files).convert(**FLAG)
    assert groups(result) == [[f"cat/{name}" for name in copies]]
    assert "cat/a.jpg: is in train, and shows the same picture as cat/alpha.png" in result.message("near-duplicates")
    assert "near-duplicates" not in classes.convert().codes


def test_copies_across_splits_are_leakage_and_equal_bytes_are_reported_once(classes):
    files = {"train/cat/a.jpg": encoded(picture(SIZE)), "val/cat/b.jpg": encoded(picture(SIZE).reduce(2))}
    equal = dict.fromkeys([*(f"train/cat/c{n}.jpg" for n in range(6)), "val/cat/d.jpg"], encoded(picture(seed=1)))
    result = classes.fill(files | equal).convert(**FLAG)
    assert result.codes == {"leakage-near-duplicates": 1, "leakage-same-bytes": 1}
    assert result.findings("leakage-near-duplicates")[0]["members"] == [
        {"path": "train/cat/a.jpg", "split": "train"},
        {"path": "val/cat/b.jpg", "split": "val"},
    ]
    assert groups(result, "leakage-same-bytes") == [list(equal)]
    checked = beam_pipelines.check("classification", classes, options=Options(**FLAG))
    assert checked.findings == result.summary.findings


def test_blank_pictures_meet_only_their_exact_copies(classes):
    ramp = Image.linear_gradient("L")
    plain = [Image.new("L", SIZE, 0), Image.new("L", SIZE, 0), Image.new("L", SIZE, 255), ramp, ramp.rotate(90)]
    files = {f"cat/{n}.png": encoded(image, "PNG") for n, image in enumerate([*plain, Image.new("L", (1, 1))])}
    assert groups(classes.fill(files).convert(**FLAG)) == [["cat/0.png", "cat/1.png"]]


def test_images_that_the_writer_rejects_are_in_no_group(classes):
    sound = encoded(picture(SIZE))
    files = {"cat/a.jpg": sound, "cat/cut.jpg": sound[:900], "cat/empty.jpg": b"", "cat/page.jpg": b"<html>"}
    files |= {"cat/pixels.jpg": encoded(picture((1200, 900)), quality=5), "cat/bytes.jpg": sound + bytes(99_000)}
    result = classes.fill(files).convert(max_rejects=5, max_megapixels=1, max_image_size="90kB", **FLAG)
    assert result.codes == {"damaged-image": 1, "image-too-large": 2, "not-an-image": 2}


def test_lines_are_the_same_picture_only_with_the_same_text(lines):
    for name, text, scale in (("a", "the house is red", 2), ("b", "the house is red", 3), ("c", "the horse is red", 2)):
        ImageDraw.Draw(image := Image.new("L", (90, 16), 255)).text((2, 2), text)
        lines.fill({f"{name}.png": encoded(image.resize((90 * scale, 16 * scale)), "PNG"), f"{name}.gt.txt": text})
    assert groups(lines.convert(**FLAG)) == [["a.png", "b.png"]]


@pytest.fixture
def pairs():
    return {f"cat/{n}-{size}.jpg": encoded(picture((size, size), n)) for n in range(12) for size in (100, 140)}


@pytest.mark.parametrize("stratify", [False, True])
def test_a_group_stays_in_one_split_however_the_work_is_cut(classes, pairs, monkeypatch, stratify):
    options = FLAG | {"split": "train=0.5,val=0.5", "stratify": stratify}
    result = classes.fill(pairs).convert(**options)
    train, val = ({name.partition("-")[0] for name in names} for names in result.splits.values())
    assert (train & val, result.codes) == (set(), {"near-duplicates": 12})
    assert len(val) == 6 or not stratify
    whole = dataset_bytes(result.output)
    monkeypatch.setattr("transforms.job._IMAGES_A_PARTITION", 4)
    monkeypatch.setattr("transforms.splitting.parts._PART_IMAGES", 2)
    monkeypatch.setattr("transforms.steps.split._KEYS", 5)
    assert dataset_bytes(classes.convert(force=True, **options).output) == whole


def test_images_with_no_copy_keep_the_split_that_was_drawn(forty):
    drawn = forty.convert(split="train=0.5,val=0.5").splits
    assert forty.convert(split="train=0.5,val=0.5", **FLAG).splits == drawn


def test_images_in_archives_and_records_are_compared(classes, pairs, tmp_path):
    packed = classes.write("all.zip", zip_of(pairs | {"dog/a.jpg": encoded(picture(seed=99))}))
    first = convert(packed, output=tmp_path / "first", kind="classification", layout="raw", **FLAG)
    second = convert(first.output, output=tmp_path / "second", kind="classification", **FLAG)
    assert [len(group) for group in groups(first)] == [len(group) for group in groups(second)] == [2] * 12


@pytest.mark.slow
def test_changed_copies_of_real_photographs_are_found(classes, data):
    for path in (data / "raccoon/images").iterdir():
        image = Image.open(path).convert("RGB")
        copies = {
            "original": path.read_bytes(),
            "half": encoded(image.resize((image.width // 2, image.height // 2))),
            "rough": encoded(image, quality=60),
            "bright": encoded(ImageEnhance.Brightness(image).enhance(1.2)),
        }
        classes.fill({f"raccoon/{path.stem}_{change}.jpg": data for change, data in copies.items()})
    found = groups(classes.convert(**FLAG))
    with_original = [path for group in found for path in group if path.split("_")[0] + "_original.jpg" in group]
    assert len(with_original) - 200 >= 0.98 * 600
    # Files of raccoon that show one photograph.
    originals = [{int(re.search(r"\d+", path)[0]) for path in group} for group in found]
    assert sorted(sorted(own) for own in originals if len(own) > 1) == [
        [11, 116], [21, 45], [50, 52, 74], [51, 85], [65, 98], [83, 120],
    ]  # fmt: skip
