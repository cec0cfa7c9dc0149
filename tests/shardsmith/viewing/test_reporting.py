import dataclasses
import io
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import shardsmith
from shardsmith import storage
from shardsmith.viewing.report import gallery, images, page_data
from tests import samples
from tests.datasets import CSV_HEADER, encoded
from tests.viewed import CROWD, SCRIPT, Page, counting_reads, write_loose


@pytest.fixture
def only_needed_pictures(monkeypatch):
    monkeypatch.setattr(gallery, "_ENOUGH_PIXELS", 0)


def test_the_report_tells_what_became_of_the_source(troubled):
    page = Page(shardsmith.report(troubled))
    assert "5 images found 4 written 1 rejected 0 skipped" in page.text["overview"]
    assert f"1 class is missing from val: “{SCRIPT}”" in page.text["overview"]
    assert "1 of 5 images was rejected" in page.text["overview"]
    assert "inverted-box 1 finding Left out with its image." in page.text["findings"]
    assert "leakage-same-bytes 1 group of 2 images" in page.text["findings"]
    assert "train and val 1" in page.text["overlap"]


@pytest.mark.parametrize(
    ("case", "section", "text"),
    [
        ("detection", "sizes", "Box aspect ratios"),
        ("segmentation", "classes", "960 9.4% 10 5.33 5.33"),
        ("classification raw", "classes", "even 0 5 50.0%"),
        ("fsns", "sizes", "Every image is 80 \N{MULTIPLICATION SIGN} 24 pixels. Text lengths"),
        ("ctc", "pictures", "Écho"),
    ],
)
def test_each_kind_has_its_own_figures(every_kind, case, section, text):
    page = Page(shardsmith.report(every_kind(case)))
    assert text in page.text[section]
    assert len(page.pictures) == samples.COUNT


def test_the_gallery_reaches_a_rare_class_and_a_repair_without_a_search(crowd, monkeypatch, only_needed_pictures):
    folder = crowd()
    with counting_reads(monkeypatch) as reads:
        page = Page(shardsmith.report(folder))
    assert len(reads) == len(page.pictures) < 25
    assert {"700.jpg", "900.jpg"} < set(page.pictures)
    assert len(page.images["name"]) == CROWD
    assert "1 class is rare: “lynx”" in page.text["overview"]


def test_gzip_shards_are_unpacked_only_so_far_and_the_page_says_so(crowd, monkeypatch, only_needed_pictures):
    assert "900.jpg" in Page(shardsmith.report(crowd("gzip"))).pictures
    monkeypatch.setattr(gallery, "_UNPACKED_BYTES", 300)
    page = Page(shardsmith.report(crowd("gzip")))
    assert "900.jpg" not in page.pictures and page.linked("empty-box") == [["900.jpg"]]
    assert f"The page has pictures of {len(page.pictures)}," in page.text["images"]


@pytest.mark.parametrize(
    ("module", "limit", "value"), [(images, "_MOST_EXAMPLES", 50), (page_data, "_IMAGE_BYTES", 900)]
)
def test_a_list_that_is_cut_says_so_and_keeps_what_matters(
    crowd, monkeypatch, only_needed_pictures, module, limit, value
):
    monkeypatch.setattr(module, limit, value)
    page = Page(shardsmith.report(crowd()))
    assert {"700.jpg", "900.jpg"} < set(page.pictures)
    assert f"The page lists {len(page.images['name'])} of 1,500 examples" in page.text["images"]


def test_a_histogram_says_when_its_bins_are_uneven(source):
    source.pair("a", [("cat", 0, 0, 10, 10), ("cat", 0, 0, 50, 50)])
    text = Page(shardsmith.report(source.convert().output)).text["sizes"]
    assert "in pixels. The bins are uneven" in text
    assert "number of boxes. The bins" not in text and "number of boxes." in text


