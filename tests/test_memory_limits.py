"""What does not fit in memory is named, with status 1 or 2. Each command runs under a cap on its memory."""

import gzip
import json
import os
import resource
import subprocess
import sys
import zlib

import pytest
from PIL import Image

from benchmarks import tiles
from shardsmith import DataError, Reader, read_examples
from shardsmith.containers import tfrecord
from shardsmith.containers.tfrecord import checksum
from tests.datasets import Folder, encoded, picture, run_command, voc
from tests.shardsmith.images.test_decoding import chunk

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts all memory towards RLIMIT_DATA"),
]

CAPPED = {
    "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (900 << 20,) * 2),
    "env": os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Each of its threads takes memory.
}


def capped(*arguments, **settings):
    done = run_command(*arguments, "--json", **CAPPED, **settings)
    assert "Traceback" not in done.stderr
    return done.returncode, json.loads(done.stdout)


def header(length):
    return length.to_bytes(8, "little") + checksum(length.to_bytes(8, "little"))


def black_png(side, colour):
    """Of one bit a pixel, which Pillow holds in a byte."""
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", side.to_bytes(4) * 2 + bytes([1, colour, 0, 0, 0]))
        + (chunk(b"PLTE", b"\0\0\0\xff\0\0") if colour == 3 else b"")
        + chunk(b"IDAT", zlib.compress(bytes(side * (1 + side // 8)), 1))
        + chunk(b"IEND", b"")
    )


def huge_gzip_record():
    return gzip.compress(header(1900 << 20)) + gzip.compress(bytes(1 << 20)) * 1901


@pytest.mark.parametrize("command", ["verify", "inspect", "preview", "report"])
def test_a_small_gzip_file_with_a_huge_record_is_named(tmp_path, command):
    (tmp_path / "big.tfrecord.gz").write_bytes(huge_gzip_record())
    found, result = capped(command, "big.tfrecord.gz", cwd=tmp_path)
    assert (found, "big.tfrecord.gz" in str(result), "does not fit in memory" in str(result)) == (1, True, True)


@pytest.mark.parametrize("call", ["Reader(folder)", "read_examples(shard)"])
def test_the_readers_name_it_too(source, call):
    source.pair("a")
    (shard,) = source.convert(compression="gzip").output.glob("train-*")
    shard.write_bytes(huge_gzip_record())
    manifest = json.loads((source.output / "manifest.json").read_text())
    manifest["splits"]["train"]["shards"][0]["bytes"] = shard.stat().st_size
    (source.output / "manifest.json").write_text(json.dumps(manifest))
    program = f"import sys; from shardsmith import *; _, folder, shard = sys.argv; list({call})"
    done = subprocess.run(
        [sys.executable, "-c", program, source.output, shard], capture_output=True, text=True, **CAPPED
    )
    assert f"{shard}, record 0: it does not fit in memory" in done.stderr.splitlines()[-1]


def test_a_length_beyond_the_files_end_takes_no_memory(tmp_path):
    (tmp_path / "a.tfrecord").write_bytes(header(1900 << 20) + bytes(100))
    status, result = capped("verify", tmp_path / "a.tfrecord")
    assert (status, result["faults"][0]["message"]) == (1, "the file ends inside the record")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_length_of_2_gib_is_refused(tmp_path, pack):
    (tmp_path / "a.tfrecord").write_bytes(pack(header(1 << 31) + bytes(100)))
    with pytest.raises(DataError, match=r"a\.tfrecord, record 0: it claims 2,147,483,648 bytes"):
        list(read_examples(tmp_path / "a.tfrecord"))


def test_a_long_record_is_read(source):
    data = source.pair("a") + bytes(20 << 20)
    source.write("a.jpg", data)
    assert source.convert().records["a.jpg"]["image/encoded"] == [data]
    assert Reader(source.output)[0]["image"].shape == (50, 100, 3)


@pytest.mark.parametrize("image_bytes", [19_900, 30_000], ids=["with its labels", "alone"])
def test_an_image_that_no_record_can_hold_is_a_reject_that_max_side_cures(source, monkeypatch, image_bytes):
    monkeypatch.setattr(tfrecord, "LARGEST_PAYLOAD", 20_000)
    source.write("a.jpg", source.pair("a").ljust(image_bytes, b"\0"))
    assert "a record holds under 20 kB (--max-side" in source.rejection("image-too-large", workers=1)
    assert source.convert(max_side=50, workers=1).examples["a.jpg"]["image"].shape == (25, 50, 3)


def sparse_file(source):
    os.truncate(source.write("cat/big.jpg", encoded(picture())), 1000 << 20)


def file_that_fits_once(source):
    os.truncate(source.write("cat/big.jpg", encoded(picture())), 450 << 20)


def progressive_jpeg(source):
    """Libjpeg holds all its coefficients, and Pillow calls the lack of room for them a broken stream."""
    data = encoded(picture(), progressive=True, subsampling=0)
    at = data.index(b"\xff\xc2") + 5
    source.write("cat/big.jpg", data[:at] + (13_000).to_bytes(2) * 2 + data[at + 4 :])


def large_webp(source):
    """Pillow sets aside its pixels as it opens it."""
    data = encoded(picture(), "WEBP")
    source.write("cat/big.webp", data[:26] + (13_000).to_bytes(2, "little") * 2 + data[30:])


def large_png(source):
    source.write("cat/big.png", black_png(16_000, 3))


@pytest.mark.parametrize(
    ("make", "flags", "cure"),
    [
        (sparse_file, ["--workers=1"], "--max-image-size=100MB"),
        (file_that_fits_once, ["--workers=2"], "--max-image-size=100MB"),
        (progressive_jpeg, ["--workers=1", "--max-side=200"], "--max-megapixels=100"),
        (progressive_jpeg, ["--workers=1", "--check=decode"], "--max-megapixels=100"),
        (large_webp, ["--workers=1"], "--max-megapixels=100"),
        (large_png, ["--workers=2", "--max-side=200"], "--max-megapixels=100"),
    ],
)
def test_an_image_that_does_not_fit_stops_the_run_and_the_cure_leaves_it_out(tmp_path, make, flags, cure):
    source = Folder(tmp_path / "source", "classification")
    source.image("cat/a.jpg")
    source.image("dog/b.jpg")
    make(source)
    command = "convert", "classification", source.path, "--output", source.output, *flags
    status, result = capped(*command)
    assert (status, result["error"].startswith("cat/big."), cure.partition("=")[0] in result["error"]) == (
        2,
        True,
        True,
    )
    assert capped(*command, cure, "--max-rejects=1")[0] == 0
    assert sorted(example["filename"] for example in Reader(source.output)) == ["cat/a.jpg", "dog/b.jpg"]


def test_a_mask_that_does_not_fit_is_named(tmp_path):
    source = Folder(tmp_path / "source", "segmentation")
    source.image("a.jpg")
    source.write("a_mask.png", encoded(Image.new("L", (100, 50), 1), "PNG"))
    source.write("big.png", black_png(20_000, 0))
    source.write("big_mask.png", black_png(20_000, 0))
    status, result = capped("convert", "segmentation", source.path, "--output", source.output, "--workers=1")
    assert (status, "big_mask.png: has 20000x20000 pixels, and does not fit" in result["error"]) == (2, True)


def test_a_viewer_names_the_record_whose_image_does_not_fit(source, tmp_path):
    source.write("a.png", black_png(16_000, 3))
    source.write("a.xml", voc("a.png", size=None))
    status, result = capped("preview", source.convert().output, cwd=tmp_path)
    assert (status, "tfrecord, record 0: it does not fit in memory" in result["error"]) == (1, True)


@pytest.mark.parametrize(("case", "extension"), [("Instance masks", "jpg"), ("Segmentation, colours", "png")])
def test_an_image_of_100_megapixels_is_tiled_in_under_1_gb(tmp_path, case, extension):
    tiles.write_labels(tmp_path)
    (tmp_path / "images").mkdir()
    Image.new("RGB", (tiles.SIDE, tiles.SIDE), "olive").save(tmp_path / f"images/scene.{extension}", compress_level=1)
    status, summary = capped(*tiles.arguments(case, tmp_path, "images"))
    assert (status, summary["splits"]["train"]["examples"]) == (0, 144)
    assert summary["boxes"]["written"] == (tiles.OBJECTS if "masks" in case else 0)
