import os
import signal
import subprocess
import threading
import time

import apache_beam as beam
import psutil
import pytest
from apache_beam.testing.util import assert_that, equal_to

from beam_pipelines import LocalRunner, Options, api
from beam_pipelines.running import worker_count
from shardsmith import TransientError, UsageError
from shardsmith.machine import usable_cores
from tests.datasets import COMMAND, dataset_bytes, encoded, picture, voc
from transforms import open_job

SLOW_JOB = {"shards": 12, "max_side": 1400}


def meeting():
    """A function that waits until a second process calls it, as the first worker to start may take every task."""

    def meet(folder):
        (folder / f"{os.getpid()}.pid").touch()
        deadline = time.monotonic() + 60
        while len(list(folder.glob("*.pid"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)

    return meet


def test_workers_are_other_processes_and_take_side_inputs_and_prints(tmp_path):
    launcher, meet = os.getpid(), meeting()

    def shift(group, offset):
        meet(tmp_path)
        print("a user's debugging")
        return group[0] + offset, os.getpid()

    with beam.Pipeline(LocalRunner(2)) as pipeline:
        offset = beam.pvalue.AsSingleton(pipeline | "Offset" >> beam.Create([10]))
        results = pipeline | beam.Create([(n, 0) for n in range(4)]) | beam.GroupByKey() | beam.Map(shift, offset)
        assert_that(results | beam.Keys(), equal_to([10, 11, 12, 13]))
        others = results | beam.Values() | beam.Distinct() | beam.Map(lambda pid: pid != launcher)
        assert_that(others, equal_to([True, True]), label="Processes")


def test_an_error_in_a_worker_reaches_the_caller():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"), beam.Pipeline(LocalRunner(2)) as pipeline:
        pipeline | beam.Create([0]) | beam.Map(lambda number: 1 / number)


def test_a_worker_that_dies_while_idle_ends_the_run_without_waiting_for_the_busy_one(tmp_path):
    meet = meeting()

    def work(group):
        meet(tmp_path)
        if group[0] == 0:
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGKILL)).start()
        else:
            time.sleep(30)
            (tmp_path / "finished").touch()

    with pytest.raises(TransientError, match="A worker process ended"), beam.Pipeline(LocalRunner(2)) as pipeline:
        pipeline | beam.Create([(0, 0), (1, 0)]) | beam.GroupByKey() | beam.Map(work)
    assert not (tmp_path / "finished").exists()


def test_small_jobs_start_no_workers_and_large_ones_use_all_cores(source):
    source.pair("a")
    with open_job("detection", source) as job:
        assert worker_count(job) == 1
    os.truncate(source / "a.jpg", 200 << 30)
    with open_job("detection", source) as job:
        assert worker_count(job) == usable_cores()
    with open_job("detection", source, options=Options(workers=3)) as job:
        assert worker_count(job) == 3


@pytest.mark.parametrize("workers", [None, 2])
def test_a_worker_starts_during_a_long_listing_and_stays_only_if_the_job_needs_it(source, monkeypatch, workers):
    source.pair("a")
    others, early, running = set(psutil.Process().children()), [], []
    opening = api.job_that_writes

    def slowly(*arguments, **settings):
        deadline = time.monotonic() + 30
        while not early and time.monotonic() < deadline:
            early.extend(set(psutil.Process().children()) - others)
        return opening(*arguments, **settings)

    def execute(job, build, pool):
        running.extend((len(pool.processes), early[0].is_running()))
        raise UsageError("Enough.")

    monkeypatch.setattr("beam_pipelines.running.usable_cores", lambda: 2)
    monkeypatch.setattr(api, "job_that_writes", slowly)
    monkeypatch.setattr("beam_pipelines.runners.local.runner.execute", execute)
    with pytest.raises(UsageError, match="Enough"):
        source.convert(workers=workers)
    assert (running, set(psutil.Process().children()) - others) == ([workers or 0, bool(workers)], set())


@pytest.fixture
def in_mid_run(source, worker_processes):
    """A command that has finished a shard and has more to write, and its workers."""
    data = encoded(picture((1500, 1500)))
    for number in range(60):
        source.write(f"{number}.jpg", data)
        source.write(f"{number}.xml", voc(f"{number}.jpg", size=(1500, 1500)))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SLOW_JOB.items()]
    command = [
        *COMMAND,
        "convert",
        "detection",
        source,
        "--output",
        source.output,
        *flags,
        f"--workers={worker_processes or 1}",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as launcher:
        while not any(source.output.glob(".shardsmith/receipts/*")):
            assert launcher.poll() is None
            time.sleep(0.01)
        yield launcher, psutil.Process(launcher.pid).children()
        launcher.kill()


@pytest.mark.parametrize(
    ("worker_processes", "victim", "sent", "status", "words"),
    [
        (2, "worker", signal.SIGKILL, 3, "A worker process ended"),
        (2, "launcher", signal.SIGINT, 130, "Run the same command"),
        (2, "terminal", signal.SIGINT, 130, "Run the same command"),
        (2, "launcher", signal.SIGTERM, 143, "Run the same command"),
        (0, "launcher", signal.SIGTERM, 143, "Run the same command"),
        (2, "launcher", signal.SIGKILL, -signal.SIGKILL, ""),
    ],
)
@pytest.mark.slow
def test_a_stopped_run_leaves_no_process_and_is_resumed(
    source, in_mid_run, worker_processes, victim, sent, status, words
):
    launcher, workers = in_mid_run
    assert len(workers) == worker_processes
    assert not any(process.net_connections() for process in (psutil.Process(launcher.pid), *workers))
    with pytest.raises(UsageError, match="another run is writing here"):
        source.convert()
    os.kill({"worker": workers and workers[0].pid, "launcher": launcher.pid, "terminal": -launcher.pid}[victim], sent)
    # The workers share this pipe, so it closes only when they are gone.
    _, messages = launcher.communicate(timeout=10)
    assert (launcher.returncode, words in messages, "Traceback" in messages) == (status, True, False)
    assert dataset_bytes(source.output) == {}
    result = source.convert(**SLOW_JOB, workers=2)
    assert result.images == (60, 60, 0, 0)
    assert 0 < result.summary.shards_kept < 12
    assert sorted(os.listdir(source.output / ".shardsmith")) in (
        ["last-run.json", "lock", "outcome.json", "receipts"],
        ["last-run.json", "outcome.json", "receipts"],
    )
