import os
import subprocess
import sys
import tempfile

import psutil
import pytest

from beam_pipelines import Options, convert
from beam_pipelines.runners.local import spill
from beam_pipelines.runners.local.spill import Spill, disk_folder
from shardsmith import TransientError
from tests.datasets import dataset_bytes


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where all but the first few bytes spill to."""
    (path := tmp_path / "spill").mkdir()
    monkeypatch.setattr(spill, "disk_folder", lambda spare: str(path))
    monkeypatch.setattr(spill, "BYTES_IN_MEMORY", 10)
    return path


def open_in(folder):
    """Our descriptors of files in the folder, also of those with no name."""
    links = [f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd")]
    return [link for link in links if os.path.exists(link) and os.readlink(link).startswith(str(folder))]


def test_each_key_gets_its_bytes_back_in_order_from_disk_and_memory(folder):
    store, expected = Spill(), dict.fromkeys((-1, 0, 1), b"")
    for number in range(101):
        store.append(key := number % 3 - 1, data := b"%d," % number)
        expected[key] += data
        assert store.read(key) == expected[key]
    assert ({key: len(data) for key, data in expected.items()}, store.read(7)) == (store.sizes, b"")


@pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")
def test_a_file_comes_only_when_needed_and_is_private_and_nameless(folder):
    (store := Spill()).append(0, b"little")
    assert open_in(folder) == []
    store.append(0, b"more than fits")
    (status,) = map(os.stat, open_in(folder))
    assert (status.st_mode & 0o777, status.st_nlink, status.st_size, os.listdir(folder)) == (0o600, 0, 20, [])
    store.close()
    assert open_in(folder) == []


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_named_with_the_cure_and_nothing_is_published(source, folder, monkeypatch):
    source.pair("a")
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "r+b"))  # noqa: SIM115
    with pytest.raises(TransientError, match=rf"^{folder}: cannot hold .*No space left.* set TMPDIR"):
        source.convert()
    assert dataset_bytes(source.output) == {}


@pytest.mark.parametrize(
    ("in_memory", "chosen"),
    [((), "my tmp"), (("my tmp",), "/var/tmp"), (("my tmp", "/var"), "work"), (("/",), "my tmp")],
)
def test_a_folder_in_memory_is_passed_over(tmp_path, monkeypatch, in_memory, chosen):
    for name in ("my tmp", "work"):
        (tmp_path / name).mkdir()
    points = [str(tmp_path / name).replace(" ", r"\040") for name in in_memory]
    (tmp_path / "mounts").write_text("/dev/a / ext4 rw\n" + "".join(f"none {point} tmpfs rw\n" for point in points))
    monkeypatch.setattr(spill, "_MOUNTS", tmp_path / "mounts")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "my tmp"))
    assert disk_folder(str(tmp_path / "work")) == str(tmp_path / chosen)


@pytest.mark.parametrize(("workers", "beam_args"), [(1, []), (2, []), (1, ["--runtime_type_check"])])
def test_a_run_that_spills_gives_the_same_bytes(source, request, monkeypatch, workers, beam_args):
    for number in range(9):
        source.pair(str(number))
    in_memory = dataset_bytes(source.convert(shards=3).output)
    request.getfixturevalue("folder")
    monkeypatch.setattr("beam_pipelines.runners.local.stages._BYTES_A_MESSAGE", 10)
    monkeypatch.setattr("beam_pipelines.runners.local.engine.buffers.BYTES_A_PORTION", 100)
    output = source.output.with_name("spilled")
    convert("detection", source, output=output, options=Options(shards=3, workers=workers), beam_args=beam_args)
    assert dataset_bytes(output) == in_memory != {}


@pytest.mark.slow
def test_a_users_pipeline_shuffles_far_more_than_any_process_holds():
    program = """if True:
        import resource
        import apache_beam as beam
        from apache_beam.testing.util import assert_that, equal_to
        from beam_pipelines import LocalRunner

        def megabytes(count):
            return ((number % 200, bytes(1 << 20)) for number in range(count))

        def peak(whose):
            return resource.getrusage(whose).ru_maxrss >> 10

        before = peak(resource.RUSAGE_SELF)
        with beam.Pipeline(LocalRunner(2)) as pipeline:
            halves = [pipeline | name >> beam.Create([300]) | name * 2 >> beam.FlatMap(megabytes) for name in "ab"]
            sizes = halves | beam.Flatten() | beam.GroupByKey() | beam.Map(lambda group: sum(map(len, group[1])) >> 20)
            assert_that(sizes | beam.CombineGlobally(sum), equal_to([600]))
        print(max(peak(resource.RUSAGE_SELF), peak(resource.RUSAGE_CHILDREN)) - before)
    """
    assert int(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout) < 300
