import shutil

import pytest
from PIL import Image

from shardsmith import Reader, read_examples, verify
from shardsmith.containers.tfrecord import write_records
from shardsmith.containers.wire import serialize
from shardsmith.labels.kinds.segmentation import MASK
from tests import samples
from tests.datasets import dataset_bytes, encoded


def mask(mode, value, size=None):
    return lambda record: [
        encoded(Image.new(mode, size or record["image/width"] + record["image/height"], value), "PNG")
    ]


@pytest.mark.parametrize(
    ("case", "key", "change", "words"),
    [
        ("segmentation", MASK, mask("L", 7), "the mask has the ids [7]"),
        ("segmentation", MASK, mask("P", 0), "the mask is not 8-bit greyscale"),
        ("segmentation", MASK, mask("L", 0, (3, 2)), "the mask is 3x2"),
        ("segmentation", MASK, lambda record: [record[MASK][0][:-20]], "the mask is no sound PNG"),
        ("classification", "image/class/label", lambda record: [2], "class id 2 is not in the label map"),
        ("classification raw", "label", lambda record: [1 - record["label"][0]], "in the label map"),
        ("classification raw", "image_raw", lambda record: [b"abc"], "the image has 3 bytes"),
        ("fsns", "image/class", lambda record: record["image/class"][:-1], "image/class is not padded to 6"),
        ("fsns raw", "image/orig_width", lambda record: [81], "image/orig_width is not within"),
        ("ctc", "image/text", lambda record: [b"?"], "the ids do not spell '?'"),
        ("ctc raw", "c", lambda record: [1], "the image has"),
    ],
)
def test_each_kinds_labels_are_checked(every_kind, tmp_path, case, key, change, words):
    reader = Reader(shutil.copytree(every_kind(case), tmp_path / "copy"))
    records = list(read_examples(reader.paths[0]))
    records[0][key] = change(records[0])
    with open(reader.paths[0], "wb") as file:
        write_records(file, [serialize(reader.manifest.schema, record) for record in records])
    fault = verify(tmp_path / "copy").faults[0]
    assert (fault.path, fault.record, words in fault.message) == (reader.paths[0], 0, True)


@pytest.mark.parametrize("name", ["charset.txt", "dataset_info.json"])
def test_a_changed_side_file_is_found(every_kind, tmp_path, name):
    folder = shutil.copytree(every_kind("ctc"), tmp_path / "copy")
    (folder / name).write_text("0\tz\n")
    assert [fault.path for fault in verify(folder).faults] == [str(folder / name)]


@pytest.mark.parametrize("case", samples.CASES)
def test_shards_pass_without_their_manifest_too(every_kind, case):
    result = verify(*Reader(every_kind(case)).paths)
    assert (result.faults, result.records) == ([], samples.COUNT)


@pytest.mark.parametrize("case", ["segmentation", "classification raw", "fsns", "ctc"])
@pytest.mark.slow
def test_each_kinds_bytes_depend_on_neither_workers_nor_folder(every_kind, tmp_path, case):
    assert dataset_bytes(samples.build(case, tmp_path, workers=2)) == dataset_bytes(every_kind(case))
