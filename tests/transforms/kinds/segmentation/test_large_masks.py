"""A large mask is read a part at a time, with the same result."""

import numpy as np
import pytest
from PIL import Image

from transforms.config.options import Options
from transforms.kinds.segmentation import mask_pixels
from transforms.kinds.segmentation.mask_evidence import Decisions
from transforms.kinds.segmentation.palettes import choose_palette


@pytest.mark.parametrize(("palette", "noise"), [("voc", 1), ("voc", 9), (None, 1)], ids=["colours", "near", "greys"])
def test_a_colour_mask_gives_its_ids_in_parts_too(monkeypatch, palette, noise):
    chance = np.random.default_rng(0)
    ids = chance.integers(0, 3, (37, 11)).repeat(3, axis=1)
    colours = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0)] if palette else [(0, 0, 0), (1, 1, 1), (2, 2, 2)])[ids]
    image = Image.fromarray((colours + chance.integers(0, noise, colours.shape)).astype(np.uint8))
    monkeypatch.setattr(mask_pixels, "_PIXELS_AT_ONCE", 301)
    settings, chosen = Options(color_tolerance=8).settings.masks, palette and choose_palette(palette, None)
    mask = mask_pixels.class_mask(image, "a.png", chosen, Decisions(), settings, [], set())
    np.testing.assert_array_equal(mask.ids, ids)
