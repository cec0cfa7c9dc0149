import pytest

from shardsmith import diff, verify
from tests.datasets import convert, encoded, picture, voc, without_catalog
from transforms.publishing import moved_images, warnings

SPLIT = "train=0.5,val=0.5"


@pytest.fixture
def week(source):
    """A source whose folder `week1` has been converted."""
    for number in range(12):
        source.write(f"week1/{number}.jpg", encoded(picture(seed=number)))
        source.write(f"week1/{number}.xml", voc(f"{number}.jpg"))
    convert(source / "week1", output=source.output, split=SPLIT, shards=2)
    return source


@pytest.mark.parametrize("has_catalog", [True, False])
def test_naming_the_parent_folder_warns_of_the_images_that_it_moves(week, tmp_path, has_catalog):
    convert(week / "week1", output=tmp_path / "old", split=SPLIT)
    if not has_catalog:
        without_catalog(week.output)
    week.pair("week2/new", size=(80, 50), real_size=(80, 50))
    (warning,) = week.convert(split=SPLIT).summary.warnings
    first, *others = diff(tmp_path / "old", week.output)["moved"]
    assert warning.startswith(f"This run moved {1 + len(others)} images to another split")
    assert f": {first['name']} ({first['old_splits'][0]} to {first['splits'][0]}), " in warning
    assert warning.endswith("--incremental keeps each image in its split.")


def test_a_rerun_that_moves_nothing_is_silent(week):
    week.pair("week1/new", size=(80, 50), real_size=(80, 50))
    (week / "week1/3.jpg").unlink()
    (week / "week1/3.xml").unlink()
    assert convert(week / "week1", output=week.output, split=SPLIT, max_side=50).summary.warnings == ()


def test_no_row_is_read_where_only_one_split_changes(week, monkeypatch):
    monkeypatch.delattr(moved_images, "images_in")
    week.write("week1/3.xml", voc("3.jpg", [("cat", 1, 1, 9, 9)]))
    assert convert(week / "week1", output=week.output, split=SPLIT, shards=2).summary.shards_kept == 3


def test_a_move_that_the_source_makes_is_told_as_such(source):
    source.fill({"train/cat/a.jpg": encoded(picture(seed=1)), "train/cat/b.jpg": None, "val/cat/c.jpg": None})
    convert(source, output=source.output, kind="classification")
    (source / "train/cat/a.jpg").rename(source / "val/cat/a.jpg")
    (warning,) = convert(source, output=source.output, kind="classification").summary.warnings
    assert "moved 1 image " in warning and "The source puts them there" in warning


@pytest.mark.parametrize("damaged", [["catalog/*"], ["catalog/train@00000*", "train-00000*"]])
def test_a_damaged_dataset_is_compared_as_far_as_it_can_be_and_replaced(week, damaged):
    for path in (path for pattern in damaged for path in week.output.glob(pattern)):
        path.write_bytes(b"damaged")
    (warning,) = week.convert(split=SPLIT).summary.warnings
    assert ("at least" in warning, verify(week.output).ok) == (len(damaged) == 2, True)


@pytest.mark.parametrize(("limit", "value"), [("_MOST_EXAMPLES", 6), ("_MOST_BYTES", 1)])
def test_a_large_dataset_is_compared_in_part(week, monkeypatch, limit, value):
    monkeypatch.setattr(moved_images, limit, value)
    without_catalog(week.output)
    assert "moved at least" in week.convert(split=SPLIT).summary.warnings[0]


def test_the_warning_of_new_ids_names_the_flags_that_keep_them(source):
    source.pair("a")
    source.convert()
    source.pair("b", [("ant", 1, 1, 9, 9)])
    assert source.convert().summary.warnings[0].endswith("which --incremental or --label-map keeps.")


def test_an_incremental_run_compares_nothing(week, monkeypatch):
    monkeypatch.delattr(warnings, "find_moves")
    week.pair("week2/new", size=(80, 50), real_size=(80, 50))
    assert week.convert(split=SPLIT, incremental=True).summary.warnings == ()
