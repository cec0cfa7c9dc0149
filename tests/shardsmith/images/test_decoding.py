"""Metadata that Pillow refuses, and libpng and libjpeg pass over, stops no reader and no conversion."""

import io
import zlib

import numpy as np
import pytest
from PIL import Image

import shardsmith
from shardsmith.images.decoding import decode_pixels, open_image
from shardsmith.images.webp import webp_size
from shardsmith.labels.kinds.segmentation import MASK
from shardsmith.viewing.dataset import open_dataset
from shardsmith.viewing.records import FirstRecords
from shardsmith.viewing.scene import Scene
from tests.datasets import Folder, encoded, picture, voc
from tests.viewed import write_loose

PNG, JPEG = encoded(picture(), "PNG"), encoded(picture(), subsampling=0)
LARGE = zlib.compress(bytes(3 << 20))
CHUNKS = [
    (b"zTXt", b"key\0\0" + LARGE),
    (b"zTXt", b"key\0\7x"),
    (b"iTXt", b"key\0\1\0\0\0" + LARGE),
    (b"iCCP", b"name\0\0" + LARGE),
    # Pillow keeps texts among its own settings.
    *((b"tEXt", key + b"\0yes") for key in (b"interlace", b"bbox", b"transparency")),
    *((name, b"") for name in (b"pHYs", b"sRGB", b"gAMA", b"cHRM", b"iCCP", b"tRNS", b"acTL", b"fcTL", b"fdAT")),
]
SEGMENTS = [
    (0xE0, b"JFIF\0"),
    (0xE1, b"Exif\0\0II*\0\xff\xff"),
    (0xE2, b"ICC_PROFILE\0"),
    (0xE2, b"MPF\0xx"),
    (0xED, b"Photoshop 3.0\x008BIM\4\4"),
    (0xEE, b"Adobe"),
]


def chunk(name, content):
    return len(content).to_bytes(4) + name + content + zlib.crc32(name + content).to_bytes(4)


def with_chunks(png):
    return [png[:at] + chunk(*entry) + png[at:] for entry in CHUNKS for at in (33, -12)]


def troubled_images():
    """Each with the plain image of the same pixels."""
    jpegs = [JPEG[:2] + bytes([0xFF, marker]) + (len(c) + 2).to_bytes(2) + c + JPEG[2:] for marker, c in SEGMENTS]
    return {
        **{f"p{number}.png": (data, PNG) for number, data in enumerate(with_chunks(PNG))},
        **{f"j{number}.jpg": (data, JPEG) for number, data in enumerate(jpegs)},
    }


def pixels_of(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def by_stem(result):
    return {name.rpartition("/")[2]: example["image"] for name, example in result.examples.items()}


@pytest.mark.filterwarnings("error::UserWarning:PIL")
def test_such_images_are_stored_as_they_are_and_every_reader_takes_them(tmp_path, tf):
    source, images = Folder(tmp_path / "source", "classification"), troubled_images()
    for number, (name, (data, _)) in enumerate(images.items()):
        source.write(f"{('cat', 'dog')[number % 2]}/{name}", data)
    result = source.convert(check="decode")
    assert len(result.records) == len(images)
    for name, example in result.examples.items():
        data, plain = images[name.rpartition("/")[2]]
        assert result.records[name]["image/encoded"] == [data]
        np.testing.assert_array_equal(example["image"], pixels_of(plain))
        np.testing.assert_allclose(tf.io.decode_image(data, 3).numpy().astype(int), pixels_of(plain), atol=6)
    with open_dataset([result.output]) as dataset:
        for stored in FirstRecords(dataset, "train", 1e9):
            shown = Scene(stored, dataset).image(picture().size)
            np.testing.assert_array_equal(shown, pixels_of(images[stored.filename.rpartition("/")[2]][1]))


@pytest.mark.parametrize(("kind", "options"), [("detection", {"max_side": 40}), ("ctc", {})])
def test_they_are_encoded_again_as_the_plain_images_are(tmp_path, kind, options):
    source, images = Folder(tmp_path / "source", kind), troubled_images()
    for name, data in [("png.png", PNG), ("jpg.jpg", JPEG), *((name, data) for name, (data, _) in images.items())]:
        source.write(name, data)
        source.write(*((f"{name[:-4]}.gt.txt", "a") if kind == "ctc" else (f"{name[:-4]}.xml", voc(name))))
    found = by_stem(source.convert(**options))
    for name in images:
        np.testing.assert_array_equal(found[name], found[f"{name[-3:]}.{name[-3:]}"])


def test_they_can_be_masks_also_in_another_tools_records(tmp_path):
    source, ids = Folder(tmp_path / "source", "segmentation"), np.tri(50, 100, dtype=np.uint8)
    masks = with_chunks(encoded(Image.fromarray(ids), "PNG"))
    for number, mask in enumerate(masks):
        source.image(f"{number}.jpg")
        source.write(f"{number}_mask.png", mask)
    np.testing.assert_array_equal(
        [example["mask"] for example in source.convert().examples.values()], [ids] * len(masks)
    )
    loose = write_loose(tmp_path / "a.record", [{"image/encoded": [JPEG], MASK: [mask]} for mask in masks])
    assert shardsmith.verify(loose).faults == []
    assert shardsmith.inspect(loose)["classes"][1]["counts"] == {"a": ids.sum() * len(masks)}


@pytest.mark.parametrize("options", [{}, {"max_side": 80, "check": "decode"}])
def test_pillows_limit_on_pixels_neither_applies_nor_changes(tmp_path, monkeypatch, options):
    source = Folder(tmp_path / "source", "segmentation")
    for name, file_format in (("a.jpg", "JPEG"), ("b.png", "PNG"), ("c.tif", "TIFF")):
        source.write(name, encoded(picture((1000, 800)), file_format))
        source.write(f"{name[0]}_mask.png", encoded(Image.new("L", (1000, 800), 1), "PNG"))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 300_000)
    result = source.convert(**options)
    assert [example["mask"].shape for example in result.examples.values()] == [(64, 80) if options else (800, 1000)] * 3
    with open_dataset([result.output]) as dataset:
        scenes = [Scene(stored, dataset) for stored in FirstRecords(dataset, "train", 1e9)]
        assert [(scene.image((8, 8)).size, list(scene.overlay.mask.pixels_by_id)) for scene in scenes] == [
            ((8, 8), [1])
        ] * 3
    assert Image.MAX_IMAGE_PIXELS == 300_000


