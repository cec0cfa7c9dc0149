"""The report in real browsers: Chromium with the light scheme, and Firefox with the dark one."""

import io
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

import shardsmith
from tests.browsers import DESKTOP, PHONE, Browser
from tests.datasets import Folder, encoded, picture
from tests.viewed import SCRIPT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

MARKUP_NAME = "train/<img src=x onerror=alert(2)> it's $HOME.jpg"
VIEWER_IS_OPEN = "document.getElementById('viewer').open"


def build_boxes(folder):
    source = Folder(folder / "my source")
    source.output = folder / "my output"
    source.pair(MARKUP_NAME.removesuffix(".jpg"), [(SCRIPT, 10, 10, 50, 40), (SCRIPT, 5, 5, 5, 5)])
    source.pair("train/clipped", [("cat", 5, 5, 20, 20), ("cat", 60, 10, 110, 40)])
    source.pair("train/inverted", [("cat", 50, 10, 10, 40)])
    source.pair("val/copy")
    source.write("val/copy.jpg", source.pair("train/original"))
    for stem, quality in (("train/sharp", 95), ("test/blurred", 60)):
        source.pair(stem)
        source.write(f"{stem}.jpg", encoded(picture(seed=5), quality=quality))
    for number in range(26):
        source.pair(f"train/plain{number}")
    return source.convert(max_rejects=1, near_duplicates=True).output


def build_masks(folder):
    """A grey image, whose left quarter is of class 0 and the rest of class 1."""
    source = Folder(folder / "source", "segmentation")
    mask = Image.fromarray(np.array([[0] * 25 + [1] * 75] * 50, np.uint8))
    source.fill(
        {"images/a.png": encoded(Image.new("RGB", mask.size, "grey"), "PNG"), "masks/a.png": encoded(mask, "PNG")}
    )
    return source.convert().output


@pytest.fixture(scope="module")
def pages(tmp_path_factory, every_kind):
    folder = tmp_path_factory.mktemp("pages")
    datasets = {"boxes": build_boxes(folder / "a"), "masks": build_masks(folder / "b"), "text": every_kind("ctc")}
    return {name: shardsmith.report(dataset, output=folder / f"{name}.html") for name, dataset in datasets.items()}


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    browser = Browser(request.param, tmp_path_factory.mktemp("downloads"), is_dark=request.param == "firefox")
    yield browser
    browser.driver.quit()


@pytest.fixture
def visit(browser, pages):
    """Opens a report. A console message or a script's error fails the test, and so does an alert, in the driver."""
    browser.trouble.clear()
    yield lambda name="boxes", size=DESKTOP: browser.visit(pages[name], size)
    assert browser.trouble == []


def wait_until(is_so):
    deadline = time.monotonic() + 20
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def shares(inner, outer):
    """Left, top, width and height of one rectangle in another."""
    return [
        (inner[key] - (outer[key] if key in "xy" else 0)) / outer[side]
        for key, side in zip(("x", "y", "width", "height"), ("width", "height") * 2, strict=True)
    ]


def test_an_image_is_found_by_its_name_with_its_split_labels_and_findings(visit):
    page = visit()
    page.type("#find input", "/data/train/CLIPPED.jpg")
    page.click("#find button")
    assert page.texts("#results .name") == ["train/clipped.jpg"]
    page.click("#results button")
    details = page.text("#viewer .details")
    assert "In train" in details and "cat 2" in details and "lies partly outside" in details


def test_an_image_that_was_left_out_is_found_among_the_findings(visit):
    page = visit()
    page.type("#images [name=name]", "inverted.jpg")
    assert page.texts("#results .name") == []
    assert "inverted-box train/inverted.xml" in page.text("#mentions")


def test_users_text_stays_text_and_the_command_that_is_shown_runs(visit):
    page = visit()
    page.click("#classes a", SCRIPT)
    assert page.texts("#results .name") == [MARKUP_NAME]
    page.click("#results button")
    for place in ("#overview", "#findings", "#classes", "#images .applied", "#viewer .details"):
        assert SCRIPT in page.text(place)
    assert page.value("[document.scripts.length, document.querySelectorAll('[onerror]').length]") == [1, 0]
    command = page.value("document.querySelector('#viewer .command').textContent")
    words = subprocess.run(["bash", "-c", f"printf '%s\\n' {command}"], capture_output=True, text=True).stdout
    program, verb, folder, flag, name = words.splitlines()
    assert (program, verb, flag) == ("shardsmith", "preview", "--filename")
    assert shardsmith.preview(folder, filename=name).filenames == (MARKUP_NAME,)


def test_filters_show_that_they_are_on_and_can_be_cleared(visit):
    page = visit()
    every_code = page.texts(".finding h3 code")
    page.choose("#findings [name=level]", "repair")
    assert page.texts(".finding h3 code") == ["clipped-box", "empty-box"]
    page.type("#findings [name=text]", "CLIPPED.xml")
    assert page.texts(".finding h3 code") == ["clipped-box"]
    assert page.texts("#findings .chip") == ["Level: repair (2)", "Text: CLIPPED.xml"]
    page.click("#findings .clear-all")
    assert (page.texts(".finding h3 code"), page.all("#findings .chip")) == (every_code, [])
    page.click("#checks a", "inverted-box")
    assert "pass --inverted swap" in page.text(".finding") and len(page.all(".finding")) == 1
    page.click("#findings .chip")
    assert page.texts(".finding h3 code") == every_code


