import random

import pytest

from shardsmith import storage
from shardsmith.storage import sorted_names


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(sorted_names, "_NAMES_IN_MEMORY", 10)
    monkeypatch.setattr(sorted_names, "_NAMES_A_BLOCK", 3)


@pytest.mark.parametrize("count", [0, 9, 10, 11, 30, 47])
def test_names_come_in_order_and_never_all_at_once(count):
    chance = random.Random(count)
    names = [chance.choice(["a", "\u00e9", "\udcff"]) + str(chance.random()) for _ in range(count)]
    blocks = list(sorted_names.sorted_in_blocks(names))
    assert [name for block in blocks for name in block] == sorted(names)
    assert max(map(len, blocks)) < 10


def test_a_large_folder_is_walked_in_parts_and_so_are_the_folders_in_it(tmp_path):
    (tmp_path / "inner").mkdir()
    for name in (*(f"{number:02d}" for number in range(25)), "inner/last"):
        (tmp_path / name).touch()
    walked = [(folder, name) for folder, names, _ in storage.walk(str(tmp_path), lambda path: False) for name in names]
    assert walked == [*(("", f"{number:02d}") for number in range(25)), ("inner", "last")]
