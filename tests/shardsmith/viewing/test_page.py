"""The report in a real browser."""

import shutil
from pathlib import Path

import pytest

import shardsmith
from tests.conftest import installed, lacking
from tests.viewed import SCRIPT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        lacking("Chromium is not on PATH; install Debian's chromium")
    with installed("playwright.sync_api", "test").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a report, and fails the test on any console message, script error, alert or request."""
    trouble = []

    def open_page(folder, **settings):
        address = Path(shardsmith.report(folder)).as_uri()
        page = browser.new_page(offline=True, **settings)
        page.set_default_timeout(10_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        page.goto(address)
        return page

    yield open_page
    assert trouble == []


def codes(page):
    return page.locator(".finding:visible h3 code").all_inner_texts()


def test_findings_are_filtered_by_level_code_and_text(visit, troubled):
    page = visit(troubled)
    assert codes(page) == ["inverted-box", "clipped-box", "empty-box", "leakage-same-bytes"]
    page.get_by_role("button", name="Repair").click()
    assert codes(page) == ["clipped-box", "empty-box"]
    page.get_by_label("Code").select_option("inverted-box")
    assert codes(page) == ["inverted-box"]
    assert "pass --inverted swap" in page.locator(".finding:visible .cure").inner_text()
    page.get_by_role("button", name="All").click()
    page.get_by_label("Search").fill("CLIPPED.xml")
    assert codes(page) == ["clipped-box"]
    page.get_by_label("Search").fill("no such file")
    assert codes(page) == [] and page.locator("#no-match").is_visible()
    page.locator("#leakage a").click()
    assert codes(page) == ["leakage-same-bytes"]


def test_a_class_named_as_a_script_is_text(visit, troubled):
    page = visit(troubled)
    for place in ("#overview", "#findings", "#classes", "#sample", "#by-class"):
        assert SCRIPT in page.locator(place).inner_text()
    assert page.locator("script").count() == 1
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 1)")


def test_a_box_lies_at_its_place_on_an_enlarged_picture(visit, troubled):
    page = visit(troubled)
    page.locator("#sample").get_by_role("button", name="val/copy.jpg").click()
    image, box = (page.locator(f"dialog {part}").bounding_box() for part in ("img", ".box"))
    assert image["width"] == pytest.approx(2 * image["height"], abs=1) and image["width"] > 600
    shares = [(box["x"] - image["x"]) / image["width"], (box["y"] - image["y"]) / image["height"]]
    shares += [box[side] / image[side] for side in ("width", "height")]
    assert shares == pytest.approx([0.1, 0.2, 0.4, 0.6], abs=0.005)
    page.keyboard.press("Escape")
    assert not page.locator("dialog").is_visible()


@pytest.mark.parametrize("case", ["troubled", "segmentation", "ctc"])
def test_the_page_fits_a_phone_and_follows_its_colour_scheme(visit, troubled, every_kind, case):
    page = visit(troubled if case == "troubled" else every_kind(case), viewport={"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    for scheme, is_dark in (("light", False), ("dark", True)):
        page.emulate_media(color_scheme=scheme)
        red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
        assert (red < 128) == is_dark