@pytest.mark.slow
def test_thousands_of_classes_on_noise_stay_under_10_mb(source):
    chance, rows = np.random.default_rng(0), []
    for number in range(30):
        noise = chance.integers(0, 2, (700, 700, 3), np.uint8) * 255
        source.write(f"{number}.jpg", encoded(Image.fromarray(noise), quality=95))
        rows += [f"{number}.jpg,700,700,{'&' * 90}{number}-{box},{box},0,{box + 610},90" for box in range(100)]
    source.write("labels.csv", CSV_HEADER + "\n".join(rows))
    path = shardsmith.report(source.convert().output)
    assert 9e6 < os.path.getsize(path) < 10e6
    page = Page(path)
    assert "500 of 3,000 classes are listed" in page.text["classes"]
    assert "it gives the command that draws it" in page.text["images"]
    assert len(page.linked("clipped-box")) == 270


def test_few_of_many_findings_are_read_and_each_code_is_reached(troubled, tmp_path, monkeypatch):
    copy = shutil.copytree(troubled, tmp_path / "copy")
    manifest, lines = shardsmith.read_manifest(copy), (copy / "findings.jsonl").read_bytes().splitlines(keepends=True)
    counts = {json.loads(line)["code"]: count for line, count in zip(lines, (60_000, 1, 90_000, 5_001), strict=True)}
    (copy / "findings.jsonl").write_bytes(b"".join(line * n for line, n in zip(lines, counts.values(), strict=True)))
    (copy / "manifest.json").write_bytes(dataclasses.replace(manifest, findings=counts).to_bytes())
    sizes = []

    class Counting(io.FileIO):
        def readinto(self, buffer):
            sizes.append(super().readinto(buffer))
            return sizes[-1]

    monkeypatch.setattr(storage, "open_bytes", lambda path: io.BufferedReader(Counting(path), 8192))
    text = Page(shardsmith.report(copy)).text["findings"]
    assert 0 < sum(sizes) < (copy / "findings.jsonl").stat().st_size / 8
    for count in ("60,000", "90,000", "5,001"):
        assert f"The page has the first 5,000 of {count}." in text
    assert text.count("lies partly outside") == 1


def test_the_page_refers_to_no_other_file(troubled):
    markup = Path(shardsmith.report(troubled)).read_text()
    assert set(re.findall(r'\b(?:src|href|action)="(#|data:|)', markup)) == {"#", "data:"}
    assert "url(" not in markup and "default-src 'none'" in markup


def test_records_without_images_get_no_section_for_them():
    page = Page(shardsmith.report(write_loose("a.record", [{"x": [1]}])))
    assert "The records have no image under a known key" in page.text["overview"]
    assert "images" not in page.text


def test_loose_files_get_a_report_that_says_what_it_lacks(crowd, only_needed_pictures):
    page = Page(shardsmith.report(*sorted(crowd().glob("train-*"))))
    assert f"Examples {CROWD:,}" in page.text["overview"] and "These are loose files" in page.text["overview"]
    assert "findings" not in page.text
    assert "700.jpg" in page.pictures


@pytest.mark.parametrize("case", ["detection", "segmentation", "classification", "fsns", "ctc", "ctc raw"])
def test_an_earlier_dataset_is_shown_as_a_new_one(project, every_kind, case):
    old, new = project / "tests/compatibility/format_1" / case.replace(" ", "-"), every_kind(case)
    assert shardsmith.inspect(old)["classes"] == shardsmith.inspect(new)["classes"]
    name = shardsmith.read_manifest(old).classes[-1].name
    assert {*shardsmith.preview(old, class_name=name).filenames} == {
        *shardsmith.preview(new, class_name=name).filenames
    }
    assert shardsmith.preview(old, filename="3").filenames == shardsmith.preview(new, filename="3").filenames
    pages = [Page(shardsmith.report(folder)) for folder in (old, new)]
    for section in ("classes", "sizes", "leakage"):
        assert pages[0].text[section] == pages[1].text[section]
    assert sorted(pages[0].pictures) == sorted(pages[1].pictures)
    frames = [shardsmith.dataframes(folder) for folder in (old, new)]
    assert frames[0].keys() == frames[1].keys()
    for table in frames[0].keys() - {"splits", "shards"}:
        assert frames[0][table].equals(frames[1][table]), table
