"""Datasets that a release wrote with `samples.build`. They must open in every later one, so never write them again."""

from pathlib import Path

import numpy as np
import pytest

from shardsmith import Reader, verify
from tests.samples import COUNT


@pytest.mark.parametrize("case", ["detection", "segmentation", "classification", "fsns", "ctc", "ctc raw"])
def test_an_earlier_dataset_verifies_and_reads_as_a_new_one(every_kind, case):
    folder = Path(__file__).with_name("format_1") / case.replace(" ", "-")
    assert verify(folder).faults == []
    old, new = ({example["filename"]: example for example in Reader(path)} for path in (folder, every_kind(case)))
    assert len(old) == COUNT
    np.testing.assert_equal(old, new)
