import numpy as np
import pytest
from PIL import Image

from shardsmith import UsageError
from tests.datasets import Folder, convert, encoded, picture
from tests.transforms.images.test_pictures import STORING, marked, tagged

MASK = "image/segmentation/class/encoded"
IDS = np.repeat([[0] * 50 + [1] * 30 + [2] * 20], 50, axis=0).astype(np.uint8)
COLOURS = np.array([(10, 20, 30), (200, 0, 0), (0, 200, 0)], np.uint8)
PALETTE = "10 20 30 sky\n200 0 0 stop sign\n0 200 0 tree\n"


@pytest.fixture
def source(tmp_path):
    return Folder(tmp_path / "source", "segmentation")


def png(pixels, palette=None):
    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(np.asarray(palette, np.uint8).tobytes())
    return encoded(image, "PNG")


def add(source, stem, mask):
    source.image(f"images/{stem}.jpg")
    source.write(f"labels/{stem}.png", mask)


def test_camvid11_agrees_with_segnets_own_labels(data, tmp_path):
    result = convert(data / "camvid", output=tmp_path, kind="segmentation", palette="camvid11")
    assert (result.images, list(result.classes)[:3]) == ((12, 12, 0, 0), ["Sky", "Building", "Pole"])
    assert (result.codes, result.findings("unread-file")[0]["path"]) == ({"unread-file": 1}, "label_colors.txt")
    agreements = []
    for name, example in result.examples.items():
        theirs = np.asarray(Image.open(data / "camvid-segnet/valannot" / name))
        agreements.append(np.mean(example["mask"][::2, ::2] == np.where(theirs == 11, 255, theirs)))
    print(f"agreement: {np.mean(agreements):.2%}")
    assert np.mean(agreements) >= 0.975


def test_camvid32_is_the_palette_file_beside_the_data(data, tmp_path):
    found, named = (
        convert(data / "camvid", output=tmp_path / str(p), kind="segmentation", palette=p) for p in (None, "camvid32")
    )
    of_the_source = dict.fromkeys(("files", "findings", "cures"))
    assert found.manifest | of_the_source == named.manifest | of_the_source
    assert (found.codes, named.codes) == ({}, {"unread-file": 1})
    assert (len(found.classes), found.classes["Animal"], found.classes["Wall"], "Void" in found.classes) == (
        31,
        0,
        31,
        False,
    )


def test_index_masks_in_a_palettes_order_keep_their_classes_around_void(source):
    add(source, "a", png(IDS + 29))
    result = source.convert(palette="camvid32")
    assert (result.summary.splits["train"].by_class, result.codes) == ({"VegetationMisc": 2500, "Wall": 1000}, {})
    assert np.unique(result.examples["a.jpg"]["mask"]).tolist() == [29, 31, 255]
    assert len(result.summary.parameters["class_weights"]["median_frequency"]) == 32


def test_segnets_lists_and_void_id(data, tmp_path):
    result = convert(data / "camvid-segnet", output=tmp_path, kind="segmentation", ignore_value=11)
    assert {split: len(names) for split, names in result.splits.items()} == {"train": 7, "val": 12, "test": 4}
    assert (len(result.classes), result.codes) == (11, {})
    for name, example in result.examples.items():
        theirs = np.asarray(Image.open(data / "camvid-segnet" / name.replace("/", "annot/")))
        np.testing.assert_array_equal(example["mask"], np.where(theirs == 11, 255, theirs))


@pytest.mark.parametrize("palette", [None, "voc"])
def test_vocs_palette_mask_decodes_in_tensorflow_to_ids_and_255(tf, data, tmp_path, palette):
    result = convert(data / "voc-masks", output=tmp_path, kind="segmentation", palette=palette)
    decoded = tf.io.decode_png(result.records["2007_000063.jpg"][MASK][0], channels=1).numpy()[..., 0]
    np.testing.assert_array_equal(decoded, Image.open(data / "voc-masks/SegmentationClass/2007_000063.png"))
    assert (np.unique(decoded).tolist(), result.images) == ([0, 9, 12, 255], (2, 1, 0, 1))


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/a.jpg", "labels/a_L.png"),
        ("images/a.png", "masks/a_P.png"),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png"),
        ("val/a.png", "valannot/a.png"),
        ("val/a.png", "val_labels/a_L.png"),
        ("images/validation/a.jpg", "annotations/validation/a.png"),
        ("data/a.png", "data/a_mask.png"),
        ("data/a.jpg", "data/a.png"),
        ("images/eye_L.png", "masks/eye_L.png"),
        ("face_masks/images/a.jpg", "face_masks/gt/a.bmp"),
    ],
)
def test_masks_are_paired_with_their_images(source, image, mask):
    data = source.image(image)
    source.write(mask, encoded(Image.fromarray(IDS), mask[-3:].upper()))
    source.write("SegmentationObject/a.png", png(IDS + 5))
    result = source.convert()
    ((record,), (example,)) = result.records.values(), result.examples.values()
    assert (record["image/encoded"], record["image/channels"], result.images) == ([data], [3], (1, 1, 0, 0))
    assert list(result.splits) == ["val" if "val" in image else "train"]
    np.testing.assert_array_equal(example["mask"], IDS)


