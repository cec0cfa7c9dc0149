"""A format in reserve is read when it is named, or where nothing sound is found without it."""

import dataclasses

import pytest

from shardsmith.errors import UsageError
from tests.datasets import CSV_HEADER, Folder, encoded, picture, pictures, voc
from transforms.config.options import Options
from transforms.discovery.annotations import choose_annotations
from transforms.discovery.arguments import list_sources, parse_source
from transforms.formats.format import Discovery, Format
from transforms.kinds import kind_called
from transforms.listing.archives import reading_archives

# YOLO would take such a file for its own.
ROWS = "1 2 3 4 5 tool"
TABLE = CSV_HEADER + "a.jpg,100,50,cat,10,10,50,40"


def find_rows(listing, settings, descriptor):
    return Discovery(listing.select(("txt",), lambda start: start == ROWS))


def fail(listing, settings, descriptor):
    raise UsageError("The tool's files are damaged.")


def choice(folder, name="", discover=find_rows, **options):
    tool = Format("tool", "Tool", ("txt",), discover, lambda file, ledger: (), one_file_an_image=True, in_reserve=True)
    search, settings = kind_called(folder.kind).search, Options(**options).settings
    search = dataclasses.replace(search, formats=(tool, *search.formats))
    with reading_archives("utf-8", lambda: "") as archives:
        argument = parse_source(folder / name, settings.formats, archives)
        listing = list_sources([argument], settings.listing, "", archives).listing
        return choose_annotations(argument, listing, search, settings.formats)


@pytest.mark.parametrize(
    ("kind", "files", "usual"),
    [
        ("detection", {"a.jpg": None, "a.xml": voc("a.jpg")}, "voc"),
        ("detection", {"a.jpg": None, "all.csv": TABLE}, "csv"),
        ("detection", {"a.jpg": None, "a.txt": "0 0.3 0.5 0.4 0.6"}, "yolo"),
        ("classification", pictures("cat/a.jpg", "dog/b.jpg"), "folders"),
        ("segmentation", {"images/a.jpg": None, "masks/a.png": encoded(picture().convert("1"), "PNG")}, "masks"),
    ],
)
def test_beside_sound_labels_it_gets_a_note_unless_it_is_named(tmp_path, kind, files, usual):
    folder = Folder(tmp_path / "source", kind).fill(files | {"raw/a.txt": ROWS})
    found = choice(folder)
    assert [reading.format.name for reading in found.readings] == [usual]
    assert [note.path for note in found.notes if note.code.public == "other-annotations"] == ["raw/a.txt"]
    assert choice(folder, format="tool").format.name == choice(folder, "raw/a.txt").format.name == "tool"
    assert choice(folder, discover=fail, ignore=["raw"]).format.name == usual


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("detection", {"a.jpg": None}),
        ("detection", {"a.jpg": None, "log.csv": "epoch,loss\n1,0.5"}),
        ("detection", {"a.jpg": None, "old.csv": TABLE.replace("a.jpg", "gone.jpg")}),
        ("classification", {"images/a.jpg": None}),
        ("classification", {"holiday/a.jpg": None}),
        ("classification", {"a.jpg": None, "sources.csv": "shot,camera\na.jpg,left"}),
        ("segmentation", {"labels/a.jpg": None}),
    ],
)
def test_it_is_read_where_nothing_else_is_sound(tmp_path, kind, files):
    found = choice(Folder(tmp_path / "source", kind).fill(files | {"a.txt": ROWS}))
    assert [reading.format.name for reading in found.readings] == ["tool"]


def test_it_takes_no_split_list_from_a_table(source):
    source.fill({"a.jpg": None, "all.csv": TABLE, "a.txt": ROWS, "val.txt": "a.jpg"})
    assert [entry.path for entry in choice(source).lists] == ["val.txt"]


def test_its_fault_is_raised_where_it_would_be_read(source):
    with pytest.raises(UsageError, match="damaged"):
        choice(source.fill({"a.jpg": None}), discover=fail)
