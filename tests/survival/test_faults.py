"""The disk and the source fail for real, and the earlier dataset stays whole."""

import errno
import itertools
import os
import random
import shutil
import stat
import subprocess
import types

import pytest

from shardsmith import TransientError, UsageError
from shardsmith.storage import local
from tests.conftest import lacking
from tests.datasets import COMMAND, dataset_bytes
from transforms.writing import saved_shards


@pytest.fixture
def twelve(source):
    for number in range(12):
        source.write(f"{number}.jpg", source.pair(str(number)) + random.Random(number).randbytes(50_000))
    return source


def on_small_disk(source, between):
    """Converts twice onto a disk with room for one dataset, in mounts of its own. `between` is a shell command."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        lacking("this user may not mount a small disk with unshare")
    (disk := source.path.parent / "disk").mkdir()
    script = f"""
        disk=$1; shift
        mount -t tmpfs -o size=1m none "$disk" && "$@" 2>/dev/null && cp -r "$disk/out" before || exit 99
        {between}
        "$@" --seed=1; status=$?
        cp -r "$disk/out" after; exit $status
    """
    call = [*COMMAND, "convert", "detection", source.path, "-o", disk / "out", "--shards=3"]
    result = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "-", disk, *call], cwd=disk.parent, capture_output=True, text=True
    )
    assert dataset_bytes(disk.parent / "after") == dataset_bytes(disk.parent / "before") != {}
    assert not list((disk.parent / "after").rglob("*.tmp"))
    return result.returncode, result.stderr.splitlines()[-1]


@pytest.mark.parametrize("between", ["", 'cat /dev/zero >"$disk/filler" 2>/dev/null'], ids=["fills up", "is full"])
def test_a_full_disk_is_named_with_its_cure(twelve, between):
    status, message = on_small_disk(twelve, between)
    assert (status, "/disk/out/" in message) == (3, True)
    assert message.endswith("No space left on device. Free some space, then run the same command again.")


def test_an_output_that_cannot_be_written_is_a_fault_of_the_set_up(twelve):
    status, message = on_small_disk(twelve, 'mount -o remount,ro,bind "$disk"')
    assert (status, "/disk/out" in message) == (2, True)
    assert message.endswith("Read-only file system. Choose a place that can be written to.")


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs a folder where nothing can be made")
def test_so_is_an_output_that_cannot_be_made(twelve):
    twelve.output = "/proc/records"
    with pytest.raises(UsageError, match=r"/proc/records: cannot be made .* Choose a place"):
        twelve.convert()


def rewrite_with_the_old_time(path):
    status = path.stat()
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("harm", "word"),
    [(os.remove, "vanished"), (lambda path: os.truncate(path, 5), "changed"), (rewrite_with_the_old_time, "changed")],
)
def test_an_image_that_is_touched_in_mid_run_is_an_error_and_no_reject(twelve, monkeypatch, harm, word):
    before, fingerprint = dataset_bytes(twelve.convert().output), saved_shards.fingerprint
    monkeypatch.setattr(saved_shards, "fingerprint", lambda *shard: (harm(twelve / "7.jpg"), fingerprint(*shard))[1])
    with pytest.raises(TransientError, match=rf"7\.jpg: {word} during the run\. .* at rest\.$"):
        twelve.convert(seed=1, max_rejects="100%")
    assert dataset_bytes(twelve.output) == before


def test_inode_numbers_that_differ_between_hosts_end_no_run(twelve, monkeypatch):
    expected = dataset_bytes(twelve.convert(shards=3).output)
    shutil.rmtree(twelve.output)
    version_of, numbers = local._version_of, itertools.count()
    monkeypatch.setattr(local, "_version_of", lambda status: version_of(status)._replace(inode=next(numbers)))
    assert dataset_bytes(twelve.convert(shards=3).output) == expected


def test_an_open_file_may_have_another_ctime_than_its_path(twelve, monkeypatch):
    """As on Windows."""

    def fstat(descriptor):
        status = os.fstat(descriptor)
        fields = {name: getattr(status, name) for name in ("st_size", "st_mtime_ns", "st_ino")}
        return types.SimpleNamespace(**fields, st_ctime_ns=1)

    monkeypatch.setattr(local, "os", types.SimpleNamespace(**vars(os) | {"fstat": fstat}))
    assert twelve.convert().images == (12, 12, 0, 0)


@pytest.mark.parametrize("code", [errno.EINVAL, errno.ENOTSUP, errno.EIO])
def test_a_file_system_need_not_sync_folders_but_must_not_fail_at_it(twelve, monkeypatch, code):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    if code == errno.EIO:
        with pytest.raises(TransientError, match=r"output/\.shardsmith: Input/output error"):
            twelve.convert()
    else:
        assert twelve.convert().images == (12, 12, 0, 0)


def test_each_file_and_its_name_are_on_disk_before_the_manifest(twelve, monkeypatch):
    events, fsync, replace = [], os.fsync, os.replace
    monkeypatch.setattr(os, "fsync", lambda file: (fsync(file), events.append(os.fstat(file).st_ino)))
    monkeypatch.setattr(os, "replace", lambda source, target: (replace(source, target), events.append(target)))
    files = [twelve.output / name for name in dataset_bytes(twelve.convert(shards=3).output)]
    published = events.index(str(twelve.output / "manifest.json"))
    for path in files:
        renamed = events.index(str(path))
        assert path.stat().st_ino in events[:renamed]
        assert path.parent.stat().st_ino in events[renamed : None if renamed == published else published]
