import csv
import io
import json
import random

import pytest

from tests.parts import compare
from transforms.formats import csv_table, label_table, text_list

CELLS = ["cat", "dog", "a,b", 'say "hi"', "two\nlines", 'x\n9.jpg,"cat\n', '"', "é猫", "\ufeffx", "a;b", "", "\n\n\n"]


def write(folder, chance, text, name="a.csv"):
    """Saves a table with any line ends and encoding, and gives its path and the options that it needs."""
    encoding = chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "gb18030"])
    text = text.removesuffix(chance.choice(["", "\n"])).replace("\n", chance.choice(["\n", "\r\n", "\r"]))
    (path := folder / name).write_bytes(text.encode(encoding))
    return path, {} if encoding.startswith("utf-8") else {"encoding": encoding}


def table(chance, header, rows, stray_lines):
    """The rows as CSV, with a title that has one quote, and lines that no CSV writer would write."""
    text, delimiter = io.StringIO(), chance.choice(",;\t|")
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=chance.choice([0, csv.QUOTE_ALL]))
    text.write(chance.choice(["", '"My labels\n\n']))
    writer.writerow(header)
    for row in rows:
        writer.writerow(row)
        if chance.random() < 0.2:
            text.write(chance.choice(["", "# a remark", ",".join(header), *stray_lines]).replace(",", delimiter) + "\n")
    return text.getvalue()


def names(chance):
    """Each stands in a run of rows."""
    return [f"{n}.jpg" for n in chance.choices(range(6), k=12) for _ in range(chance.choice([1, 1, 2, 8]))]


@pytest.mark.parametrize("seed", range(25))
def test_parts_of_a_table_of_boxes_give_what_the_whole_gives(tmp_path, seed):
    chance = random.Random(seed)
    rows = [[name, 100, 50, chance.choice(CELLS), 1, 2, chance.choice([30, 40, "x"]), 9] for name in names(chance)]
    strays = ['7.jpg,9,9,5" nail,1,1,2,2', '7.jpg,9,9, "a\nb"c"d,1,1,2,2', "7.jpg,9,9,a,1,1,2,2,more", "8.jpg"]
    path, options = write(tmp_path, chance, table(chance, csv_table.COLUMNS, rows, strays))
    outcome, parts = compare(csv_table.FORMAT, path, chance.randint(20, 150), **options)
    assert parts > 2
    assert outcome.counts["boxes"]["found"] >= len(rows)


@pytest.mark.parametrize("seed", range(30))
def test_parts_of_a_table_of_labels_give_what_the_whole_gives(tmp_path, seed):
    chance = random.Random(seed)
    file_format = label_table.TEXT_FORMAT if seed % 2 else label_table.CLASS_FORMAT
    multi_label = seed % 6 == 0
    cells = [cell for cell in CELLS if "\n" not in cell] + ["cat 1 2 3 4"] if multi_label else CELLS
    rows = [[name, chance.choice(cells)] for name in names(chance)]
    strays = chance.choice([[], ['7.jpg,5" nail', "7.jpg,so, it goes"]])
    path, options = write(tmp_path, chance, table(chance, ["filename", "label"], rows, strays))
    outcome, parts = compare(file_format, path, chance.randint(10, 50), multi_label=multi_label, **options)
    assert parts > 2
    assert len(outcome.annotations) >= len(rows)


@pytest.mark.parametrize("seed", range(12))
def test_parts_of_a_text_list_give_what_the_whole_gives(tmp_path, seed):
    chance = random.Random(seed)
    forms = [lambda *cells: "\t".join(cells), lambda name, text: json.dumps({"filename": name, "text": text})]
    texts, form = ["a b c", "d e"] if seed % 3 else ["a b c", '"open', "é猫"], chance.choice(forms)
    lines = ["filename\ttext", *(form(name, chance.choice(texts)) for name in names(chance)), "", form("9.jpg", "x")]
    path, options = write(tmp_path, chance, "\n".join(lines) + "\n", "a.txt")
    outcome, parts = compare(text_list.FORMAT, path, chance.randint(1, 60), **options)
    assert parts > 2
    assert (len(outcome.annotations), len(outcome.findings)) == (len(lines) - 2, bool(seed % 3))


def test_a_finding_has_the_line_of_the_whole_file(tmp_path):
    rows = ["Title", "filename,class,xmin,ymin,xmax,ymax", *['a.jpg,"b\r\nc",1,1,5,5'] * 9, "b.jpg,cat,1,1,oops,5"]
    (path := tmp_path / "a.csv").write_bytes("\r\n".join(rows).encode())
    outcome, parts = compare(csv_table.FORMAT, path, 5)
    assert parts == 10
    assert "xmax is 'oops', which is no number\", line=21" in outcome.annotations[-1]


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (b'b.jpg,"open,1,1,5,5\n', "EOF inside string starting at line 8"),
        (b"b.jpg,cat,1,1,5,5" + b"," * 12 + b"far\n", "in line 8"),
        (b"b.jpg,caf\xe9,1,1,5,5\n", "is not UTF-8"),
    ],
)
def test_a_fault_in_one_part_fails_the_file(tmp_path, last, words):
    (path := tmp_path / "a.csv").write_bytes(b"filename,class,xmin,ymin,xmax,ymax\n" + b"a.jpg,c,1,1,5,5\n" * 6 + last)
    assert words in str(compare(csv_table.FORMAT, path, 5)[0].findings)


def test_a_table_of_empty_rows_is_noted_once(tmp_path):
    (path := tmp_path / "a.csv").write_text("filename,class,xmin,ymin,xmax,ymax\n" + ",,,,,\n\n" * 6)
    outcome, parts = compare(csv_table.FORMAT, path, 5)
    assert (parts > 2, [finding[1] for finding in outcome.findings]) == (True, ["empty-table"])


def test_a_class_that_only_another_part_can_tell_from_its_numbers(tmp_path):
    (path := tmp_path / "a.csv").write_text("filename,label\n" + "a.jpg,cat 1 2 3 4\nb.jpg,dog 0.5\n" * 4 + "c.jpg,dog")
    assert len(compare(label_table.CLASS_FORMAT, path, 20)[0].annotations) == 9