def test_segmentations_lists_beat_detections(source):
    for stem in "ab":
        add(source, stem, png(IDS))
    source.write("ImageSets/Main/train.txt", "a\nb")
    source.write("ImageSets/Segmentation/val.txt", "b")
    assert source.convert().splits == {"val": ["b.jpg"]}


def test_masks_chooses_among_rivals_also_outside_the_source(source, tmp_path):
    for stem in "ab":
        add(source, stem, png(IDS))
        source.write(f"masks/{stem}.png", png(IDS + 1))
        source.write(f"../elsewhere/{stem}.png", png(IDS + 2))
    source.write("val.txt", "a\nb")
    with pytest.raises(UsageError, match=r"rival.* --masks"):
        source.convert()
    for folder, shift in ((source / "masks", 1), (tmp_path / "elsewhere", 2)):
        result = source.convert(masks=folder)
        assert (result.images, result.splits) == ((2, 2, 0, 0), {"val": ["a.jpg", "b.jpg"]})
        np.testing.assert_array_equal(result.examples["a.jpg"]["mask"], IDS + shift)


def test_every_form_of_mask_gives_the_same_ids(source):
    forms = {
        "colour": png(COLOURS[IDS]),
        "alpha": png(np.dstack([COLOURS[IDS], np.full_like(IDS, 255)])),
        "palette": png(2 - IDS, COLOURS[::-1]),
        "grey palette": png(IDS, np.repeat(np.arange(256), 3)),
        "index": png(IDS),
        "16-bit": png(IDS.astype(np.uint16)),
    }
    for stem, mask in forms.items():
        add(source, stem, mask)
    source.write("label_colors.txt", PALETTE)
    result = source.convert()
    assert (result.classes, result.codes, len(result.examples)) == (
        {"sky": 0, "stop sign": 1, "tree": 2},
        {},
        len(forms),
    )
    for example in result.examples.values():
        np.testing.assert_array_equal(example["mask"], IDS)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# pets\r\n10\t20\t30\t\tsky\r\n\r\n200 0 0 stop sign \r\n0 200 0 tree\r\n0 0 0 Void",
        "sep=,\nColours\nname, r, g, b\nsky, 10.0, 20, 30\nstop sign, 200, 0, 0\ntree, 0, 200, 0\n,,,",
        'B;G;R;Class\n30;20;10;sky\n0;0;200;"stop sign"\n0;200;0;tree',
        "10,20,30,sky\n200,0,0,stop sign\n0,200,0,tree\n1,2,3,sky",
        "# label:color_rgb:parts:actions\nsky:10,20,30::\nstop sign:200,0,0::\ntree:0,200,0::",
    ],
)
def test_palette_files_as_people_write_them(source, text):
    add(source, "a", png(COLOURS[IDS]))
    result = source.convert(palette=source.write("../mine.csv", text))
    assert result.summary.splits["train"].by_class == {"sky": 2500, "stop sign": 1500, "tree": 1000}
    assert list(result.classes) == ["sky", "stop sign", "tree"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1 2 sea", "line 4"),
        ("1 2 300 sea", "line 4"),
        ("3 1 2 3 sea", "line 4"),
        ("200 0 0 sea", "another class already"),
    ],
)
def test_a_faulty_palette_is_refused(source, line, words):
    add(source, "a", png(COLOURS[IDS]))
    with pytest.raises(UsageError, match=words):
        source.convert(palette=source.write("../mine.txt", PALETTE + line))


def test_colour_masks_with_no_palette_say_so(source):
    add(source, "a", png(COLOURS[IDS]))
    with pytest.raises(UsageError, match=r"labels/a\.png: .* no palette file .* Pass --palette"):
        source.convert()
    add(source, "b", png(np.dstack([IDS] * 3)))
    result = source.convert(max_rejects=1)
    assert "labels/a.png: has colours" in result.message("unusable-mask")
    np.testing.assert_array_equal(result.examples["b.jpg"]["mask"], IDS)


def test_colours_off_the_palette_are_ignored_up_to_2_percent(source):
    source.write("palette.txt", PALETTE)
    for stem, count in (("few", 100), ("many", 101)):
        pixels = COLOURS[IDS]
        pixels.reshape(-1, 3)[:count] = (197, 2, 0)
        add(source, stem, png(pixels))
    result = source.convert(max_rejects=1)
    assert np.sum(result.examples["few.jpg"]["mask"] == 255) == 100
    assert "labels/few.png: 100 of its pixels" in result.message("stray-pixels")
    assert "(197, 2, 0) in 101" in result.message("off-palette")
    assert source.convert(color_tolerance=2, max_rejects=1).images == (2, 1, 1, 0)
    result = source.convert(color_tolerance=3)
    assert (result.codes, result.examples["many.jpg"]["mask"][0, 0]) == ({"near-colours": 2}, 1)


