import subprocess
import sys

import numpy as np
import pytest

from shardsmith import DataError, Reader, UsageError
from tests import samples
from tests.samples import CASES, COUNT, WORDS, number_of


@pytest.mark.parametrize("case", CASES)
def test_each_example_has_its_pixels_and_its_label(every_kind, case):
    reader, kind = Reader(every_kind(case)), case.split()[0]
    assert (
        sorted(number_of(example["filename"]) for example in reader) == list(range(len(reader))) == list(range(COUNT))
    )
    for position, example in enumerate(reader):
        np.testing.assert_equal(reader[position], example)
        number = number_of(example["filename"])
        expected = samples.pixels(number)[..., : 1 if case == "ctc" else 3]
        assert example["image"].dtype == np.uint8
        np.testing.assert_array_equal(example["image"][:, : 40 + number], expected)
        if kind == "detection":
            boxes = np.reshape([samples.marker(number), (0, 0, 1, 2)][: number % 3], (-1, 4))
            np.testing.assert_allclose(example["boxes"], boxes, atol=1e-4)
            assert example["labels"].tolist() == [1, 2][: number % 3]
        elif kind == "segmentation":
            np.testing.assert_array_equal(example["mask"][:-1], expected[:-1, :, 0] // 255)
        elif kind == "classification":
            assert example["label"] == number % 2
        else:
            assert reader.spell(example["label"]) == example["text"] == WORDS[number]
            assert example["length"] == len(WORDS[number])


def test_an_index_counts_from_either_end_and_passes_empty_shards(tmp_path):
    reader = Reader(samples.build("ctc", tmp_path, shards=30))
    assert [reader[n]["text"] for n in range(-COUNT, COUNT)] == [example["text"] for example in reader] * 2
    with pytest.raises(IndexError):
        reader[COUNT]


def test_gzip_can_be_iterated_but_not_indexed(tmp_path):
    reader = Reader(samples.build("ctc", tmp_path, compression="gzip"))
    assert sorted(example["text"] for example in reader) == sorted(WORDS)
    with pytest.raises(UsageError, match="without --compression"):
        reader[0]


def test_a_wrong_split_or_a_damaged_record_is_named(tmp_path):
    folder = samples.build("ctc", tmp_path, shards=1)
    with pytest.raises(UsageError, match=r"no split 'val'\. Choose from train"):
        Reader(folder, "val")
    shard = folder / "train-00000-of-00001.tfrecord"
    shard.write_bytes(shard.read_bytes()[:-9] + bytes(9))
    with pytest.raises(DataError, match="tfrecord, record 9: the data fails its checksum"):
        Reader(folder)[9]


def test_reading_imports_no_framework(every_kind):
    program = "import shardsmith, sys; shardsmith.Reader(sys.argv[1])[0]; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program, every_kind("ctc")], text=True).split()
    assert not {"apache_beam", "tensorflow", "torch", "transforms", "pandas"} & set(modules)
