import json

import pytest

from tests.datasets import Folder, advised, pictures

IMAGES = pictures("images/p01.jpg", "images/p02.jpg", "images/p03.jpg")
BIRDS = {"p01": "owl", "p02": "gull", "p03": "owl"}
RECORDS = [{"shot": f"{name}.jpg", "bird": bird} for name, bird in BIRDS.items()]


def rows(form, header=""):
    return header + "".join(
        form.format(name=name, bird=bird, n=n) + "\n" for n, (name, bird) in enumerate(BIRDS.items())
    )


FORMS = {
    "own titles": ("t.csv", rows("{name},{bird}", "shot,bird\n")),
    "name last": ("t.csv", rows("{bird};images\\{name}.JPG", "bird;shot\n")),
    "no header or extension": ("t.csv", rows("{name},{bird}")),
    "title, BOM and CRLF": ("t.csv", "\ufeffBirds, 2024\n\n" + rows("{name},{bird}\r", "shot,bird\r\n")),
    "pandas' index": ("t.csv", rows("{n},{name},{bird}", ",shot,bird\n")),
    "only text among numbers": ("t.tsv", rows("3{n}\t{name}\t{bird}\t0.{n}", "ring\tshot\tbird\tweight\n")),
    "known name, own label": ("t.csv", rows("{name}.jpg,{bird}", "filename,bird\n")),
    "two titles for the name": ("t.csv", rows("{n},{name}.jpg,{bird}", "id,name,label\n")),
    "a mask's path too": ("t.csv", rows("{name}.jpg,m/{name}_m.png,{bird}", "shot,cut,bird\n")),
    "tabs in a text file": ("t.txt", rows("{name}.jpg\t{bird}", "shot\tbird\n")),
    "spaces": ("t.txt", rows("images/{name}.jpg {bird}")),
    "spaces and a header": ("t.txt", rows("{name}.jpg {bird}", "shot bird\n")),
    "spaces and no extension": ("t.lst", rows("{name}  {bird}")),
    "label first": ("t.txt", rows("{bird} {name}.jpg")),
    "objects": ("t.json", RECORDS),
    "objects under a key": ("t.json", {"version": 2, "items": RECORDS}),
    "lines of JSON": ("t.jsonl", "".join(json.dumps(record) + "\n" for record in RECORDS)),
    "names to labels": ("t.json", {f"{name}.jpg": bird for name, bird in BIRDS.items()}),
    "names to objects": ("t.json", {name: {"bird": bird} for name, bird in BIRDS.items()}),
    "labels to names": ("t.json", {"owl": ["p01.jpg", "p03.jpg"], "gull": ["p02.jpg"]}),
    "pairs": ("t.json", {"labels": [[f"images/{name}.jpg", bird] for name, bird in BIRDS.items()]}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["classification", "ctc"])
def test_a_table_is_told_by_its_content(tmp_path, kind, form):
    result = Folder(tmp_path / "source", kind).fill(IMAGES | dict([FORMS[form]])).convert()
    assert (result.labels, result.files) == (BIRDS, (4, 4, 0, 0))


@pytest.mark.parametrize(
    "table",
    [
        "shot, gull, owl\np01.jpg, 0, 1\np02.jpg, 1, 0\np03.jpg, 0, 1",
        "shot,owl,gull,wren,weight\np01,1.0,0.0,0.0,7\np02,0.0,1.0,0.0,9\np03,1.0,0.0,0.0,4",
        "p01.jpg owl 3 4 50 40\np02.jpg gull 1 1 9 9 gull 5 5 20 20\np03.jpg owl 0 0 7.5 8",
        "image,label\np01,owl 3 4 50 40\np02,gull 1 1 9 9\np03,owl",
        "image,label\np01,owl\np02,gull\np03,owl 12 30",
        "image,label\np01,owl\np02,gull\np03,owl 0.93",
        "p01.jpg,owl,3,4\np02.jpg,gull,1,1\np03.jpg,owl,0,0",
    ],
)
def test_flags_and_boxes_make_no_classes_of_their_own(classes, table):
    assert classes.fill(IMAGES | {"t.csv": table}).convert().labels == BIRDS


def test_a_row_with_two_ones_or_none_is_a_reject(classes):
    table = "shot,owl,gull\n" + "p01,1,0\n" * 20 + "p02,1,1\np03,0,0\n"
    result = classes.fill(IMAGES | {"t.csv": table}).convert(max_rejects=2)
    assert (result.labels, result.codes["conflicting-labels"], result.codes["unusable-label"]) == ({"p01": "owl"}, 1, 1)


def test_a_known_class_before_a_score_is_that_class(classes):
    classes.fill(pictures("train/owl/a.jpg", "train/gull/b.jpg", "val/c.jpg") | {"val.csv": "shot,guess\nc,gull 1"})
    result = classes.convert()
    assert result.labels == {"a": "owl", "b": "gull", "c": "gull"}
    assert result.message("unused-labels").startswith("val.csv:2: cells such as 'gull 1' were read as a class, 'gull'")


@pytest.mark.parametrize(
    "cells", [("Boeing 707", "Boeing", "Boeing 747"), ("Python", "Python 3.8", "C"), ("16", "16 0 5", "16 0 5 7 2")]
)
def test_a_class_that_ends_in_numbers_may_stay_whole(classes, cells):
    expected = dict(zip(BIRDS, cells, strict=True))
    classes.fill(IMAGES | {"t.csv": "id,target\n" + "".join(f"{name},{cell}\n" for name, cell in expected.items())})
    assert classes.convert().labels == expected


def test_a_splits_table_labels_numbered_images_with_known_classes(classes):
    classes.fill(pictures("train/owl/a.jpg", "train/gull/b.jpg", "val/0.jpg", "val/1.jpg"))
    assert classes.fill({"val.txt": "0 gull\n1 owl"}).convert().labels == {
        "a": "owl",
        "b": "gull",
        "0": "gull",
        "1": "owl",
    }


@pytest.mark.parametrize(("name", "form"), [("t.csv", "{name}.jpg,{bird}"), ("t.txt", "{name} {bird}")])
@pytest.mark.parametrize("kind", ["classification", "ctc"])
def test_the_rows_that_name_images_may_come_late(tmp_path, kind, name, form):
    absent = "".join(form.format(name=f"{'q' * 60}{number}", bird="wren") + "\n" for number in range(2_500))
    source = Folder(tmp_path / "source", kind).fill(IMAGES | {name: absent + rows(form)})
    result = source.convert(max_rejects=2_500)
    assert (result.labels, result.images) == (BIRDS, (2_503, 3, 2_500, 0))


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (rows("{name},{bird},wood", "shot,bird,habitat\n"), "bird ('owl'), habitat ('wood')"),
        (rows("{name}.jpg,{bird},wood"), "2 ('owl'), 3 ('wood')"),
        (rows("{name},{bird},x", "image,category,species\n"), "category ('owl'), species ('x')"),
    ],
)
def test_several_columns_are_listed_with_the_flag_that_chooses(classes, table, columns):
    message = classes.fill(IMAGES | {"t.csv": table}).refusal()
    assert message.startswith("t.csv: ")
    assert columns in message
    assert classes.convert(**advised(message, "column")).labels == BIRDS


