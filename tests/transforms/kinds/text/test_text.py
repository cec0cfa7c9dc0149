import io
import json

import numpy as np
import pytest
from PIL import Image

import shardsmith
from shardsmith import UsageError
from shardsmith.labels.charset import read_charset
from tests.datasets import Folder, convert, encoded, picture

MMOCR = ["03/09/2009", "ANING", "ATTACK", "DAVIDSON", "GRAND", "HOTEL", "HOTEL", "PACIFIC", "Virgin", "america"]


@pytest.fixture
def source(tmp_path):
    return Folder(tmp_path / "source", "ctc")


def texts(result):
    reader = shardsmith.Reader(result.output, next(iter(result.splits)))
    examples = result.examples
    assert all(reader.spell(example["label"]) == example["text"] for example in examples.values())
    return {name: example["text"] for name, example in examples.items()}


@pytest.mark.parametrize("encode", ["png", "raw"])
def test_the_real_fsns_examples_come_back_and_parse_as_attention_ocr_does(tf, data, source, encode):
    originals = list(shardsmith.read_examples(data / "fsns/fsns-00000-of-00001"))
    for number, original in enumerate(originals):
        source.write(f"{number}.png", original["image/encoded"][0])
        source.write(f"{number}.gt.txt", original["image/text"][0])
    charset = data / "fsns/charset_size=134.txt"
    result = convert(source, output=source.output, kind="fsns", charset=charset, encode=encode)
    config = json.loads((source.output / "fsns_config.json").read_text())
    assert (config["null_code"], config["image_shape"], config["num_of_views"]) == (133, [150, 600, 3], 4)
    assert sorted((source.output / "charset.txt").read_text().splitlines()) == sorted(charset.read_text().splitlines())
    declared = {
        "image/filename": tf.io.FixedLenFeature((), tf.string),
        "image/encoded": tf.io.FixedLenFeature((), tf.string),
        "image/format": tf.io.FixedLenFeature((), tf.string),
        "image/width": tf.io.FixedLenFeature([1], tf.int64),
        "image/orig_width": tf.io.FixedLenFeature([1], tf.int64),
        "image/class": tf.io.FixedLenFeature([config["max_sequence_length"]], tf.int64),
        "image/unpadded_class": tf.io.VarLenFeature(tf.int64),
        "image/text": tf.io.FixedLenFeature([1], tf.string),
    }
    records = list(tf.data.TFRecordDataset(tf.io.gfile.glob(f"{source.output}/{config['splits']['train']['pattern']}")))
    assert len(records) == config["splits"]["train"]["size"] == result.images[0] == 5
    for record in records:
        row = tf.io.parse_single_example(record, declared)
        original = originals[int(row["image/filename"].numpy()[:1])]
        for key in ("image/class", "image/width", "image/orig_width", "image/text"):
            assert row[key].numpy().tolist() == original[key]
        assert row["image/unpadded_class"].values.numpy().tolist() == original["image/unpadded_class"]
        assert row["image/format"] == encode
        pixels = (
            tf.io.decode_raw(row["image/encoded"], tf.uint8)
            if encode == "raw"
            else tf.io.decode_png(row["image/encoded"])
        )
        np.testing.assert_array_equal(
            tf.reshape(pixels, config["image_shape"]), Image.open(io.BytesIO(original["image/encoded"][0]))
        )


@pytest.mark.parametrize("kind", ["ctc", "fsns"])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("text-lists/icdar2013_annotation.txt", ["A", "Tiredness", "kills"]),
        ("text-lists/mjsynth_annotation.txt", ["Creationisms", "Paintbrushes", "Reimbursing"]),
        ("text-lists/simple_annotation.txt", ["Paintbrushes", "Reimbursing", "Tiredness", "kills"]),
        ("text-mmocr/old_label.txt", MMOCR),
        ("text-mmocr/old_label.jsonl", MMOCR),
        ("text-mmocr/labels.json", MMOCR),
    ],
)
def test_real_lists_give_their_words(data, tmp_path, kind, name, expected):
    found = texts(convert(data / name, output=tmp_path, kind=kind))
    assert sorted(found.values()) == expected
    known = {"word_1.png": "Tiredness", "1223731.jpg": "GRAND", "1_Paintbrushes_55044.jpg": "Paintbrushes"}
    assert (
        [found[image] for image in found if image in known] == [known[image] for image in found if image in known] != []
    )