def test_an_id_past_the_palette_points_to_ignore_value(source):
    source.write("palette.txt", PALETTE)
    add(source, "a", png(IDS + 1))
    assert "id 3 in 1,000. Left out." in source.fail().message("off-palette")
    assert np.unique(source.convert(ignore_value=3).examples["a.jpg"]["mask"]).tolist() == [1, 2, 255]


@pytest.mark.parametrize("form", [lambda mask: png(mask), lambda mask: png(np.dstack([mask] * 3))])
def test_masks_of_0_and_255_need_their_meaning_stated(source, form):
    add(source, "a", form((IDS == 1).astype(np.uint8) * 255))
    add(source, "empty", png(IDS * 0))
    assert "--palette binary" in source.fail(max_rejects="100%").message("binary-masks")
    np.testing.assert_array_equal(source.convert(palette="binary").examples["a.jpg"]["mask"], IDS == 1)
    np.testing.assert_array_equal(source.convert(ignore_value=255).examples["a.jpg"]["mask"], (IDS == 1) * 255)
    add(source, "ids", png(IDS))
    assert source.convert().message("only-0-and-255").startswith("labels/a.png")


def test_palette_pngs_that_number_their_colours_differently_fail(source):
    add(source, "a", png(IDS, COLOURS))
    add(source, "b", png(2 - IDS, COLOURS[::-1]))
    assert "Pass --palette" in source.fail(max_rejects="100%").message("shifting-palette")


@pytest.mark.parametrize(
    ("mask", "code", "words"),
    [
        (png(IDS[::2, ::2]), "mask-size", "labels/b.png: is 50x25, but images/b.jpg is 100x50"),
        (png(IDS)[:-30], "damaged-image", "labels/b.png"),
        (png(IDS.astype(np.uint16) * 200), "unusable-mask", "no ids from 0 to 255"),
        (encoded(Image.fromarray(IDS)), "unusable-mask", "is a JPEG"),
    ],
    ids=range(4),
)
def test_a_mask_that_cannot_be_used_is_a_reject(source, mask, code, words):
    add(source, "a", png(IDS))
    add(source, "b", mask)
    result = source.convert(max_rejects=1)
    assert (result.images, words in result.message(code)) == ((2, 1, 1, 0), True)


@pytest.mark.parametrize("options", [{"resize": "37x21"}, {"max_side": 41}])
def test_resizing_makes_no_new_ids_and_counts_the_new_pixels(source, options):
    add(source, "a", png(IDS * 100))
    result = source.convert(**options)
    example = result.examples["a.jpg"]
    assert example["mask"].shape == example["image"].shape[:2] == ((21, 37) if "resize" in options else (20, 41))
    values, counts = np.unique(example["mask"], return_counts=True)
    assert result.summary.splits["train"].by_class == dict(zip(map(str, values), counts, strict=True))
    assert values.tolist() == [0, 100, 200]


@pytest.mark.parametrize("is_upright", [True, False])
def test_a_mask_stays_on_an_exif_rotated_image(source, is_upright):
    source.write("images/a.jpg", tagged(STORING[6](marked()), 6))
    source.write("labels/a.png", png((marked() if is_upright else STORING[6](marked()))[..., 0] // 255))
    example = source.convert().examples["a.jpg"]
    np.testing.assert_array_equal(example["mask"], example["image"][..., 0] > 127)


def test_class_weights_come_from_the_training_split(source):
    add(source, "train/a", png(IDS))
    add(source, "train/b", png(np.where(IDS == 2, 255, 0).astype(np.uint8) + (IDS == 1) * np.uint8(2)))
    add(source, "val/c", png(IDS * 0 + 3))
    manifest = source.convert().manifest
    assert manifest["splits"]["train"]["statistics"]["pixels_by_class"] == {"0": 5000, "1": 1500, "2": 2500}
    weights = manifest["parameters"]["class_weights"]
    assert weights["inverse_frequency"] == pytest.approx([3000 / 5000, 3000 / 1500, 3000 / 2500, 0])
    # The classes fill 0.5, 0.3 and 0.25 of the images that show them.
    assert weights["median_frequency"] == pytest.approx([0.3 / 0.5, 1, 0.3 / 0.25, 0])


def test_a_changed_mask_or_palette_is_not_kept_from_an_earlier_run(source):
    add(source, "a", png(COLOURS[IDS]))
    source.write("palette.txt", PALETTE)
    source.convert()
    source.write("palette.txt", "0 200 0 sky\n200 0 0 stop sign\n10 20 30 tree")
    assert source.convert().examples["a.jpg"]["mask"][0, 0] == 2
    source.write("labels/a.png", png(COLOURS[IDS * 0 + 1]))
    assert source.convert().examples["a.jpg"]["mask"][0, 0] == 1


def test_a_photograph_given_as_a_mask_is_a_reject(source):
    add(source, "a", encoded(picture(), "PNG"))
    assert source.fail(palette="camvid32").codes == {"off-palette": 1}
