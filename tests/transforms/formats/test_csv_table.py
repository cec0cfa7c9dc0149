import pytest

from tests.datasets import CAT_OUT, CSV_HEADER

CLEAN = CSV_HEADER + "a.jpg,100,50,cat,10,10,50,40\na.jpg,100,50,dog,12.5,5,90,25\n"
SAME_AS_CLEAN = {
    "order and case": "YMax,XMax,Class,FileName,ymin,xmin\n40,50,cat,a.jpg,10,10\n25,90,dog,a.jpg,5,12.5",
    "other names": "image,label,x1,y1,x2,y2\na.jpg,cat,10,10,50,40\na.jpg,dog,12.5,5,90,25",
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("12.5", "12,5"),
    "quoted decimal commas": CLEAN.replace("12.5", '"12,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "crlf and bom": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,,,\n"),
    "title": "sep=,\nLabels, second pass\n\n" + CLEAN,
    "index": "".join(f"{index},{row}\n" for index, row in zip(("", 0, 1), CLEAN.splitlines(), strict=True)),
    "spaces": CLEAN.replace(",", " , "),
    "trailing commas": CLEAN.replace("0\n", "0,\n"),
    "two files joined": CLEAN.replace("40\n", "40\n" + CSV_HEADER),
}


@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_a_variant_reads_as_the_clean_file(source, variant):
    source.image("a.jpg")
    source.write("labels.csv", SAME_AS_CLEAN[variant])
    result = source.convert()
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT, ("dog", 0.125, 0.1, 0.9, 0.5)]}, {})


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("shot,animal\nx.jpg,cat", "has no column for filename, class, xmin"),
        (CLEAN.replace("dog", '"dog'), "is not well-formed CSV (EOF inside string starting at line 3)"),
        (
            CLEAN.replace("dog", "小狗").encode("gbk"),
            "is not UTF-8 text. Save it as UTF-8, or name its encoding: --encoding",
        ),
        ("", "is empty"),
    ],
)
def test_a_table_that_cannot_be_read_fails_whatever_the_budget(source, table, words):
    source.image("a.jpg")
    source.write("labels.csv", table)
    message = source.fail(max_rejects="100%").message("unreadable-file")
    assert message.startswith("labels.csv")
    assert words in message


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("b.jpg,100,50,cat,10,10,,40", "xmax is missing"),
        ("b.jpg,100,50,cat,10,10", "xmax is missing"),
        ("b.jpg,100,50,,10,10,50,40", "a box has no class name"),
        ("b.jpg,100,50,c\x1bat,10,10,50,40", "the class name 'c\\x1bat' has a control character"),
        ("b.jpg,100,50,cat,10,5,10,50,40", "the row has more cells"),
        ('b.jpg,100,50,cat,10,10,"1,234",40', "xmax is '1,234', which may be 1234 or 1.234"),
    ],
)
def test_a_bad_row_rejects_its_image_and_names_its_line(source, row, words):
    source.image("a.jpg")
    source.image("b.jpg")
    source.write("labels.csv", f"Title\n{CLEAN}\n{row}\nb.jpg,100,50,cat,1,1,9,9\n")
    result = source.convert(max_rejects=1)
    assert (list(result.boxes), result.box_counts) == (["a.jpg"], (4, 2, 2, 0))
    assert result.message("unreadable-box").startswith(f"labels.csv:6: {words}")


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_encoding_names_the_tables_own(source, encoding):
    source.image("a.jpg")
    source.write("labels.csv", CLEAN.replace("dog", "猫").encode(encoding))
    assert list(source.convert(encoding=encoding).classes) == ["cat", "猫"]


def test_an_image_whose_rows_span_chunks_is_one_example(source, monkeypatch):
    monkeypatch.setattr("transforms.formats.tables.rows._ROWS_A_CHUNK", 3)
    monkeypatch.setattr("transforms.formats.reading._ENTRIES_A_PIECE", 2)
    source.image("a.jpg")
    source.image("b.jpg")
    source.write(
        "labels.csv", CSV_HEADER + "".join(f"{'ab'[n % 3 // 2]}.jpg,100,50,cat,{n},0,50,40\n" for n in range(12))
    )
    assert [box[1] for box in source.convert().boxes["a.jpg"]] == [0, 0.01, 0.03, 0.04, 0.06, 0.07, 0.09, 0.1]
