import json

import pytest

from shardsmith import Reader
from tests.datasets import Folder, convert, encoded, picture, pictures
from tests.shaped import CLASSES
from tests.viewed import write_loose
from transforms.formats.tables.class_lists import names_in, spaced_list_among

IMAGES = pictures("a.jpg", "b.jpg", "c.jpg")
EXPECTED = {"a": ["cat", "dog"], "b": ["sea lion"], "c": ["cat", "dog", "sea lion"]}
FORMS = {
    "a column a class": "file,cat,dog,sea lion,width\na.jpg,1,1,0,100\nb.jpg,0,,1,100\nc.jpg,1,True,1.0,100\n",
    "1 and -1": "id,cat,dog,sea lion\na.jpg,1,1,-1\nb.jpg,-1,-1,1\nc.jpg,1,1,1\n",
    "a row a label": "filename,label\na.jpg,dog\nb.jpg,sea lion\nc.jpg,cat\na.jpg,cat\nc.jpg,sea lion\nc.jpg,dog\n",
    "separators": 'filename,labels\na.jpg,"dog, cat"\nb.jpg,sea lion\nc.jpg,cat|dog;sea lion;cat\n',
    "unquoted": "filename,labels\na.jpg,dog,cat\nb.jpg,sea lion,,\nc.jpg," + "cat," * 20 + "dog,sea lion\n",
    "numbered columns": "filename,label_1,label_2,label_3\na.jpg,dog,cat,\nb.jpg,sea lion,,\nc.jpg,cat,dog,sea lion\n",
    "no header": "a.jpg,dog,cat\nb.jpg,sea lion,sea lion\nc.jpg,cat,dog,sea lion\n",
    "pandas": "shot,tags\na.jpg,\"['cat', 'dog']\"\nb.jpg,['sea lion']\nc.jpg,['cat' 'dog' 'sea lion']\n",
    "confidence": "ImageID,Source,Label,Confidence\n"
    + "".join(
        f"{stem}.jpg,human,{name},{int(name in own)}\n" for stem, own in EXPECTED.items() for name in EXPECTED["c"]
    ),
    "objects.json": json.dumps([{"image": f"{stem}.jpg", "tags": own} for stem, own in EXPECTED.items()]),
    "names.json": json.dumps({f"{stem}.jpg": own for stem, own in EXPECTED.items()}),
}


@pytest.fixture
def source(tmp_path):
    return Folder(tmp_path / "source", "classification")


def lists(result):
    found = {}
    for name, record in result.records.items():
        found[name.removesuffix(".jpg")] = names = [text.decode() for text in record["image/class/text"]]
        assert record["image/class/label"] == [result.classes[name] for name in names]
    return found


@pytest.mark.parametrize(
    ("cell", "by_spaces", "known", "names"),
    [
        ("cat  dog", True, (), ["cat", "dog"]),
        ("sea lion", False, (), ["sea lion"]),
        ("cat sea lion dog", True, {"sea lion"}, ["cat", "sea lion", "dog"]),
        ("tench, Tinca", False, {"tench, Tinca"}, ["tench, Tinca"]),
        (" sea lion ;; cat,", True, (), ["sea lion", "cat"]),
        ("""["man's hat", 'a, b']""", False, (), ["man's hat", "a, b"]),
        ("[16  0 25]", False, (), ["16", "0", "25"]),
        ("[16, 0]", False, (), ["16", "0"]),
        ("[]", False, (), []),
        ("", True, (), []),
    ],
)
def test_a_cell_divides_into_names(cell, by_spaces, known, names):
    assert names_in(cell, by_spaces, known) == names


@pytest.mark.parametrize(
    ("cells", "found"),
    [
        (["cat dog", "cat", "dog"], "cat dog"),
        (["haze primary", "clear primary", "clear primary water"], "clear primary"),
        (["hot dog", "dog", "cat"], ""),
        (["golden retriever", "labrador retriever", "golden eagle"], ""),
    ],
)
def test_cells_with_spaces_look_like_lists_where_their_words_recur(cells, found):
    assert spaced_list_among(cells) == found