@pytest.mark.parametrize(
    ("mode", "file_format", "settings"),
    [
        ("RGB", "JPEG", {"keep_rgb": True, "comment": "a", "progressive": True}),
        ("CMYK", "JPEG", {"icc_profile": b"a"}),
        ("P", "PNG", {"transparency": bytes(range(200))}),
        ("L", "PNG", {"transparency": 100}),
        ("RGB", "PNG", {"transparency": picture().getpixel((0, 0))}),
        ("RGB", "PNG", {"save_all": True, "append_images": [picture(seed=1)]}),
    ],
)
def test_what_decides_the_pixels_is_kept(mode, file_format, settings):
    data = encoded(picture().convert(mode), file_format, **settings)
    np.testing.assert_array_equal(open_image(data).convert("RGBA"), Image.open(io.BytesIO(data)).convert("RGBA"))


@pytest.mark.parametrize(("mode", "spare"), [("P", bytes(1)), ("P", bytes(900)), ("RGB", b"")])
def test_a_palette_that_tensorflow_refuses_is_not_stored(source, tf, mode, spare):
    image = picture().quantize(16).convert(mode)
    png = encoded(image, "PNG")
    palette = chunk(b"PLTE", bytes(image.getpalette() or ()) + spare)
    source.write("a.png", png[:33] + palette + png[png.index(b"IDAT") - 4 :])
    source.write("a.xml", voc("a.png"))
    result = source.convert()
    assert result.codes == {"converted-image": 1}
    np.testing.assert_array_equal(tf.io.decode_image(result.records["a.png"]["image/encoded"][0], 3), pixels_of(png))


def test_pixels_that_cannot_be_decoded_name_their_record_and_the_cure_works(source):
    source.write("a.png", PNG[:33] + chunk(b"IDAT", b"no deflate stream") + PNG[-12:])
    source.write("a.xml", voc("a.png"))
    with pytest.raises(shardsmith.DataError, match=r"tfrecord, record 0: cannot be decoded .* --check decode"):
        shardsmith.Reader(source.convert().output)[0]
    assert source.rejection("damaged-image", check="decode").startswith("a.png")


@pytest.mark.parametrize("settings", [{}, {"lossless": True}, {"icc_profile": b"a"}])
def test_a_webps_size_is_read_from_each_of_its_forms(settings):
    assert (webp_size(encoded(picture((301, 257)), "WEBP", **settings)), webp_size(PNG)) == ((301, 257), None)


@pytest.mark.parametrize("wanted", ["RGB", "L"])
@pytest.mark.parametrize(
    ("mode", "settings"),
    [
        *(("RGB", {"subsampling": subsampling}) for subsampling in (0, 1, 2)),
        ("RGB", {"progressive": True}),
        ("RGB", {"keep_rgb": True}),
        ("L", {}),
        ("CMYK", {}),
    ],
)
def test_a_jpeg_decodes_to_pillows_pixels_even_if_it_is_smeared(mode, settings, wanted):
    sound = encoded(picture((101, 53)).convert(mode), **settings)
    for data in (sound, sound[:-60] + sound[-2:]):
        pixels = decode_pixels(data, wanted)
        np.testing.assert_array_equal(pixels, Image.open(io.BytesIO(data)).convert(wanted))
        assert pixels.flags.writeable and pixels.flags.c_contiguous
