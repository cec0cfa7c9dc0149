import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.datasets import CAT_OUT, encoded, picture, voc

JPEG, PNG = encoded(picture()), encoded(picture(), "PNG")
MARKER = ("marker", 10, 5, 30, 20)
# What a camera does to the upright picture when it stores it under each tag.
STORING = {
    1: lambda pixels: pixels,
    2: lambda pixels: pixels[:, ::-1],
    3: lambda pixels: pixels[::-1, ::-1],
    4: lambda pixels: pixels[::-1],
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: lambda pixels: np.rot90(pixels),
    7: lambda pixels: pixels[::-1, ::-1].swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def marked(size=(100, 50)):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    pixels[MARKER[2] : MARKER[4], MARKER[1] : MARKER[3]] = 255
    return pixels


def tagged(pixels, orientation, file_format="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(Image.fromarray(pixels), file_format, exif=exif, quality=95)


def assert_box_covers_marker(tf, record):
    data = record["image/encoded"][0]
    pixels = tf.io.decode_image(data, channels=3).numpy()
    rows, columns = np.nonzero(pixels[..., 0] > 127)
    height, width = pixels.shape[:2]
    assert (record["image/width"], record["image/height"]) == ([width], [height])
    sides = {"xmin": width, "ymin": height, "xmax": width, "ymax": height}
    box = [record[f"image/object/bbox/{corner}"][0] * side for corner, side in sides.items()]
    assert box == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=0.6)
    assert Image.open(io.BytesIO(data)).getexif().get(0x0112, 1) == 1


@pytest.mark.parametrize("max_side", [None, 60])
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_boxes_drawn_upright_cover_the_marker_in_all_8_orientations(source, tf, file_format, max_side):
    for orientation, store in STORING.items():
        data = tagged(store(marked()), orientation, file_format)
        assert np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))[12, 20, 0] > 200
        source.write(f"{orientation}.{file_format}", data)
        source.write(f"{orientation}.xml", voc(f"{orientation}.{file_format}", [MARKER]))
    result = source.convert(max_side=max_side)
    assert (len(result.records), result.codes["exif-applied"]) == (8, 7)
    for record in result.records.values():
        assert record["image/width"] == [max_side or 100]
        assert_box_covers_marker(tf, record)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize(("orientations", "exif"), [((5, 6, 7, 8), "upright"), (range(2, 9), "stored")])
def test_boxes_drawn_on_the_stored_pixels_keep_them_and_lose_the_tag(source, tf, file_format, orientations, exif):
    for orientation in orientations:
        source.write(f"{orientation}.{file_format}", tagged(marked(), orientation, file_format))
        source.write(f"{orientation}.xml", voc(str(orientation), [MARKER], (100, 50) if exif == "upright" else None))
    result = source.convert(exif=exif)
    assert result.codes["exif-removed"] == len(orientations)
    untouched = tf.io.decode_image(tagged(marked(), 1, "JPEG" if file_format == "JPEG" else "PNG"))
    for record in result.records.values():
        assert_box_covers_marker(tf, record)
        np.testing.assert_array_equal(tf.io.decode_image(record["image/encoded"][0]), untouched)


@pytest.mark.parametrize(("size", "stated"), [((50, 50), (50, 50)), ((100, 50), None)])
def test_upright_is_assumed_where_the_size_proves_nothing(source, tf, size, stated):
    source.write("a.jpg", tagged(STORING[6](marked(size)), 6))
    source.write("a.xml", voc("a.jpg", [MARKER], stated))
    assert_box_covers_marker(tf, source.convert().records["a.jpg"])


def with_orientation(value_type, value):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x0112, value_type, 1, value, 0)
    return encoded(picture(), exif=exif)


STORED_AS_IS = {
    "grey.jpg": (encoded(picture().convert("L")), "jpeg"),
    "progressive.jpg": (encoded(picture(), progressive=True), "jpeg"),
    "restarts.jpg": (encoded(picture(), restart_marker_blocks=1), "jpeg"),
    "trailer.jpg": (JPEG + b"\0\xff\xd8 a phone's video", "jpeg"),
    "padded.jpg": (JPEG[:20] + b"\0\0\0" + JPEG[20:-2] + bytes(40) + JPEG[-2:], "jpeg"),
    "orientation 0.jpg": (with_orientation(3, 0), "jpeg"),
    "orientation 65537.jpg": (with_orientation(4, 65537), "jpeg"),
    "broken exif.jpg": (encoded(picture(), exif=b"Exif\0\0II*\0\xff\xff\xff\x7f"), "jpeg"),
    "jpeg as.png": (JPEG, "jpeg"),
    "jpeg as.dat": (JPEG, "jpeg"),
    "no extension": (JPEG, "jpeg"),
    "png as.jpg": (PNG, "png"),
    "trailer too.png": (PNG + b"more", "png"),
    **{f"{mode}.png": (encoded(picture().convert(mode), "PNG"), "png") for mode in ("1", "L", "LA", "P", "RGBA")},
}


