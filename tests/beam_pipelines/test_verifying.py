"""`verify --runner` against the plain `verify`."""

import json
import shutil

import pytest

import beam_pipelines
import shardsmith
from beam_pipelines.cli.operator_flags import as_command
from shardsmith import UsageError
from tests.conftest import installed
from tests.datasets import CAT, DOG, Folder, dataset_bytes, run_command
from tests.services import deployed


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    source = Folder(tmp_path_factory.mktemp("verifying") / "source")
    for number in range(120):
        source.pair(str(number), [CAT, DOG])
    return source.convert(shards=4).output


@pytest.fixture(scope="module")
def damaged(sound):
    """A dataset with a repeated, a cut and a missing shard, one with no manifest, and loose files."""
    dataset, broken, loose = (shutil.copytree(sound, sound.with_name(name)) for name in ("damaged", "broken", "loose"))
    first, second, third, fourth = sorted(dataset.glob("train-*"))
    second.write_bytes(first.read_bytes() * 3)
    third.write_bytes(third.read_bytes()[:-1])
    fourth.unlink()
    (broken / "manifest.json").write_text("{")
    (loose / "other.tfrecord").write_bytes(b"no records")
    return [dataset, broken, loose / "other.tfrecord", loose / first.name, sound]


@pytest.mark.parametrize("ids_a_partition", [100, 500_000])
def test_the_faults_are_those_of_a_plain_verify(damaged, monkeypatch, ids_a_partition):
    monkeypatch.setattr("transforms.verify_job._IDS_A_PARTITION", ids_a_partition)
    result = beam_pipelines.verify(*damaged)
    assert result == shardsmith.verify(*damaged)
    repeats = [fault for fault in result.faults if "stands twice in train" in fault.message]
    assert len(repeats) > 10 and result.fault_count > len(result.faults) + 40


@pytest.mark.parametrize("container", ["parquet", "webdataset"])
def test_any_container_is_read_and_nothing_is_left(source, tmp_path, container):
    for stem in "abc":
        source.pair(stem)
    before = dataset_bytes(dataset := source.convert(container=container, shards=2).output)
    result = beam_pipelines.verify(dataset, work_dir=tmp_path / "work")
    assert (result.ok, result.records, result) == (True, 3, shardsmith.verify(dataset))
    assert (dataset_bytes(dataset), list((tmp_path / "work").iterdir())) == (before, [])


def test_a_dataset_with_no_shard_to_read_needs_no_job(damaged):
    result = beam_pipelines.verify(damaged[1])
    assert (result.fault_count, result) == (1, shardsmith.verify(damaged[1]))


def test_a_cluster_needs_a_work_folder(sound):
    with pytest.raises(UsageError, match="needs --work-dir"):
        beam_pipelines.verify(sound, runner="FlinkRunner")


def test_an_operators_runner_is_used_once_it_has_a_work_folder():
    words = as_command(["--runner=DaskRunner", "--command=verify", "--source=a", "--work_dir=b"])
    assert words == ["verify", "a", "--runner=DaskRunner", "--work-dir=b"]


def run_as_plain(paths, *flags):
    """Runs the command, holds it against the plain `verify`, and gives its JSON."""
    ran, plain = run_command("verify", *paths, "--json", *flags), shardsmith.verify(*paths).to_json()
    assert ran.returncode == (0 if plain["ok"] else 1), ran.stderr
    printed = json.loads(ran.stdout)
    assert printed.items() >= plain.items()
    return printed


@pytest.mark.slow
def test_the_command_runs_on_local_workers(damaged):
    run_as_plain(damaged, "--runner", "DirectRunner", "--workers", "2")
    refused = run_command("verify", damaged[0], "--job_name=a")
    assert (refused.returncode, "only with --runner" in refused.stderr) == (2, True)


@pytest.mark.services
@pytest.mark.xdist_group("dask")
def test_the_command_runs_on_dask(sound, damaged, tmp_path):
    installed("distributed", "dask")
    with deployed("dask") as cluster:
        for paths in ([sound], damaged):
            assert run_as_plain(paths, "--work-dir", tmp_path / "work", *cluster.words)["job_id"]
