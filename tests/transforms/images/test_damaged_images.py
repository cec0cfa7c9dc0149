"""Damages images at random, and holds our verdict against TensorFlow's."""

import random

import numpy as np
import pytest
from PIL import Image

from tests.datasets import encoded, picture
from transforms.config.options import Options
from transforms.images.checking import check_image
from transforms.images.storing import store
from transforms.model.findings import Rejected

CHECKS = {name: Options(check=name).settings.images for name in ("structure", "decode")}


def sound_images():
    for seed in range(4):
        grain = np.random.default_rng(seed).normal(0, 12, (90 + seed, 120 + seed, 3))
        image = Image.fromarray(
            (np.asarray(picture((120 + seed, 90 + seed), seed)) + grain).clip(0, 255).astype(np.uint8)
        )
        for settings in ({}, {"progressive": True}, {"optimize": True, "subsampling": 0}, {"restart_marker_rows": 1}):
            yield encoded(image, quality=60 + 10 * seed, **settings)
        yield encoded(image.convert("L"))
        yield encoded(image.convert(("RGB", "P", "RGBA", "L")[seed]), "PNG")
        yield encoded(image, "PNG", compress_level=seed)


def damaged(data, chance):
    at, length = chance.randrange(2, len(data) - 1), chance.choice([4, 64, 512])
    early = chance.randrange(2, min(len(data), 700))
    yield data[:at]
    yield data[: -chance.randint(1, 12)]
    yield data[:at] + bytes(len(data) - at)
    yield data[:at] + bytes(length) + data[at + length :]
    yield data[:at] + chance.randbytes(length) + data[at + length :]
    yield data[:at] + chance.randbytes(length) + data[at:]
    yield data[:at] + data[at + length :]
    yield data[:at] + data
    for place in (at, early):
        yield data[:place] + bytes([data[place] ^ 1 << chance.randrange(8)]) + data[place + 1 :]
    yield data.replace(b"\n", b"\r\n")


def stored_bytes(data, check):
    try:
        return store(check_image("image", data, CHECKS[check]), True, CHECKS[check], []).data
    except Rejected:
        return None


def decodes(tf, data):
    try:
        tf.io.decode_image(data, channels=3, expand_animations=False)
    except tf.errors.OpError:
        return False
    return True


@pytest.mark.parametrize("check", CHECKS)
def test_no_sound_image_is_rejected(tf, check):
    for data in sound_images():
        assert decodes(tf, data)
        assert stored_bytes(data, check) == data


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.slow
def test_no_real_image_is_rejected(data, check):
    paths = [path for path in data.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".png", ".gif")]
    assert len(paths) > 1500
    assert [path for path in paths if stored_bytes(path.read_bytes(), check) is None] == []


def test_what_tensorflow_refuses_does_not_reach_a_shard(tf):
    chance = random.Random(1)
    variants = (variant for data in sound_images() for _ in range(12) for variant in damaged(data, chance))
    refused = [variant for variant in variants if not decodes(tf, variant)]
    passed = {
        check: sum((kept := stored_bytes(data, check)) is not None and not decodes(tf, kept) for data in refused)
        for check in CHECKS
    }
    print(f"TensorFlow refused {len(refused)}; let through: {passed}")
    assert len(refused) > 2000
    assert passed["decode"] == 0
    assert passed["structure"] < len(refused) / 100
