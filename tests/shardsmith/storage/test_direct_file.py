import errno
import os
import random

import pytest

from shardsmith import storage
from shardsmith.storage.direct_file import _BLOCK


@pytest.mark.parametrize("sizes", [[], [0, 5], [_BLOCK], [_BLOCK - 1, 1, 1], [7, 6 * _BLOCK + 3, 100]])
def test_pieces_of_any_size_arrive_whole_and_in_order(tmp_path, sizes):
    pieces = [random.Random(size).randbytes(size) for size in sizes]
    with storage.replacing_large(str(tmp_path / "file")) as file:
        assert [file.write(piece) for piece in pieces] == sizes
    assert (tmp_path / "file").read_bytes() == b"".join(pieces)


def test_a_fault_of_the_writing_thread_is_raised_and_leaves_no_file(tmp_path, monkeypatch):
    faults, write = [OSError(errno.EIO, "Input/output error")], os.write

    def failing_once(descriptor, data):
        if len(data) == _BLOCK and faults:
            raise faults.pop()
        return write(descriptor, data)

    monkeypatch.setattr(os, "write", failing_once)
    with pytest.raises(OSError, match="/file"), storage.replacing_large(str(tmp_path / "file")) as file:
        file.write(bytes(2 * _BLOCK + 1))
    assert os.listdir(tmp_path) == []