@pytest.mark.parametrize(
    "form", [pytest.param(form, marks=[pytest.mark.slow] * (at > 2)) for at, form in enumerate(FORMS)]
)
def test_each_form_of_table_gives_the_same_lists(source, form):
    result = source.fill(IMAGES | {form if "." in form else "labels.csv": FORMS[form]}).convert(multi_label=True)
    assert (lists(result), result.images) == (EXPECTED, (3, 3, 0, 0))
    assert result.summary.splits["train"].by_class == {"cat": 2, "dog": 2, "sea lion": 2}
    assert (result.manifest["format_version"], result.manifest["parameters"]["multi_label"]) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("train.csv", "Id,Target\na.jpg,16 0\nb.jpg,7\nc.jpg,0 1 7 16\n"),
        ("train.txt", "a.jpg 16 0\nb.jpg 7 7\nc.jpg 0 1 7 16\n"),
    ],
)
def test_numbers_between_spaces_are_classes(source, name, table):
    result = source.fill(IMAGES | {name: table}).convert(multi_label=True)
    assert lists(result) == {"a": ["0", "16"], "b": ["7"], "c": ["0", "1", "16", "7"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    "table",
    [
        'filename,label\na.jpg,"[1, 0, 1]"\nb.jpg,[0. 1. 0.]\nc.jpg,0 0 0\n',
        "filename,0,target,2\na.jpg,1,0,1\nb.jpg,0,1,0\nc.jpg,0,0,0\n",
    ],
)
def test_flags_for_each_class_are_not_the_classes_0_and_1(source, table):
    result = source.fill(IMAGES | {"labels.csv": table}).convert(multi_label=True, rename={"target": "1"})
    assert lists(result) == {"a": ["0", "2"], "b": ["1"], "c": []}


def test_all_tables_together_decide_whether_spaces_separate(source):
    tables = {
        "train.csv": "shot,tags\na.jpg,cat;dog\nc.jpg,cat;sea lion;dog\n",
        "val.csv": "shot,tags\nb.jpg,sea lion\n",
    }
    assert lists(source.fill(IMAGES | tables).convert(multi_label=True)) == EXPECTED


def test_an_image_may_have_no_class_and_a_stray_value_costs_only_its_row(source):
    table = "file,cat,dog,owl\na.jpg,1,1,\nb.jpg,0,0,\nc.jpg,1,-1,\n"
    result = source.fill(IMAGES | {"labels.csv": table}).convert(multi_label=True, max_rejects=1)
    assert lists(result) == {"a": ["cat", "dog"], "b": []}
    assert result.message("no-class").startswith("labels.csv:3: gives its image no class")
    assert result.message("malformed-annotation").startswith("labels.csv:4: the column 'dog' has '-1'")


@pytest.mark.slow
def test_renaming_joins_classes_and_dropping_one_keeps_its_images(source):
    source.fill(IMAGES | {"labels.csv": FORMS["separators"]})
    result = source.convert(multi_label=True, rename={"dog": "cat"}, drop_class=["sea lion"], layout="raw")
    labels = {example["filename"]: example["label"].tolist() for example in Reader(result.output)}
    assert (result.classes, labels) == ({"cat": 0}, {"a.jpg": [1], "b.jpg": [0], "c.jpg": [1]})


def test_copies_in_class_folders_are_one_image_and_namesakes_are_not(source):
    copy = encoded(picture())
    source.fill({"cat/a.jpg": copy, "dog/a.jpg": copy} | pictures("owl/a.jpg", "cat;sea lion/b.jpg"))
    result = source.convert(multi_label=True)
    assert lists(result) == {"cat/a": ["cat", "dog"], "owl/a": ["owl"], "cat;sea lion/b": ["cat", "sea lion"]}
    assert result.images == (4, 3, 0, 1)
    assert result.message("merged-copy").startswith("dog/a.jpg: is a copy of cat/a.jpg")


@pytest.mark.slow
@pytest.mark.parametrize("form", ["a column a class", "a row a label", "pandas", "objects.json"])
def test_without_the_flag_a_refusal_or_a_reject_names_it(source, form):
    source.fill(IMAGES | {form if "." in form else "labels.csv": FORMS[form]})
    assert "--multi-label" in (
        source.fail().findings("conflicting-labels")[0]["message"] if "row" in form else source.refusal()
    )


def test_a_multi_label_dataset_as_a_source_stays_one(multi_label, tmp_path):
    result = convert(multi_label, output=tmp_path / "again", kind="classification")
    assert lists(result) == {name.removesuffix(".jpg"): own for name, own in CLASSES.items()}
    assert result.manifest["splits"] == json.loads((multi_label / "manifest.json").read_text())["splits"]


@pytest.mark.slow
@pytest.mark.parametrize("labels", [{"image/class/label": [[2, 0], [1]]}, {"label": [[1, 0, 1], [0, 1, 0]]}])
def test_another_tools_records_list_ids_or_have_a_flag_for_each_class(source, labels):
    ((key, rows),) = labels.items()
    records = [
        {"image/encoded": [encoded(picture(seed=seed))], "image/filename": [b"%d.jpg" % seed], key: row}
        for seed, row in enumerate(rows)
    ]
    write_loose(source / "train.record", records)
    assert "--multi-label" in source.fail().message("conflicting-labels")
    assert lists(source.convert(multi_label=True)) == {"0": ["0", "2"], "1": ["1"]}
