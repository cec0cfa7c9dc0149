import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from shardsmith.exporting import masks
from shardsmith.exporting.model import BadRecord
from tests.datasets import encoded


def png(pixels):
    return encoded(Image.fromarray(pixels), "PNG")


def bitmaps():
    chance = np.random.default_rng(0)
    yield np.ones((4, 5), np.uint8)
    yield (np.indices((9, 8)).sum(axis=0) % 2).astype(np.uint8)
    for _ in range(150):
        bitmap = (chance.random(chance.integers(1, 30, 2)) < chance.choice([0.03, 0.5, 0.9])).astype(np.uint8)
        bitmap.flat[chance.integers(bitmap.size)] = 1
        yield np.pad(bitmap, chance.integers(0, 3, (2, 2)))


def test_run_lengths_and_outlines_give_pycocotools_the_very_pixels():
    most_rings = 0
    for bitmap in bitmaps():
        size, wanted = bitmap.shape[::-1], coco_mask.encode(np.asfortranarray(bitmap))["counts"]
        patch = masks.patch_of(png(bitmap), size)
        assert masks.run_lengths(patch, size) == wanted.decode()
        outline = masks.outline_of(patch)
        assert coco_mask.frPyObjects([outline.points.ravel().tolist()], *bitmap.shape)[0]["counts"] == wanted
        # Holes wind the other way, so tools that fill by the winding number agree.
        x, y = outline.points.T
        assert x[:-1] @ y[1:] - x[1:] @ y[:-1] == 2 * bitmap.sum()
        most_rings = max(most_rings, outline.rings)
    assert most_rings > 20


@pytest.mark.parametrize(
    "pixels", [np.eye(3, dtype=bool), np.eye(3, dtype=np.uint16) << 8, np.eye(3, dtype=np.uint8) * 255]
)
def test_any_value_but_0_is_the_object(pixels):
    assert np.array_equal(masks.patch_of(png(pixels), (3, 3)).pixels, np.eye(3))


def test_an_empty_mask_is_none_and_a_wrong_one_is_refused():
    empty = png(np.zeros((3, 4), np.uint8))
    assert masks.patch_of(empty, (4, 3)) is None
    with pytest.raises(BadRecord, match="mask of 4x3, and an image of 3x4"):
        masks.patch_of(empty, (3, 4))
    with pytest.raises(BadRecord, match="cannot be decoded"):
        masks.patch_of(empty[:45], (4, 3))
