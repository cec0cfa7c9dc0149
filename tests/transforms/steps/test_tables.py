import json
import random
import shutil
import zipfile

import pytest

import shardsmith
from tests.datasets import convert, dataset_bytes
from tests.parts import parts_of
from transforms import open_job
from transforms.formats.large_tables import LargeTable


def write_coco(source, name="coco.json", stems="abcde"):
    """Its objects are in no order, and the first image is listed under a second id too."""
    chance, stems = random.Random(0), [*stems, stems[0]]
    images = [{"id": n, "file_name": f"{stem}.jpg", "width": 100, "height": 50} for n, stem in enumerate(stems)]
    objects = [
        {
            "image_id": chance.randrange(len(stems)),
            "category_id": chance.randint(1, 2),
            "bbox": [left, 5, 30, 30],
            "segmentation": [[left, 5, left + 30, 5, left, 35]],
        }
        for left in range(40)
    ]
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]
    source.fill({f"{stem}.jpg": None for stem in stems})
    source.fill({name: {"annotations": objects, "images": images, "categories": categories}})
    return [entry["bbox"][0] for entry in objects if stems[entry["image_id"]] == stems[0]]


@pytest.fixture
def joined(monkeypatch):
    """The numbers of the partitions that were joined."""
    partitions, join = [], LargeTable.join
    monkeypatch.setattr(LargeTable, "join", lambda *given: (partitions.append(given[1]), join(*given))[1])
    return partitions


@pytest.mark.parametrize(("kind", "include"), [("detection", ()), ("detection", ("masks",)), ("segmentation", ())])
def test_coco_files_in_parts_give_the_same_dataset(source, joined, kind, include):
    write_coco(source, "train.json")
    write_coco(source, "val.json", "fgh")
    whole = convert(source.path, output=source.output, kind=kind, include=include)
    with parts_of(1000):
        in_parts = convert(source.path, output=source.output.with_name("parts"), kind=kind, include=include)
    assert dataset_bytes(in_parts.output) == dataset_bytes(whole.output)
    assert joined.count(3) == 2


def test_a_large_file_that_only_repeats_the_splits_is_set_aside(source):
    for name, stems in {"train.json": "abc", "val.json": "de", "all.json": "abcde"}.items():
        write_coco(source, name, stems)
    with parts_of(10_000):
        result = source.convert()
    assert (result.splits, result.box_counts[0]) == (
        {"train": ["a.jpg", "b.jpg", "c.jpg"], "val": ["d.jpg", "e.jpg"]},
        80,
    )


@pytest.mark.parametrize("part_size", [700, 10_000])
def test_the_boxes_of_an_image_with_two_ids_keep_the_order_of_the_file(source, part_size):
    lefts = write_coco(source)
    with parts_of(part_size):
        record = source.convert().records["a.jpg"]
    assert [round(share * 100) for share in record["image/object/bbox/xmin"]] == lefts


def test_all_boxes_of_an_image_are_read_at_one_size_wherever_they_stand(source):
    images = [{"id": n, "file_name": f"{stem}.jpg", "width": 50, "height": 25} for n, stem in enumerate("ab")]
    boxes = [(0, [10, 10, 10, 10]), (1, [1, 1, 5, 5]), (0, [60, 10, 30, 30])]
    objects = [{"image_id": image, "category_id": 1, "bbox": bbox} for image, bbox in boxes]
    content = {"images": images, "annotations": objects, "categories": [{"id": 1, "name": "cat"}]}
    record = source.fill({"a.jpg": None, "b.jpg": None, "coco.json": content}).convert().records["a.jpg"]
    assert record["image/object/bbox/xmin"] == pytest.approx([0.1, 0.6])


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_a_table_in_an_archive_is_read_in_parts(source, joined, form):
    rows = "".join(f"{stem}.jpg,cat,{left},5,60,30\n" for left in range(8) for stem in "aab")
    source.fill({"a.jpg": None, "b.jpg": None, "boxes.csv": "filename,class,xmin,ymin,xmax,ymax\n" + rows})
    archive = shutil.make_archive(str(source.path), form, source.path)
    with parts_of(100):
        in_parts = convert(archive, output=source.output.with_name("parts"))
    assert (in_parts.records, 3 in joined) == (source.convert().records, True)


def test_a_stored_member_is_held_against_its_checksum(source):
    write_coco(source)
    with zipfile.ZipFile(archive := source.path.with_suffix(".zip"), "w") as packed:
        for path in source.path.iterdir():
            packed.writestr(path.name, path.read_bytes().replace(b'"images"', b" " * (2 << 20) + b'"images"'))
    archive.write_bytes(archive.read_bytes().replace(b"[39, 5, 30, 30]", b"[38, 5, 30, 30]"))
    with pytest.raises(shardsmith.DataError, match="checksum"):
        convert(archive, output=source.output)


def test_a_table_that_changes_between_two_rounds_stops_the_run(source):
    write_coco(source)
    with parts_of(1000), open_job("detection", source) as job:
        table = job.reader.large_table(job.work.read_table(0))
        start = table.begin()[0]
        source.write("coco.json", json.dumps(json.loads((source / "coco.json").read_text()), indent=1))
        with pytest.raises(shardsmith.TransientError, match="changed during the run"):
            table.scan(start, 1)
