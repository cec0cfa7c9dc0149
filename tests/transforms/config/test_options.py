import pytest

import shardsmith
from beam_pipelines import Options


def test_options_are_checked_before_any_work():
    for wrong in (
        {"split": "train=0.8,val=0.1"},
        {"split": "train"},
        {"split": "a/b=1"},
        {"split": "a=0.5,a=0.5"},
        {"split": "a=nan"},
        {"shards": 0},
        {"shard_size": "100"},
        {"shards": 2, "shard_size": "1MB"},
        {"max_rejects": "many"},
        {"max_rejects": -1},
        {"check": "full"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"rename": ["cat"]},
        {"group_by": "x"},
        {"group_by": "(", "split": "a=1"},
    ):
        with pytest.raises(shardsmith.UsageError, match="--" + next(iter(wrong)).replace("_", "-")):
            Options(**wrong)