def test_real_lines_have_their_gt_txt(data, tmp_path):
    result = convert(data / "text-lines", output=tmp_path, kind="ctc")
    assert ({split: len(names) for split, names in result.splits.items()}, result.codes) == (
        {"train": 50, "test": 20},
        {"class-not-in-train": 4},
    )
    for name, text in texts(result).items():
        assert text == (data / "text-lines" / name.replace(".bin.png", ".gt.txt")).read_text().strip()


def test_real_chinese_needs_spaced_and_says_so(data, tmp_path):
    result = convert(data / "text-chinese", output=tmp_path, kind="ctc", spaced=True)
    assert (texts(result)["helloworld.jpg"], result.splits["val"][1]) == ("Hello world!你好世界", "captcha1.png")
    result = convert(data / "text-chinese", output=tmp_path, kind="ctc", max_rejects=1)
    assert (result.codes["spaced-text"], "--spaced" in result.message("unusable-label")) == (2, True)


def test_a_real_charset_of_one_character_a_line_keeps_its_ids(data, tmp_path):
    folder = data / "text-lists"
    result = convert(
        folder / "icdar2013_annotation.txt", output=tmp_path, kind="ctc", charset=folder / "table.txt", lowercase=True
    )
    assert result.examples["word_3.png"]["label"].tolist() == [11]
    assert (result.summary.parameters["blank_id"], result.summary.parameters["num_classes"]) == (37, 38)


def test_file_names_are_labels(source):
    for name in ("jump.jpg", "12_Echo_345.png", "cafe\u0301.jpg", "a.b.jpg"):
        source.image(name)
    assert sorted(texts(source.convert()).values()) == ["Echo", "a.b", "caf\u00e9", "jump"]
    result = source.convert(label_pattern=r"_(\d+)$", max_rejects=3)
    assert (texts(result), result.codes) == ({"12_Echo_345.png": "345"}, {"unusable-label": 3})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.txt", '\ufeffmy a.jpg\t"it", 猫\r\n\r\nb.jpg\tNA\r\n'),
        ("labels.txt", 'my a.jpg "it", 猫\nb.jpg  NA'),
        ("labels.txt", 'my a.jpg;"it", 猫\nb.jpg;NA'),
        ("labels.txt", 'my a.jpg\t"""it"", 猫"\n"b.jpg"\t"NA"'),
        ("gt.txt", 'my a.jpg, "\\"it\\", 猫"\nb.jpg, "NA"'),
        ("labels.tsv", 'filename\ttext\nmy a\t"it", 猫\nb\tNA'),
        ("labels.csv", 'text,file_name\n"""it"", 猫",my a.jpg\nNA,b.jpg'),
        ("labels.csv", 'my a.jpg,"""it"", 猫"\nb.jpg,NA'),
        (
            "labels.jsonl",
            '{"file_name": "my a.jpg", "text": "\\"it\\", \\u732b"}\n{ "text": "NA", "filename": "b.jpg"}',
        ),
    ],
)
def test_each_form_of_list_gives_the_same_labels(source, name, content):
    source.image("images/my a.jpg")
    source.image("images/b.jpg")
    source.write(name, content)
    assert texts(source.convert()) == {"my a.jpg": '"it", 猫', "b.jpg": "NA"}


def test_a_built_charset_is_sorted_with_the_blank_last_and_can_be_given_back(source):
    source.image("b a.jpg")
    source.image("猫.jpg")
    first = source.convert()
    assert (source.output / "charset.txt").read_text() == "0\t \n1\ta\n2\tb\n3\t猫\n4\t<nul>\n"
    assert first.summary.parameters == {"num_classes": 5, "blank_id": 4, "height": 32, "channels": 1}
    assert source.convert(charset=source.output / "charset.txt").summary.shards_kept == 0
    assert source.convert().examples["b a.jpg"]["label"].tolist() == [2, 0, 1]


