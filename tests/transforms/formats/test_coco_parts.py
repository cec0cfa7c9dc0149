import json
import random

import pytest

from shardsmith.storage import FileRef
from tests.parts import compare, parts_of
from transforms.config.options import Options
from transforms.formats import coco, json_skim, json_stream
from transforms.formats.format import AnnotationFile, UnreadableFile
from transforms.formats.outlines import as_outlines
from transforms.model.entries import FolderRole

TEXTS = ['"}, {"id": 1', "\\", '\\"', "],[", "}]}", '", "images": [', "é,猫", "a, NaN, b", ",,,,", "\\\\\\", "{" * 300]
POLYGON = [[1.5, 2, 30, 2.25, 30, 20]]
MASK = {"size": [50, 100], "counts": [60, 20, 4920]}
# Each is put into a few annotations.
ODD_VALUES = {
    "id": [None, "x", 2.50],
    "image_id": ["3", 3.0, " 4 ", 99, None, [1], True, 10**30],
    "category_id": ["1", 2.0, 0, 5, 6, 99, None, {}],
    "bbox": [
        *([], None, [0, 0, 0, 0], [1, 2, 3], [1, 2, 3, 4, 90], [1, 2, 3, 4, 0.5], [-0.0, 0, 1e-3, 1e300]),
        *([float("nan"), 1, 2, 3], [1, 2, 3, -float("inf")]),
    ],
    "area": [None, -1, 0, -0.0, 7, float("nan")],
    "iscrowd": [1, True, "yes", 1.0, 2, None, "0"],
    "difficult": [1, "true", 0],
    "segmentation": [[], [[]], None, {}, MASK, POLYGON[0], [[[1, 2], [3, 4], [5, 9]]], [[1, 2, 3]], "x", 0, [[], [1]]],
    "keypoints": [[0, 0, 0], [1.5, 2, 2], [1, 2], [], "x", [[1, 2, 1]]],
    "attributes": [{"rotation": 0.0, "occluded": True}, {"rotation": 90}, {"difficult": 1, "truncated": "1"}, [{}, {}]],
}
# With one of these, the fast parser leaves its part to the other.
RARE_VALUES = {"bbox": [["1", "2,5", 3, 4], "x", [True, 2, 3, 4]], "area": ["12"], "note": ["\ud800"]}


def random_coco(chance):
    """A file with every oddity that can be read, in any order and layout."""

    def annotation(number):
        entry = {"id": number, "image_id": chance.randint(1, 6), "category_id": chance.randint(1, 2), "iscrowd": 0}
        entry |= {"bbox": [chance.randint(0, 9), 2.5, 20, round(chance.uniform(1, 30), 2)], "area": 600.25}
        entry |= {"segmentation": POLYGON, "note": chance.choice(TEXTS), "more": [{"id": 1}, {"image_id": 2}]}
        for odd, share in ((ODD_VALUES, 0.08), (RARE_VALUES, 0.01)):
            entry |= {key: chance.choice(choices) for key, choices in odd.items() if chance.random() < share}
        pairs = [pair for pair in entry.items() if chance.random() > 0.03]
        return dict(chance.sample(pairs, len(pairs)))

    ids = [*range(1, 9), *chance.sample([2, "3", 8, None, "a"], chance.randint(0, 2))]
    images = [{"id": n, "file_name": f"{chance.choice(TEXTS)}{n}.jpg", "width": 100, "height": 50.0} for n in ids]
    names = {0: "all", 1: "cat", 2: chance.choice(TEXTS), 5: "a\tb", 6: ""}
    sections = {
        "images": images + images[:1],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5]}]
        + [annotation(number) for number in range(chance.randint(0, 25))],
        "categories": [{"id": number, "name": name, "keypoints": ["nose"]} for number, name in names.items()],
        "info": {"images": [{"id": 77}], "text": chance.choice(TEXTS), "a": 1, "b": {}},
        "licenses": chance.choice([[], [1, "]", [2]], [{}, {}]]),
        chance.choice(TEXTS): chance.choice(TEXTS),
    }
    layout = chance.choice([{"separators": (",", ":")}, {}, {"indent": 1}, {"indent": "\t", "separators": (" ,", ":")}])
    text = json.dumps(dict(chance.sample(list(sections.items()), len(sections))), ensure_ascii=False, **layout)
    return text.replace("\n", chance.choice(["\n", "\r\n"])).replace("\ud800", "\\ud800")