def test_the_images_that_two_splits_share_are_listed_and_saved(visit):
    page = visit()
    assert len(page.all("#results .tile")) == 24
    page.click("#images .more")
    assert len(page.all("#results .tile")) == 32
    page.click("#overlap a")
    assert sorted(page.texts("#results .name")) == ["train/original.jpg", "val/copy.jpg"]
    page.click("#save-names")
    saved = page.downloads / "images.txt"
    wait_until(lambda: saved.exists() and saved.stat().st_size)
    assert sorted(saved.read_text().split()) == ["train/original.jpg", "val/copy.jpg"]


def test_a_finding_leads_to_a_large_picture_with_its_box_marked(visit):
    page = visit()
    page.click("[data-code=clipped-box] .messages button")
    (image,), (marker,) = page.rectangles("#viewer img"), page.rectangles("#viewer .marker")
    assert image["width"] == pytest.approx(2 * image["height"], abs=1) and image["width"] > 800
    assert page.value("document.querySelector('#viewer img').decode().then(() => true)")
    assert shares(marker, image) == pytest.approx([0.6, 0.2, 0.4, 0.6], abs=0.005)
    assert shares(page.rectangles("#viewer .box")[0], image) == pytest.approx([0.05, 0.1, 0.15, 0.3], abs=0.005)


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_large_view_steps_and_closes_in_every_way(visit, size):
    page = visit(size=size)
    names = page.texts("#results .name")
    page.click("#results button")
    page.click("#viewer .next")
    page.press("ARROW_RIGHT")
    page.click("#viewer .previous")
    assert (page.text("#viewer h2"), page.text("#viewer .place")) == (names[1], "2 of 32")
    for close in (page.driver.back, lambda: page.press("ESCAPE"), lambda: page.click("#viewer .close")):
        assert page.value(VIEWER_IS_OPEN)
        close()
        page.wait_for(f"!{VIEWER_IS_OPEN} && history.state === null")
        assert page.value("document.activeElement.matches('#results button')")
        page.click("#results button")


def test_near_duplicates_stand_side_by_side(visit):
    page = visit(size=PHONE)
    assert page.texts("#copies .card:first-child .name") == ["test/blurred.jpg", "train/sharp.jpg"]
    tiles = page.rectangles("#copies .card:first-child img")
    page.click("#copies .tile button")
    for left, right in (tiles, page.rectangles("#viewer img")):
        assert left["right"] <= right["left"] and left["top"] == pytest.approx(right["top"], abs=1)


def test_a_mask_has_a_legend_with_weights_and_can_be_hidden_or_shown_by_class(visit):
    page = visit("masks")

    def tinted():
        """Whether a point of each class has a colour on the screen."""
        page.value("Promise.all([...document.querySelectorAll('#viewer img')].map((image) => image.decode()))")
        shot = Image.open(io.BytesIO(page.all("#viewer .picture")[0].screenshot_as_png)).convert("RGB")
        return [bool(np.ptp(shot.getpixel((int(x * shot.width), shot.height // 10))) > 40) for x in (0.1, 0.9)]

    assert page.texts("#mask-legend li") == ["1 \N{MULTIPLICATION SIGN}0.67", "0 \N{MULTIPLICATION SIGN}2.00"]
    page.click("#results button")
    assert page.texts("#viewer tbody tr") == ["1 75.0% 0.67", "0 25.0% 2.00"]
    assert tinted() == [True, True]
    page.click("#viewer tbody button", "0")
    assert tinted() == [True, False]
    page.click("#viewer .overlay-switch")
    assert tinted() == [False, False]


def test_a_character_leads_to_the_texts_that_have_it(visit):
    page = visit("text")
    page.click("#classes a", "É")
    assert set(page.texts("#results mark")) == {"É"}
    assert all("É" in label for label in page.texts("#results .label"))


def test_on_a_phone_a_table_keeps_its_names_in_view(visit):
    page = visit(size=PHONE)
    assert page.value("(arguments[0].scrollLeft = 999, arguments[0].scrollLeft)", *page.all("#classes .scroll")) > 20
    (frame,), name = page.rectangles("#classes .scroll"), page.rectangles("#classes tbody th")[0]
    assert name["left"] == pytest.approx(frame["left"], abs=2) and name["width"] < frame["width"] / 2


def test_the_focus_ring_is_visible_and_the_colours_follow_the_system(visit):
    page = visit()
    for _ in range(12):
        page.press("TAB")
        assert (page.style(":focus", "outlineStyle"), page.style(":focus", "outlineWidth")) == ("solid", "3px")
    assert (int(page.style("body", "backgroundColor")[4:].partition(",")[0]) < 128) == page.is_dark


@pytest.mark.parametrize(("name", "size"), [("boxes", DESKTOP), ("boxes", PHONE), ("masks", PHONE), ("text", PHONE)])
def test_the_page_fits_and_axe_finds_no_fault(visit, name, size):
    page = visit(name, size)
    page.click("#classes a")
    page.value("document.querySelector('details').open = true")
    assert page.value("[innerWidth, document.documentElement.scrollWidth <= innerWidth]") == [size[0], True]
    assert page.accessibility_faults() == []
    page.click("#results button")
    assert page.accessibility_faults() == []


def test_a_fault_would_be_noticed(visit):
    page = visit("masks")
    page.value("document.querySelector('h1').style = 'color: grey; background: darkgrey'")
    assert [fault[0] for fault in page.accessibility_faults()] == ["color-contrast"]
    page.value("document.body.append(Object.assign(document.createElement('script'), {text: 'throw Error()'}))")
    wait_until(lambda: page.trouble)
    page.trouble.clear()
