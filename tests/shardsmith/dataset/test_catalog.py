import hashlib
import json
import shutil

import numpy as np
import pytest

from shardsmith import DataError, Reader, UsageError, catalog, layout, read_manifest, verify
from shardsmith.dataset.catalog import image_of_tile, rows_in_records, rows_of
from shardsmith.dataset.shards import Shard
from shardsmith.labels.summaries import summarise_mask
from tests import samples
from tests.datasets import CAT, DOG, without_catalog
from transforms.images.tiling import tile_name


def rows(folder, read=rows_of):
    manifest = read_manifest(folder)
    shards = (Shard(str(folder), entry, manifest.container) for entry in manifest.shards())
    return {row.filename: row for shard in shards for row in read(shard, manifest)}


def assert_as_from_records(folder):
    stored = [row._replace(source_sha256=row.sha256) for row in rows(folder).values()]
    assert stored and stored == list(rows(folder, rows_in_records).values())


@pytest.mark.parametrize("case", samples.CASES)
def test_the_writer_and_the_records_give_the_same_rows(every_kind, case):
    assert_as_from_records(every_kind(case))


def test_they_do_with_shapes_and_with_several_classes(shaped, multi_label):
    assert_as_from_records(shaped)
    assert_as_from_records(multi_label)


@pytest.mark.parametrize(
    ("case", "name", "expected"),
    [
        ("detection", "2.png", (42, 24, ("marker", "other"), 2)),
        ("segmentation", "2.png", (42, 24, ("0", "1"), 2)),
        ("classification raw", "odd/3.png", (43, 24, ("odd",), 1)),
        ("ctc raw", "2.png", (42, 24, ("e", "s"), 3)),
    ],
)
def test_a_row_has_the_size_the_classes_and_the_number_of_objects(every_kind, case, name, expected):
    row = rows(every_kind(case))[name]
    assert (row.width, row.height, row.classes, row.objects) == expected
    assert (row.image, row.source_id is None) == (name, case != "detection")


def test_a_dataset_with_no_catalogue_gives_its_rows_from_the_records(project):
    for folder in (project / "tests/compatibility/format_1").iterdir():
        assert not read_manifest(folder).has_catalog
        assert all(row.image == name and len(row.sha256) == 64 for name, row in rows(folder).items())
        assert len(rows(folder)) >= read_manifest(folder).images.written > 0


@pytest.mark.parametrize("options", [{}, {"max_side": 40}, {"tile": 40, "compression": "gzip"}])
def test_a_row_names_its_source_image_and_has_that_files_hash(source, options):
    source.pair("a_x1_y2")
    found = rows(source.convert(**options).output).values()
    expected = hashlib.sha256((source.path / "a_x1_y2.jpg").read_bytes()).hexdigest()
    assert {(row.image, row.source_sha256) for row in found} == {("a_x1_y2.jpg", expected)}
    assert [row.sha256 == expected for row in found] == [not options] * len(found)
    assert_as_from_records(source.output)


@pytest.mark.parametrize("name", ["a.jpg", "a", "a.v1", "a_x1_y2.JPG", "v1.0/a_x1_y2.b", "a\nb.png", "d/.png"])
def test_a_tiles_name_tells_its_image(name):
    assert image_of_tile(tile_name(name, 30, 0)) == name


def test_the_digest_follows_the_label_and_not_the_ids_or_the_order_of_boxes(source):
    for stem, boxes in {"a": [CAT, DOG], "b": [DOG, CAT], "c": [CAT], "d": [("dog", *CAT[1:])]}.items():
        source.pair(stem, boxes)
    before = {name: row.label_digest for name, row in rows(source.convert().output).items()}
    assert before["a.jpg"] == before["b.jpg"] and len(set(before.values())) == 3
    source.pair("e", [("ant", *CAT[1:])])
    assert source.convert().classes["cat"] == 2
    assert before.items() < {name: row.label_digest for name, row in rows(source.output).items()}.items()


def test_a_masks_digest_follows_the_names_of_its_pixels():
    def digest(ids, names):
        return summarise_mask(np.array([ids], np.uint8), np.bincount(ids, minlength=256), names).digest

    usual = digest([1, 1, 2, 255], {1: "cat", 2: "dog"})
    assert usual == digest([7, 7, 0, 255], {0: "dog", 3: "ant", 7: "cat"})
    others = [1, 2, 2, 255], [2, 2, 1, 255], [1, 1, 2, 2]
    assert usual not in [digest(ids, {1: "cat", 2: "dog"}) for ids in others]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"width": [1]}, "its width for record 0 (a.jpg) is not that record's"),
        ({"label_digest": ["0"]}, "its label_digest for record 0"),
        ({"width": []}, "is damaged"),
        ({"shard_digest": "another"}, "is not the catalogue of its shard"),
        (None, "it is missing"),
    ],
)
def test_verify_holds_the_catalogue_against_the_records(source, change, words):
    source.pair("a")
    part = source.convert().output / "catalog/train@00000-of-00001.rows"
    assert verify(source.output).ok
    if change:
        part.write_text(json.dumps(json.loads(part.read_text()) | change))
    else:
        shutil.rmtree(part.parent)
    (fault,) = verify(source.output).faults
    assert (fault.path, words in fault.message) == (str(part), True)
    if "record" not in words:
        with pytest.raises(DataError, match=words):
            rows(source.output)


def test_the_catalogue_of_a_dataset_that_lies_in_the_source_is_not_taken_for_labels(source):
    source.pair("a")
    for name in "bcdef":
        source.image(f"{name}.jpg")
    shutil.copytree(source.convert(unlabelled="keep").output, source / "earlier")
    result = source.convert()
    assert list(result.records) == ["a.jpg"]
    (note,) = (finding for finding in result.findings("unread-file") if "catalog/" in finding["path"])
    assert "Records are read" not in note["message"]


def test_no_pattern_for_a_splits_files_matches_a_part():
    assert layout.catalog_part("data/train-00001-of-00004.parquet") == "catalog/train@00001-of-00004.rows"


def test_the_table_has_a_row_for_each_record_in_order(every_kind, tmp_path):
    folder = every_kind("detection")
    table = catalog(folder)
    assert list(table["filename"]) == [example["filename"] for example in Reader(folder)]
    assert list(table.columns[:5]) == ["split", "shard", "position", "filename", "sha256"]
    places = [(shard.path, number) for shard in read_manifest(folder).shards() for number in range(shard.examples)]
    assert list(zip(table["shard"], table["position"], strict=True)) == places
    assert table.equals(catalog(without_catalog(shutil.copytree(folder, tmp_path / "older"))))
    assert catalog(every_kind("ctc"))["source_id"].isna().all()
    with pytest.raises(UsageError, match=r"manifest\.json: is no folder"):
        catalog(folder / "manifest.json")