def test_a_list_of_several_numbers_takes_a_position(classes):
    classes.fill(IMAGES | {"list.txt": "#Image CLASS SPECIES\np01 7 1\np02 9 2\np03 7 1"})
    assert "2 ('7'), 3 ('1')" in classes.refusal()
    assert classes.convert(column={"label": 3}).labels == {"p01": "1", "p02": "2", "p03": "1"}


def test_a_score_is_no_class(classes):
    message = classes.fill(IMAGES | {"t.csv": "shot,beauty\np01,0.31\np02,0.72\np03,0.55"}).refusal()
    assert classes.convert(**advised(message, "column")).labels["p02"] == "0.72"


def test_column_overrules_the_header_and_the_folders(classes):
    classes.fill(
        pictures("x/a.jpg", "y/b.jpg") | {"t.csv": "filename,label,Fine Label\na.jpg,bird,owl\nb.jpg,bird,gull"}
    )
    assert classes.convert().labels == {"a": "bird", "b": "bird"}
    assert classes.convert(column="label=fine_label").labels == {"a": "owl", "b": "gull"}


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ("label=colour", "--column label=colour: no table of"),
        ("label=0", "Choose from shot, bird"),
        ("colour=bird", "once for each role: filename, label"),
        ("xmin=2", "is for detection"),
    ],
)
def test_a_column_that_no_table_has_is_refused(classes, column, words):
    assert words in classes.fill(IMAGES | dict([FORMS["own titles"]])).refusal(column=[column])


def test_a_column_of_splits_is_no_label_and_gives_the_splits(classes):
    table = "shot,grade,part\np01,2,train\np02,0,validation\np03,2,train"
    result = classes.fill(IMAGES | {"t.csv": table}).convert()
    assert (result.labels["p02"], result.splits["val"]) == ("0", ["p02.jpg"])
    assert "the class in grade ('2') and the split in part ('train')" in result.message("inferred-columns")


def test_under_a_plain_header_a_column_of_splits_is_offered(classes):
    result = classes.fill(IMAGES | {"t.csv": "id,label,split\np01,a,train\np02,a,test\np03,a,train"}).convert()
    assert list(result.splits) == ["train"]
    column = advised(result.message("inferred-columns"), "column")["column"][:1]
    assert classes.convert(column=column).splits["test"] == ["p02.jpg"]


