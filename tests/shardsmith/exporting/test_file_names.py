import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shardsmith.exporting.file_names import UniqueNames, name_parts
from tests.datasets import convert, encoded, picture
from tests.exported import contents, export_records
from tests.records import CAT_1, with_boxes, without

NAMES = [
    *("a.jpg", "a.jpg", "A.jpg", "a-2.jpg", "a.png", "a.jpg.png", "a", "a.jpg/b.jpg", "a.txt/b.jpg", "a.xml/b.jpg"),
    *(
        "../../out.jpg",
        "/abs/a.jpg",
        "C:\\data\\a.jpg",
        "C:a.jpg",
        "\\\\host\\a.jpg",
        "d\\..\\..\\e.jpg",
        "s3://b/k.jpg",
    ),
    *("", ".", "..", "/", "d/", "nul\0.jpg", "line\nbreak.jpg", "tab\t.jpg", b"\xff\xfe.jpg", b"\xfd\xfe.jpg"),
    *("x" * 300 + "1.jpg", "x" * 300 + "2.jpg", "猫" * 200 + ".jpg", "d/" * 3000 + "deep.jpg"),
    *("\u00e9.jpg", "e\u0301.jpg", "CON.jpg", "aux/a.jpg", ".hidden.jpg", ".git/a.jpg", "__MACOSX/a.jpg", " a .jpg"),
    *("images/a.jpg", "val/a.jpg", "labels/a.jpg", "classes.jpg", "train.jpg", "a 1.jpg", "a.jpg 1.jpg", "<&>.jpg"),
    *("d/a.jpg", "D/a.jpg", "a_mask.jpg", "#a.jpg", "a%20b.jpg", "a b.jpg", "a,b.jpg", "=a.jpg", "._a.jpg"),
]


def record(kind, number, name):
    """Each has a picture and a label of its own."""
    boxes = with_boxes(name, number, (*CAT_1[:4], 0.3 + number / 100, 0.8))
    if name == "a.png":
        boxes["image/encoded"] = encoded(picture(seed=number), "PNG")
    mask = encoded(picture().convert("L").point(lambda _: number + 1), "PNG")
    labels = {
        "segmentation": {"image/segmentation/class/encoded": mask},
        "classification": {"image/class/text": "ab"[number % 2]},
        "ctc": {"image/text": f"text {number}"},
    }
    return without(boxes, "image/object") | labels[kind] if kind in labels else boxes


@pytest.mark.parametrize(
    ("kind", "to"),
    [
        ("detection", "yolo"),
        *(pytest.param("detection", to, marks=pytest.mark.slow) for to in ("coco", "voc")),
        pytest.param("segmentation", "voc", marks=pytest.mark.slow),
        *(pytest.param(kind, "folders", marks=pytest.mark.slow) for kind in ("segmentation", "classification", "ctc")),
    ],
)
def test_any_name_gets_a_file_of_its_own_inside_the_output(tmp_path, kind, to):
    records = [record(kind, number, name) for number, name in enumerate(NAMES)]
    (folder := tmp_path / "a/b/c").mkdir(parents=True)
    exported = export_records(records, to, folder)
    outside = [path.name for path in tmp_path.rglob("*") if path.is_file() and exported.path not in path.parents]
    assert outside == ["train.record"]
    assert len({unicodedata.normalize("NFC", name).lower() for name in exported.files}) == len(exported.files)

    traced = {entry["record"]: entry["path"] for entry in exported.renamings}
    assert len(traced) == exported.codes["renamed-file"]
    for number, name in enumerate(NAMES):
        paths = [traced[number]] if number in traced else [p for p in exported.files if p.endswith(f"/{name}")]
        assert records[number]["image/encoded"] in [(exported.path / path).read_bytes() for path in paths], name

    direct = convert(folder / "train.record", output=tmp_path / "direct", kind=kind).output
    assert contents(direct).total() == len(NAMES)
    assert contents(exported.convert().output) == contents(direct)


@pytest.mark.parametrize(
    ("name", "image_format", "parts"),
    [
        ("day 1/a.b.JPEG", "jpeg", (["day 1"], "a.b", "JPEG")),
        ("a.jpg", "png", ([], "a", "png")),
        ("a.v1", "jpeg", ([], "a.v1", "jpg")),
        ("./d\\a.gif", "gif", (["d"], "a", "gif")),
        ("/home/me/a.jpg", "jpeg", ([], "a", "jpg")),
        (".jpg", "jpeg", ([], "", "jpg")),
    ],
)
def test_a_name_keeps_what_it_can_and_gets_an_extension_that_fits(name, image_format, parts):
    assert name_parts(name, image_format) == parts


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*"./\\: \0\udcff猫", "..", "con", "C:", ".jpg", "x" * 130])).map("".join))
def test_each_part_is_a_name_on_any_system(name):
    folders, stem, extension = name_parts(name, "jpeg")
    for part in (*folders, f"{stem or 'x'}-99999999.{extension}"):
        assert 0 < len(part.encode()) <= 255
        assert not re.search(r"[/\\:\0]|^[. ]|[. ]$|^con *(\.|$)", part)


def test_namesakes_are_numbered_past_the_names_that_are_taken():
    names = UniqueNames()
    assert [names.claim(stem) for stem in ("a", "a-2", "A", "a", "a-3")] == ["a", "a-2", "A-3", "a-4", "a-3-2"]