@pytest.mark.parametrize("seed", range(40))
def test_parts_give_what_the_whole_file_gives(tmp_path, seed):
    chance = random.Random(seed)
    encoding = chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "gb18030"])
    (path := tmp_path / "a.json").write_bytes(random_coco(chance).encode(encoding))
    options = {} if encoding.startswith("utf-8") else {"encoding": encoding}
    include = chance.choice([(), (), ("masks",), ("keypoints", "rotated")])
    file_format = chance.choice([coco.FORMAT, coco.FORMAT, as_outlines(coco.FORMAT)])
    outcome, parts = compare(file_format, path, chance.randint(150, 900), include=include, **options)
    assert parts > 3
    assert len(outcome.annotations) >= 8


@pytest.mark.parametrize("seed", range(4))
def test_skimming_gives_the_list_that_the_stream_gives(tmp_path, seed, monkeypatch):
    chance = random.Random(seed)
    content = json.loads(random_coco(chance))
    content |= {key: content[key] * 150 for key in ("images", "annotations")}
    (path := tmp_path / "a.json").write_text(json.dumps(content, indent=chance.choice([None, 1])))
    file = AnnotationFile("a.json", FileRef(str(path)), FolderRole(), Options().settings.formats, None)
    streamed = {key: list(json_stream.items(file, key)) for key in ("images", "annotations", "categories")}
    with parts_of(1), monkeypatch.context() as patch:
        patch.delattr(json_stream, "items")
        assert {key: list(json_skim.items(file, key)) for key in streamed} == streamed
    path.write_bytes(path.read_bytes()[:-1])
    with parts_of(1), pytest.raises(UnreadableFile, match="not valid JSON"):
        list(json_skim.items(file, "images"))


def test_a_block_may_start_at_any_byte(tmp_path):
    objects = [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5], "note": text} for text in TEXTS[:-1]]
    content = {"annotations": objects, "images": [{"id": 1, "file_name": "a"}], "categories": [{"id": 1, "name": "a"}]}
    (path := tmp_path / "a.json").write_text(json.dumps(content, ensure_ascii=False), "utf-8")
    outcome, parts = compare(coco.FORMAT, path, 1)
    assert parts > 60
    assert outcome.counts["boxes"] == {"found": len(objects)}


def test_a_damaged_file_gets_the_findings_of_a_small_one(tmp_path):
    failed = 0
    for chance in map(random.Random, range(80)):
        data = random_coco(chance).replace("\\ud800", "").encode()
        at = chance.choice([at for at, byte in enumerate(data) if byte in b'[]{}",:1'])
        damage = chance.choice([b"", b",", b'"', b"]", b"}", b"[", b"{", b"\\", b"\xff", b"\x01", b"0", b"-", b"."])
        data = data[:at] + damage + chance.choice([data[at:], data[at:], data[at + 1 :], data[at + 1 :], b""])
        (path := tmp_path / "a.json").write_bytes(data)
        outcome, _ = compare(coco.FORMAT, path, chance.randint(500, 2000))
        failed += any("unreadable-file" in finding for finding in outcome.findings)
    assert 40 < failed < 80


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("}], ", "},], ", "not valid JSON"),
        ("}, {", "},, {", "not valid JSON"),
        ('"annotations": [', '"annotations": [,', "not valid JSON"),
        ('"annotations": [', '"annotations": [7, ', "no object"),
        ('"file_name": "a"', '"file_name": "\\udc00"', "half of a character"),
        pytest.param('"id": 1', f'"id": {"1" * 5000}', "thousands of digits", id="digits"),
        ('"id": 1', '"id": 1e99999999999999999999', "thousands of digits"),
        ('"images": [', '"pictures": [', 'no list of "images"'),
        ('"a"}]}', '"a"}]} {}', "not valid JSON"),
        ('"a"}]}', '"a"}, {"id": 1, "name": "b"}]}', "to both"),
        ('"images"', '"info": {"a": tru}, "images"', "not valid JSON"),
        ('"images"', f'"info": {"[" * 200}{"]" * 200}, "images"', "200 levels"),
    ],
)
def test_a_fault_at_a_cut_or_in_what_is_skipped_fails_the_file(tmp_path, old, new, words):
    objects = [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5]}] * 3
    content = {"images": [{"id": 1, "file_name": "a"}], "annotations": objects, "categories": [{"id": 1, "name": "a"}]}
    (path := tmp_path / "a.json").write_text(json.dumps(content).replace(old, new))
    for size in (3, 1000):
        assert words in str(compare(coco.FORMAT, path, size)[0].findings)
