import pytest

from shardsmith import TransientError, storage
from shardsmith.storage import DamagedFile, FileRef


@pytest.fixture
def whole(tmp_path):
    (tmp_path / "shard").write_bytes(b"0123456789")
    return FileRef(str(tmp_path / "shard"), storage.file_version(str(tmp_path / "shard")))


def test_a_part_and_a_part_of_it_are_read_with_their_own_versions(whole):
    part = storage.part_of(whole, 2, b"23456")
    files = [part, whole, storage.part_of(part, 1, b"34"), storage.part_of(whole, 10, b"")]
    with storage.ReadAhead(files, 100) as ahead:
        found = [ahead.read(file) for file in files]
    assert found == list(zip([b"23456", b"0123456789", b"34", b""], [file.version for file in files], strict=True))
    assert part.version.size == 5


def test_the_version_of_a_part_depends_only_on_its_content(whole, tmp_path):
    (tmp_path / "other").write_bytes(b"234")
    version = storage.part_of(FileRef(str(tmp_path / "other")), 0, b"234").version
    assert storage.part_of(whole, 2, b"234").version == version != storage.part_of(whole, 3, b"345").version


def test_a_part_above_the_limit_gives_no_bytes(whole):
    part = storage.part_of(whole, 2, b"23456")
    assert storage.read_ref(part, 4) == (b"", part.version)


def test_a_part_with_other_bytes_is_damaged(whole):
    with pytest.raises(DamagedFile, match="shard: does not match its checksum"):
        storage.read_ref(storage.part_of(whole, 2, b"xx"), 100)


def test_a_part_of_a_file_that_changed_is_not_read(whole, tmp_path):
    part = storage.part_of(whole, 2, b"23")
    (tmp_path / "shard").write_bytes(b"012")
    with pytest.raises(TransientError, match="shard: changed during the run"):
        storage.read_ref(part, 100)
