"""What alpha, 255 and greys mean in a mask, which is decided for the whole source."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

from tests.datasets import Folder, encoded
from tests.transforms.kinds.segmentation.test_segmentation import COLOURS, IDS, add, png

SHAPE = (IDS == 1).astype(np.uint8)
WHITE_ON_BLACK = SHAPE * 255
CRACKS = "background:0,0,0::\nrust:250,50,83::\ncrack:255,255,255::\n"
RED, GREEN, BLACK, WHITE = (250, 50, 83), (0, 200, 0), (0, 0, 0), (255, 255, 255)


@pytest.fixture
def source(tmp_path):
    return Folder(tmp_path / "source", "segmentation")


def rgba(*colours, ids=SHAPE):
    return png(np.array(colours, np.uint8)[ids])


def indexed(ids, colours, alphas):
    image = Image.fromarray(ids)
    image.putpalette(np.array(colours, np.uint8).tobytes())
    return encoded(image, "PNG", transparency=bytes(alphas))


def blurred(mask):
    return np.asarray(Image.fromarray(mask).filter(ImageFilter.GaussianBlur(1)))


def assert_masks(result, **expected):
    examples = result.examples
    assert sorted(examples) == sorted(f"{stem}.jpg" for stem in expected)
    for stem, ids in expected.items():
        np.testing.assert_array_equal(examples[f"{stem}.jpg"]["mask"], ids, stem)


def fill(source, **masks):
    for stem, mask in masks.items():
        add(source, stem, mask)


def test_a_shape_in_alpha_is_read_in_every_form(source):
    noise = np.random.default_rng(0).integers(0, 256, (*SHAPE.shape, 3), np.uint8)
    forms = {
        "black": rgba((*BLACK, 0), (*BLACK, 255)),
        "white": rgba((*WHITE, 0), (*WHITE, 255)),
        "red": rgba((*BLACK, 0), (*RED, 255)),
        "faint": rgba((*BLACK, 0), (*BLACK, 100)),
        "soft": png(np.dstack([SHAPE * 0, blurred(WHITE_ON_BLACK)])),
        "grey": rgba((0, 0), (0, 255)),
        "indexed": indexed(1 - SHAPE, [BLACK, BLACK], [255, 0]),
        "erased": rgba((*BLACK, 0), (*WHITE, 255), (*WHITE, 0), ids=IDS),
        "cutout": png(np.dstack([noise, WHITE_ON_BLACK])),
    }
    fill(source, **forms, clear=rgba((*WHITE, 0), ids=IDS * 0), full=rgba((*BLACK, 255), ids=IDS * 0))
    result = source.convert(palette="binary")
    assert_masks(result, **dict.fromkeys(forms, SHAPE), clear=IDS * 0, full=IDS * 0 + 1)
    assert result.codes == {"alpha-mask": len(forms) + 2}


def test_a_shape_in_alpha_with_no_palette_needs_its_meaning_stated(source):
    fill(source, a=rgba((*BLACK, 0), (*BLACK, 255)), b=rgba((*BLACK, 0), ids=IDS * 0))
    assert "alpha channels have no values but 0 and 255" in source.fail().message("binary-masks")
    assert_masks(source.convert(palette="binary"), a=SHAPE, b=IDS * 0)


def test_ids_in_alpha_are_ids(source):
    fill(source, a=png(np.dstack([IDS * 0, IDS])))
    assert_masks(source.convert(), a=IDS)


def test_a_clear_ground_is_background_whatever_its_colour(source):
    source.write("labelmap.txt", CRACKS)
    fill(
        source,
        a=rgba((*WHITE, 0), (*RED, 255)),
        b=rgba((*BLACK, 0), (*RED, 128), (*WHITE, 255), ids=IDS),
        c=rgba((*RED, 0), (*RED, 255)),
        d=rgba((*GREEN, 0), (*RED, 0)),
    )
    assert_masks(source.convert(), a=SHAPE, b=IDS, c=SHAPE, d=IDS * 0)


@pytest.mark.parametrize("alphas", [(255, 255, 255), (0, 0, 0), (255, 128, 0), (0, 255, 255)])
def test_alpha_beside_colours_that_hold_the_classes_changes_nothing(source, alphas):
    colours = [(number,) * 3 + (alpha,) for number, alpha in enumerate(alphas)]
    fill(source, a=rgba(*colours, ids=IDS), b=rgba(*colours, ids=IDS * 0), c=rgba(*colours, ids=IDS * 0 + 2))
    fill(source, d=indexed(IDS, COLOURS, alphas))
    result = source.convert()
    assert_masks(result, a=IDS, b=IDS * 0, c=IDS * 0 + 2, d=IDS)
    assert "alpha-mask" not in result.codes


def test_a_clear_margin_is_no_object_where_other_masks_have_one_beside_classes(source):
    fill(source, a=rgba((*BLACK, 255), (*WHITE, 255), (*BLACK, 0), ids=IDS), b=rgba((*BLACK, 255), (*BLACK, 0)))
    result = source.convert(palette="binary")
    assert_masks(result, a=SHAPE, b=IDS * 0)
    assert "Alpha was not read" in result.message("unused-labels")


def test_alpha_that_may_be_an_object_or_a_margin_stops_the_run(source):
    fill(source, a=rgba((*BLACK, 255), (*WHITE, 255)), b=rgba((*BLACK, 0), (*BLACK, 255)))
    assert "Save those whose alpha means nothing" in source.fail(palette="binary").message("ambiguous-labels")
    fill(source, a=rgba(BLACK, WHITE))
    assert_masks(source.convert(palette="binary"), a=SHAPE, b=SHAPE)


def test_black_on_clear_white_names_both_readings(source):
    fill(source, a=rgba((*WHITE, 0), (*BLACK, 255)))
    message = source.fail(palette="binary", max_rejects="100%").message("ambiguous-labels")
    assert message.startswith("labels/a.png: has its object in the opaque part by its alpha, and in the clear part")
    assert_masks(source.convert(palette=source.write("../mine.txt", "255 255 255 background\n0 0 0 ink")), a=SHAPE)


def test_a_clear_index_1_names_both_readings(source):
    fill(source, a=indexed(1 - SHAPE, [WHITE, BLACK], [255, 0]))
    assert "Pass --palette binary" in source.fail().message("ambiguous-labels")
    assert_masks(source.convert(palette="binary"), a=SHAPE)


def test_white_is_the_palettes_class_in_grey_and_1_bit_masks(source):
    source.write("labelmap.txt", CRACKS)
    fill(source, a=png(WHITE_ON_BLACK), b=png(SHAPE > 0), c=rgba(BLACK, RED), d=png(IDS * 0))
    result = source.convert()
    assert_masks(result, a=SHAPE * 2, b=SHAPE * 2, c=SHAPE, d=IDS * 0)
    assert result.codes == {}
    assert_masks(source.convert(ignore_value=255), a=WHITE_ON_BLACK, b=SHAPE * 2, c=SHAPE, d=IDS * 0)


def test_255_stays_ignore_where_grey_masks_hold_ids(source):
    source.write("labelmap.txt", CRACKS)
    ids = np.array([0, 255, 2], np.uint8)[IDS]
    fill(source, a=png(WHITE_ON_BLACK), b=png(ids))
    assert_masks(source.convert(), a=WHITE_ON_BLACK, b=ids)


def test_a_mask_outside_the_sample_can_overturn_it(source, monkeypatch):
    monkeypatch.setattr("transforms.kinds.segmentation.mask_samples._MOST_SAMPLED", 1)
    source.write("labelmap.txt", CRACKS)
    fill(source, a=png(WHITE_ON_BLACK), b=png(IDS))
    assert "Pass --ignore-value 255" in source.fail().message("ambiguous-labels")
    assert_masks(source.convert(ignore_value=255), a=WHITE_ON_BLACK, b=IDS)
    fill(source, a=rgba(BLACK, WHITE))
    assert_masks(source.convert(), a=SHAPE * 2, b=IDS)


def test_greys_of_the_palette_are_its_classes(source):
    source.write("palette.txt", "200 0 0 sign\n128 128 128 sky\n0 0 0 road")
    fill(source, a=png(SHAPE * 128), b=png(IDS * 0))
    assert_masks(source.convert(), a=2 - SHAPE, b=IDS * 0 + 2)


def test_shades_up_to_white_name_both_readings(source):
    shades = np.array([0, 128, 255], np.uint8)[IDS]
    fill(source, a=png(shades))
    assert "values 0, 128, 255 are shades" in source.fail().message("ambiguous-labels")
    assert_masks(source.convert(ignore_value=255), a=shades)
    assert_masks(source.convert(palette=source.write("../mine.txt", "0 0 0 a\n128 128 128 b\n255 255 255 c")), a=IDS)


@pytest.mark.parametrize("flaw", ["blur", "noise", "speck"])
def test_soft_edges_and_noise_are_no_classes(source, flaw):
    noise = np.random.default_rng(0).integers(-4, 5, SHAPE.shape)
    speck = WHITE_ON_BLACK.copy()
    speck[0, 0] = 3
    flawed = {"blur": blurred(WHITE_ON_BLACK), "noise": np.clip(WHITE_ON_BLACK + noise, 0, 255), "speck": speck}
    fill(source, a=png(flawed[flaw].astype(np.uint8)), b=png(WHITE_ON_BLACK))
    assert "--palette binary --color-tolerance 127" in source.fail().message("binary-masks")
    assert_masks(source.convert(palette="binary", color_tolerance=127), a=SHAPE, b=SHAPE)


def test_high_ids_and_thin_classes_beside_255_are_ids(source):
    high, thin = np.array([0, 255, 150], np.uint8)[IDS], WHITE_ON_BLACK.copy()
    thin[:, 5] = 1
    fill(source, a=png(high), b=png(thin))
    result = source.convert()
    assert_masks(result, a=high, b=thin)
    assert result.codes == {}


def test_masks_of_0_and_1_beside_masks_of_0_and_255_need_their_meaning_stated(source):
    speck = IDS * 0
    speck[3, 3] = 1
    fill(source, a=png(SHAPE), b=png(WHITE_ON_BLACK), c=png(speck), d=png(np.dstack([SHAPE] * 3)))
    assert "only 0 and 1 in 3 files, and only 0 and 255 in 1" in source.fail().message("binary-masks")
    assert_masks(source.convert(palette="binary"), a=SHAPE, b=SHAPE, c=speck, d=SHAPE)
    assert_masks(source.convert(ignore_value=255), a=SHAPE, b=WHITE_ON_BLACK, c=speck, d=SHAPE)


def test_255_beside_ids_is_no_foreground_under_a_palette_of_black_and_white(source):
    bordered = np.array([0, 1, 255], np.uint8)[IDS]
    fill(source, a=png(bordered), b=png(WHITE_ON_BLACK))
    assert "Pass --ignore-value 255" in source.fail(palette="binary").message("ambiguous-labels")
    assert_masks(source.convert(palette="binary", ignore_value=255), a=bordered, b=WHITE_ON_BLACK)