@pytest.mark.parametrize(
    ("table", "texts"),
    [
        ('filename,words\np01.jpg,3,100.5\np02.jpg,so,\np03.jpg,"Hi"', ["3,100.5", "so,", '"Hi"']),
        ('filename,words\np01.jpg,"Stop\np02.jpg,now"\np03.jpg,x', ['"Stop', 'now"', "x"]),
        ('filename,words\np01.jpg,"a" b\np02.jpg,c\np03.jpg,d', ['"a" b', "c", "d"]),
        ("p01.jpg,a, b, c\np02.jpg,d\np03.jpg,e,", ["a, b, c", "d", "e,"]),
        ('filename,words\np01.jpg,"a, b"\np02.jpg,c, d\np03.jpg,e', ["a, b", "c, d", "e"]),
        ('filename,words\np01.jpg,"a, b"\np02.jpg,"c"\np03.jpg,e', ["a, b", "c", "e"]),
        ("filename,words\np01.jpg,a,\np02.jpg,b,\np03.jpg,c,\n", ["a", "b", "c"]),
    ],
)
def test_a_text_takes_the_rest_of_its_row_where_nothing_is_quoted(lines, table, texts):
    assert lines.fill(IMAGES | {"labels.csv": table}).convert().labels == dict(zip(BIRDS, texts, strict=True))


def test_a_quoted_text_with_a_line_break_is_one_reject(lines):
    lines.fill(IMAGES | {"labels.csv": 'filename,text\np01.jpg,"a\nb, c"\np02.jpg,d\np03.jpg,e'})
    result = lines.convert(max_rejects=1)
    assert (result.labels, result.images) == ({"p02": "d", "p03": "e"}, (3, 2, 1, 0))


def test_a_charset_is_no_list_of_labels(lines):
    lines.fill(pictures("0.png", "1.png") | {"charset.txt": "0\ta\n1\tb\n", "labels.csv": "id,text\n0,ab\n1,ba"})
    result = lines.convert()
    assert result.labels == {"0": "ab", "1": "ba"}
    assert "With --charset, charset.txt would give" in result.message("unread-file")


def test_a_list_of_single_characters_is_no_charset(lines):
    assert lines.fill(pictures("0.png", "1.png") | {"gt.txt": "0\ta\n1\tb\n"}).convert().labels == {"0": "a", "1": "b"}


@pytest.mark.parametrize("name", ["classes.txt", "label_map.json"])
def test_a_numbering_of_classes_labels_no_numbered_image(classes, name):
    numbering = "0 owl\n1 gull" if name.endswith("txt") else {"0": "owl", "1": "gull"}
    classes.fill(pictures("train/owl/a.jpg", "train/gull/b.jpg", "test/0.jpg", "test/1.jpg") | {name: numbering})
    assert classes.convert().labels == {"a": "owl", "b": "gull"}


@pytest.mark.parametrize(
    "row", ['[{"transcription": "GO", "points": [[1, 1], [9, 1], [9, 9], [1, 9]]}]', "10,10,50,40,GO"]
)
def test_the_boxes_of_words_are_no_text(lines, row):
    lines.fill(IMAGES | {"Label.txt": rows("{name}.jpg\t" + row.replace("{", "{{").replace("}", "}}"))})
    assert lines.refusal().startswith("Label.txt: holds the boxes of words")
    lines.fill(pictures("crops/w1.jpg") | {"rec_gt.txt": "crops/w1.jpg\tGO"})
    assert lines.convert().labels == {"w1": "GO"}


def test_a_class_of_any_length_is_a_short_reject(classes):
    message = classes.fill(IMAGES | {"t.csv": f"id,label\np01,{'x' * 5_000}"}).fail().message("unusable-label")
    assert message.startswith("t.csv:2: ")
    assert "over 1,000 characters" in message[:200]


def test_several_ones_in_most_rows_are_no_classes(classes):
    table = "shot,owl,gull\np01,1,1\np02,0,1\np03,1,1"
    assert "any number of the classes owl ('1'), gull ('1')" in classes.fill(IMAGES | {"t.csv": table}).refusal()


def test_numbered_images_may_each_have_a_class_of_their_own(classes):
    classes.fill(pictures("train/1.png", "train/2.png", "test/1.png") | {"trainLabels.csv": "id,kind\n1,frog\n2,ship"})
    assert classes.convert().splits == {"train": ["train/1.png", "train/2.png"]}


def test_a_list_with_comments_and_boxes_is_no_list_of_texts(lines):
    lines.fill(
        IMAGES | {"words.txt": "# id, threshold, box, tag, word\n" + rows("{name} ok 154 408 768 27 51 NN {bird}")}
    )
    assert lines.refusal().startswith("words.txt: holds the boxes of words")
