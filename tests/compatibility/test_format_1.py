"""Datasets that a release wrote with `samples.build`. They must open in every later one, so never write them again."""

from pathlib import Path

import numpy as np
import pytest

from shardsmith import Reader, verify
from tests.samples import COUNT, build


@pytest.mark.parametrize("case", ["detection", "segmentation", "classification", "fsns", "ctc", "ctc raw"])
def test_an_earlier_dataset_verifies_and_reads_as_a_new_one(tmp_path, case):
    folder = Path(__file__).with_name("format_1") / case.replace(" ", "-")
    assert verify(folder).faults == []
    # In one shard, as those are, since the shards number the images.
    fresh = build(case, tmp_path, shards=1)
    old, new = ({example["filename"]: example for example in Reader(path)} for path in (folder, fresh))
    assert len(old) == COUNT
    np.testing.assert_equal(old, new)