def test_the_null_may_have_any_id_and_characters_may_share_one(source):
    source.image("aA.jpg")
    charset = source.write("../charset.txt", "0\t<nul>\n1\ta\n1\tA\n")
    result = convert(source, output=source.output, kind="fsns", charset=charset, max_length=4)
    assert result.records["aA.jpg"]["image/class"] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0\ta\n2\tb", "no character has the id 1"),
        ("0\ta\n1\ta", "line 2: 'a' already"),
        ("0\ta\nb", "line 2"),
        ("abc", "more than one"),
        ("", "no character"),
    ],
)
def test_a_faulty_charset_is_refused(source, text, words):
    with pytest.raises(UsageError, match=words):
        read_charset(source.write("charset.txt", text))


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("ab€", "unknown-character", "lacks '€' (U+20AC) of 'ab€'"),
        ("AB", "unknown-character", "which --lowercase would mend"),
        ("ababa", "text-too-long", "'ababa' has 5 characters, over the 4 allowed"),
        (" \n", "unusable-label", "the text is empty"),
        ("a\nb", "unusable-label", "has a line break"),
        (b"\xe9", "wrong-encoding", "--encoding"),
    ],
)
def test_text_that_cannot_be_written_is_a_reject_that_names_it(source, text, code, words):
    for stem, content in (("good", "abab\r\n"), ("bad", text)):
        source.image(f"{stem}.bin.png")
        source.write(f"{stem}.gt.txt", content)
    options = {"charset": source.write("../charset.txt", "a\nb\n"), "max_length": 4, "max_rejects": 1}
    result = convert(source, output=source.output, kind="fsns", **options)
    assert (result.images, result.message(code).startswith("bad.gt.txt")) == ((2, 1, 1, 0), True)
    assert words in result.message(code)


@pytest.mark.parametrize(("size", "filled", "views"), [((60, 30), (300, 150), 2), ((1200, 100), (600, 50), 4)])
def test_fsns_pads_and_does_not_distort(source, size, filled, views):
    source.write("a.png", encoded(Image.new("RGB", size, "white"), "PNG"))
    example = convert(source, output=source.output, kind="fsns").examples["a.png"]
    expected = np.zeros((150, 600, 3), np.uint8)
    expected[: filled[1], : filled[0]] = 255
    np.testing.assert_array_equal(example["image"], expected)
    assert example["views"] == views


def test_a_line_keeps_its_shape_and_lies_on_white(source):
    ink = np.zeros((64, 200, 4), np.uint8)
    ink[:, :100, 3] = 255
    source.write("a.png", encoded(Image.fromarray(ink), "PNG"))
    image = source.convert().examples["a.png"]["image"]
    assert (image.shape, image[:, :45].max(), image[:, 55:].min()) == ((32, 100, 1), 0, 255)


def test_a_wide_line_is_squeezed_or_rejected_and_never_cropped(source):
    line = np.zeros((32, 400), np.uint8)
    line[:, -40:] = 255
    source.write("a.png", encoded(Image.fromarray(line), "PNG"))
    result = source.convert(max_width=100)
    image = result.examples["a.png"]["image"]
    assert (image.shape, image[:, -5:].min(), result.codes) == ((32, 100, 1), 255, {"squeezed-line": 1})
    assert source.fail(max_width=100, too_wide="reject").codes == {"line-too-wide": 1}


def test_stride_rejects_exactly_the_lines_whose_loss_is_infinite(tf, source):
    for word in ("abcde", "abccd", "aabc", "aaab"):
        source.image(f"{word}.png", (23, 32))
    result = source.convert(stride=4, max_rejects=2)
    assert sorted(texts(result).values()) == ["aabc", "abcde"]
    assert "gives 5 steps at a width of 23, and 'aaab' needs 6" in result.findings("line-too-narrow")[0]["message"]
    for example in source.convert().examples.values():
        labels = tf.constant(example["label"][None], tf.int32)
        loss = tf.nn.ctc_loss(labels, tf.zeros((5, 1, 6)), [example["length"]], [5], blank_index=5)
        assert (float(loss[0]) < 100) == (example["text"] in ("aabc", "abcde"))


def test_the_raw_layout_is_read_with_decode_raw_and_a_reshape(tf, source):
    source.write("ba.png", encoded(picture((70, 32)), "PNG"))
    (record,) = tf.data.TFRecordDataset(
        str(source.convert(layout="raw", channels=3).output / "train-00000-of-00001.tfrecord")
    )
    declared = {key: tf.io.FixedLenFeature([], tf.int64) for key in "hwc"}
    row = tf.io.parse_single_example(
        record, declared | {"label": tf.io.VarLenFeature(tf.int64), "image": tf.io.FixedLenFeature([], tf.string)}
    )
    np.testing.assert_array_equal(
        tf.reshape(tf.io.decode_raw(row["image"], tf.uint8), [row[key] for key in "hwc"]), picture((70, 32))
    )
    assert row["label"].values.numpy().tolist() == [1, 0]
