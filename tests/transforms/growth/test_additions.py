"""Where a source has only gained files, the earlier ones are not read again, and the dataset is as if they were."""

import gzip
import shutil

import pytest

from tests import samples
from tests.datasets import CSV_HEADER, DOG, convert, dataset_bytes, voc
from transforms.formats import reading

pytestmark = pytest.mark.usefixtures("remembers_any_source")


@pytest.fixture
def grow(tmp_path, monkeypatch):
    """Runs --incremental on the source's output, and gives the annotation files that it parsed."""
    parsed, annotations = set(), reading._annotations
    monkeypatch.setattr(reading, "_annotations", lambda file, *rest: parsed.add(file.path) or annotations(file, *rest))

    def run(kind="detection", **options):
        source, output, twin = tmp_path / "source", tmp_path / "output", tmp_path / "twin"
        shutil.rmtree(twin, ignore_errors=True)
        shutil.copytree(output, twin, ignore=shutil.ignore_patterns(".shardsmith"))
        convert(source, output=twin, kind=kind, incremental=True, **options)
        parsed.clear()
        assert dataset_bytes(
            convert(source, output=output, kind=kind, incremental=True, **options).output
        ) == dataset_bytes(twin)
        return sorted(parsed)

    return run


def test_week_after_week_only_the_new_annotations_are_parsed(forty, grow):
    options = {"split": "train=0.5,val=0.5", "max_rejects": 3}
    forty.fill({"unlabelled.jpg": None, "lost.xml": voc("lost.jpg"), "03.jpg": "no image", "notes.bin": "x"})
    forty.convert(**options)
    for week in range(3):
        forty.pair(f"1{week} new", [DOG])
        assert grow(**options) == [f"1{week} new.xml"]
    assert len(list(forty.output.glob(".shardsmith/paired/*-versions-*"))) == 1


@pytest.mark.parametrize("case", ["segmentation", "classification", "ctc"])
def test_the_other_kinds(tmp_path, grow, case):
    samples.build(case, tmp_path)
    for path in (tmp_path / "source").rglob("9*"):
        shutil.copy(path, path.with_name("1" + path.name))
    assert len(grow(case, **samples.CASES[case])) == 1


def test_a_table_for_each_week(source, grow):
    def week(number):
        names = [f"{number}-{image}.jpg" for image in range(5 if number else 30)]
        rows = "".join(f"{name},100,50,cat,1,1,9,9\n" for name in names)
        source.fill({**dict.fromkeys(names), f"week{number}.csv": CSV_HEADER + rows})

    week(0)
    source.convert()
    week(1)
    assert grow() == ["week1.csv"]


LATE = {
    "the image of an earlier annotation": ({"a.xml": voc("a.jpg")}, {"a.jpg": None}),
    "the image that an earlier tag names": ({"a.xml": voc("b.jpg")}, {"b.jpg": None}),
    "the image of an earlier file whose tag was followed": ({"a.xml": voc("00.jpg", [DOG])}, {"a.jpg": None}),
    "the annotation of an earlier image": ({"a.jpg": None}, {"a.xml": voc("a.jpg")}),
    "a tag that names an earlier image": ({}, {"a.xml": voc("00.jpg", [DOG])}),
    "the image of an earlier row": (
        {"train.txt": "\n".join(f"{n:02d}" for n in range(40)), "val.txt": "00\na\n"},
        {"a.jpg": None, "a.xml": voc("a.jpg")},
    ),
    "a list that divides the earlier images": ({}, {"train.txt": "00\n01\n", "val.txt": "02\n03\n"}),
    "a changed annotation": ({}, {"00.xml": voc("00.jpg", [DOG])}),
}


@pytest.mark.parametrize("case", LATE)
def test_all_is_read_again_where_a_new_file_bears_on_an_earlier_one(forty, grow, case):
    forty.fill(LATE[case][0]).convert(max_rejects=1)
    forty.fill(LATE[case][1])
    assert len(grow(max_rejects=1)) >= 40


def test_all_is_read_again_after_a_removal_another_option_or_damage(forty, grow):
    forty.convert()
    (forty / "39.xml").unlink()
    assert len(grow()) == 39
    assert len(grow(unlabelled="keep")) == 39
    next(forty.output.glob(".shardsmith/paired/*-batches-*")).write_bytes(b"")
    forty.pair("new")
    assert len(grow(unlabelled="keep")) == 40


def test_a_failed_run_leaves_what_the_last_good_one_saved(forty, grow):
    forty.convert()
    saved = set(forty.output.glob(".shardsmith/paired/*"))
    forty.fill({"a.jpg": "no image", "a.xml": voc("a.jpg")}).fail(incremental=True)
    assert set(forty.output.glob(".shardsmith/paired/*")) == saved
    forty.image("a.jpg")
    assert grow() == ["a.xml"]


def test_images_that_a_run_had_to_unpack_are_not_remembered(forty, tmp_path):
    (records := tmp_path / "records").mkdir()
    (shard,) = forty.convert().output.glob("*.tfrecord")
    (records / "train.tfrecord.gz").write_bytes(gzip.compress(shard.read_bytes()))
    convert(records, output=tmp_path / "out")
    assert not list(tmp_path.glob("out/.shardsmith/paired/*"))