@pytest.mark.parametrize("check", ["structure", "decode"])
def test_sound_images_are_stored_byte_for_byte_under_their_true_format(source, tf, check):
    for name, (data, _) in STORED_AS_IS.items():
        source.write(name, data)
        source.write(f"{name}.xml", voc(name))
    result = source.convert(check=check)
    stored = {name: (r["image/encoded"][0], r["image/format"][0].decode()) for name, r in result.records.items()}
    assert stored == STORED_AS_IS
    assert result.codes == {"wrong-extension": 4}
    assert all(tf.io.decode_image(data, channels=3).shape == (50, 100, 3) for data, _ in stored.values())


def test_other_images_become_what_every_reader_decodes_alike(source, tf):
    original, grey = picture(), np.asarray(picture().convert("L"))
    palette = original.quantize(200)
    files = {
        "a.webp": (encoded(original, "WEBP", lossless=True), original),
        "b.gif": (encoded(palette, "GIF", save_all=True, append_images=[picture(seed=1)]), palette),
        "c.jpg": (encoded(original, "BMP"), original),
        "d.tif": (encoded(original, "TIFF", compression="tiff_lzw"), original),
        "e.jpg": (encoded(original.convert("CMYK"), quality=98), original),
        "f.png": (encoded(Image.fromarray(grey.astype(np.uint16) * 257), "PNG"), Image.fromarray(grey)),
        "g.png": (tf.io.encode_png(np.asarray(original).astype(np.uint16) * 257).numpy(), original),
    }
    for name, (data, _) in files.items():
        source.write(name, data)
        source.write(f"{name[0]}.xml", voc(name))
    result = source.convert(check="decode")
    assert result.codes == {"converted-image": 7}
    for name, (_, expected) in files.items():
        data = result.records[name]["image/encoded"][0]
        for pixels in (tf.io.decode_image(data, channels=3), Image.open(io.BytesIO(data)).convert("RGB")):
            error = np.abs(np.asarray(pixels, int) - np.asarray(expected.convert("RGB"))).mean()
            assert error <= (2 if name == "e.jpg" else 0), name


@pytest.mark.parametrize(
    ("data", "code", "words"),
    [
        (b"", "not-an-image", "is empty"),
        (b"<!DOCTYPE html><html>403", "not-an-image", "is a web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n", "not-an-image", "git lfs pull"),
        (JPEG[:-300], "damaged-image", "cut short"),
        (JPEG[:-2], "damaged-image", "no end marker"),
        (JPEG[:-300] + bytes(300), "damaged-image", "tail was overwritten"),
        (JPEG[:900] + b"\xff\x13\x37" + JPEG[900:], "damaged-image", "at byte 900"),
        (PNG[:-20], "damaged-image", "cut short"),
        (PNG[:200] + b"garbage" + PNG[207:], "damaged-image", "fails its checksum"),
        (encoded(picture(), "BMP")[:-500], "damaged-image", "truncated"),
        (encoded(picture().convert("F"), "TIFF"), "damaged-image", "floating point"),
    ],
    ids=range(11),
)
def test_what_cannot_be_decoded_is_a_reject(source, data, code, words):
    source.pair("a")
    source.write("a.jpg", data)
    message = source.rejection(code)
    assert message.startswith("a.jpg: ")
    assert words in message


def test_only_decoding_finds_a_cut_jpeg_that_was_given_an_end_marker(source):
    source.pair("a")
    source.write("a.jpg", JPEG[:-300] + JPEG[-2:])
    assert source.convert().images == (1, 1, 0, 0)
    assert "a.jpg: cannot be decoded" in source.rejection("damaged-image", check="decode")


def test_max_side_shrinks_only_larger_images_and_boxes_follow(source, tf):
    small = source.pair("small")
    source.write("large.jpg", encoded(Image.fromarray(marked()).resize((1000, 500), Image.Resampling.NEAREST)))
    source.write("large.xml", voc("large.jpg", [("marker", 100, 50, 300, 200)], (1000, 500)))
    result = source.convert(max_side=200)
    large = result.records["large.jpg"]
    assert (result.records["small.jpg"]["image/encoded"], result.boxes["small.jpg"]) == ([small], [CAT_OUT])
    assert (large["image/width"], large["image/object/area"]) == ([200], [pytest.approx(40 * 30)])
    assert_box_covers_marker(tf, large)


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + PNG[24:29]
    return PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:]


def jpeg_claiming(width, height):
    at = JPEG.index(b"\xff\xc0") + 5
    return JPEG[:at] + struct.pack(">HH", height, width) + JPEG[at + 4 :]


@pytest.mark.parametrize(
    ("data", "options", "flag"),
    [
        (png_claiming(40_000, 40_000), {"check": "decode"}, "--max-megapixels"),
        (b"BM" + bytes(12) + struct.pack("<IiiHH", 40, 40_000, 40_000, 1, 24) + bytes(24), {}, "--max-megapixels"),
        (jpeg_claiming(20_000, 10_000), {}, "--max-side"),
        (png_claiming(32_768, 16_384), {"max_megapixels": 600}, "--max-side"),
        (JPEG + bytes(9_000), {"max_image_size": "8kB"}, "--max-image-size"),
    ],
    ids=range(5),
)
def test_an_image_past_a_limit_names_the_flag(source, data, options, flag):
    source.pair("a", size=None)
    source.write("a.jpg", data)
    assert flag in source.rejection("image-too-large", **options)
